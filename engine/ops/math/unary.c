/* Functions of one element, other than the activations that fuse. */

#include "ops/math/unary.h"

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

typedef struct member {
    acl_unary_kind kind;
    double (*on_floats)(double x); /* NULL for the exponential linear units */
    int64_t (*on_integers)(int64_t x);
} member;

static const acl_operand floats[] = {
    {"x", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};
static const acl_operand numbers[] = {
    {"x", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static const acl_attribute elu_attributes[] = {
    {"alpha", ACL_FLOAT, 0, "1", "How far below zero the result can go."},
    {0},
};

static const acl_attribute selu_attributes[] = {
    {"alpha", ACL_FLOAT, 0, "1.6732632", "As for `elu`."},
    {"gamma", ACL_FLOAT, 0, "1.050701", "The factor on the whole."},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    acl_exact_unary_params params = {.alpha = 1, .gamma = 1, .width = 1};
    if (!acl_read_real(node, "alpha", &params.alpha, report) ||
        !acl_read_real(node, "gamma", &params.gamma, report))
        return false;
    if (node->op == &acl_op_celu)
        params.width = params.alpha;
    if (params.width == 0)
        return acl_reject(report, node, "alpha", "`alpha` divides x, so it must not be 0");
    params.rounded =
        (acl_unary_params){((const member *)node->op->variant)->kind, (float)params.alpha,
                           (float)params.gamma, (float)params.width};
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return acl_infer_encoding(node, report);
}

double acl_unary_on_floats(const acl_node *node, double x)
{
    const member *self = node->op->variant;
    const acl_exact_unary_params *params = node->params;
    if (self->on_floats)
        return self->on_floats(x);
    return params->gamma * (x > 0 ? x : params->alpha * expm1(x / params->width));
}

static void reference(const acl_node *node, const acl_data *data)
{
    const member *self = node->op->variant;
    const acl_desc *desc = acl_node_input(node, 0);
    const int64_t count = acl_desc_count(desc);
    for (int64_t i = 0; i < count; i++) {
        if (!acl_desc_is(desc, ACL_INTEGER_TYPES)) {
            double x = acl_load(desc, data->inputs[0], i);
            acl_store(acl_node_output(node, 0), data->outputs[0], i, acl_unary_on_floats(node, x));
        } else {
            int64_t x = acl_load_integer(desc->type, data->inputs[0], i);
            acl_store_integer(desc->type, data->outputs[0], i, self->on_integers(x));
        }
    }
}

static double negative(double x)
{
    return -x;
}

static double sign(double x)
{
    return x == 0 || isnan(x) ? x : copysign(1, x);
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double softsign(double x)
{
    return x / (1 + fabs(x));
}

static double mish(double x)
{
    return x * tanh(softplus(x));
}

static int64_t whole_negative(int64_t x)
{
    return (int64_t)(0 - (uint64_t)x);
}

static int64_t whole_magnitude(int64_t x)
{
    return x < 0 ? whole_negative(x) : x;
}

static int64_t whole_sign(int64_t x)
{
    return (x > 0) - (x < 0);
}

static int64_t unchanged(int64_t x)
{
    return x;
}

#define LOSSY ACL_OP_LOSSY_IN_INT8
#define UNARY(word, types, table, traits, text, ...)                                               \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .operands = (types),                                                                       \
        .attributes = (table),                                                                     \
        .flags = ACL_OP_ELEMENTWISE | ACL_OP_REQUANTISES | (traits),                               \
        .variant = &(const member){__VA_ARGS__},                                                   \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        .permute = acl_permute_any,                                                                \
    }

UNARY(abs, numbers, NULL, 0, "|x|. Integers wrap around.", ACL_UNARY_ABS, fabs, whole_magnitude);
UNARY(neg, numbers, NULL, 0, "-x. Integers wrap around.", ACL_UNARY_NEG, negative, whole_negative);
UNARY(sign, numbers, NULL, LOSSY, "-1, 0 or 1. NaN stays NaN.", ACL_UNARY_SIGN, sign, whole_sign);
UNARY(floor, numbers, NULL, LOSSY, "x, rounded down.", ACL_UNARY_FLOOR, floor, unchanged);
UNARY(ceil, numbers, NULL, LOSSY, "x, rounded up.", ACL_UNARY_CEIL, ceil, unchanged);
UNARY(round, numbers, NULL, LOSSY, "x, rounded with ties to even.", ACL_UNARY_ROUND, rint,
      unchanged);
UNARY(sqrt, floats, NULL, LOSSY, "The square root.", ACL_UNARY_SQRT, sqrt);
UNARY(reciprocal, floats, NULL, LOSSY, "1 / x.", ACL_UNARY_RECIPROCAL, reciprocal);
UNARY(exp, floats, NULL, LOSSY, "e to the power of x.", ACL_UNARY_EXP, exp);
UNARY(log, floats, NULL, LOSSY, "The natural logarithm.", ACL_UNARY_LOG, log);
UNARY(sin, floats, NULL, LOSSY, "The sine of x radians.", ACL_UNARY_SIN, sin);
UNARY(cos, floats, NULL, LOSSY, "The cosine of x radians.", ACL_UNARY_COS, cos);
UNARY(atan, floats, NULL, 0, "The arctangent, in radians.", ACL_UNARY_ATAN, atan);
UNARY(acos, floats, NULL, LOSSY, "The arccosine, in radians.", ACL_UNARY_ACOS, acos);
UNARY(acosh, floats, NULL, LOSSY, "The inverse hyperbolic cosine.", ACL_UNARY_ACOSH, acosh);
UNARY(asin, floats, NULL, LOSSY, "The arcsine, in radians.", ACL_UNARY_ASIN, asin);
UNARY(asinh, floats, NULL, 0, "The inverse hyperbolic sine.", ACL_UNARY_ASINH, asinh);
UNARY(atanh, floats, NULL, LOSSY, "The inverse hyperbolic tangent.", ACL_UNARY_ATANH, atanh);
UNARY(cosh, floats, NULL, LOSSY, "The hyperbolic cosine.", ACL_UNARY_COSH, cosh);
UNARY(expm1, floats, NULL, LOSSY, "exp(x) - 1, precise near 0.", ACL_UNARY_EXPM1, expm1);
UNARY(log1p, floats, NULL, LOSSY, "log(1 + x), precise near 0.", ACL_UNARY_LOG1P, log1p);
UNARY(sinh, floats, NULL, LOSSY, "The hyperbolic sine.", ACL_UNARY_SINH, sinh);
UNARY(tan, floats, NULL, LOSSY, "The tangent of x radians.", ACL_UNARY_TAN, tan);
UNARY(erf, floats, NULL, 0, "The error function.", ACL_UNARY_ERF, erf);
UNARY(softplus, floats, NULL, 0, "log(1 + exp(x)).", ACL_UNARY_SOFTPLUS, softplus);
UNARY(softsign, floats, NULL, 0, "x / (1 + |x|).", ACL_UNARY_SOFTSIGN, softsign);
UNARY(mish, floats, NULL, 0, "x * tanh(softplus(x)).", ACL_UNARY_MISH, mish);
UNARY(elu, floats, elu_attributes, 0, "x, or alpha * (exp(x) - 1) below zero.", ACL_UNARY_ELU);
UNARY(celu, floats, elu_attributes, 0, "x, or alpha * (exp(x / alpha) - 1) below zero.",
      ACL_UNARY_ELU);
UNARY(selu, floats, selu_attributes, 0, "gamma * elu(x).", ACL_UNARY_ELU);

static const acl_operand not_operands[] = {
    {"x", ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL), ACL_LAID_OUT, "Of any shape."},
    {0},
};

static void reference_not(const acl_node *node, const acl_data *data)
{
    const acl_desc *desc = acl_node_input(node, 0);
    const int64_t count = acl_desc_count(desc);
    for (int64_t i = 0; i < count; i++) {
        int64_t x = acl_load_integer(desc->type, data->inputs[0], i);
        acl_store_integer(desc->type, data->outputs[0], i, desc->type == ACL_BOOL ? !x : ~x);
    }
}

const acl_op acl_op_not = {
    .name = "not",
    .doc = "The opposite: of bools, or of each bit of integers.",
    .operands = not_operands,
    .flags = ACL_OP_ELEMENTWISE,
    .infer = acl_infer_same,
    .reference = reference_not,
    .permute = acl_permute_any,
};
