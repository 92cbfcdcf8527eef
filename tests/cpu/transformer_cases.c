/* Random cases of what transformers need: weights in strips, and attention over a cache. */

#include "tests/cpu/generate.h"

/* The weights of a dense layer or a table: large enough for strips, and awkward in both extents. */
typedef struct weights {
    int units, depth;
    acl_phrase kind;
} weights;

static weights block_weights(acl_random *random, int unit_axis)
{
    const int block = NUMBER(16, 32, 32, 32, 48, 64, 256, 0), bits = NUMBER(4, 4, 8);
    weights w = {.depth = ONE_IN(3) ? 32 + awkward(random, 300) : 32 * BETWEEN(1, 10)};
    w.units = ACL_SMALL_TENSOR / w.depth + awkward(random, 70) + 1;
    const char *codes = WORD("i", "u"), *scales = WORD("f32", "bf16", "f16");
    w.kind = acl_phrase_of("const:blocks=%s%d/%d/%d/%s-scales%s:f32", codes, bits,
                           block ? block : w.depth, 1 - unit_axis, scales,
                           WORD("", "", "/zeros", "/zeros", "/far-zeros"));
    return w;
}

static weights float_weights(acl_random *random)
{
    weights w = {.depth = 32 + awkward(random, 400)};
    w.units = ACL_MAX(ACL_SMALL_TENSOR / w.depth, 16) + awkward(random, 70);
    w.kind = acl_phrase_of("const:%s:f32", WORD("as-bf16", "as-f16", "as-bf16:tied", "tied"));
    return w;
}

static acl_phrase dense(acl_random *random, weights w, int unit_axis, int most_rows, bool quantises)
{
    const int rows = ONE_IN(2) ? BETWEEN(1, 3) : awkward(random, most_rows);
    const bool has_bias = ONE_IN(2);
    acl_phrase text = acl_phrase_of("fully_connected transposed=%s arithmetic=%s bias=%s",
                                    unit_axis ? "true" : "false", quantises ? "int8" : "float",
                                    has_bias ? "true" : "false");
    acl_phrase_append(&text, " activation=%s |", WORD("none", "none", "relu", "silu"));
    add_tensor(&text, quantises ? "steps:f32" : "f32", (int[]){rows, w.depth}, 2);
    add_tensor(&text, w.kind.text,
               unit_axis ? (int[]){w.depth, w.units} : (int[]){w.units, w.depth}, 2);
    acl_phrase_append(&text, has_bias ? " f32[%d]" : " ~", w.units);
    if (ONE_IN(2))
        add_tensor(&text, "f32", (int[]){rows, w.units}, 2);
    return text;
}

static acl_phrase blocks_in_int8(acl_random *random)
{
    const int unit_axis = ONE_IN(3);
    return dense(random, block_weights(random, unit_axis), unit_axis, 60, true);
}

static acl_phrase blocks_in_floats(acl_random *random)
{
    const int unit_axis = ONE_IN(3);
    return dense(random, block_weights(random, unit_axis), unit_axis, 60, false);
}

static acl_phrase narrow_floats(acl_random *random)
{
    const int unit_axis = ONE_IN(3);
    return dense(random, float_weights(random), unit_axis, 14, false);
}

static acl_phrase table(acl_random *random)
{
    const weights w = ONE_IN(3) ? float_weights(random) : block_weights(random, 0);
    acl_phrase text = acl_phrase_of("gather |");
    add_tensor(&text, w.kind.text, (int[]){w.units, w.depth}, 2);
    const int picks = awkward(random, 20);
    acl_phrase_append(&text, " within%d:%s[%d]", w.units - 1, WORD("i32", "i64"), picks);
    return text;
}

/* `layout` is 0 for heads side by side, and otherwise counts the layouts of rank 4. */
static void add_heads(acl_phrase *text, const char *kind, int layout, int batch, int heads,
                      int tokens, int size)
{
    const int shapes[][4] = {{batch, tokens, heads * size},
                             {batch, heads, tokens, size},
                             {batch, tokens, heads, size},
                             {tokens, batch, heads, size}};
    add_tensor(text, kind, shapes[layout], layout ? 4 : 3);
}

static acl_phrase cached_attention(acl_random *random)
{
    static const char *const layouts[] = {"", "bhsd", "bshd", "sbhd"};
    const int batch = BETWEEN(1, 2), key_heads = BETWEEN(1, 3),
              heads = key_heads * NUMBER(1, 2, 3, 4, 5);
    const int queries = ONE_IN(2) ? BETWEEN(1, 2) : awkward(random, 45);
    const int size = ONE_IN(3) ? 64 : awkward(random, 40);
    const int layout = BETWEEN(0, 3), key_layout = layout ? BETWEEN(1, 3) : 0;
    const bool is_packed = layout == 0 && ONE_IN(4);
    const int keys = is_packed ? queries : awkward(random, queries > 2 ? 90 : 400);

    acl_phrase text =
        acl_phrase_of("attention heads=%d causal=%s", heads, WORD("true", "true", "false"));
    acl_phrase_append(&text, " align=%s",
                      WORD("bottom_right", "bottom_right", "top_left", "7", "-2"));
    if (ONE_IN(2))
        acl_phrase_append(&text, " window=%d", awkward(random, keys));
    acl_phrase_append(&text, "%s", WORD("", "", " softcap=0.5"));
    if (layout)
        acl_phrase_append(&text, " layout=%s kv_layout=%s", layouts[layout], layouts[key_layout]);
    acl_phrase_append(&text, is_packed ? " kv_heads=%d |" : " |", key_heads);
    add_heads(&text, "f32", layout, batch, heads + (is_packed ? 2 * key_heads : 0), queries, size);
    for (int role = 0; role < 2; role++) {
        if (is_packed)
            acl_phrase_append(&text, " ~");
        else
            add_heads(&text, WORD("f32", "f32", "f32", "nodata=nan:f32"), key_layout, batch,
                      key_heads, keys, size);
    }
    if (ONE_IN(3))
        add_tensor(&text, WORD("bool", "nodata=-inf:f32"), (int[]){queries, keys}, 2);
    else
        acl_phrase_append(&text, " ~");
    if (ONE_IN(2))
        acl_phrase_append(&text, " counts%d:%s[%d]", keys + 1, WORD("i32", "i64"), batch);
    return text;
}

static acl_phrase glu(acl_random *random)
{
    acl_phrase text = acl_phrase_of("glu gate=%s |", WORD("silu", "gelu", "gelu_tanh", "relu"));
    const int rows = awkward(random, 40);
    add_tensor(&text, "wide:f32", (int[]){rows, 2 * awkward(random, 600)}, 2);
    return text;
}

static acl_phrase rotary_heads(acl_random *random)
{
    const int heads = BETWEEN(2, 5), pairs = awkward(random, 40), tokens = BETWEEN(1, 9);
    acl_phrase text =
        acl_phrase_of("rotary_embedding heads=%d interleaved=%s |", heads, WORD("true", "false"));
    add_tensor(&text, "f32", (int[]){2, tokens, heads * (2 * pairs + NUMBER(0, 0, 3))}, 3);
    for (int i = 0; i < 2; i++)
        add_tensor(&text, "f32", (int[]){tokens, pairs}, 2);
    return text;
}

const case_family transformer_families[] = {
    {"strips_int8", blocks_in_int8, 200, 2e-6, 1, {" gemm on 4-bit", " gemm on 8-bit"}},
    {"strips_float", blocks_in_floats, 120, 2e-6, 1, {"gemm on 4-bit", "gemm on 8-bit"}},
    {"strips_16_bits", narrow_floats, 80, 2e-6, 1, {"gemm on bf16", "gemm on f16", "gemm on f32"}},
    {"strips_table", table, 60, 0, 0, {"rows of 4-bit", "rows of 8-bit", "rows of bf16"}},
    {"cached_attention",
     cached_attention,
     200,
     2e-6,
     0.1,
     {"fused attention", "decoding attention"}},
    {"glu", glu, 30, 4e-6, 8, {"gated rows"}},
    {"rotary_heads", rotary_heads, 30, 2e-7, 1, {"turned pairs"}},
    {0},
};
