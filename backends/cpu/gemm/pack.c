/* Packs weights into panels, in the order in which the matrix product reads them. */

#include "backends/cpu/gemm/pack.h"

#include <string.h>

void acl_pack_panel(const acl_cpu_kernels *kernels, const acl_weight_layout *layout,
                    const void *weights, size_t first_column, size_t columns, void *panel)
{
    const size_t width = acl_padded(kernels, columns), tap_size = layout->channels * width;
    if (tap_size == 0)
        return;
    if (columns < width)
        memset(panel, 0, layout->taps * tap_size * kernels->element_bytes);
    weights = acl_cpu_source(kernels, weights, first_column * layout->column_stride);

    if (layout->column_stride == 1) {
        for (size_t tap = 0; tap < layout->taps; tap++)
            kernels->copy_rows(
                acl_cpu_source(kernels, weights, tap * layout->tap_stride), layout->channel_stride,
                acl_cpu_result(kernels, panel, tap * tap_size), width, layout->channels, columns);
    } else if (layout->channel_stride == 1) {
        for (size_t tap = 0; tap < layout->taps; tap++)
            kernels->transpose(
                acl_cpu_source(kernels, weights, tap * layout->tap_stride), layout->column_stride,
                acl_cpu_result(kernels, panel, tap * tap_size), width, columns, layout->channels);
    } else {
        for (size_t channel = 0; channel < layout->channels; channel++)
            kernels->transpose(acl_cpu_source(kernels, weights, channel * layout->channel_stride),
                               layout->column_stride,
                               acl_cpu_result(kernels, panel, channel * width), tap_size, columns,
                               layout->taps);
    }
}

acl_reservation acl_cpu_reserve_packed(const acl_prepare_context *context, uint64_t form,
                                       size_t count, size_t size)
{
    size_t bytes = 0;
    acl_cpu_reserve(&bytes, count, size);
    return acl_weight_cache_reserve(context, form, bytes);
}

uint64_t acl_cpu_form(const acl_cpu_kernels *kernels, acl_weight_layout layout, size_t columns)
{
    return ACL_PACK_KEY("floats", kernels->element_bytes, kernels->lanes, kernels->tile_columns,
                        acl_layout_form(layout), columns);
}
