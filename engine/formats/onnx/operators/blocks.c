/* MatMulNBits and GatherBlockQuantized: weights of a few bits, with a scale for each block. Both
 * read a `dequantize` of the file's own bytes, which a back end packs without widening them. */

#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "formats/onnx/table.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

/* The constant that an item is, or is a Reshape of; or NULL. */
static acl_onnx_item *constant_behind(acl_onnx_call *call, acl_onnx_item *item)
{
    if (!item || acl_onnx_is_constant(call->reader, item))
        return item;
    const acl_node *node = item->value ? item->value->producer : NULL;
    const acl_value *x = node && node->op == &acl_op_reshape ? acl_node_value(node, 0) : NULL;
    if (!x || !acl_has_contents(x) || acl_node_ints(node, "shape").count > ACL_MAX_RANK)
        return NULL;
    const acl_ints shape = acl_node_ints(node, "shape");
    acl_desc desc = {x->desc.type, (int)shape.count};
    int rest = -1;
    for (int axis = 0; axis < desc.rank; axis++) {
        const int64_t extent = shape.items[axis];
        const bool copies =
            extent == 0 && axis < x->desc.rank && !acl_node_flag(node, "allow_zero");
        rest = extent == -1 && rest < 0 ? axis : rest;
        desc.shape[axis] = copies ? x->desc.shape[axis] : axis == rest ? 1 : extent;
    }
    if (desc.rank == 0 || !acl_desc_fits(&desc))
        return NULL;
    if (rest >= 0)
        desc.shape[rest] = acl_desc_count(&x->desc) / ACL_MAX(acl_desc_count(&desc), 1);
    acl_onnx_item whole = {x->name, .desc = x->desc, .data = x->data, .lazy = x->lazy};
    return acl_desc_count(&desc) == acl_desc_count(&x->desc)
               ? acl_onnx_view(call->reader, &whole, desc, NULL)
               : NULL;
}

static acl_desc with_last_extent(acl_desc desc, int64_t extent)
{
    desc.shape[desc.rank - 1] = extent;
    return desc;
}

static const acl_stored_type *unsigned_codes(unsigned bits)
{
    static const acl_stored_type bytes = {"U8", NULL, 1, ACL_U8, 8};
    return bits == 8 ? &bytes : acl_stored_packed(bits, false);
}

static int64_t last_extent(const acl_desc *desc)
{
    return desc->shape[desc->rank - 1];
}

/* What read_as() makes of a value that is no constant, and so is unpacked in each run. */
static acl_onnx_item *computed_as(acl_onnx_call *call, acl_onnx_item *x, acl_desc desc,
                                  const acl_stored_type *packed)
{
    acl_onnx_let(call, "given", x);
    acl_onnx_let_ints(call, "extents", (acl_ints){desc.shape, (size_t)desc.rank});
    if (packed && packed->packed_bits < 8)
        acl_onnx_compute(call, "shifts = cast(range(0, limit: 8, delta: bits), given);"
                               "given = (unsqueeze(flat(given), 1) >> shifts) &"
                               "        cast((1 << bits) - 1, given)");
    if (packed && packed->is_excess)
        acl_onnx_compute(call, "given = cast(i64(given) - (1 << bits - 1), to: 'i8')");
    return acl_onnx_compute(call, "view(given, extents)");
}

/* Gives a variable that shape. With `packed`, its elements are those that its bytes hold. */
static void read_as(acl_onnx_call *call, const char *name, acl_desc desc,
                    const acl_stored_type *packed)
{
    acl_onnx_item *given = acl_onnx_variable(call, name), *constant = constant_behind(call, given);
    if (call->refused)
        return;
    if (!acl_desc_fits(&desc)) {
        acl_onnx_refuse(call, "its %s are over the limit of %" PRId64 " bytes for a tensor", name,
                        ACL_MAX_TENSOR_BYTES);
        return;
    }
    const int64_t needed = acl_desc_count(&desc) / (packed ? 8 / packed->packed_bits : 1);
    if (!constant)
        acl_onnx_let(call, name, computed_as(call, given, desc, packed));
    else if (acl_desc_count(&constant->desc) != needed ||
             (packed && (constant->desc.type != ACL_U8 || !constant->data)))
        acl_onnx_refuse(call, "its %s must be %s, but '%s' is %s", name,
                        acl_count_phrase(needed, packed ? "byte" : "number").text, constant->name,
                        acl_desc_phrase(&constant->desc).text);
    else
        acl_onnx_let(call, name, acl_onnx_view(call->reader, constant, desc, packed));
}

static unsigned bind_bits(acl_onnx_call *call)
{
    const int64_t bits = acl_onnx_take_int(call, "bits", 4);
    const bool is_known = bits == 2 || bits == 4 || bits == 8;
    if (!is_known)
        acl_onnx_refuse(call, "'bits' must be 2, 4 or 8, not %" PRId64, bits);
    acl_onnx_let_int(call, "bits", bits);
    return is_known ? (unsigned)bits : 4;
}

/* Each row of them starts a byte. */
static void read_packed_zero_points(acl_onnx_call *call, acl_desc grid, unsigned bits)
{
    const int64_t blocks = last_extent(&grid), stored = acl_round_up(blocks, 8 / bits);
    read_as(call, "zero_points", with_last_extent(grid, stored), unsigned_codes(bits));
    acl_onnx_let_int(call, "blocks", blocks);
    if (stored > blocks)
        acl_onnx_share(call, "zero_points, blocks",
                       "zero_points = cut(zero_points, -1, 0, blocks)");
}

/* A table that is tied to a layer is then the same value, and is held once. */
static void dequantise(acl_onnx_call *call, int64_t axis)
{
    call->reader->has_scales = true;
    acl_onnx_let_int(call, "axis", axis);
    acl_onnx_share(
        call, "weights, scales, zero_points, axis, block_size",
        "w = dequantize(weights, scales, zero_points, axis: axis, block_size: block_size)");
}

/* ---- MatMulNBits ----------------------------------------------------------------------------- */

/* Where g_idx puts the inputs. A group that has too many for one block takes several. */
typedef struct grouping {
    int64_t *inputs; /* for each place in each block; `depth` where it has none */
    int64_t *groups; /* for each block */
    int64_t blocks;
} grouping;

static grouping group_inputs(acl_arena *arena, const int32_t *groups, int64_t depth, int64_t block)
{
    const size_t count = (size_t)acl_divide_up(depth, block);
    int64_t *next = ACL_NEW_ARRAY(arena, int64_t, count); /* the place of a group's next input */
    grouping made = {ACL_NEW_ARRAY(arena, int64_t, 2 * count * (size_t)block),
                     ACL_NEW_ARRAY(arena, int64_t, 2 * count)};
    for (size_t i = 0; i < 2 * count * (size_t)block; i++)
        made.inputs[i] = depth;
    for (int64_t k = 0; k < depth; k++) {
        if (next[groups[k]] % block == 0) {
            next[groups[k]] = made.blocks * block;
            made.groups[made.blocks++] = groups[k];
        }
        made.inputs[next[groups[k]]++] = k;
    }
    return made;
}

static acl_onnx_item *sorted_weights(acl_onnx_call *call, const acl_onnx_item *weights,
                                     const int64_t *inputs, int64_t depth, int64_t places)
{
    acl_arena *arena = call->reader->arena;
    const acl_desc desc = with_last_extent(weights->desc, places);
    if (!acl_onnx_may_decode(call->reader, &desc)) {
        acl_onnx_refuse(call, "its weights are too many to sort by 'g_idx'");
        return NULL;
    }
    const size_t length = (size_t)last_extent(&weights->desc);
    unsigned char *sorted = acl_allocate_buffer(arena, (uint64_t)acl_desc_bytes(&desc)),
                  *row = acl_allocate(arena, length, 1), *to = sorted;
    for (size_t unit = 0; unit < (size_t)desc.shape[0]; unit++) {
        if (weights->lazy)
            weights->lazy->write(weights->lazy, unit * length, length, row);
        else
            memcpy(row, (const char *)weights->data + unit * length, length);
        for (int64_t i = 0; i < places; i++)
            *to++ = inputs[i] < depth ? row[inputs[i]] : 0;
    }
    acl_onnx_item *item = acl_onnx_constant(call, desc, sorted);
    item->is_narrow = weights->is_narrow;
    return item;
}

/* Sorts the weights and x by g_idx, so that a block is again a run of inputs. False if there is no
 * need, or it is refused. */
static bool sort_into_groups(acl_onnx_call *call, int64_t depth, int64_t block)
{
    acl_onnx_item *given = acl_onnx_variable(call, "g_idx");
    acl_onnx_item *weights = acl_onnx_variable(call, "weights");
    if (!given || call->refused)
        return false;
    if (!acl_onnx_is_constant(call->reader, given) || !acl_onnx_is_constant(call->reader, weights))
        return acl_onnx_refuse(call, "with 'g_idx', that and the weights must be constants");
    const int32_t *groups = given->data;
    const int64_t count = acl_divide_up(depth, block);
    bool suits = given->desc.type == ACL_I32 && acl_desc_count(&given->desc) >= depth;
    bool is_sorted = true;
    for (int64_t k = 0; suits && k < depth; k++) {
        suits = groups[k] >= 0 && groups[k] < count;
        is_sorted &= groups[k] == k / block;
    }
    if (!suits)
        return acl_onnx_refuse(
            call, "'g_idx' must hold an int32 from 0 to %" PRId64 " for each of its %s", count - 1,
            acl_count_phrase(depth, "input").text);
    if (is_sorted)
        return false;

    const grouping made = group_inputs(call->reader->arena, groups, depth, block);
    const int64_t places = made.blocks * block;
    acl_onnx_let(call, "weights", sorted_weights(call, weights, made.inputs, depth, places));
    acl_onnx_let_ints(call, "inputs", (acl_ints){made.inputs, (size_t)places});
    acl_onnx_let_ints(call, "groups", (acl_ints){made.groups, (size_t)made.blocks});
    acl_onnx_compute(call, "x = ensure_shape(x, [shape(x)[:-1], K]);"
                           "x = gather(pad(x, pads: [0, 1], axes: -1), inputs, axis: -1);"
                           "scales = gather(scales, groups, axis: 1)");
    if (acl_onnx_has(call, "zero_points"))
        acl_onnx_compute(call, "zero_points = gather(zero_points, groups, axis: 1)");
    return true;
}

/* Zero points that are floats leave the weights: they multiply the sums of x's blocks. */
static void multiply(acl_onnx_call *call, bool has_float_zero_points)
{
    enum { INT8_LEVEL = 4 };
    const bool may_quantise = acl_onnx_take_int(call, "accuracy_level", 0) == INT8_LEVEL;
    if (has_float_zero_points)
        acl_onnx_compute(
            call,
            "offsets = (cast(1 << bits - 1, scales) - zero_points) * scales; zero_points = _");
    dequantise(call, 1);
    acl_onnx_let_int(call, "has_bias", acl_onnx_has(call, "bias"));
    acl_onnx_compute(call, may_quantise && !has_float_zero_points ? "sums = 'int8'" : "sums = _");
    acl_onnx_compute(call, "y = fully_connected(x, w, bias, bias: has_bias, arithmetic: sums)");
    if (has_float_zero_points)
        acl_onnx_compute(call, "x = view(x, [shape(x)[:-1], shape(scales)[1], block_size]);"
                               "x = reduce_sum(x, -1, keep_dims: 0);"
                               "y = y + fully_connected(x, offsets, bias: 0)");
}

void acl_onnx_matmul_nbits(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, weights, scales, zero_points?, g_idx?, bias?");
    const int64_t depth = acl_onnx_bind_count(call, "K", 1, 0);
    const int64_t units = acl_onnx_bind_count(call, "N", 1, 0);
    const int64_t block = acl_onnx_bind_count(call, "block_size", 1, 0);
    const unsigned bits = bind_bits(call);
    if (block * bits % 8 != 0)
        acl_onnx_refuse(call, "'block_size' must fill whole bytes");
    if (acl_onnx_take_int(call, "weight_prepacked", 0))
        acl_onnx_refuse(call, "its weights are packed for a CUDA kernel; export it for the cpu");

    const acl_desc *points =
        acl_onnx_known_desc(call->reader, acl_onnx_variable(call, "zero_points"));
    const bool are_floats = points && acl_type_is_float(points->type);
    const bool are_packed = acl_onnx_has(call, "zero_points") && !are_floats;
    const acl_desc grid = {ACL_U8, 2, {units, acl_divide_up(depth, block)}};
    read_as(call, "weights", with_last_extent(grid, grid.shape[1] * block),
            are_packed ? unsigned_codes(bits) : acl_stored_excess(bits));
    read_as(call, "scales", grid, NULL);
    if (are_packed)
        read_packed_zero_points(call, grid, bits);
    else if (are_floats)
        read_as(call, "zero_points", grid, NULL);

    /* The last block is stored whole. To cut it would widen the weights. */
    acl_onnx_let_int(call, "lacking", grid.shape[1] * block - depth);
    if (!sort_into_groups(call, depth, block) && depth % block != 0)
        acl_onnx_compute(call, "x = pad(x, pads: [0, lacking], axes: -1)");
    multiply(call, are_floats);
    acl_onnx_result(call, 0, "y");
}

/* ---- GatherBlockQuantized -------------------------------------------------------------------- */

void acl_onnx_gather_block_quantized(acl_onnx_call *call)
{
    acl_onnx_reader *reader = call->reader;
    acl_onnx_bind(call, "weights, indices, scales, zero_points?, gather_axis: 0");
    const int64_t block = acl_onnx_bind_count(call, "block_size", 1, 128);
    const unsigned bits = bind_bits(call);
    int64_t axis = acl_onnx_take_int(call, "quantize_axis", 1);
    acl_onnx_item *given = acl_onnx_variable(call, "weights");
    acl_onnx_item *table = constant_behind(call, acl_onnx_widened(reader, given));
    if (!table || !(table->is_narrow || table->desc.type == ACL_U8)) {
        acl_onnx_refuse(call, "its table must be a constant of int4, uint4 or uint8");
        return;
    }
    acl_desc codes = table->desc;
    axis += axis < 0 ? codes.rank : 0;
    if (axis < 0 || axis >= codes.rank) {
        acl_onnx_refuse(call, "'quantize_axis' is no axis of its table, %s",
                        acl_desc_phrase(&codes).text);
        return;
    }

    if (!table->is_narrow)
        codes = with_last_extent(codes, last_extent(&codes) * (8 / bits));
    acl_desc grid = codes;
    grid.shape[axis] = acl_divide_up(codes.shape[axis], block);
    read_as(call, "scales", grid, NULL);
    acl_onnx_item *points = acl_onnx_variable(call, "zero_points");
    if (table->is_narrow) {
        acl_onnx_let(call, "weights", table);
        acl_onnx_let(call, "zero_points", acl_onnx_widened(reader, points));
    } else {
        read_as(call, "weights", codes, points ? unsigned_codes(bits) : acl_stored_excess(bits));
        if (points)
            read_packed_zero_points(call, grid, bits);
    }
    dequantise(call, axis);
    acl_onnx_result(call, 0, "gather(w, indices, axis: gather_axis)");
}
