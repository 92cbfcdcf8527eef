/* The families of random cases. To cover another operator, add a generator and a row. */

#include "ops/common/activation.h"
#include "tests/cpu/generate.h"

static void add_activation(acl_phrase *text, acl_random *random)
{
    const int kind = ONE_IN(2) ? BETWEEN(0, ACL_ACTIVATION_GELU_TANH) : ACL_ACTIVATION_NONE;
    acl_phrase_append(text, " activation=%s%s", acl_activation_words[kind],
                      kind == ACL_ACTIVATION_CLIP ? " activation_args=-0.5,0.75" : "");
}

static const char *weight_kind(acl_random *random)
{
    return ONE_IN(4) ? "f32" : "const:f32";
}

static void add_bias_and_residual(acl_phrase *text, acl_random *random, const int *result, int rank)
{
    if (ONE_IN(4))
        acl_phrase_append(text, " ~");
    else
        add_tensor(text, weight_kind(random), &result[rank - 1], 1);
    if (ONE_IN(3))
        add_tensor(text, "f32", result, rank);
}

/* `channels` and `filters` are those of one group. */
static acl_phrase conv_case(acl_random *random, window w, int groups, int channels, int filters)
{
    const char *layout = WORD("oihw", "oihw", "ohwi", "hwio", "ihwo");
    int weights[5], count = 0;
    for (const char *letter = layout; *letter; letter++) {
        if (*letter == 'o' || *letter == 'i')
            weights[count++] = *letter == 'o' ? groups * filters : channels;
        for (int i = 0; *letter == 'h' && i < w.rank; i++)
            weights[count++] = w.kernel[i];
    }
    w.input[w.rank + 1] = groups * channels;
    w.output[w.rank + 1] = groups * filters;

    acl_phrase text = window_case("conv", &w);
    acl_phrase_append(&text, " groups=%d weight_layout=%s", groups, layout);
    add_activation(&text, random);
    add_tensor(&text, "| f32", w.input, count);
    add_tensor(&text, weight_kind(random), weights, count);
    add_bias_and_residual(&text, random, w.output, count);
    return text;
}

static int spatial_rank(acl_random *random)
{
    return NUMBER(1, 2, 2, 2, 3);
}

static acl_phrase conv(acl_random *random)
{
    const int channels = ONE_IN(2) ? BETWEEN(1, 4) : awkward(random, 44);
    const int filters = awkward(random, channels > 4 ? 36 : 80), rank = spatial_rank(random);
    return conv_case(random, random_window(random, rank, 0, 0, 9), 1, channels, filters);
}

static acl_phrase pointwise(acl_random *random)
{
    const int channels = awkward(random, 150), filters = awkward(random, 100);
    const window w = random_window(random, 2, 1, NUMBER(1, 1, 2), 12);
    return conv_case(random, w, 1, channels, filters);
}

static acl_phrase three_by_three(acl_random *random)
{
    const int channels = 15 + awkward(random, 28), filters = 15 + awkward(random, 64);
    const window w = random_window(random, 2, 3, 1, NUMBER(2, 4, 6, 11));
    return conv_case(random, w, 1, channels, filters);
}

/* Enough tiles for each thread to have blocks of its own. */
static acl_phrase large_map(acl_random *random)
{
    window w = random_window(random, 2, 3, 1, 6);
    for (int i = 1; i <= 2; i++) {
        w.input[i] += 24;
        w.output[i] += 24;
    }
    return conv_case(random, w, 1, 16, NUMBER(16, 30, 67));
}

/* Any window, over a map that is large enough for long tiles. */
static acl_phrase wide_window(acl_random *random, int rank, int kernel, int stride, int channels)
{
    window w = random_window(random, rank, kernel, stride, 7);
    for (int i = 1; i <= rank; i++) {
        const int more = rank == 1 ? 200 : 12;
        w.input[i] += more * stride;
        w.output[i] += more;
    }
    return conv_case(random, w, 1, channels, rank == 1 ? 80 : NUMBER(24, 35, 48));
}

/* Several chunks of channels. */
static acl_phrase deep_window(acl_random *random)
{
    const int rank = NUMBER(1, 2, 2), kernel = NUMBER(3, 3, 3, 2, 4, 5, 7);
    const int channels = kernel > 3 ? 13 : NUMBER(50, 64);
    return wide_window(random, rank, kernel, 1, channels);
}

static acl_phrase phased_window(acl_random *random)
{
    const int kernel = NUMBER(3, 4, 5, 7, 7), stride = NUMBER(2, 2, 2, 3);
    const int channels = kernel == 3 ? 51 : NUMBER(3, 26);
    return wide_window(random, 2, kernel, stride, channels);
}

/* Combs that are long, of unequal lengths, or all padding. */
static acl_phrase dilated(acl_random *random)
{
    const int rank = NUMBER(1, 1, 2), kernel = rank == 1 ? NUMBER(2, 3, 5, 7) : NUMBER(3, 3, 5);
    window w = random_window(random, rank, kernel, 1, 0);
    for (int i = 0; i < rank; i++) {
        w.dilation[i] = rank == 1 ? NUMBER(1, 2, 3, 12) : NUMBER(1, 2, 2, 3);
        const int reach = (kernel - 1) * w.dilation[i];
        w.pad[i] = NUMBER(0, 1, reach / 2, reach / 2, reach + 2);
        w.pad[rank + i] = NUMBER(0, reach / 2, reach / 2, reach + 2);
        w.output[i + 1] = rank == 1 ? BETWEEN(140, 260) : BETWEEN(12, 20);
        w.input[i + 1] = ACL_MAX(w.output[i + 1] + reach - w.pad[i] - w.pad[rank + i], 1);
        w.output[i + 1] = w.input[i + 1] + w.pad[i] + w.pad[rank + i] - reach;
    }
    return conv_case(random, w, 1, NUMBER(19, 32, 50), NUMBER(32, 35, 70));
}

static acl_phrase grouped(acl_random *random)
{
    const int groups = BETWEEN(2, 7), channels = NUMBER(2, 3, 4, 4, 4, 8, 8, 16);
    const int filters = ONE_IN(3) ? awkward(random, 20) : channels, rank = spatial_rank(random);
    const window w = random_window(random, rank, NUMBER(0, 0, 1), 0, 7);
    return conv_case(random, w, groups, channels, filters);
}

static acl_phrase depthwise(acl_random *random)
{
    const int multiplier = NUMBER(1, 1, 1, 1, 1, 2, 3, 17);
    const int groups = 1 + awkward(random, 50 / multiplier), kernel = NUMBER(0, 0, 3, 3, 5, 7);
    const int stride = kernel ? BETWEEN(1, 2) : 0, rank = kernel > 3 ? 2 : spatial_rank(random);
    return conv_case(random, random_window(random, rank, kernel, stride, 18), groups, 1,
                     multiplier);
}

/* Large enough to be cut into pieces of columns, or into slices of channels. */
static acl_phrase large_depthwise(acl_random *random)
{
    const bool is_wide = ONE_IN(2);
    const int groups = is_wide ? BETWEEN(16, 20) : 124 + awkward(random, 150);
    const int kernel = NUMBER(3, 3, 5), stride = BETWEEN(1, 2), rank = NUMBER(1, 2, 2);
    return conv_case(random, random_window(random, rank, kernel, stride, is_wide ? 150 : 9), groups,
                     1, 1);
}

static acl_phrase fully_connected(acl_random *random)
{
    const int rows = NUMBER(1, 1, 2, 3, 4, 5, 6, 7, 13, 20, 49);
    const int depth = ONE_IN(20) ? 0 : awkward(random, 300);
    const int units = awkward(random, rows < 7 ? 330 : 80);
    const bool transposed = ONE_IN(2);
    acl_phrase text = acl_phrase_of("fully_connected transposed=%s", transposed ? "true" : "false");
    add_activation(&text, random);
    add_tensor(&text, "| f32", (int[]){rows, depth}, 2);
    add_tensor(&text, weight_kind(random),
               transposed ? (int[]){depth, units} : (int[]){units, depth}, 2);
    add_bias_and_residual(&text, random, (int[]){rows, units}, 2);
    return text;
}

static acl_phrase matmul_of(acl_random *random, const char *type)
{
    int a[4], b[4];
    for (int i = 0; i < 2; i++) {
        const int extent = BETWEEN(1, 3);
        a[i] = ONE_IN(4) ? 1 : extent;
        b[i] = ONE_IN(3) ? 1 : extent;
    }
    a[2] = awkward(random, 24);
    a[3] = b[2] = ONE_IN(20) ? 0 : awkward(random, 140);
    b[3] = awkward(random, 72);
    const int a_rank = NUMBER(1, 2, 3, 4, 4), b_rank = NUMBER(2, 3, 4, 4);
    acl_phrase text = acl_phrase_of("matmul |");
    add_tensor(&text, type, a + 4 - a_rank, a_rank);
    add_tensor(&text, acl_phrase_of("%s%s", WORD("", "const:"), type).text, b + 4 - b_rank, b_rank);
    return text;
}

static acl_phrase matmul(acl_random *random)
{
    return matmul_of(random, "f32");
}

static acl_phrase plain_matmul(acl_random *random)
{
    if (!ONE_IN(4))
        return matmul_of(random, WORD("f64", "i32", "i64"));
    const int rows = awkward(random, 30), depth = awkward(random, 140), units = awkward(random, 90);
    return acl_phrase_of("fully_connected | f64[%d,%d] const:f64[%d,%d] f64[%d] f64[%d,%d]", rows,
                         depth, units, depth, units, rows, units);
}

static acl_phrase pool_case(acl_random *random, const char *op, const char *kind)
{
    window w = random_window(random, spatial_rank(random), 0, 0, 12);
    w.input[w.rank + 1] = awkward(random, 90);
    acl_phrase text = window_case(op, &w);
    add_list(&text, " kernel=", w.kernel, w.rank, WORD(" ceil_mode=true |", " |"));
    add_tensor(&text, kind, w.input, w.rank + 2);
    return text;
}

static acl_phrase max_pool(acl_random *random)
{
    return pool_case(random, "max_pool", WORD("f32", "wild:f32"));
}

static acl_phrase max_pool_with_indices(acl_random *random)
{
    acl_phrase text = max_pool(random);
    acl_phrase_append(&text, " +");
    return text;
}

static acl_phrase lp_pool(acl_random *random)
{
    return pool_case(random, WORD("lp_pool p=1", "lp_pool p=2"), "f32");
}

static acl_phrase grid_sample(acl_random *random)
{
    const int rank = NUMBER(1, 2, 2, 2, 3);
    int x[5] = {BETWEEN(1, 2)}, grid[5] = {x[0]};
    x[1] = awkward(random, 40);
    random_shape(random, x + 2, rank, 200);
    random_shape(random, grid + 1, rank, NUMBER(20, 1200));
    grid[rank + 1] = rank;
    acl_phrase text =
        acl_phrase_of("grid_sample mode=%s", WORD("linear", "linear", "nearest", "cubic"));
    acl_phrase_append(&text, " padding=%s", WORD("zeros", "border", "reflection"));
    acl_phrase_append(&text, " align_corners=%s |", WORD("true", "false"));
    add_tensor(&text, "f32", x, rank + 2);
    add_tensor(&text, WORD("f32", "wild:f32"), grid, rank + 2);
    return text;
}

static acl_phrase avg_pool(acl_random *random)
{
    return pool_case(random, WORD("avg_pool", "avg_pool count_include_pad=true"), "f32");
}

static acl_phrase global_avg_pool(acl_random *random)
{
    int shape[4];
    random_shape(random, shape, 4, 2 * some_size(random));
    if (ONE_IN(3)) {
        shape[1] = BETWEEN(20, 40);
        shape[2] = BETWEEN(20, 40);
    }
    acl_phrase text = acl_phrase_of("global_avg_pool layout=nhwc |");
    add_tensor(&text, "f32", shape, 4);
    return text;
}

static acl_phrase activation(acl_random *random)
{
    const char *op = WORD("relu", "relu6", "clip min=-1 max=2.5", "leaky_relu alpha=0.3", "sigmoid",
                          "tanh", "silu", "hard_sigmoid alpha=0.25 beta=0.4", "hard_swish", "gelu",
                          "gelu approximate=tanh");
    return acl_phrase_of("%s | wild:f32[%d]", op, awkward(random, some_size(random)));
}

static acl_phrase binary(acl_random *random)
{
    const int rank = BETWEEN(1, 5);
    int shape[5];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("%s", WORD("add", "mul"));
    add_activation(&text, random);
    acl_phrase_append(&text, " |");
    for (int operand = 0; operand < 2; operand++) {
        const int dropped = ONE_IN(4) ? BETWEEN(0, rank) : 0;
        int own[5];
        for (int i = 0; i < rank; i++)
            own[i] = ONE_IN(4) ? 1 : shape[i];
        add_tensor(&text, "f32", own + dropped, rank - dropped);
    }
    return text;
}

static acl_phrase batch_norm(acl_random *random)
{
    const int rank = BETWEEN(2, 5);
    const bool channels_last = ONE_IN(2);
    int shape[5];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text =
        acl_phrase_of("batch_norm layout=%s activation=%s |", channels_last ? "nhwc" : "nchw",
                      acl_random_int(random, 0, 1) ? "relu" : "none");
    add_tensor(&text, "f32", shape, rank);
    for (int i = 0; i < 4; i++)
        add_tensor(&text, i < 3 ? weight_kind(random) : "positive:f32",
                   &shape[channels_last ? rank - 1 : 1], 1);
    return text;
}

static acl_phrase softmax(acl_random *random)
{
    const int rank = BETWEEN(1, 4);
    int shape[4];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("softmax axis=%d |", BETWEEN(0, rank - 1));
    add_tensor(&text, WORD("f32", "f32", "wide:f32", "wild:f32"), shape, rank);
    return text;
}

static const char *any_type(acl_random *random)
{
    return WORD("f32", "f32", "i32", "u8", "f16", "i64");
}

static acl_phrase transpose(acl_random *random)
{
    const int rank = BETWEEN(2, 5);
    int shape[5], perm[5] = {0};
    random_shape(random, shape, rank, some_size(random));
    for (int i = 0; i < rank; i++) {
        const int other = BETWEEN(0, i);
        perm[i] = perm[other];
        perm[other] = i;
    }
    acl_phrase text = acl_phrase_of("transpose");
    add_list(&text, " perm=", perm, rank, " |");
    add_tensor(&text, any_type(random), shape, rank);
    return text;
}

static acl_phrase concat_or_split(acl_random *random)
{
    const int rank = BETWEEN(1, 4), axis = BETWEEN(0, rank - 1), parts = BETWEEN(1, 4);
    const char *type = any_type(random);
    int shape[4], sizes[4], total = 0;
    random_shape(random, shape, rank, some_size(random));
    for (int i = 0; i < parts; i++)
        total += sizes[i] = BETWEEN(0, shape[axis]);

    if (ONE_IN(2)) {
        acl_phrase text = acl_phrase_of("concat axis=%d |", axis);
        for (int i = 0; i < parts; i++) {
            shape[axis] = sizes[i];
            add_tensor(&text, type, shape, rank);
        }
        return text;
    }
    acl_phrase text = acl_phrase_of("split axis=%d", axis);
    add_list(&text, " sizes=", sizes, parts, " |");
    shape[axis] = total;
    add_tensor(&text, type, shape, rank);
    for (int i = 1; i < parts; i++)
        acl_phrase_append(&text, " +");
    return text;
}

const case_family case_families[] = {
    {"conv", conv, 100, 2e-6, 1, {"indirect gemm"}},
    {"conv_1x1", pointwise, 40, 2e-6, 1, {"gemm", "indirect gemm"}},
    {"conv_3x3",
     three_by_three,
     80,
     1e-5,
     1,
     {" on the fly", "winograd F(2", "winograd F(4", "winograd F(5"}},
    {"conv_deep", deep_window, 30, 1e-5, 1, {" on the fly", "winograd F(1x", "winograd"}},
    {"conv_phased", phased_window, 40, 1e-5, 1, {" on the fly", "winograd"}},
    {"conv_dilated",
     dilated,
     50,
     1e-5,
     1,
     {"winograd F(1x4,1x7)", "winograd F(1x6,1x5)", "winograd F(4"}},
    {"conv_large_map", large_map, 8, 1e-5, 1, {"winograd"}},
    {"conv_grouped", grouped, 80, 2e-6, 1, {"lanewise groups", "indirect gemm"}},
    {"conv_depthwise", depthwise, 120, 2e-6, 1, {"sliding depthwise", "lanewise depthwise"}},
    {"conv_depthwise_large", large_depthwise, 24, 2e-6, 1, {"sliding depthwise"}},
    {"fully_connected", fully_connected, 100, 2e-6, 1, {"gemm"}},
    {"matmul", matmul, 80, 2e-6, 1, {"gemm"}},
    {"max_pool", max_pool, 50, 0, 0, {"box maximum", "maximum by rows"}},
    {"avg_pool", avg_pool, 100, 1e-6, 1, {"box mean", "mean by rows"}},
    {"max_pool_indices", max_pool_with_indices, 40, 0, 0, {"box maximum with indices"}},
    {"lp_pool", lp_pool, 30, 1e-6, 0, {"box norm"}},
    {"grid_sample", grid_sample, 80, 1e-6, 1, {"weighted taps"}},
    {"matmul_plain", plain_matmul, 100, 2e-15, 1, {"gemm"}},
    {"global_avg_pool", global_avg_pool, 30, 1e-6, 1, {"box mean", "mean in runs"}},
    {"activation", activation, 120, 1e-6, 0.25, {"activation"}},
    {"binary", binary, 100, 1e-6, 0.25, {"broadcast"}},
    {"batch_norm", batch_norm, 30, 1e-6, 1, {"scale and shift"}},
    {"softmax",
     softmax,
     80,
     2e-6,
     0.01,
     {"softmax of rows", "softmax of columns", "softmax of short rows"}},
    {"transpose", transpose, 150, 0, 0, {"blocked transpose", "copy"}},
    {"concat_split", concat_or_split, 60, 0, 0, {"copy"}},
    {0},
};

const case_family *const family_lists[] = {
    movement_families, case_families, spatial_families, elementwise_families, statistics_families,
    lowp_families,     int8_families, outlier_families, transformer_families, NULL,
};
