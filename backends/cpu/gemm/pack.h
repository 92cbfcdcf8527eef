/* Packs weights into panels, in the order in which the matrix product reads them. */

#ifndef ACL_BACKENDS_CPU_GEMM_PACK_H
#define ACL_BACKENDS_CPU_GEMM_PACK_H

#include "backend/weight_cache.h"
#include "backends/cpu/work.h"

/* A matrix of weights as it is stored: its rows are taps and, within each, channels. At least one
 * of the strides is 1. */
typedef struct acl_weight_layout {
    size_t taps, channels;
    size_t tap_stride, channel_stride, column_stride;
} acl_weight_layout;

static inline uint64_t acl_layout_form(acl_weight_layout layout)
{
    return ACL_PACK_KEY("layout", layout.taps, layout.channels, layout.tap_stride,
                        layout.channel_stride, layout.column_stride);
}

/* A number of columns, padded to whole vectors. */
static inline size_t acl_padded(const acl_cpu_kernels *kernels, size_t columns)
{
    return (columns + kernels->lanes - 1) & ~(kernels->lanes - 1);
}

/* Writes [taps][channels][padded columns], with zeros in the padding. */
void acl_pack_panel(const acl_cpu_kernels *kernels, const acl_weight_layout *layout,
                    const void *weights, size_t first_column, size_t columns, void *panel);

/* Room for `count` times `size` bytes of packed weights, or the original executor's; see packs.h.
 */
acl_reservation acl_cpu_reserve_packed(const acl_prepare_context *context, uint64_t form,
                                       size_t count, size_t size);
/* What every form of floats depends on. */
uint64_t acl_cpu_form(const acl_cpu_kernels *kernels, acl_weight_layout layout, size_t columns);

#endif
