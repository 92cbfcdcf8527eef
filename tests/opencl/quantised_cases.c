/* Random cases for what OpenCL does with quantised tensors beyond what the cpu does: products of
 * every type and stage, 16-bit tensors, and division to the last bit. */

#include <string.h>

#include "tests/cpu/generate.h"
#include "tests/opencl/cases.h"

#define ANY_TYPE WORD("u8", "i8", "u8", "i8", "i16", "u16")

/* The words of a product's case, around the shapes of its operands. */
typedef struct product {
    const char *a_type, *b_type, *b_constant, *fill;
    acl_phrase settings, a_scale, b_scale;
    const char *bias; /* its type, or NULL */
    bool is_plain;
} product;

/* A `column_axis` of -1 allows b only one scale. */
static product some_product(acl_random *random, int column_axis, bool has_bias, bool may_be_plain)
{
    const bool is_wide = ONE_IN(4);
    product made = {.is_plain = may_be_plain && !is_wide && ONE_IN(4)};
    made.a_type = is_wide ? "i16" : WORD("u8", "i8");
    made.b_type = is_wide ? WORD("i8", "i16") : WORD("u8", "i8");
    made.b_constant = WORD("const:", "const:", "");
    made.fill = WORD("", "", "extreme:");
    if (made.is_plain)
        return made;

    made.a_scale = acl_phrase_of("@0.02,%s", is_wide ? "0" : "?");
    made.b_scale = acl_phrase_of("@0.003,%s", is_wide ? "0" : "?");
    if (column_axis >= 0 && ONE_IN(2))
        acl_phrase_append(&made.b_scale, "/%d", column_axis);
    const int stage = BETWEEN(0, 5);
    if (stage == 0)
        return made;
    if (stage == 1) {
        const bool is_half = ONE_IN(2);
        made.b_type = strcmp(made.a_type, "i8") == 0 ? "i8" : made.b_type;
        made.settings = acl_phrase_of(" out=%s", is_half ? "f16" : "f32");
        made.bias = has_bias && !is_half ? "f32" : NULL;
    } else {
        made.settings = acl_phrase_of(" out=%s", is_wide ? "i16@9" : WORD("u8@0.1,?", "i8@0.1,?"));
        made.bias = is_wide ? WORD("within900000:i64", "i32") : WORD("within9000:i32", "i32");
        made.bias = has_bias ? made.bias : NULL;
    }
    if (has_bias && ONE_IN(3))
        acl_phrase_append(&made.settings, " activation=relu6");
    return made;
}

static acl_phrase product_text(acl_random *random, const char *op, const product *self,
                               acl_phrase a_shape, acl_phrase b_shape, int columns,
                               const char *result_shape)
{
    acl_phrase text =
        acl_phrase_of("%s%s | %s%s[%s]%s %s%s%s[%s]%s", op, self->settings.text, self->fill,
                      self->a_type, a_shape.text, self->a_scale.text, self->b_constant, self->fill,
                      self->b_type, b_shape.text, self->b_scale.text);
    if (self->bias)
        acl_phrase_append(&text, " %s[%d]", self->bias, columns);
    if (self->is_plain) {
        const acl_phrase addend =
            result_shape && ONE_IN(2) ? acl_phrase_of("i32[%s]", result_shape) : acl_phrase_of("~");
        acl_phrase_append(&text, " ~ %s %s[] %s[%d]", addend.text, self->a_type, self->b_type,
                          ONE_IN(2) ? 1 : columns);
    }
    return text;
}

static int some_depth(acl_random *random)
{
    return ONE_IN(3) ? 16 * BETWEEN(1, 20) : awkward(random, 150);
}

/* The sums pass 2^31. */
static acl_phrase long_sums(acl_random *random)
{
    return acl_phrase_of("gemm_lowp out=%s | 255:u8[2,40001]@1,0 255:u8[40001,3]@1,0",
                         WORD("f32", "i32", "u8@3e7,0"));
}

static acl_phrase lowp_matrices(acl_random *random)
{
    if (ONE_IN(25))
        return long_sums(random);
    const int rows = awkward(random, 20), depth = some_depth(random), columns = awkward(random, 30);
    if (ONE_IN(3)) {
        const product self = some_product(random, 0, true, false);
        return product_text(random, "fully_connected", &self, acl_phrase_of("%d,%d", rows, depth),
                            acl_phrase_of("%d,%d", columns, depth), columns, NULL);
    }
    const int a_batch = NUMBER(1, 2), b_batch = NUMBER(1, 1, 3);
    product self = some_product(random, -1, true, true);
    const bool is_wide = strcmp(self.a_type, "i16") == 0;
    if (is_wide)
        self = some_product(random, 2, false, false);
    return product_text(random, is_wide ? "matmul" : "gemm_lowp", &self,
                        acl_phrase_of("%d,1,%d,%d", a_batch, rows, depth),
                        acl_phrase_of("%d,%d,%d", b_batch, depth, columns), columns,
                        acl_phrase_of("%d,%d,%d,%d", a_batch, b_batch, rows, columns).text);
}

static acl_phrase convolution(acl_random *random, int groups, int channels, int filters)
{
    const int rank = NUMBER(1, 2, 2, 2, 3), stride = NUMBER(1, 1, 2), dilation = NUMBER(1, 1, 2);
    const acl_phrase op = acl_phrase_of("conv layout=nhwc groups=%d stride=%d dilation=%d pad=%s",
                                        groups, stride, dilation, WORD("same", "2"));
    acl_phrase x = acl_phrase_of("%d", BETWEEN(1, 2));
    acl_phrase weights = acl_phrase_of("%d,%d", groups * filters, channels);
    for (int axis = 0; axis < rank; axis++) {
        acl_phrase_append(&x, ",%d", BETWEEN(1, 12 / rank));
        acl_phrase_append(&weights, ",%d", BETWEEN(1, 3));
    }
    acl_phrase_append(&x, ",%d", groups * channels);
    const product self = some_product(random, 0, true, true);
    return product_text(random, op.text, &self, x, weights, groups * filters, NULL);
}

static acl_phrase lowp_conv(acl_random *random)
{
    const int groups = NUMBER(1, 1, 3), channels = NUMBER(2, 3, 4, 7, 16, 68);
    return convolution(random, groups, channels, awkward(random, 20));
}

static acl_phrase lowp_depthwise(acl_random *random)
{
    const int groups = awkward(random, 20);
    return convolution(random, groups, 1, NUMBER(1, 1, 1, 2));
}

/* A result of 32 bits shows every bit of a large quotient. */
static acl_phrase exact_division(acl_random *random)
{
    if (ONE_IN(2))
        return acl_phrase_of("quantize out=i32@%de-9,0/0 | wild:f32[200,50]", BETWEEN(1, 99));
    return acl_phrase_of("quantize axis=0 | %s:f32[200,50] wild:f32[200] 0:i32[200]",
                         WORD("halves", "wild"));
}

static acl_phrase run_time_scales(acl_random *random)
{
    const char *type = WORD("u8", "i8", "i16", "u16", "i32"), *real = WORD("f32", "f16");
    const int extent = awkward(random, 20), inner = BETWEEN(1, 5), block = BETWEEN(0, 6);
    const acl_phrase scales =
        block ? acl_phrase_of("3,%d,%d", (int)acl_divide_up(extent, block), inner)
              : acl_phrase_of("%d", ONE_IN(3) ? 1 : extent);
    const bool quantises = ONE_IN(2);
    return acl_phrase_of("%s block_size=%d | wide:%s[3,%d,%d] positive:%s[%s] %s[%s]",
                         quantises ? "quantize" : "dequantize", block, quantises ? real : type,
                         extent, inner, real, scales.text, type, scales.text);
}

static acl_phrase dynamic_scale(acl_random *random)
{
    const char *fill = WORD("wide", "positive", "0"), *results = WORD("", " +", " + +");
    return acl_phrase_of("dynamic_quantize | %s:f32[%d]%s", fill,
                         awkward(random, some_size(random)), results);
}

static acl_phrase any_encoding(acl_random *random)
{
    static const struct {
        const char *op;
        int operands;
    } ops[] = {
        {"add activation=relu", 2},
        {"sub", 2},
        {"mul", 2},
        {"min", 2},
        {"concat axis=0", 2},
        {"requantize", 1},
        {"sigmoid", 1},
        {"softmax", 1},
        {"softmax axis=1", 1},
        {"reduce_sum axes=1,3", 1},
        {"reduce_min axes=2", 1},
        {"reduce_mean axes=1,2", 1},
        {"global_max_pool layout=nhwc", 1},
        {"global_avg_pool layout=nhwc", 1},
        {"max_pool layout=nhwc kernel=2 pad=1", 1},
        {"avg_pool layout=nhwc kernel=3 stride=2 pad=1 ceil_mode=true", 1},
        {"avg_pool layout=nhwc kernel=3 pad=1 count_include_pad=true", 1},
        {"resize mode=nearest sizes=2,7,9,3", 1},
        {"resize mode=linear sizes=3,7,9,3", 1},
        {"resize mode=cubic sizes=2,7,9,5", 1},
    };
    const int which = BETWEEN(0, ACL_COUNT(ops) - 1), rows = BETWEEN(1, 6);
    const int channels = awkward(random, 20);
    const char *out = ANY_TYPE;
    acl_phrase text = acl_phrase_of("%s out=%s@%s,? |", ops[which].op, out, WORD("0.04", "0.001"));
    for (int i = 0; i < ops[which].operands; i++) {
        const char *type = ANY_TYPE;
        acl_phrase_append(&text, " %s[%d,%d,5,%d]@%s,?", type, 2 - i, rows, channels,
                          strstr(type, "16") ? "0.0003" : "0.03");
    }
    return text;
}

static acl_phrase winner_of_steps(acl_random *random)
{
    const char *op = WORD("arg_max", "arg_min", "arg_max last=true", "arg_min last=true");
    const char *type = ANY_TYPE;
    const int axis = BETWEEN(0, 1);
    return acl_phrase_of("%s axis=%d | %s[9,%d]@0.1,?", op, axis, type, awkward(random, 900));
}

static acl_phrase moved_steps(acl_random *random)
{
    const char *op = WORD("transpose perm=2,0,1", "pad pads=0,1,2,1,0,3", "tile repeats=1,2,3");
    const char *type = ANY_TYPE;
    return acl_phrase_of("%s | %s[3,4,%d]@0.1,?", op, type, awkward(random, 20));
}

const case_family opencl_quantised_families[] = {
    {"lowp_matrices", lowp_matrices, 200},    {"lowp_conv", lowp_conv, 200},
    {"lowp_depthwise", lowp_depthwise, 100},  {"exact_division", exact_division, 40},
    {"run_time_scales", run_time_scales, 60}, {"dynamic_scale", dynamic_scale, 30},
    {"any_encoding", any_encoding, 300},      {"winner_of_steps", winner_of_steps, 40},
    {"moved_steps", moved_steps, 30},         {0},
};
