/* Batch normalisation, as back ends and passes see it:
 * (x - running_mean) / sqrt(running_var + epsilon) * weight + bias. */

#ifndef ACL_OPS_NN_BATCH_NORM_H
#define ACL_OPS_NN_BATCH_NORM_H

#include "ops/common/activation.h"

/* All five are always there. Each of the last four is a vector of f32 or f16, whatever x is. */
enum { ACL_NORM_X, ACL_NORM_WEIGHT, ACL_NORM_BIAS, ACL_NORM_MEAN, ACL_NORM_VARIANCE };

/* The tensor is [outer, channels, inner]; channels-last, `inner` is 1. */
typedef struct acl_batch_norm_params {
    int64_t outer, channels, inner;
    int channel_axis; /* 1 for a vector, which is a batch with one channel */
    double epsilon;
    acl_activation activation;
} acl_batch_norm_params;

#endif
