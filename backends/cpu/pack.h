/* Packs weights into panels, in the order in which the matrix product reads them. */

#ifndef ACL_CPU_PACK_H
#define ACL_CPU_PACK_H

#include "backends/cpu/work.h"

/* A matrix of weights as it is stored: its rows are taps and, within each, channels. At least one
 * of the strides is 1. */
typedef struct acl_weight_layout {
    size_t taps, channels;
    size_t tap_stride, channel_stride, column_stride;
} acl_weight_layout;

/* A number of columns, padded to whole vectors. */
static inline size_t acl_padded(const acl_cpu_kernels *kernels, size_t columns)
{
    return (columns + kernels->lanes - 1) & ~(kernels->lanes - 1);
}

/* Writes [taps][channels][padded columns], with zeros in the padding. */
void acl_pack_panel(const acl_cpu_kernels *kernels, const acl_weight_layout *layout,
                    const void *weights, size_t first_column, size_t columns, void *panel);

#endif
