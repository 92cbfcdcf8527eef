/* Activations: functions of one element that a convolution or a GEMM can end in.
 *
 * Each is also an operator of its own, which the simplifier fuses into the node before it. */

#ifndef ACL_OPS_COMMON_ACTIVATION_H
#define ACL_OPS_COMMON_ACTIVATION_H

#include "graph/setting.h"

/* In the order of acl_activation_words. */
typedef enum acl_activation_kind {
    ACL_ACTIVATION_NONE,
    ACL_ACTIVATION_RELU,
    ACL_ACTIVATION_RELU6,
    ACL_ACTIVATION_CLIP,       /* to [alpha, beta] */
    ACL_ACTIVATION_LEAKY_RELU, /* alpha * x below zero */
    ACL_ACTIVATION_SIGMOID,
    ACL_ACTIVATION_TANH,
    ACL_ACTIVATION_SILU,
    ACL_ACTIVATION_HARD_SIGMOID, /* alpha * x + beta, clipped to [0, 1] */
    ACL_ACTIVATION_HARD_SWISH,
    ACL_ACTIVATION_GELU,
    ACL_ACTIVATION_GELU_TANH,
} acl_activation_kind;

/* None, relu and relu6 have their bounds in alpha and beta too, so one clamp serves all four. The
 * two are exact in f32, unless they are for f64. */
typedef struct acl_activation {
    acl_activation_kind kind;
    double alpha, beta;
} acl_activation;

extern const char *const acl_activation_words[];

/* Rows for the table of an operator that can end in an activation. */
/* clang-format off */
#define ACL_ACTIVATION_ATTRIBUTES                                                                  \
    {"activation", ACL_CHOICE, 0, "none", "Applied to the result, last.", acl_activation_words},   \
    {"activation_args", ACL_FLOATS, 0, NULL,                                                       \
     "The bounds of `clip`, the slope of `leaky_relu`, or the slope and offset of `hard_sigmoid`."}
/* clang-format on */

/* Read, check and write those two attributes. */
bool acl_activation_validate(const acl_node *node, acl_report *report);
acl_activation acl_node_activation(const acl_node *node);
void acl_node_set_activation(acl_node *node, acl_activation activation);

/* Whether a checked node does nothing but apply an activation to its first operand, and which.
 * That is so of floats alone, and not of a `clip` whose bounds are known only at run time. */
bool acl_node_is_activation(const acl_node *node, acl_activation *activation);
/* For a back end's verdict on an activation of floats: NULL if that holds, or will once the weights
 * are loaded; otherwise the reason. */
const char *acl_unless_activation(const acl_node *node);

/* With the kind's default arguments, in f32. */
acl_activation acl_activation_of(acl_activation_kind kind);
double acl_activate(acl_activation activation, double x);

static inline bool acl_activation_is_clamp(acl_activation activation)
{
    return activation.kind <= ACL_ACTIVATION_CLIP;
}

/* NaN stays NaN, and where the bounds cross the upper one wins. */
static inline double acl_clamp(double x, double low, double high)
{
    double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/* The operands of relu, relu6 and clip. */
enum { ACL_CLAMP_X, ACL_CLAMP_MIN, ACL_CLAMP_MAX };

/* Their `params` holds the bounds that the attributes give; an operand takes the place of either.
 */
typedef struct acl_clamp_params {
    acl_activation_kind kind;
    double low, high;
} acl_clamp_params;

/* The bounds in a run: for plain integers, within their type's range; and for any other x. */
void acl_clamp_integer_bounds(const acl_node *node, const acl_data *data, int64_t *low,
                              int64_t *high);
void acl_clamp_real_bounds(const acl_node *node, const acl_data *data, double *low, double *high);

/* The bounds of one of those three, if they are known before running; false for any other node. */
bool acl_clamp_bounds(const acl_node *node, acl_activation *activation);

#endif
