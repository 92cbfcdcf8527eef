/* The dense layer, as back ends and passes see it: activation(x * weight + bias + residual). */

#ifndef ACL_OPS_NN_FULLY_CONNECTED_H
#define ACL_OPS_NN_FULLY_CONNECTED_H

#include "ops/quant/lowp.h"

/* In the same places as a convolution's. */
enum { ACL_DENSE_X, ACL_DENSE_WEIGHT, ACL_DENSE_BIAS, ACL_DENSE_RESIDUAL };

typedef struct acl_fully_connected_params {
    int64_t rows, depth, units; /* [rows, depth] to [rows, units] */
    /* The weight of unit u and input k is at u * unit_stride + k * depth_stride. */
    int64_t unit_stride, depth_stride;
    int unit_axis; /* of the weights */
    acl_activation activation;
    const acl_lowp *lowp; /* NULL for floats */
} acl_fully_connected_params;

#endif
