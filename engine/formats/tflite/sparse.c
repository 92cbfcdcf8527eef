/* Fills in sparse tensors.
 *
 * Some axes may be cut into blocks, each of which adds an axis after the tensor's own. All these
 * are walked in some order, as levels. A level is dense, or lists the indices that it has under
 * each position of the level above. */

#include <string.h>

#include "formats/tflite/reader.h"
#include "ops/common/rules.h"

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

const void *acl_tflite_densify(acl_tflite_reader *reader, acl_flat_table sparsity,
                               const acl_desc *desc, const void *stored, size_t count)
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
