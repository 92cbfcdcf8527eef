/* Decodes the tensors of a TFLite file: type, shape, quantisation and data. */

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/tensors/stored.h"
#include "formats/tflite/reader.h"
#include "ops/common/rules.h"

/* ---- Sparse tensors -------------------------------------------------------------------------- */

/* Some axes may be cut into blocks, each of which adds an axis after the tensor's own. All these
 * are walked in some order, as levels. A level is dense, or lists the indices that it has under
 * each position of the level above (CSR). */

enum { ORDER, BLOCK_MAP, LEVELS };
enum { FORMAT, DENSE_SIZE, SEGMENTS_TYPE, SEGMENTS, INDICES_TYPE, INDICES };
enum { MOST_LEVELS = 2 * ACL_MAX_RANK };
enum { ZEROS_PER_BYTE = 64 }; /* what the file's allowance is charged for them */

typedef struct level {
    bool is_dense;
    int64_t extent, stride;
    acl_flat_vector segments, indices;
} level;

typedef struct walk {
    level levels[MOST_LEVELS];
    size_t depth, size, count, taken;
    const unsigned char *stored;
    unsigned char *dense;
} walk;

/* A union of vectors of i32, u16 and u8. */
static acl_flat_vector index_vector(acl_flat_table table, int type_field, int field)
{
    int type = acl_flat_byte(table, type_field);
    return acl_flat_list(acl_flat_child(table, field), 0, type == 1 ? 4 : type == 2 ? 2 : 1);
}

static bool read_levels(acl_flat_table sparsity, const acl_desc *desc, walk *state)
{
    acl_flat_vector order = acl_flat_list(sparsity, ORDER, sizeof(int32_t));
    acl_flat_vector blocked = acl_flat_list(sparsity, BLOCK_MAP, sizeof(int32_t));
    acl_flat_vector tables = acl_flat_list(sparsity, LEVELS, ACL_FLAT_OFFSET);
    size_t rank = (size_t)desc->rank;
    state->depth = order.count;
    if (blocked.count > rank || order.count != rank + blocked.count || tables.count != order.count)
        return false;

    level *of_axis[MOST_LEVELS] = {0};
    for (size_t i = 0; i < order.count; i++) {
        uint64_t axis = (uint64_t)acl_flat_int_at(order, i);
        if (axis >= order.count || of_axis[axis])
            return false;
        acl_flat_table table = acl_flat_table_at(tables, i);
        of_axis[axis] = &state->levels[i];
        state->levels[i] = (level){
            .is_dense = acl_flat_byte(table, FORMAT) == 0,
            .extent = axis < rank ? desc->shape[axis] : acl_flat_int(table, DENSE_SIZE, 0),
            .stride = axis < rank ? acl_desc_span(desc, (int)axis + 1, desc->rank) : 0,
            .segments = index_vector(table, SEGMENTS_TYPE, SEGMENTS),
            .indices = index_vector(table, INDICES_TYPE, INDICES),
        };
    }
    for (size_t i = 0; i < blocked.count; i++) {
        uint64_t axis = (uint64_t)acl_flat_int_at(blocked, i);
        level *inner = of_axis[rank + i], *outer = axis < rank ? of_axis[axis] : NULL;
        if (!inner || !outer || inner->extent <= 0 || outer->extent % inner->extent != 0)
            return false;
        inner->stride = outer->stride;
        outer->stride *= inner->extent;
        outer->extent /= inner->extent;
    }
    return true;
}

static bool visit(walk *state, size_t depth, int64_t position, int64_t offset)
{
    if (depth == state->depth) {
        if (state->taken == state->count)
            return false;
        memcpy(state->dense + (size_t)offset * state->size,
               state->stored + state->taken++ * state->size, state->size);
        return true;
    }
    const level *at = &state->levels[depth];
    int64_t begin = acl_capped_product(position, at->extent);
    if (begin > ACL_MAX_TENSOR_BYTES)
        return false;
    int64_t end = begin + at->extent;
    if (!at->is_dense) {
        if ((uint64_t)position + 1 >= at->segments.count)
            return false;
        begin = acl_flat_int_at(at->segments, (size_t)position);
        end = acl_flat_int_at(at->segments, (size_t)position + 1);
        if (begin < 0 || end < begin || (uint64_t)end > at->indices.count)
            return false;
    }
    int64_t last = -1; /* indices rise, so no element is visited twice */
    for (int64_t i = begin; i < end; i++) {
        int64_t index = at->is_dense ? i - begin : acl_flat_int_at(at->indices, (size_t)i);
        if (index <= last || index >= at->extent ||
            !visit(state, depth + 1, i, offset + index * at->stride))
            return false;
        last = index;
    }
    return true;
}

/* The elements of a sparse tensor, from the `count` that are stored; NULL if they do not fit. */
static const void *densify(acl_tflite_reader *reader, acl_flat_table sparsity, const acl_desc *desc,
                           const void *stored, size_t count)
{
    walk state = {.size = acl_type_size(desc->type), .count = count, .stored = stored};
    int64_t bytes = acl_desc_bytes(desc);
    if (bytes == 0 || !read_levels(sparsity, desc, &state) ||
        !acl_flat_spend(&reader->file, (uint64_t)bytes / ZEROS_PER_BYTE))
        return NULL;
    state.dense = acl_allocate_buffer(reader->arena, (uint64_t)bytes);
    memset(state.dense, 0, (size_t)bytes);
    return visit(&state, 0, 0, 0) && state.taken == count ? state.dense : NULL;
}

/* ---- Any tensor ------------------------------------------------------------------------------ */

enum { SHAPE, TYPE, BUFFER, NAME, QUANTISATION, IS_VARIABLE, SPARSITY, SIGNATURE, EXTERNAL = 10 };
enum { SCALES = 2, ZERO_POINTS, DETAILS_TYPE, DETAILS, QUANTISED_AXIS };
enum { BLOCKWISE = 2 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { COMPLEX64 = 8, RESOURCE = 13 };

typedef struct element_type {
    const char *name;
    const char *stored;   /* as safetensors names what it becomes; NULL if the engine lacks it */
    unsigned packed_bits; /* where a byte holds several, the first in its low bits */
} element_type;

static const element_type types[] = {
    {"FLOAT32", "F32"},   {"FLOAT16", "F16"}, {"INT32", "I32"},     {"UINT8", "U8"},
    {"INT64", "I64"},     {"STRING"},         {"BOOL", "BOOL"},     {"INT16", "I16"},
    {"COMPLEX64", "F32"}, {"INT8", "I8"},     {"FLOAT64", "F64"},   {"COMPLEX128"},
    {"UINT64"},           {"RESOURCE"},       {"VARIANT"},          {"UINT32", "U32"},
    {"UINT16", "U16"},    {"INT4", "I8", 4},  {"BFLOAT16", "BF16"}, {"INT2", "I8", 2},
    {"UINT4", "U8", 4},   {"FLOAT8_E4M3FN"},  {"FLOAT8_E5M2"},
};

/* Returns false. */
static bool lacks(acl_tflite_reader *reader, acl_tflite_tensor *tensor, const char *what,
                  const char *kind)
{
    tensor->lack = acl_format(reader->arena, "the engine lacks %s%s", what, kind);
    return false;
}

static const acl_stored_type *stored_as(const element_type *type)
{
    for (size_t i = 0; type->stored && acl_stored_type_at(i); i++)
        if (acl_same_word(acl_stored_type_at(i)->safetensors_name, type->stored))
            return acl_stored_type_at(i);
    return NULL;
}

static bool read_shape(acl_tflite_reader *reader, acl_flat_table table, acl_tflite_tensor *tensor)
{
    acl_flat_vector shape = acl_flat_list(table, SHAPE, sizeof(int32_t));
    if (shape.count > ACL_MAX_RANK)
        return acl_tflite_error(reader, "tensor '%s' has rank %zu, over the limit of %d",
                                tensor->name, shape.count, ACL_MAX_RANK);
    acl_desc desc = {.type = tensor->desc.type, .rank = (int)shape.count};
    acl_flat_vector signature = acl_flat_list(table, SIGNATURE, sizeof(int32_t));
    for (size_t axis = 0; axis < shape.count; axis++) {
        if (acl_flat_int_at(signature.count == shape.count ? signature : shape, axis) < 0)
            tensor->free_axes |= 1U << axis;
        int64_t extent = acl_flat_int_at(shape, axis);
        desc.shape[axis] = extent == -1 ? 1 : extent;
    }
    if (!acl_desc_fits(&desc))
        return acl_tflite_error(reader, "tensor '%s' has the shape %s, which no tensor can have",
                                tensor->name, acl_phrase_ints(desc.shape, shape.count).text);
    tensor->desc = desc;
    return true;
}

static bool read_quantisation(acl_tflite_reader *reader, acl_flat_table table,
                              acl_tflite_tensor *tensor)
{
    acl_desc *desc = &tensor->desc;
    if (!acl_desc_is(desc, ACL_INTEGER_TYPES))
        return true;
    const int details = acl_flat_byte(table, DETAILS_TYPE);
    if (details)
        return details == BLOCKWISE ||
               lacks(reader, tensor, details < BLOCKWISE ? "custom" : "multi-axis",
                     " quantisation");
    acl_flat_vector given = acl_flat_list(table, SCALES, sizeof(float));
    acl_flat_vector offsets = acl_flat_list(table, ZERO_POINTS, sizeof(int64_t));
    size_t count = given.count;
    if (count == 0 || (count == 1 && acl_flat_float_at(given, 0) == 0))
        return true;
    /* Some converters give a depthwise layer's bias the axis of its weights. */
    int axis = count == 1 || desc->rank == 1 ? 0 : acl_flat_int(table, QUANTISED_AXIS, 0);
    if (count > 1 && (axis < 0 || axis >= desc->rank || desc->shape[axis] != (int64_t)count))
        return acl_tflite_error(reader, "tensor '%s' has %zu scales for axis %d of %s",
                                tensor->name, count, axis, acl_desc_phrase(desc).text);
    if (offsets.count > 1 && offsets.count != count)
        return acl_tflite_error(reader, "tensor '%s' has %zu scales but %zu zero points",
                                tensor->name, count, offsets.count);

    float *scales = ACL_NEW_ARRAY(reader->arena, float, count);
    int32_t *zero_points = ACL_NEW_ARRAY(reader->arena, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        float scale = acl_flat_float_at(given, i);
        int64_t zero_point = acl_flat_int_at(offsets, offsets.count > 1 ? i : 0);
        if (!isfinite(scale) || scale < 0 || zero_point != (int32_t)zero_point ||
            zero_point < acl_type_lowest(desc->type) || zero_point > acl_type_highest(desc->type))
            return acl_tflite_error(reader,
                                    "tensor '%s' has the scale %g and the zero point %" PRId64
                                    ", which %s cannot have",
                                    tensor->name, scale, zero_point, acl_type_name(desc->type));
        scales[i] = scale > 0 ? scale : FLT_MIN; /* of a channel that is all zeros */
        zero_points[i] = (int32_t)zero_point;
    }
    *(acl_type_size(desc->type) > 2 ? &tensor->wide_quant : &desc->quant) =
        (acl_quantisation){count, scales, zero_points, axis};
    return true;
}

/* Past 2 GiB a flatbuffer cannot hold the data, which then follows it in the file. */
static acl_bytes bytes_of(acl_tflite_reader *reader, acl_flat_table buffer)
{
    uint64_t offset = acl_flat_unsigned(buffer, BUFFER_OFFSET, 8, 0);
    if (offset > 1)
        return acl_flat_span(&reader->file, offset, acl_flat_unsigned(buffer, BUFFER_SIZE, 8, 0));
    return acl_flat_bytes(buffer, BUFFER_DATA);
}

static bool is_blockwise(acl_flat_table table)
{
    return acl_flat_byte(acl_flat_child(table, QUANTISATION), DETAILS_TYPE) == BLOCKWISE;
}

/* Gives the tensor its imaginary parts, and returns the real ones. */
static const float *part_complex(acl_arena *arena, const float *pairs, acl_tflite_tensor *tensor)
{
    const size_t count = (size_t)acl_desc_count(&tensor->desc);
    float *parts = ACL_NEW_ARRAY(arena, float, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        parts[i % 2 * count + i / 2] = pairs[i];
    tensor->imaginary->desc = tensor->desc;
    tensor->imaginary->data = parts + count;
    return parts;
}

static bool read_data(acl_tflite_reader *reader, acl_flat_table table, const element_type *type,
                      acl_tflite_tensor *tensor)
{
    if (acl_flat_int(table, EXTERNAL, 0))
        return lacks(reader, tensor, "a reader for weights that lie in another file", "");
    uint32_t index = (uint32_t)acl_flat_int(table, BUFFER, 0);
    if (index > 0 && index >= reader->buffers.count)
        return acl_tflite_error(reader, "tensor '%s' is in buffer %" PRIu32 ", but there are %zu",
                                tensor->name, index, reader->buffers.count);
    acl_bytes bytes = bytes_of(reader, acl_flat_table_at(reader->buffers, index));
    acl_flat_table sparsity = acl_flat_child(table, SPARSITY);
    if (bytes.size == 0 && !sparsity.at)
        return true;
    if (tensor->imaginary && (sparsity.at || is_blockwise(table)))
        return lacks(reader, tensor, "such complex constants", "");

    const acl_stored_type *stored = stored_as(type);
    if (type->packed_bits)
        stored = acl_stored_packed(type->packed_bits, stored->type == ACL_I8);
    uint64_t bits = type->packed_bits ? type->packed_bits : 8 * (uint64_t)stored->size;
    const uint64_t parts = tensor->imaginary ? 2 : 1;
    uint64_t needed = ((uint64_t)acl_desc_count(&tensor->desc) * parts * bits + 7) / 8;
    if (!sparsity.at && bytes.size != needed)
        return acl_tflite_error(reader, "tensor '%s' (%s) needs %" PRIu64 " bytes, but has %zu",
                                tensor->name, acl_desc_phrase(&tensor->desc).text, needed,
                                bytes.size);
    size_t count = (size_t)(8 * (uint64_t)bytes.size / bits);
    tensor->is_narrow = type->packed_bits > 0;
    const bool is_weights =
        is_blockwise(table) ||
        (tensor->desc.rank == 2 && tensor->desc.type == ACL_I8 && tensor->desc.quant.count > 0);
    if (is_weights && !sparsity.at && acl_stored_should_wait(stored, bytes.data, count)) {
        const char *wish = acl_name_from_path(reader->arena, tensor->name);
        acl_tflite_value(reader, tensor, *wish ? wish : "weight")->lazy =
            acl_stored_set_lazy(reader->arena, stored, bytes.data);
        return true;
    }
    const void *data = acl_stored_load(reader->arena, stored, false, bytes.data, count);
    if (data != bytes.data || tensor->imaginary)
        acl_flat_spend(&reader->file, bytes.size);
    if (tensor->imaginary)
        data = part_complex(reader->arena, data, tensor);
    tensor->data = sparsity.at ? densify(reader, sparsity, &tensor->desc, data, count) : data;
    return tensor->data ||
           acl_tflite_error(reader, "the indices of the sparse tensor '%s' do not fit %s",
                            tensor->name, acl_desc_phrase(&tensor->desc).text);
}

static bool decode(acl_tflite_reader *reader, acl_tflite_scope *scope, acl_flat_table table,
                   acl_tflite_tensor *tensor)
{
    tensor->name = acl_flat_string(reader->arena, table, NAME);
    size_t code = (size_t)acl_flat_byte(table, TYPE);
    tensor->is_resource = code == RESOURCE;
    if (tensor->is_resource)
        return true;
    if (code >= ACL_COUNT(types) || !types[code].stored)
        return lacks(reader, tensor, "the type ",
                     code < ACL_COUNT(types) ? types[code].name : acl_phrase_of("%zu", code).text);
    tensor->desc.type = stored_as(&types[code])->type;
    if (code == COMPLEX64) {
        tensor->imaginary = ACL_NEW(reader->arena, acl_tflite_tensor);
        tensor->imaginary->name = tensor->name;
    }
    tensor->is_state = acl_flat_byte(table, IS_VARIABLE);
    const acl_flat_table quantisation = acl_flat_child(table, QUANTISATION);
    if (!read_shape(reader, table, tensor) || !read_quantisation(reader, quantisation, tensor) ||
        !read_data(reader, table, &types[code], tensor))
        return false;
    return !is_blockwise(table) || !acl_desc_is(&tensor->desc, ACL_INTEGER_TYPES) ||
           acl_tflite_read_blocks(reader, scope, acl_flat_child(quantisation, DETAILS), tensor);
}

acl_tflite_tensor *acl_tflite_tensor_at(acl_tflite_reader *reader, acl_tflite_scope *scope,
                                        int64_t index)
{
    bool listed = (uint64_t)index < scope->listed.count;
    if (listed && scope->tensors[index])
        return scope->tensors[index];
    acl_tflite_tensor *tensor = ACL_NEW(reader->arena, acl_tflite_tensor);
    tensor->name = "";
    if (listed) {
        scope->tensors[index] = tensor;
        tensor->subgraph = scope->subgraph;
        tensor->index = (size_t)index;
        const acl_flat_table table = acl_flat_table_at(scope->listed, (size_t)index);
        tensor->broken = !decode(reader, scope, table, tensor) && !tensor->lack;
    } else {
        tensor->broken = !acl_tflite_error(
            reader, "the model names tensor %" PRId64 ", but has %zu", index, scope->listed.count);
    }
    return tensor;
}

acl_tflite_tensor *acl_tflite_plain_tensor_at(acl_tflite_reader *reader, acl_tflite_scope *scope,
                                              int64_t index)
{
    if ((uint64_t)index >= scope->listed.count ||
        is_blockwise(acl_flat_table_at(scope->listed, (size_t)index)))
        return NULL;
    return acl_tflite_tensor_at(reader, scope, index);
}

const char *acl_tflite_name_at(acl_tflite_reader *reader, const acl_tflite_scope *scope,
                               size_t index)
{
    return acl_flat_string(reader->arena, acl_flat_table_at(scope->listed, index), NAME);
}

acl_value *acl_tflite_break(acl_tflite_reader *reader, acl_tflite_tensor *tensor, acl_node *node)
{
    tensor->broken = true;
    if (tensor->value)
        return tensor->value;
    const char *name = tensor->keeps_name
                           ? tensor->name
                           : acl_names_take(reader->arena, &reader->names, "unknown");
    tensor->value = acl_graph_add_broken(reader->graph, name);
    tensor->value->producer = node;
    return tensor->value;
}
