/* What each activation computes, and the attributes by which an operator ends in one. */

#include "ops/common/activation.h"

#include <math.h>

#include "ops/common/rules.h"

const char *const acl_activation_words[] = {
    "none", "relu",         "relu6",      "clip", "leaky_relu", "sigmoid", "tanh",
    "silu", "hard_sigmoid", "hard_swish", "gelu", "gelu_tanh",  NULL,
};

/* How many of alpha and beta `activation_args` sets, what they mean, and their defaults. */
static const struct {
    size_t count;
    const char *meaning;
    double alpha, beta;
} arguments[ACL_COUNT(acl_activation_words) - 1] = {
    [ACL_ACTIVATION_NONE] = {0, NULL, -INFINITY, INFINITY},
    [ACL_ACTIVATION_RELU] = {0, NULL, 0, INFINITY},
    [ACL_ACTIVATION_RELU6] = {0, NULL, 0, 6},
    [ACL_ACTIVATION_CLIP] = {2, "its lower and upper bounds", -INFINITY, INFINITY},
    [ACL_ACTIVATION_LEAKY_RELU] = {1, "its slope", 0.01, 0},
    [ACL_ACTIVATION_HARD_SIGMOID] = {2, "its slope and offset", 0.2, 0.5},
};

acl_activation acl_activation_of(acl_activation_kind kind)
{
    return (acl_activation){kind, (float)arguments[kind].alpha, (float)arguments[kind].beta};
}

bool acl_activation_validate(const acl_node *node, acl_report *report)
{
    int kind = acl_node_choice(node, "activation");
    const char *word = acl_activation_words[kind];
    acl_floats given = acl_node_floats(node, "activation_args");

    if (given.count == 0 && kind == ACL_ACTIVATION_CLIP)
        return acl_reject(report, node, "activation",
                          "`clip` needs its bounds, as in `activation_args: [0, 6]`");
    if (given.count > 0 && arguments[kind].count == 0)
        return acl_reject(report, node, "activation_args",
                          "the activation `%s` takes no `activation_args`", word);
    if (given.count > 0 && given.count != arguments[kind].count)
        return acl_reject(report, node, "activation_args",
                          "the activation `%s` takes %s (%s), but `activation_args` has %zu", word,
                          acl_count_phrase((int64_t)arguments[kind].count, "number").text,
                          arguments[kind].meaning, given.count);
    for (size_t i = 0; i < given.count; i++)
        if (isnan(given.items[i]))
            return acl_reject(report, node, "activation_args",
                              "`activation_args` must be numbers, not NaN");
    return true;
}

acl_activation acl_node_activation(const acl_node *node)
{
    const acl_activation_kind kind = (acl_activation_kind)acl_node_choice(node, "activation");
    const acl_floats given = acl_node_floats(node, "activation_args");
    acl_activation activation = {
        kind,
        acl_node_real(node, given.count > 0 ? given.items[0] : arguments[kind].alpha),
        acl_node_real(node, given.count > 1 ? given.items[1] : arguments[kind].beta),
    };
    /* Where bounds cross the upper one wins, in whichever order a kernel applies them. */
    if (activation.kind == ACL_ACTIVATION_CLIP)
        activation.alpha = fmin(activation.alpha, activation.beta);
    return activation;
}

void acl_node_set_activation(acl_node *node, acl_activation activation)
{
    const double numbers[] = {activation.alpha, activation.beta};
    size_t count = arguments[activation.kind].count;
    acl_node_set_choice(node, "activation", (int)activation.kind);
    if (count > 0)
        acl_node_set_floats(node, "activation_args", numbers, count);
    else
        acl_node_unset(node, "activation_args");
}

double acl_activate(acl_activation activation, double x)
{
    switch (activation.kind) {
    case ACL_ACTIVATION_NONE:
        break;
    case ACL_ACTIVATION_RELU:
    case ACL_ACTIVATION_RELU6:
    case ACL_ACTIVATION_CLIP:
        return acl_clamp(x, activation.alpha, activation.beta);
    case ACL_ACTIVATION_LEAKY_RELU:
        return x < 0 ? activation.alpha * x : x;
    case ACL_ACTIVATION_SIGMOID:
        return 1 / (1 + exp(-x));
    case ACL_ACTIVATION_TANH:
        return tanh(x);
    case ACL_ACTIVATION_SILU:
        return x / (1 + exp(-x));
    case ACL_ACTIVATION_HARD_SIGMOID:
        return acl_clamp(activation.alpha * x + activation.beta, 0, 1);
    case ACL_ACTIVATION_HARD_SWISH:
        return x * acl_clamp(x / 6 + 0.5, 0, 1);
    case ACL_ACTIVATION_GELU:
        return x / 2 * erfc(-x * M_SQRT1_2);
    case ACL_ACTIVATION_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    }
    return x;
}

const char *acl_unless_activation(const acl_node *node)
{
    acl_activation activation;
    if (acl_node_is_activation(node, &activation))
        return NULL;

    /* Bounds that are constants will do, though they are in a weights file that is not at hand. */
    bool awaits_weights = false;
    for (size_t i = 1; i < node->inputs.count; i++) {
        const acl_value *bound = acl_node_value(node, i);
        if (bound && bound->kind != ACL_CONSTANT)
            return "it needs the bounds to be constants";
        awaits_weights |= bound && !bound->data;
    }
    return awaits_weights ? NULL : "it needs the bounds to be numbers, not NaN";
}
