/* The families of random cases for the quantised operators other than the products. */

#include "tests/cpu/generate.h"

typedef struct encoding {
    const char *type, *scale;
    int zero_point;
} encoding;

/* Scales that are powers of two make ties, and the outermost two saturate everything. */
static encoding any_encoding(acl_random *random)
{
    const bool is_signed = ONE_IN(2);
    const char *scale = ONE_IN(25) ? WORD("1e-30", "1e20")
                                   : WORD("0.0213", "0.0471", "0.11", "0.03125", "0.0625", "0.125");
    const int zero_point = ONE_IN(4) ? NUMBER(0, 255) : BETWEEN(90, 170);
    return (encoding){is_signed ? "i8" : "u8", scale, zero_point - (is_signed ? 128 : 0)};
}

static void add_encoded(acl_phrase *text, acl_random *random, encoding own, const int *shape,
                        int rank)
{
    add_tensor(text, acl_phrase_of("%s%s", WORD("", "", "", "extreme:", "within9:"), own.type).text,
               shape, rank);
    acl_phrase_append(text, "@%s,%d", own.scale, own.zero_point);
}

static void add_bytes(acl_phrase *text, acl_random *random, const int *shape, int rank)
{
    const encoding own = any_encoding(random);
    add_encoded(text, random, own, shape, rank);
}

/* Ends the settings, mostly with an encoding for the result. */
static void add_out(acl_phrase *text, acl_random *random)
{
    const encoding own = any_encoding(random);
    if (!ONE_IN(4))
        acl_phrase_append(text, " out=%s@%s,%d", own.type, own.scale, own.zero_point);
    acl_phrase_append(text, " |");
}

static acl_phrase table(acl_random *random)
{
    const int count = awkward(random, some_size(random));
    acl_phrase text = acl_phrase_of("%s", WORD("relu", "relu6", "clip min=-1 max=0.7", "sigmoid",
                                               "tanh", "hard_swish", "gelu", "leaky_relu alpha=0.2",
                                               "log", "neg", "elu", "reciprocal", "round"));
    add_out(&text, random);
    add_bytes(&text, random, &count, 1);
    return text;
}

static acl_phrase binary(acl_random *random)
{
    const int rank = BETWEEN(1, 4), number = BETWEEN(0, 19);
    int shape[4];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("%s", WORD("add", "add", "mul", "mul", "sub", "min", "max"));
    acl_phrase_append(&text, "%s",
                      WORD("", "", " activation=relu", " activation=clip activation_args=-1,2"));
    add_out(&text, random);
    for (int operand = 0; operand < 2; operand++) {
        int own[4];
        const bool is_whole = ONE_IN(2);
        for (int i = 0; i < rank; i++)
            own[i] = is_whole || ONE_IN(2) ? shape[i] : 1;
        if (operand == number)
            acl_phrase_append(&text, " const:f32[]");
        else
            add_bytes(&text, random, own, rank);
    }
    return text;
}

static acl_phrase concat(acl_random *random)
{
    const int rank = BETWEEN(1, 3), axis = BETWEEN(0, rank - 1), parts = BETWEEN(1, 4);
    int shape[3];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("concat axis=%d", axis);
    add_out(&text, random);
    const encoding first = any_encoding(random);
    for (int i = 0, most = shape[axis]; i < parts; i++) {
        shape[axis] = ONE_IN(8) ? 0 : BETWEEN(1, most);
        const encoding own = i == 0 || ONE_IN(3) ? first : any_encoding(random);
        add_encoded(&text, random, own, shape, rank);
    }
    return text;
}

static acl_phrase pool(acl_random *random)
{
    const int rank = BETWEEN(3, 5), most = rank == 3 ? 600 : rank == 4 ? 18 : 6;
    const bool is_max = ONE_IN(2), is_global = ONE_IN(3);
    int shape[5] = {BETWEEN(1, 2)};
    for (int i = 1; i < rank - 1; i++)
        shape[i] = BETWEEN(5, most);
    shape[rank - 1] = awkward(random, NUMBER(8, 40, 140));
    acl_phrase text =
        acl_phrase_of("%s%s_pool layout=nhwc", is_global ? "global_" : "", is_max ? "max" : "avg");
    if (!is_global) {
        acl_phrase_append(&text, " kernel=%d", BETWEEN(1, 3));
        acl_phrase_append(&text, " stride=%d", BETWEEN(rank == 3 ? 5 : 1, rank == 3 ? 9 : 3));
        acl_phrase_append(&text, " pad=%d", BETWEEN(0, 2));
        acl_phrase_append(&text, " %s", WORD("", "", "dilation=2", "ceil_mode=true"));
        acl_phrase_append(&text, "%s", !is_max && ONE_IN(2) ? " count_include_pad=true" : "");
    }
    if (is_max && !is_global && ONE_IN(5)) {
        acl_phrase_append(&text, " |");
        add_tensor(&text, WORD("u8", "i8"), shape, rank);
        return text;
    }
    add_out(&text, random);
    add_bytes(&text, random, shape, rank);
    return text;
}

static acl_phrase reduction(acl_random *random)
{
    const int rank = BETWEEN(1, 5);
    int shape[5], axes[5], count = 0;
    random_shape(random, shape, rank, some_size(random));
    for (int axis = 0; axis < rank; axis++)
        if (ONE_IN(2))
            axes[count++] = axis;
    acl_phrase text = acl_phrase_of("reduce_%s", WORD("mean", "mean", "sum", "max", "min"));
    if (count > 0)
        add_list(&text, " axes=", axes, count, "");
    add_out(&text, random);
    add_bytes(&text, random, shape, rank);
    return text;
}

static acl_phrase lines(acl_random *random)
{
    const int rank = BETWEEN(1, 3);
    const bool is_softmax = ONE_IN(2);
    int shape[3];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of(
        "%s", is_softmax
                  ? WORD("softmax out=u8@0.00390625,0", "softmax out=i8@0.0001,-128", "softmax")
                  : WORD("arg_max", "arg_min", "arg_max last=true", "arg_min last=true out=i32"));
    acl_phrase_append(&text, " axis=%d |", BETWEEN(0, rank - 1));
    if (!is_softmax && ONE_IN(4))
        add_tensor(&text, WORD("u8", "i8"), shape, rank);
    else
        add_bytes(&text, random, shape, rank);
    return text;
}

static acl_phrase resize(acl_random *random)
{
    const int first = BETWEEN(1, 2), count = BETWEEN(1, 2), axes[] = {first, first + 1};
    int shape[4] = {BETWEEN(1, 2)}, sizes[2];
    for (int i = 1; i < 4; i++)
        shape[i] = awkward(random, i == 3 ? NUMBER(3, 40) : 12);
    for (int i = 0; i < count; i++)
        sizes[i] = BETWEEN(1, 25);
    acl_phrase text = acl_phrase_of(
        "resize mode=%s", WORD("nearest", "linear", "linear", "cubic", "linear antialias=true"));
    acl_phrase_append(&text, " coordinates=%s", WORD("half_pixel", "align_corners", "asymmetric"));
    add_list(&text, " axes=", axes, count, "");
    add_list(&text, " sizes=", sizes, count, "");
    add_out(&text, random);
    add_bytes(&text, random, shape, 4);
    return text;
}

static const char *any_integers(acl_random *random)
{
    return WORD("u8", "i8", "u8", "i8", "i16", "u16");
}

static const char *any_reals(acl_random *random)
{
    return WORD("f32", "wild:f32", "halves:f32", "wide:f32", "f16");
}

/* "@0.5,?" or "@0.5,?/1" */
static acl_phrase any_scales(acl_random *random, int rank)
{
    acl_phrase text = acl_phrase_of("@%s,?", WORD("1", "1", "0.0213", "0.007", "0.11", "1e-40"));
    if (ONE_IN(2))
        acl_phrase_append(&text, "/%d", BETWEEN(0, rank - 1));
    return text;
}

static acl_phrase conversion(acl_random *random)
{
    enum { QUANTIZE, DEQUANTIZE, REQUANTIZE };
    const int rank = BETWEEN(1, 3), kind = BETWEEN(QUANTIZE, REQUANTIZE);
    int shape[3];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("%squantize", (const char *[]){"", "de", "re"}[kind]);
    acl_phrase_append(&text, " out=%s",
                      kind == DEQUANTIZE ? WORD("f32", "f32", "f16") : any_integers(random));
    acl_phrase_append(&text, "%s |", kind == DEQUANTIZE ? "" : any_scales(random, rank).text);
    add_tensor(&text, kind == QUANTIZE ? any_reals(random) : any_integers(random), shape, rank);
    acl_phrase_append(&text, "%s", kind == QUANTIZE ? "" : any_scales(random, rank).text);
    return text;
}

/* With scales that are operands: one, one for each index of an axis, or one for each block. */
static acl_phrase run_time_conversion(acl_random *random)
{
    const int rank = BETWEEN(1, 3), axis = BETWEEN(0, rank - 1), block = NUMBER(0, 0, 0, 3, 32);
    const bool quantises = ONE_IN(2);
    const char *integers = any_integers(random);
    int shape[3];
    random_shape(random, shape, rank, some_size(random));
    acl_phrase text = acl_phrase_of("%squantize axis=%d", quantises ? "" : "de", axis);
    if (block > 0)
        acl_phrase_append(&text, " block_size=%d", block);
    acl_phrase_append(&text, " |");
    add_tensor(&text, quantises ? WORD("wide:f32", "wild:f32") : integers, shape, rank);

    const int scale_rank = block > 0 ? rank : BETWEEN(0, 1);
    const int *scale_shape = block > 0 ? shape : &shape[axis];
    if (block > 0)
        shape[axis] = (shape[axis] + block - 1) / block;
    add_tensor(&text, quantises ? "positive:f32" : WORD("f32", "f16"), scale_shape, scale_rank);
    if (!ONE_IN(4))
        add_tensor(&text, integers, scale_shape, scale_rank);
    return text;
}

static acl_phrase dynamic(acl_random *random)
{
    const int count = ONE_IN(10) ? 0 : awkward(random, 2 * some_size(random));
    acl_phrase text = acl_phrase_of("dynamic_quantize |");
    add_tensor(&text, WORD("f32", "positive:f32", "wide:f32", "wild:f32", "0:f32"), &count, 1);
    acl_phrase_append(&text, "%s", WORD("", " +", " + +", " + +"));
    return text;
}

/* Mostly with a few rows or columns, as in a channel shuffle or a picture. */
static acl_phrase transpose(acl_random *random)
{
    int shape[3] = {BETWEEN(1, 3)};
    for (int i = 1; i < 3; i++)
        shape[i] = ONE_IN(3) ? BETWEEN(2, 5) : awkward(random, 150);
    acl_phrase text = acl_phrase_of("transpose perm=%s |", WORD("0,2,1", "0,2,1", "2,1,0"));
    add_tensor(&text, "u8", shape, 3);
    return text;
}

const case_family int8_families[] = {
    {"bytes_table", table, 60, 0, 0, {"table"}},
    {"bytes_binary", binary, 150, 0, 0, {"broadcast of bytes", "table"}},
    {"bytes_concat", concat, 60, 0, 0, {"copy through tables"}},
    {"bytes_pool", pool, 80, 0, 0, {"box mean of bytes", "box maximum of bytes"}},
    {"bytes_reduce", reduction, 120, 0, 0, {"rows of bytes", "columns of bytes"}},
    {"bytes_lines", lines, 150, 0, 0, {"search of bytes", "softmax by table"}},
    {"bytes_resize", resize, 100, 0, 0, {"blend of bytes", "copy of pixels"}},
    {"bytes_convert", conversion, 150, 0, 0, {"rescale", "table"}},
    {"bytes_convert_operands", run_time_conversion, 100, 0, 0, {"rescale"}},
    {"bytes_dynamic", dynamic, 40, 0, 0, {"measure and rescale"}},
    {"bytes_transpose", transpose, 150, 0, 0, {"blocked transpose"}},
    {0},
};
