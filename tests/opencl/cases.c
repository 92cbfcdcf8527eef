/* The families of random cases for OpenCL's kernels, beside those that it shares with the cpu. */

#include "tests/opencl/cases.h"

#include <string.h>

#include "tests/cpu/generate.h"

#define INTEGER_TYPES "i8", "u8", "i16", "u16", "i32", "u32", "i64"

/* Two operands, of which the second is repeated along one axis, or along none. */
static acl_phrase on_a_pair(acl_random *random, const char *op, const char *kind)
{
    const int rows = awkward(random, 9), columns = awkward(random, 40), repeated = BETWEEN(0, 2);
    return acl_phrase_of("%s | %s[%d,%d] %s[%d,%d]", op, kind, rows, columns, kind,
                         repeated == 0 ? 1 : rows, repeated == 1 ? 1 : columns);
}

static acl_phrase integer_pair(acl_random *random)
{
    const char *op = WORD("add", "mul", "sub", "div", "min", "max", "pow", "prelu", "mod",
                          "mod fmod=true", "equal", "less", "less_equal", "greater",
                          "greater_equal", "and", "or", "xor", "not_equal");
    return on_a_pair(random, op, WORD(INTEGER_TYPES));
}

static acl_phrase integer_alone(acl_random *random)
{
    const char *to = WORD(INTEGER_TYPES, "bool", "f16"), *from = WORD(INTEGER_TYPES, "bool");
    const acl_phrase op = ONE_IN(3) ? acl_phrase_of("not") : acl_phrase_of("cast to=%s", to);
    return acl_phrase_of("%s | %s[%d]", op.text, from, awkward(random, 300));
}

static acl_phrase float_remainder(acl_random *random)
{
    const char *op = WORD("mod", "mod fmod=true");
    return on_a_pair(random, op, WORD("wild:f32", "halves:f32"));
}

static acl_phrase transpose_1xw(acl_random *random)
{
    const int height = awkward(random, 20), width = awkward(random, 40);
    return acl_phrase_of("transpose_1xw | %s[%d,%d]", WORD("f32", "u8", "i16", "i64"), height,
                         width);
}

static acl_phrase inverse_or_hyperbolic(acl_random *random)
{
    const char *op =
        WORD("acos", "acosh", "asin", "asinh", "atanh", "cosh", "expm1", "log1p", "sinh", "tan");
    return acl_phrase_of("%s | wild:f32[%d]", op, awkward(random, 300));
}

static acl_phrase float_pair(acl_random *random)
{
    return on_a_pair(random, WORD("atan2", "not_equal"), "wild:f32");
}

static acl_phrase f64_cast(acl_random *random)
{
    const char *other = WORD(INTEGER_TYPES, "bool", "f16", "f32", "f64");
    return ONE_IN(2) ? acl_phrase_of("cast to=f64 | %s[77]", other)
                     : acl_phrase_of("cast to=%s | %s:f64[77]", other, WORD("wild", "halves"));
}

static acl_phrase integer_reduction(acl_random *random)
{
    const char *op = WORD("reduce_sum axes=", "reduce_mean axes=", "reduce_max axes=",
                          "reduce_min axes=", "reduce_prod axes=", "reduce_l1 axes=",
                          "reduce_sum_square axes=", "arg_max axis=", "arg_min last=true axis=");
    const bool takes_bools = strstr(op, "reduce_max") || strstr(op, "reduce_min");
    const char *kind = takes_bools && ONE_IN(2) ? "bool" : WORD(INTEGER_TYPES, "extreme:i64");
    int shape[3];
    const int axis = BETWEEN(0, 2);
    random_shape(random, shape, 3, some_size(random));
    shape[axis] *= op[0] != 'r' || !ONE_IN(6);
    acl_phrase text = acl_phrase_of("%s%d |", op, axis);
    add_tensor(&text, kind, shape, 3);
    return text;
}

static const char *flag(acl_random *random)
{
    return WORD("true", "false");
}

static acl_phrase scan_of(acl_random *random, const char *op, const char *kind, int most)
{
    int shape[3];
    random_shape(random, shape, 3, most);
    acl_phrase text = acl_phrase_of("%s axis=%d", op, BETWEEN(0, 2));
    acl_phrase_append(&text, " exclusive=%s", flag(random));
    acl_phrase_append(&text, " reverse=%s |", flag(random));
    add_tensor(&text, kind, shape, 3);
    return text;
}

static acl_phrase float_scan(acl_random *random)
{
    const int size = some_size(random);
    return ONE_IN(4)   ? scan_of(random, "cumprod", "f32", 100)
           : ONE_IN(2) ? scan_of(random, "cumsum", "positive:f32", size)
                       : scan_of(random, "log_cumsum_exp", WORD("wild:f32", "wide:f32"), size);
}

static acl_phrase integer_scan(acl_random *random)
{
    const char *op = WORD("cumsum", "cumsum", "cumprod"), *type = WORD(INTEGER_TYPES);
    return scan_of(random, op, type, some_size(random));
}

/* Bytes and halves have many ties, and lines of over 1,024 are merged. */
static acl_phrase top_k(acl_random *random)
{
    const int extent = awkward(random, NUMBER(9, 300, 1100, 6000)), inner = NUMBER(1, 1, 3);
    const int k = BETWEEN(0, ONE_IN(2) ? extent : ACL_MIN(extent, 40)), outer = NUMBER(1, 2, 5);
    const char *largest = flag(random);
    const char *kind = WORD("wild:f32", "halves:f32", "f32", "u8", "i16", "extreme:i64");
    return acl_phrase_of("top_k axis=1 k=%d largest=%s | %s[%d,%d,%d]%s", k, largest, kind, outer,
                         extent, inner, k % 5 ? " +" : "");
}

/* Some indices are out of range, and many are repeated. */
static acl_phrase by_elements(acl_random *random, const char *op, const char *kind, bool updates)
{
    int shape[3], picked[3];
    const int axis = BETWEEN(0, 2);
    random_shape(random, shape, 3, 300);
    for (int i = 0; i < 3; i++)
        picked[i] =
            i == axis ? BETWEEN(0, 3 * shape[i] + 20) : BETWEEN((shape[i] + 1) / 2, shape[i]);
    acl_phrase text = acl_phrase_of("%s axis=%d |", op, axis);
    add_tensor(&text, kind, shape, 3);
    add_tensor(&text, WORD("index:i32", "index:i64"), picked, 3);
    if (updates)
        add_tensor(&text, kind, picked, 3);
    return text;
}

static acl_phrase by_tuples(acl_random *random, const char *op, const char *kind, bool updates)
{
    int shape[4], slices[5];
    const int batch = !updates && ONE_IN(2), depth = BETWEEN(0, 3);
    random_shape(random, shape, 4, 400);
    const int indices[] = {shape[0], NUMBER(0, 1, 9, 30, depth > 1 ? 1500 : 5), depth};
    acl_phrase text = acl_phrase_of("%s%s |", op, batch ? " batch_dims=1" : "");
    add_tensor(&text, kind, shape, 4);
    add_tensor(&text, WORD("within3:i32", "index:i64"), indices + !batch, 2 + batch);
    slices[0] = indices[1];
    memcpy(slices + 1, shape + depth, (size_t)(4 - depth) * sizeof(int));
    if (updates)
        add_tensor(&text, kind, slices, 5 - depth);
    return text;
}

static acl_phrase gather_by_index(acl_random *random)
{
    const char *kind = WORD("f32", "u8", "i16", "i64");
    return ONE_IN(2) ? by_elements(random, "gather_elements", kind, false)
                     : by_tuples(random, "gather_nd", kind, false);
}

static acl_phrase scatter_with(acl_random *random, const char *reduction, const char *kind)
{
    const bool has_tuples = ONE_IN(2);
    const acl_phrase op =
        acl_phrase_of("scatter_%s reduction=%s", has_tuples ? "nd" : "elements", reduction);
    return (has_tuples ? by_tuples : by_elements)(random, op.text, kind, true);
}

static acl_phrase exact_scatter(acl_random *random)
{
    const bool is_float = ONE_IN(3);
    const char *reduction = is_float ? WORD("none", "max", "min")
                                     : WORD("none", "none", "add", "mul", "max", "min", "mean");
    return scatter_with(random, reduction, is_float ? "wild:f32" : WORD(INTEGER_TYPES, "bool"));
}

static acl_phrase summing_scatter(acl_random *random)
{
    return scatter_with(random, WORD("add", "mul", "mean"), "positive:f32");
}

static acl_phrase rare_pool(acl_random *random)
{
    static const char *const ops[] = {"max_pool", "max_pool storage_order=column_major", "lp_pool",
                                      "lp_pool p=3"};
    const int op = BETWEEN(0, 3), rank = BETWEEN(1, 3);
    window w = random_window(random, rank, 0, 0, 9);
    w.input[rank + 1] = awkward(random, 9);
    acl_phrase text = window_case(ops[op], &w);
    add_list(&text, " kernel=", w.kernel, rank, " |");
    const char *kind = op < 2 ? WORD("wild:f32", "i8", "u8") : "f32";
    add_tensor(&text, kind, w.input, rank + 2);
    acl_phrase_append(&text, "%s", op < 2 && (kind[0] == 'w' || ONE_IN(2)) ? " +" : "");
    return text;
}

static acl_phrase col2im(acl_random *random)
{
    const int rank = BETWEEN(1, 3);
    const window w = random_window(random, rank, 0, 0, 12);
    int shape[] = {w.input[0], BETWEEN(1, 3), 1};
    for (int i = 0; i < rank; i++) {
        shape[1] *= w.kernel[i];
        shape[2] *= w.output[1 + i];
    }
    acl_phrase text = acl_phrase_of("col2im");
    add_list(&text, " size=", w.input + 1, rank, "");
    add_list(&text, " kernel=", w.kernel, rank, "");
    add_list(&text, " stride=", w.stride, rank, "");
    add_list(&text, " dilation=", w.dilation, rank, "");
    add_list(&text, " pad=", w.pad, 2 * rank, " |");
    add_tensor(&text, "f32", shape, 3);
    return text;
}

static acl_phrase region_maximum(acl_random *random)
{
    const int shape[] = {BETWEEN(1, 2), BETWEEN(1, 9), BETWEEN(1, 9), awkward(random, 12)};
    const int regions[] = {BETWEEN(1, 30), 4}, size[] = {BETWEEN(1, 7), BETWEEN(1, 4)};
    const char *op = WORD("roi_pool", "roi_align mode=max", "roi_align mode=max samples=2");
    acl_phrase text = acl_phrase_of("%s layout=nhwc scale=%d", op, NUMBER(3, 8, 12));
    add_list(&text, " size=", size, 2, " |");
    add_tensor(&text, "f32", shape, 4);
    add_tensor(&text, WORD("f32", "positive:f32"), regions, 2);
    add_tensor(&text, WORD("0:i64", "within1:i32"), regions, 1);
    return text;
}

/* 37, 74, 127 and 211 take the chirp. */
static acl_phrase fft(acl_random *random)
{
    const int length = NUMBER(1, 2, 7, 20, 31, 37, 64, 74, 127, 143, 211, 400, 512);
    const int extent = ONE_IN(2) ? length : BETWEEN(0, length + 3), inner = NUMBER(1, 1, 3);
    const int parts = BETWEEN(1, 2);
    const char *inverse = flag(random), *onesided = flag(random);
    return acl_phrase_of("fft axis=1 length=%d inverse=%s onesided=%s | f32[2,%d,%d,%d]", length,
                         inverse, onesided, extent, inner, parts);
}

static acl_phrase det(acl_random *random)
{
    const int order = NUMBER(0, 1, 2, 3, 4, 6), count = awkward(random, 70);
    return acl_phrase_of("det | f32[%d,%d,%d]", count, order, order);
}

static acl_phrase draws(acl_random *random)
{
    const char *op = WORD("random_normal mean=2 deviation=0.5", "random_uniform low=-3 high=5");
    return acl_phrase_of("%s | f32[%d]", op, awkward(random, 900));
}

/* Several work-groups share each step of these, and the lstm has peepholes. */
static acl_phrase wide_recurrent(acl_random *random)
{
    const int gates = NUMBER(3, 4), units = BETWEEN(250, 270);
    const char *option = gates == 4 ? "couple_gates" : "linear_before_reset";
    acl_phrase text = acl_phrase_of("%s %s=%s", gates == 4 ? "lstm" : "gru", option, flag(random));
    acl_phrase_append(&text, " clip=3 direction=%s | f32[3,1,5] f32[1,%d,5] const:f32[1,%d,%d]",
                      WORD("forward", "reverse"), gates * units, gates * units, units);
    acl_phrase_append(&text, " ~ %s f32[1,1,%d]", WORD("~", "2:i64[1]"), units);
    if (gates == 4)
        acl_phrase_append(&text, " ~ f32[1,%d] +", 3 * units);
    acl_phrase_append(&text, " +");
    return text;
}

static acl_phrase rare_recurrent(acl_random *random)
{
    const char *cell =
        WORD("elu", "softsign", "softplus", "thresholded_relu cell_activation_args=0.1");
    const char *output = WORD("affine", "scaled_tanh", "hard_sigmoid");
    return acl_phrase_of("lstm cell_activation=%s output_activation=%s "
                         "output_activation_args=0.7,0.4 | f32[3,2,4] f32[1,20,4] f32[1,20,5] + +",
                         cell, output);
}

static acl_phrase update_cache(acl_random *random)
{
    const int axis = BETWEEN(0, 2), batch_axis = (axis + BETWEEN(1, 2)) % 3;
    int shape[] = {BETWEEN(1, 3), 0, 0};
    shape[1] = awkward(random, 9);
    shape[2] = awkward(random, 24);
    const int length = shape[axis] + NUMBER(0, 0, 5), count = BETWEEN(1, length);
    const bool is_circular = ONE_IN(2);
    const char *kind = WORD("f32", "f32", "bool", "i64");
    acl_phrase text = acl_phrase_of("update_cache axis=%d batch_axis=%d length=%d circular=%s |",
                                    axis, batch_axis, length, is_circular ? "true" : "false");
    add_tensor(&text, kind, shape, 3);
    shape[axis] = count;
    add_tensor(&text, kind, shape, 3);
    acl_phrase_append(&text, " %s%d:%s[%d]", is_circular ? "within" : "counts",
                      is_circular ? 99 : length - count, WORD("i32", "i64"), shape[batch_axis]);
    acl_phrase_append(&text, "%s", WORD("", " +"));
    return text;
}

/* Keys enough to be split, and values wider than a work-group takes. */
static acl_phrase long_cache(acl_random *random)
{
    const int keys = 520 + awkward(random, 600), queries = BETWEEN(1, 2);
    const int size = awkward(random, 20), value_size = awkward(random, NUMBER(20, 200));
    acl_phrase text =
        acl_phrase_of("attention causal=true align=bottom_right%s |", WORD("", " window=515"));
    add_tensor(&text, "f32", (int[]){1, 2, queries, size}, 4);
    add_tensor(&text, "f32", (int[]){1, 1, keys, size}, 4);
    add_tensor(&text, "f32", (int[]){1, 1, keys, value_size}, 4);
    acl_phrase_append(&text, ONE_IN(2) ? " ~" : " bool[%d]", keys);
    acl_phrase_append(&text, " counts%d:i32[1]", NUMBER(3, keys));
    return text;
}

const case_family opencl_families[] = {
    {"update_cache", update_cache, 60},
    {"long_cache", long_cache, 20, 2e-6, 0.1},
    {"integer_pair", integer_pair, 200},
    {"integer_alone", integer_alone, 100},
    {"integer_reduction", integer_reduction, 120},
    {"integer_scan", integer_scan, 60},
    {"float_remainder", float_remainder, 30, 1.2e-7, 1e-31},
    {"float_function", inverse_or_hyperbolic, 80, 1e-6, 1e-31},
    {"float_pair", float_pair, 30, 1e-6, 1e-31},
    {"float_scan", float_scan, 60, 2e-6, 1},
    {"f64_cast", f64_cast, 80},
    {"transpose_1xw", transpose_1xw, 40},
    {"top_k_merged", top_k, 80},
    {"gather_by_index", gather_by_index, 80},
    {"scatter_exact", exact_scatter, 120},
    {"scatter_summing", summing_scatter, 40, 2e-6, 1},
    {"rare_pool", rare_pool, 60, 1e-6, 1e-31},
    {"col2im", col2im, 40, 2e-6, 1},
    {"region_maximum", region_maximum, 60, 1e-5, 1},
    {"fft_padded", fft, 100, 2e-6, 16},
    {"det", det, 30, 1e-5, 1},
    {"random", draws, 10, 2e-6, 1},
    {"recurrent_wide", wide_recurrent, 12, 1e-5, 1},
    {"recurrent_rare", rare_recurrent, 20, 1e-5, 1},
    {0},
};
