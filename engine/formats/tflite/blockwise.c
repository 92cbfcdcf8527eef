/* Constants with a scale for each block of elements. Other tensors of the file hold the scales and
 * the zero points; the constant itself stays plain integers, behind a `dequantize`. */

#include <inttypes.h>

#include "base/element.h"
#include "formats/tflite/reader.h"

struct acl_tflite_blocks {
    int64_t extents[ACL_MAX_RANK]; /* of one block */
    acl_tflite_tensor scales, zero_points;
    bool has_zero_points;
};

enum { SCALES, ZERO_POINTS, BLOCK_SIZE, BLOCK_SHAPE };
enum { LEAST_PACKED_BLOCK = 16 };

/* A copy of that constant in the grid's shape, unless it has other types or another count. */
static bool take_grid(const acl_tflite_tensor *given, unsigned types, acl_desc grid,
                      acl_tflite_tensor *copy)
{
    if (!given || !given->data || !(ACL_TYPE_BIT(given->desc.type) & types) ||
        acl_desc_count(&given->desc) != acl_desc_count(&grid))
        return false;
    grid.type = given->desc.type;
    *copy = (acl_tflite_tensor){.name = "", .desc = grid, .data = given->data};
    return true;
}

bool acl_tflite_read_blocks(acl_tflite_reader *reader, acl_tflite_scope *scope,
                            acl_flat_table details, acl_tflite_tensor *tensor)
{
    const acl_desc *desc = &tensor->desc;
    const acl_flat_vector shape = acl_flat_list(details, BLOCK_SHAPE, sizeof(int32_t));
    acl_tflite_blocks *blocks = ACL_NEW(reader->arena, acl_tflite_blocks);
    acl_desc grid = *desc;
    bool fit = desc->rank > 0 && (shape.count == 0 || shape.count == (size_t)desc->rank);
    for (int axis = 0; fit && axis < desc->rank; axis++) {
        const int64_t size = axis == desc->rank - 1 ? acl_flat_int(details, BLOCK_SIZE, 0) : 1;
        const int64_t extent = shape.count ? acl_flat_int_at(shape, (size_t)axis) : size;
        fit = extent > 0;
        blocks->extents[axis] = extent;
        grid.shape[axis] = fit ? (desc->shape[axis] + extent - 1) / extent : 0;
    }
    if (!fit || !(tensor->data || tensor->value))
        return acl_tflite_error(reader, "tensor '%s' has blockwise scales, but %s", tensor->name,
                                fit ? "is not a constant" : "its blocks do not suit its shape");

    /* Writers that know of no zero points leave the field at 0, which is some other tensor. */
    const int32_t index = acl_flat_int(details, ZERO_POINTS, 0);
    blocks->has_zero_points = take_grid(acl_tflite_plain_tensor_at(reader, scope, index),
                                        ACL_INTEGER_TYPES, grid, &blocks->zero_points);
    const acl_tflite_tensor *scales =
        acl_tflite_plain_tensor_at(reader, scope, acl_flat_int(details, SCALES, 0));
    const bool has_scales = take_grid(scales, ACL_FLOAT_TYPES, grid, &blocks->scales);
    if (!has_scales || (index > 0 && !blocks->has_zero_points))
        return acl_tflite_error(
            reader, "tensor '%s' needs a constant with %s for each of its %" PRId64 " blocks",
            tensor->name, has_scales ? "a zero point" : "a scale", acl_desc_count(&grid));
    tensor->blocks = blocks;
    return true;
}

/* The scales or the zero points in that type, with blocks along the last axis only. */
static acl_tflite_tensor *grid_for(acl_tflite_call *call, const acl_tflite_tensor *x,
                                   acl_tflite_tensor *grid, acl_type type, acl_tflite_tensor *rows)
{
    const bool casts = grid->desc.type != type;
    for (int axis = 0; axis < x->desc.rank; axis++) {
        acl_tflite_tensor *indices = axis == 0 ? rows : NULL;
        const int64_t extent = axis < x->desc.rank - 1 ? x->blocks->extents[axis] : 1;
        if (extent > 1 && !indices)
            indices = acl_tflite_count(
                call, ACL_I32, acl_tflite_scalar(call, ACL_I64, (double)x->desc.shape[axis]), 0);
        if (extent > 1)
            indices = ACL_TFLITE_OP(call, "div", acl_tflite_cast(call, indices, ACL_I32),
                                    acl_tflite_scalar(call, ACL_I32, (double)extent));
        if (indices)
            grid = acl_tflite_with(ACL_TFLITE_OP(call, "gather", grid, indices), "axis", axis);
    }
    return casts ? acl_tflite_cast(call, grid, type) : grid;
}

acl_tflite_tensor *acl_tflite_unblock(acl_tflite_call *call, acl_tflite_tensor *x,
                                      acl_tflite_tensor *rows)
{
    acl_tflite_blocks *blocks = x->blocks;
    const acl_type type = call->out[0] && call->out[0]->desc.type == ACL_F16 ? ACL_F16 : ACL_F32;
    /* A back end keeps such a table narrow, where to gather its integers would make them bytes. */
    if (rows && x->desc.rank == 2 && blocks->extents[1] % LEAST_PACKED_BLOCK == 0)
        return acl_tflite_with(
            ACL_TFLITE_OP(call, "gather", acl_tflite_unblock(call, x, NULL), rows),
            "negative_indices", false);
    acl_tflite_tensor *stored = x;
    if (rows)
        stored = acl_tflite_with(ACL_TFLITE_OP(call, "gather", x, rows), "negative_indices", false);
    acl_tflite_settle(call, stored);
    acl_tflite_tensor *scales = grid_for(call, x, &blocks->scales, type, rows);
    acl_tflite_tensor *zero_points =
        blocks->has_zero_points ? grid_for(call, x, &blocks->zero_points, x->desc.type, rows)
                                : NULL;
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "dequantize", stored, scales, zero_points);
    acl_tflite_with(y, "block_size", blocks->extents[x->desc.rank - 1]);
    y->is_unblocked = true;
    y->desc = x->desc;
    y->desc.type = type;
    return acl_tflite_with(y, "axis", -1);
}
