/* The activations, as operators of their own. */

#include <math.h>

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

/* ---- relu, relu6 and clip, under which integers stay exact ----------------------------------- */

static const acl_operand relu_operands[] = {
    {"x", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static const acl_operand clip_operands[] = {
    {"x", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {"min", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_OPTIONAL,
     "The lower bound as a value: one element, of x's type. For a quantised x it is a float, or is "
     "quantised."},
    {"max", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_OPTIONAL, "The upper bound, likewise."},
    {0},
};

static const acl_attribute clip_attributes[] = {
    {"min", ACL_FLOAT, 0, NULL, "The lower bound. By default there is none."},
    {"max", ACL_FLOAT, 0, NULL, "The upper bound. By default there is none."},
    {0},
};

static bool validate_bound(const acl_node *node, size_t operand, acl_report *report)
{
    const char *key = clip_operands[operand].name;
    const acl_desc *bound = acl_node_input(node, operand);
    if (isnan(acl_node_float(node, key)))
        return acl_reject(report, node, key, "`%s` must be a number, not NaN", key);
    if (!bound)
        return true;
    if (acl_node_has(node, key))
        return acl_reject(report, node, key,
                          "`%s` is also given in `in`, as %s; remove one of them", key,
                          acl_operand_phrase(node, operand).text);
    if (acl_desc_count(bound) != 1)
        return acl_reject_operand(report, node, operand, "`%s` must have 1 element, but is %s", key,
                                  acl_operand_phrase(node, operand).text);
    const acl_desc *x = acl_node_input(node, ACL_CLAMP_X);
    if (!acl_is_quantised(x) && !acl_is_quantised(bound))
        return acl_require_same_type(node, operand, ACL_CLAMP_X, report);
    if (!acl_is_quantised(x) || acl_desc_is(bound, ACL_INTEGER_TYPES))
        return acl_reject_operand(report, node, operand,
                                  "only one of %s and %s is quantised; give `%s` as a number",
                                  acl_operand_phrase(node, ACL_CLAMP_X).text,
                                  acl_operand_phrase(node, operand).text, key);
    return true;
}

static bool validate_clip(const acl_node *node, acl_report *report)
{
    bool valid = validate_bound(node, ACL_CLAMP_MIN, report);
    valid &= validate_bound(node, ACL_CLAMP_MAX, report);
    return valid;
}

static bool infer_clamp(acl_node *node, acl_report *report)
{
    acl_activation defaults = acl_activation_of(*(const acl_activation_kind *)node->op->variant);
    acl_clamp_params params = {defaults.kind, defaults.alpha, defaults.beta};
    if (params.kind == ACL_ACTIVATION_CLIP && acl_node_has(node, "min"))
        params.low = acl_node_float(node, "min");
    if (params.kind == ACL_ACTIVATION_CLIP && acl_node_has(node, "max"))
        params.high = acl_node_float(node, "max");
    if (!acl_desc_is(acl_node_input(node, ACL_CLAMP_X), ACL_INTEGER_TYPES))
        params = (acl_clamp_params){params.kind, acl_node_real(node, params.low),
                                    acl_node_real(node, params.high)};
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *acl_node_input(node, ACL_CLAMP_X);
    return acl_infer_encoding(node, report);
}

/* `stated` is whole or infinite. */
static int64_t integer_bound(const acl_node *node, const acl_data *data, size_t operand,
                             double stated)
{
    acl_type type = acl_node_input(node, ACL_CLAMP_X)->type;
    if (acl_node_input(node, operand))
        return acl_load_integer(type, data->inputs[operand], 0);
    if (stated <= (double)acl_type_lowest(type))
        return acl_type_lowest(type);
    return stated >= (double)acl_type_highest(type) ? acl_type_highest(type) : (int64_t)stated;
}

void acl_clamp_integer_bounds(const acl_node *node, const acl_data *data, int64_t *low,
                              int64_t *high)
{
    const acl_clamp_params *params = node->params;
    *low = integer_bound(node, data, ACL_CLAMP_MIN, ceil(params->low));
    *high = integer_bound(node, data, ACL_CLAMP_MAX, floor(params->high));
}

void acl_clamp_real_bounds(const acl_node *node, const acl_data *data, double *low, double *high)
{
    const acl_clamp_params *params = node->params;
    *low = acl_load_operand(node, data, ACL_CLAMP_MIN, 0, params->low);
    *high = acl_load_operand(node, data, ACL_CLAMP_MAX, 0, params->high);
}

static void reference_clamp(const acl_node *node, const acl_data *data)
{
    const acl_desc *desc = acl_node_input(node, ACL_CLAMP_X);
    const void *x = data->inputs[ACL_CLAMP_X];
    int64_t count = acl_desc_count(desc);

    if (!acl_desc_is(desc, ACL_INTEGER_TYPES)) {
        double low, high;
        acl_clamp_real_bounds(node, data, &low, &high);
        for (int64_t i = 0; i < count; i++)
            acl_store(acl_node_output(node, 0), data->outputs[0], i,
                      acl_clamp(acl_load(desc, x, i), low, high));
    } else {
        int64_t low, high;
        acl_clamp_integer_bounds(node, data, &low, &high);
        for (int64_t i = 0; i < count; i++) {
            int64_t value = acl_load_integer(desc->type, x, i);
            int64_t raised = ACL_MAX(value, low);
            acl_store_integer(desc->type, data->outputs[0], i, ACL_MIN(raised, high));
        }
    }
}

/* NaN if the bound is not known before running. */
static double fixed_bound(const acl_node *node, size_t operand, double stated)
{
    const acl_value *bound = acl_node_value(node, operand);
    if (!bound)
        return acl_node_real(node, stated);
    bool at_hand = bound->kind == ACL_CONSTANT && bound->data;
    return at_hand ? acl_node_real(node, acl_load(&bound->desc, bound->data, 0)) : NAN;
}

bool acl_clamp_bounds(const acl_node *node, acl_activation *activation)
{
    if (node->op->infer != infer_clamp)
        return false;
    const acl_clamp_params *params = node->params;
    double low = fixed_bound(node, ACL_CLAMP_MIN, params->low);
    double high = fixed_bound(node, ACL_CLAMP_MAX, params->high);
    if (isnan(low) || isnan(high))
        return false;
    *activation = (acl_activation){params->kind, fmin(low, high), high};
    return true;
}

#define CLAMP(word, text, ...)                                                                     \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .flags = ACL_OP_ELEMENTWISE | ACL_OP_REQUANTISES,                                          \
        .infer = infer_clamp,                                                                      \
        .reference = reference_clamp,                                                              \
        .permute = acl_permute_any,                                                                \
        __VA_ARGS__,                                                                               \
    }

CLAMP(relu, "max(x, 0).", .operands = relu_operands,
      .variant = &(const acl_activation_kind){ACL_ACTIVATION_RELU});
CLAMP(relu6, "min(max(x, 0), 6).", .operands = relu_operands,
      .variant = &(const acl_activation_kind){ACL_ACTIVATION_RELU6});
CLAMP(clip, "Keeps x between two bounds. Where they cross, the upper one wins.",
      .operands = clip_operands, .attributes = clip_attributes,
      .variant = &(const acl_activation_kind){ACL_ACTIVATION_CLIP}, .validate = validate_clip);

/* ---- The others, whose `params` is an acl_activation ----------------------------------------- */

enum { EXACT, BY_TANH };
static const char *const approximate_words[] = {"none", "tanh", NULL};

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static const acl_attribute leaky_relu_attributes[] = {
    {"alpha", ACL_FLOAT, 0, "0.01", "The slope below zero."},
    {0},
};

static const acl_attribute hard_sigmoid_attributes[] = {
    {"alpha", ACL_FLOAT, 0, "0.2", "The slope. PyTorch's is 1/6."},
    {"beta", ACL_FLOAT, 0, "0.5", "The value at zero."},
    {0},
};

static const acl_attribute gelu_attributes[] = {
    {"approximate", ACL_CHOICE, 0, "none", "`tanh` takes a cubic in tanh for the error function.",
     approximate_words},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    acl_activation_kind kind = *(const acl_activation_kind *)node->op->variant;
    if (kind == ACL_ACTIVATION_GELU && acl_node_choice(node, "approximate") == BY_TANH)
        kind = ACL_ACTIVATION_GELU_TANH;

    acl_activation activation = acl_activation_of(kind);
    if (!acl_read_real(node, "alpha", &activation.alpha, report) ||
        !acl_read_real(node, "beta", &activation.beta, report))
        return false;
    ACL_SET_PARAMS(node, activation);
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return acl_infer_encoding(node, report);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_activation *activation = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    int64_t count = acl_desc_count(desc);
    for (int64_t i = 0; i < count; i++) {
        double x = acl_load(desc, data->inputs[0], i);
        acl_store(acl_node_output(node, 0), data->outputs[0], i, acl_activate(*activation, x));
    }
}

bool acl_node_is_activation(const acl_node *node, acl_activation *activation)
{
    const acl_desc *x = acl_node_input(node, 0);
    if (!x || !acl_type_is_float(x->type))
        return false;
    if (node->op->infer != infer)
        return acl_clamp_bounds(node, activation);
    *activation = *(const acl_activation *)node->params;
    return true;
}

#define ACTIVATION(word, kind, table, traits, text)                                                \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .operands = operands,                                                                      \
        .attributes = (table),                                                                     \
        .flags = ACL_OP_ELEMENTWISE | ACL_OP_REQUANTISES | (traits),                               \
        .variant = &(const acl_activation_kind){kind},                                             \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        .permute = acl_permute_any,                                                                \
    }

ACTIVATION(leaky_relu, ACL_ACTIVATION_LEAKY_RELU, leaky_relu_attributes, 0,
           "x, or alpha * x below zero.");
ACTIVATION(sigmoid, ACL_ACTIVATION_SIGMOID, NULL, ACL_OP_PROBABILITIES, "1 / (1 + exp(-x)).");
ACTIVATION(tanh, ACL_ACTIVATION_TANH, NULL, 0, "The hyperbolic tangent.");
ACTIVATION(silu, ACL_ACTIVATION_SILU, NULL, 0, "x * sigmoid(x), also called swish.");
ACTIVATION(hard_sigmoid, ACL_ACTIVATION_HARD_SIGMOID, hard_sigmoid_attributes, 0,
           "alpha * x + beta, clipped to [0, 1].");
ACTIVATION(hard_swish, ACL_ACTIVATION_HARD_SWISH, NULL, 0, "x * relu6(x + 3) / 6.");
ACTIVATION(gelu, ACL_ACTIVATION_GELU, gelu_attributes, 0, "x * (1 + erf(x / sqrt(2))) / 2.");
