/* The activations that are more than a clamp, as operators. Their `params` is an acl_activation. */

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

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
    if (!acl_read_finite(node, "alpha", &activation.alpha, report) ||
        !acl_read_finite(node, "beta", &activation.beta, report))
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
