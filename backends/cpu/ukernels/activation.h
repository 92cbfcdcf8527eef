/* The activations of ops/common/activation.h. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_ACTIVATION_H
#define ACL_BACKENDS_CPU_UKERNELS_ACTIVATION_H

#include "backends/cpu/ukernels/math.h"

/* (1 + tanh u) / 2 is the logistic of 2u, and this is 2u = 2 sqrt(2 / pi) (x + 0.044715 x^3). */
TEMPLATE vec gelu_tanh_argument(vec x)
{
    const float factor = 1.59576912F;
    return vec_mul(x, scale_add(vec_mul(x, x), factor * 0.044715F, vec_splat(factor)));
}

TEMPLATE vec hard_sigmoid(vec x, float slope, float offset)
{
    return clamp(scale_add(x, slope, vec_splat(offset)), 0, 1);
}

TEMPLATE vec activated(acl_activation_kind kind, vec x, float alpha, float beta)
{
    switch (kind) {
    case ACL_ACTIVATION_NONE:
    case ACL_ACTIVATION_RELU:
    case ACL_ACTIVATION_RELU6:
    case ACL_ACTIVATION_CLIP:
        return clamp(x, alpha, beta);
    case ACL_ACTIVATION_LEAKY_RELU:
        return vec_if_less(x, vec_splat(0), vec_mul(x, vec_splat(alpha)), x);
    case ACL_ACTIVATION_SIGMOID:
        return logistic(x);
    case ACL_ACTIVATION_TANH:
        return hyperbolic_tangent(x);
    case ACL_ACTIVATION_SILU:
        return times_logistic(x, x);
    case ACL_ACTIVATION_HARD_SIGMOID:
        return hard_sigmoid(x, alpha, beta);
    case ACL_ACTIVATION_HARD_SWISH:
        return vec_mul(x, hard_sigmoid(x, 1.0F / 6, 0.5F));
    case ACL_ACTIVATION_GELU:
        return vec_mul(x, normal_distribution(x));
    case ACL_ACTIVATION_GELU_TANH:
        return times_logistic(x, gelu_tanh_argument(x));
    }
    return x;
}

TEMPLATE void activate_as(acl_activation_kind kind, acl_activation activation, const float *x,
                          float *y, size_t rows, size_t columns, size_t stride)
{
    const float alpha = activation.alpha, beta = activation.beta;
    if (columns == stride) {
        columns *= rows;
        rows = 1;
    }
    const size_t rest = columns % LANES, whole = columns - rest;
    for (size_t row = 0; row < rows; row++) {
        const float *from = x + row * stride;
        float *to = y + row * stride;
        for (size_t i = 0; i < whole; i += LANES)
            vec_store(to + i, activated(kind, vec_load(from + i), alpha, beta));
        if (rest > 0)
            vec_store_part(to + whole,
                           activated(kind, vec_load_part(from + whole, rest), alpha, beta), rest);
    }
}

#define ACTIVATION_INSTANCE(kind)                                                                  \
    case kind:                                                                                     \
        activate_as(kind, activation, x, y, rows, columns, stride);                                \
        break

static void activate(acl_activation activation, const void *x, void *y, size_t rows, size_t columns,
                     size_t stride)
{
    switch (activation.kind) {
    case ACL_ACTIVATION_NONE:
    case ACL_ACTIVATION_RELU:
    case ACL_ACTIVATION_RELU6:
        ACTIVATION_INSTANCE(ACL_ACTIVATION_CLIP);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_LEAKY_RELU);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_SIGMOID);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_TANH);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_SILU);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_HARD_SIGMOID);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_HARD_SWISH);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_GELU);
        ACTIVATION_INSTANCE(ACL_ACTIVATION_GELU_TANH);
    }
}

#endif
