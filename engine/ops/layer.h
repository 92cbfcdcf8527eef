/* What conv and fully_connected share: activation(sum + bias + residual). */

#ifndef ACL_OPS_LAYER_H
#define ACL_OPS_LAYER_H

#include "ops/activation.h"

enum { ACL_LAYER_X, ACL_LAYER_WEIGHT, ACL_LAYER_BIAS, ACL_LAYER_RESIDUAL };

/* The last rows of their tables of operands and of attributes. */
/* clang-format off */
#define ACL_LAYER_OPERANDS                                                                         \
    {"bias", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL, "One number for each output channel."},   \
    {"residual", ACL_FLOAT_TYPES, ACL_OPTIONAL | ACL_LAID_OUT,                                     \
     "Added before the activation. It has the result's shape."}

#define ACL_LAYER_ATTRIBUTES                                                                       \
    {"bias", ACL_FLAG, 0, "true", "Whether there is a bias."},                                     \
    ACL_ACTIVATION_ATTRIBUTES
/* clang-format on */

/* `channels` are the result's, and `noun` is what the operator calls one: "filter". */
acl_implied acl_layer_imply_bias(const acl_node *node, int64_t channels, acl_desc *desc);
/* The operands' types, the bias and the activation. */
bool acl_layer_validate(const acl_node *node, int64_t channels, const char *noun,
                        acl_report *report);
/* Sets the result, each element of which is a sum of `depth` products, and checks the residual. */
bool acl_layer_infer(acl_node *node, const acl_desc *result, int64_t depth, acl_report *report);

/* "; the input comes first..." if the weights seem to stand in its place, or else nothing. */
const char *acl_layer_order_hint(const acl_node *node);

/* The sum of inputs[k] * weight[first + k * step], for k below `depth`. */
double acl_layer_dot(const acl_node *node, const acl_data *data, const double *inputs,
                     int64_t depth, int64_t first, int64_t step);
/* Stores element `index` of the result, which is in `channel`. */
void acl_layer_finish(const acl_node *node, const acl_data *data, acl_activation activation,
                      int64_t channel, int64_t index, double sum);

#endif
