/* Packs a convolution for a joint, and multiplies parts of it. */

#include "backends/cpu/fused/layer.h"

#include <string.h>

#include "backends/cpu/gemm/gemm.h"

static const void *pack_weights(const acl_prepare_context *context, const acl_layer *layer,
                                const acl_node *node)
{
    const acl_cpu_kernels *kernels = layer->kernels;
    const acl_weight_layout layout = acl_conv_weight_layout(node->params);
    const uint64_t form = ACL_PACK_KEY("layer", acl_cpu_form(kernels, layout, layer->columns));
    const acl_reservation claim = acl_cpu_reserve_packed(
        context, form, layer->depth, acl_padded(kernels, layer->columns) * kernels->element_bytes);
    for (size_t column = 0; claim.is_new && column < layer->columns;
         column += kernels->tile_columns)
        acl_pack_panel(kernels, &layout, acl_cpu_constant(node, ACL_CONV_WEIGHT), column,
                       ACL_MIN(kernels->tile_columns, layer->columns - column),
                       acl_cpu_result(kernels, claim.packed, column * layer->depth));
    return claim.packed;
}

static const void *pad_bias(acl_arena *arena, const acl_layer *layer, const void *bias)
{
    const size_t size = layer->kernels->element_bytes;
    const size_t columns = acl_padded(layer->kernels, layer->columns);
    void *padded = memset(acl_cpu_buffer(arena, columns, size), 0, columns * size);
    return bias ? memcpy(padded, bias, layer->columns * size) : padded;
}

acl_layer acl_layer_of(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    const acl_gemm gemm = acl_gemm_of_conv(context->arena, node, ACL_SHORT_RUN);
    acl_layer layer = {
        .kernels = kernels,
        .taps = gemm.taps,
        .depth = gemm.weights.taps * gemm.weights.channels,
        .runs = gemm.taps ? gemm.taps->runs : 1,
        .columns = gemm.columns,
        .activation = gemm.activation,
    };
    layer.packed = pack_weights(context, &layer, node);
    layer.bias = pad_bias(context->arena, &layer, acl_cpu_constant(node, ACL_CONV_BIAS));
    return layer;
}

size_t acl_layer_reserve(const acl_layer *layer, size_t pixels, size_t *bytes)
{
    const size_t spare = layer->taps ? layer->taps->spare * layer->kernels->element_bytes : 0;
    return acl_cpu_reserve(bytes, pixels, layer->runs * sizeof(void *) + spare);
}

const void *const *acl_layer_locate(const acl_layer *layer, const void *x, acl_range pixels,
                                    void *room)
{
    const void **pointers = room;
    const size_t count = pixels.end - pixels.begin;
    if (layer->taps) {
        acl_cpu_taps_locate(layer->taps, x, pixels, pointers,
                            (void *)(pointers + count * layer->runs));
        return pointers;
    }
    const size_t step = layer->depth * layer->kernels->element_bytes;
    for (size_t i = 0; i < count; i++)
        pointers[i] = (const char *)x + (pixels.begin + i) * step;
    return pointers;
}

void acl_layer_multiply(const acl_layer *layer, const acl_layer_part *part, const void *panels)
{
    const acl_cpu_kernels *kernels = layer->kernels;
    const acl_range columns = part->columns;
    const acl_epilogue epilogue = acl_cpu_epilogue(layer->activation, layer->bias, part->residual);
    const acl_panel_product product = {
        .rows = part->pixels,
        .columns = columns.end - columns.begin,
        .a = part->pointers,
        .a_stride = layer->runs,
        .runs = layer->runs,
        .run_length = layer->depth / layer->runs,
        .b = panels,
        .next_b = acl_layer_panels(layer, columns.end < layer->columns ? columns.end : 0),
        .c = part->y,
        .c_stride = part->y_stride,
        .epilogue = acl_epilogue_at(kernels, epilogue, 0, columns.begin),
    };
    kernels->multiply(&product);
    acl_cpu_finish(kernels, layer->activation, part->y, part->pixels, product.columns,
                   part->y_stride);
}
