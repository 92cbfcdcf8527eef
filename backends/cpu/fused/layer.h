/* A convolution inside a joint, as a matrix product that is done a few panels and rows at a time.
 */

#ifndef ACL_BACKENDS_CPU_FUSED_LAYER_H
#define ACL_BACKENDS_CPU_FUSED_LAYER_H

#include "backends/cpu/conv/conv.h"

typedef struct acl_layer {
    const acl_cpu_kernels *kernels;
    const acl_cpu_taps *taps; /* NULL if it is pointwise */
    size_t depth, runs, columns;
    const void *packed; /* [panels][depth][the panel's columns, padded] */
    const void *bias;   /* padded too */
    acl_activation activation;
} acl_layer;

/* Of a convolution with one group, whose weights and bias are constants. */
acl_layer acl_layer_of(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node);

/* The operands that it takes in, for acl_kernel's `packed_operands`. */
#define ACL_LAYER_OPERANDS (1U << ACL_CONV_WEIGHT | 1U << ACL_CONV_BIAS)

/* Adds room for acl_layer_locate() to a thread's scratch, and returns where that is. */
size_t acl_layer_reserve(const acl_layer *layer, size_t pixels, size_t *bytes);
/* Finds the input under some pixels of the result: `runs` pointers for each. */
const void *const *acl_layer_locate(const acl_layer *layer, const void *x, acl_range pixels,
                                    void *room);

/* A rectangle of the result. Its columns start a panel, and may end in the last one's padding. */
typedef struct acl_layer_part {
    const void *const *pointers;
    size_t pixels;
    acl_range columns;
    const void *residual; /* laid out as y is, or NULL */
    void *y;              /* the rectangle's corner */
    size_t y_stride;
} acl_layer_part;

/* With the activation. `panels` are those of the part's columns: the layer's own, or changed ones.
 */
void acl_layer_multiply(const acl_layer *layer, const acl_layer_part *part, const void *panels);

static inline const void *acl_layer_panels(const acl_layer *layer, size_t column)
{
    return acl_cpu_source(layer->kernels, layer->packed, column * layer->depth);
}

#endif
