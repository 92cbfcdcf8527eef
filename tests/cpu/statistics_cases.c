/* The families of random cases for the reductions, the normalisations and attention. */

#include "tests/cpu/generate.h"

static const char *flag(acl_random *random)
{
    return WORD("true", "false");
}

static acl_phrase reduction(acl_random *random, const char *op, const char *kind, int most)
{
    const int rank = BETWEEN(1, 5);
    int shape[5], axes[5], count = 0;
    random_shape(random, shape, rank, most);
    for (int axis = 0; axis < rank; axis++)
        if (ONE_IN(2))
            axes[count++] = axis;
    if (count > 0 && ONE_IN(20))
        shape[axes[0]] = 0;
    acl_phrase text = acl_phrase_of("%s keep_dims=%s", op, flag(random));
    if (count > 0)
        add_list(&text, " axes=", axes, count, "");
    else
        acl_phrase_append(&text, " noop_if_no_axes=%s", flag(random));
    acl_phrase_append(&text, " |");
    add_tensor(&text, kind, shape, rank);
    return text;
}

/* Terms of both signs cancel, so only their mean has an error that is easy to bound. */
static acl_phrase sum(acl_random *random)
{
    const int most = ONE_IN(4) ? 200000 : some_size(random);
    if (ONE_IN(6))
        return reduction(random, "reduce_sum", "positive:f32", most);
    return reduction(random, WORD("reduce_mean", "reduce_l1", "reduce_l2", "reduce_sum_square"),
                     "f32", most);
}

static acl_phrase extreme(acl_random *random)
{
    const int most = ONE_IN(6) ? 200000 : some_size(random);
    const char *op = WORD("reduce_max", "reduce_min");
    return reduction(random, op, WORD("f32", "positive:f32", "wild:f32"), most);
}

static acl_phrase product(acl_random *random)
{
    return reduction(random, "reduce_prod", "positive:f32", 60);
}

#define INTEGER_TYPE WORD("i8", "u8", "i16", "u16", "i32", "u32", "i64")

static acl_phrase plain_reduction(acl_random *random)
{
    const int most = ONE_IN(6) ? 200000 : some_size(random);
    const char *op = WORD("reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min");
    if (op[7] == 'm' && op[8] != 'e' && ONE_IN(3))
        return reduction(random, op, WORD("bool", "f64", "wild:f64"), most);
    if (ONE_IN(5))
        return reduction(random, op, "positive:f64", op[7] == 'p' ? 60 : most);
    return reduction(random, op, INTEGER_TYPE, most);
}

/* Adds the axis, and an operand that has it. */
static void add_lines(acl_phrase *text, acl_random *random, const char *kind)
{
    const int rank = BETWEEN(1, 3);
    int shape[3];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase_append(text, " axis=%d |", BETWEEN(0, rank - 1));
    add_tensor(text, kind, shape, rank);
}

static acl_phrase arg_max(acl_random *random)
{
    acl_phrase text = acl_phrase_of("%s", WORD("arg_max", "arg_min"));
    acl_phrase_append(&text, " last=%s", flag(random));
    add_lines(&text, random, WORD("f32", "wild:f32"));
    return text;
}

static acl_phrase integer_arg_max(acl_random *random)
{
    acl_phrase text = acl_phrase_of("%s", WORD("arg_max", "arg_min"));
    acl_phrase_append(&text, " last=%s", flag(random));
    add_lines(&text, random, WORD("i32", "index:i32", "extreme:i64", "index:i16", "u32"));
    return text;
}

static acl_phrase scan(acl_random *random)
{
    acl_phrase text = acl_phrase_of("%s", WORD("cumsum", "cumsum", "cumprod"));
    acl_phrase_append(&text, " exclusive=%s", flag(random));
    acl_phrase_append(&text, " reverse=%s", flag(random));
    add_lines(&text, random, ONE_IN(2) ? INTEGER_TYPE : WORD("f32", "wild:f32", "f64"));
    return text;
}

static acl_phrase rotary(acl_random *random)
{
    int x[4], angles[4];
    random_shape(random, x, 3, some_size(random) / 8);
    angles[3] = awkward(random, 40);
    x[3] = 2 * angles[3] + NUMBER(0, 0, 1, 9);
    for (int i = 0; i < 3; i++)
        angles[i] = ONE_IN(2) ? 1 : x[i];
    acl_phrase text = acl_phrase_of("rotary_embedding interleaved=%s |", flag(random));
    add_tensor(&text, "f32", x, 4);
    const int dropped = BETWEEN(0, 3);
    for (int i = 0; i < 2; i++)
        add_tensor(&text, "f32", angles + dropped, 4 - dropped);
    return text;
}

/* The sizes have every small prime factor, and large ones. */
static acl_phrase fft(acl_random *random)
{
    const bool is_complex = ONE_IN(2), inverse = ONE_IN(2),
               onesided = is_complex == inverse && ONE_IN(2);
    const int lines = BETWEEN(1, 9), length = BETWEEN(2, 130);
    const int shape[4] = {lines, length, NUMBER(1, 1, 5), 1 + is_complex};
    acl_phrase text = acl_phrase_of("fft axis=1 inverse=%s onesided=%s |",
                                    inverse ? "true" : "false", onesided ? "true" : "false");
    add_tensor(&text, WORD("f32", "f64"), shape, 4);
    return text;
}

static acl_phrase top_k(acl_random *random)
{
    int shape[3] = {BETWEEN(1, 3), 0, NUMBER(1, 1, 1, 5)};
    shape[1] = awkward(random, NUMBER(10, 300, 5000));
    const int most = NUMBER(3, 30, 400), k = BETWEEN(1, ACL_MIN(shape[1], most));
    acl_phrase text = acl_phrase_of("top_k axis=1 k=%d largest=%s |", k, flag(random));
    add_tensor(&text, WORD("f32", "wild:f32", "wild:f64", "index:i32", "u8", "i64"), shape, 3);
    acl_phrase_append(&text, "%s", ONE_IN(4) ? "" : " +");
    return text;
}

static acl_phrase log_softmax(acl_random *random)
{
    acl_phrase text = acl_phrase_of("log_softmax flatten=%s", ONE_IN(4) ? "true" : "false");
    add_lines(&text, random, WORD("f32", "wide:f32", "wild:f32"));
    return text;
}

static acl_phrase lp_norm(acl_random *random)
{
    acl_phrase text = acl_phrase_of("lp_norm p=%d", BETWEEN(1, 2));
    add_lines(&text, random, WORD("f32", "wide:f32"));
    return text;
}

/* An epsilon that keeps two nearly equal elements from magnifying their rounding. */
#define EPSILON "epsilon=0.01"

static acl_phrase layer_norm(acl_random *random)
{
    const int rank = BETWEEN(1, 4), axis = BETWEEN(0, rank - 1);
    const bool centres = !ONE_IN(3);
    int shape[4];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text =
        acl_phrase_of("%s " EPSILON " axis=%d |", centres ? "layer_norm" : "rms_norm", axis);
    add_tensor(&text, WORD("f32", "positive:f32"), shape, rank);
    for (int i = 0; i < (centres ? 2 : 1); i++) {
        if (ONE_IN(4))
            acl_phrase_append(&text, " ~");
        else
            add_tensor(&text, "f32", shape + axis, rank - axis);
    }
    if (centres)
        acl_phrase_append(&text, "%s", WORD("", " +", " + +"));
    return text;
}

/* Adds the layout, and an operand of three axes. */
static void add_channels(acl_phrase *text, acl_random *random, int channels)
{
    const int batch = BETWEEN(1, 2), most = some_size(random) / channels;
    const int pixels = awkward(random, most + 1);
    if (ONE_IN(2))
        acl_phrase_append(text, " layout=nhwc | f32[%d,%d,%d]", batch, pixels, channels);
    else
        acl_phrase_append(text, " layout=nchw | f32[%d,%d,%d]", batch, channels, pixels);
}

static acl_phrase group_norm(acl_random *random)
{
    const int groups = awkward(random, 20), size = NUMBER(1, 1, 2, 5, 16);
    acl_phrase text = size == 1 ? acl_phrase_of("instance_norm " EPSILON)
                                : acl_phrase_of("group_norm " EPSILON " groups=%d", groups);
    add_channels(&text, random, groups * size);
    const int weights = ONE_IN(4) ? groups : groups * size;
    if (!ONE_IN(5))
        acl_phrase_append(&text, " f32[%d] f32[%d]", weights, weights);
    return text;
}

static acl_phrase lrn(acl_random *random)
{
    acl_phrase text = acl_phrase_of("lrn alpha=0.7 bias=2 size=%d", NUMBER(1, 2, 3, 5, 40));
    acl_phrase_append(&text, " beta=%s", WORD("0.75", "0.5", "1", "0.3"));
    add_channels(&text, random, awkward(random, NUMBER(4, 70)));
    return text;
}

static void add_heads(acl_phrase *text, int rank, int batch, int heads, int tokens, int size)
{
    if (rank == 4)
        acl_phrase_append(text, " f32[%d,%d,%d,%d]", batch, heads, tokens, size);
    else
        acl_phrase_append(text, " f32[%d,%d,%d]", batch, tokens, heads * size);
}

static acl_phrase attention(acl_random *random)
{
    const int batch = BETWEEN(1, 2), key_heads = BETWEEN(1, 2), heads = key_heads * BETWEEN(1, 2);
    const int queries = awkward(random, NUMBER(8, 8, 45, 80));
    const int size = awkward(random, queries > 8 ? 20 : 80);
    int keys = queries;

    acl_phrase text = acl_phrase_of("attention heads=%d", heads);
    acl_phrase_append(&text, "%s |", WORD("", "", " causal=true", " scale=-0.5"));
    if (ONE_IN(3)) {
        add_heads(&text, 3, batch, 3 * heads, queries, size);
        acl_phrase_append(&text, " ~ ~");
    } else {
        const int rank = BETWEEN(3, 4);
        keys = awkward(random, queries > 8 ? 80 : NUMBER(20, 150, 1200));
        add_heads(&text, rank, batch, heads, queries, size);
        add_heads(&text, rank, batch, key_heads, keys, size);
        add_heads(&text, rank, batch, key_heads, keys, awkward(random, keys > 150 ? 20 : 80));
    }
    if (ONE_IN(2))
        return text;

    int mask[] = {batch, heads, queries, keys};
    for (int axis = 0; axis < 4; axis++)
        mask[axis] = ONE_IN(3) ? 1 : mask[axis];
    const int dropped = BETWEEN(0, 3);
    add_tensor(&text, WORD("f32", "bool"), mask + dropped, 4 - dropped);
    return text;
}

const case_family statistics_families[] = {
    {"reduce_sum", sum, 120, 2e-6, 0.25, {"fold of rows", "fold of columns", "fold of short"}},
    {"reduce_extreme", extreme, 80, 0, 0, {"fold of rows", "fold of columns"}},
    {"reduce_prod", product, 30, 2e-6, 0, {"fold of rows", "fold of columns"}},
    {"arg_max", arg_max, 120, 0, 0, {"search of columns", "search of short", "search of long"}},
    {"reduce_plain",
     plain_reduction,
     200,
     1e-13,
     0,
     {"fold of rows", "fold of columns", "fold of short"}},
    {"arg_max_integer", integer_arg_max, 80, 0, 0, {"search of integers"}},
    {"scan", scan, 120, 0, 1e-31, {"scan"}},
    {"fft", fft, 60, 2e-6, 8, {"mixed radix"}},
    {"rotary", rotary, 60, 2e-7, 1, {"turned pairs"}},
    {"top_k", top_k, 150, 0, 0, {"selection"}},
    {"log_softmax", log_softmax, 60, 2e-6, 1, {"norm of rows", "norm of columns"}},
    {"lp_norm", lp_norm, 40, 2e-6, 0, {"norm of rows", "norm of columns"}},
    {"layer_norm", layer_norm, 60, 2e-6, 1, {"norm of rows"}},
    {"group_norm", group_norm, 60, 2e-6, 1, {"norm of planes", "norm of pixels"}},
    {"lrn", lrn, 40, 2e-6, 0, {"windows of planes", "windows of pixels"}},
    {"attention", attention, 80, 2e-6, 0.1, {"fused attention"}},
    {0},
};
