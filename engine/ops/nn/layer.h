/* What conv and fully_connected share: activation(sum + bias + residual). */

#ifndef ACL_OPS_NN_LAYER_H
#define ACL_OPS_NN_LAYER_H

#include "ops/quant/lowp.h"

enum { ACL_LAYER_X, ACL_LAYER_WEIGHT, ACL_LAYER_BIAS, ACL_LAYER_RESIDUAL };

/* The last rows of their tables of operands and of attributes. */
/* clang-format off */
#define ACL_LAYER_OPERANDS(bias_types, residual_types)                                             \
    {"bias", bias_types, ACL_WEIGHT | ACL_OPTIONAL, "One number for each output channel."},        \
    {"residual", residual_types, ACL_OPTIONAL | ACL_LAID_OUT,                                      \
     "Added before the activation. It has the result's shape."}

/* The same for a layer that may be a low-precision GEMM, whose rules then say more. */
#define ACL_LOWP_LAYER_OPERANDS                                                                    \
    ACL_LAYER_OPERANDS(ACL_FLOAT_TYPES | ACL_INDEX_TYPES | ACL_QUANTISED_TYPES,                    \
                       ACL_FLOAT_TYPES | ACL_TYPE_BIT(ACL_I32) | ACL_QUANTISED_TYPES)

#define ACL_LAYER_ATTRIBUTES                                                                       \
    {"bias", ACL_FLAG, 0, "true", "Whether there is a bias."},                                     \
    ACL_ACTIVATION_ATTRIBUTES
/* clang-format on */

static inline bool acl_layer_is_lowp(const acl_node *node)
{
    return !acl_type_is_float(acl_node_input(node, ACL_LAYER_X)->type);
}

/* That weights which are left out can be implied, as quantised ones cannot. */
bool acl_layer_can_imply_weights(const acl_node *node, acl_report *report);
/* `channels` are the result's, and `noun` is what the operator calls one: "filter". */
acl_implied acl_layer_imply_bias(const acl_node *node, int64_t channels, acl_desc *desc);
/* The operands' types, the bias and the activation. `axis` of the weights counts the channels. */
bool acl_layer_validate(const acl_node *node, int axis, int64_t channels, const char *noun,
                        acl_report *report);
/* Sets the result, each element of which is a sum of `depth` products, and checks the residual. */
bool acl_layer_infer(acl_node *node, const acl_desc *result, int64_t depth, acl_report *report);

/* That a residual or `accumulate`, if there is one, has the result's shape. */
bool acl_layer_require_addend(const acl_node *node, const acl_desc *result, acl_report *report);
/* That `operand`, if it is there, is not quantised, since the first operand is not. */
bool acl_layer_require_plain(const acl_node *node, size_t operand, acl_report *report);

/* "; the input comes first..." if the weights seem to stand in its place, or else nothing. */
const char *acl_layer_order_hint(const acl_node *node);

/* For the reference code. The scratch memory holds the inputs of one sum, which start as zeros.
 * This puts element `index` of x in place k there. */
void acl_layer_gather(const acl_node *node, const acl_data *data, int64_t k, int64_t index);
/* Stores element `index` of the result from those inputs and weight[first + k * step]. */
void acl_layer_store(const acl_node *node, const acl_data *data, acl_activation activation,
                     int64_t channel, int64_t index, int64_t first, int64_t step);

/* Its parts, for floats. The sum of inputs[k] * weight[first + k * step], for k below `depth`. */
double acl_layer_dot(const acl_node *node, const acl_data *data, const double *inputs,
                     int64_t depth, int64_t first, int64_t step);
/* Stores element `index` of the result, which is in `channel`. */
void acl_layer_finish(const acl_node *node, const acl_data *data, acl_activation activation,
                      int64_t channel, int64_t index, double sum);

/* The operands of fully_connected, in the same places. */
enum { ACL_DENSE_X, ACL_DENSE_WEIGHT, ACL_DENSE_BIAS, ACL_DENSE_RESIDUAL };

typedef struct acl_fully_connected_params {
    int64_t rows, depth, units; /* [rows, depth] to [rows, units] */
    /* The weight of unit u and input k is at u * unit_stride + k * depth_stride. */
    int64_t unit_stride, depth_stride;
    int unit_axis; /* of the weights */
    acl_activation activation;
    const acl_lowp *lowp; /* NULL for floats */
    bool may_quantise_x;
} acl_fully_connected_params;

#endif
