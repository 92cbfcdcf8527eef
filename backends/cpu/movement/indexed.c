/* The gathers and scatters that have an index, or a tuple of them, for each cell: a block of
 * indices becomes places in x, and a loop for the cell's size then moves the cells. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/cells.h"
#include "backends/cpu/typed_ukernels.h"
#include "ops/common/rules.h"
#include "ops/registry.h"
#include "ops/tensor/gather.h"

enum { BLOCK = 256 };

/* The place of an index that is out of range, which a scatter skips. */
#define NOWHERE SIZE_MAX

typedef struct indexed_plan {
    const acl_element_params *elements; /* one of these two is NULL */
    const acl_tuple_params *tuples;
    bool has_wide_indices, scatters;
    acl_type type;
    acl_scatter_reduction reduction;
    const acl_typed_kernels *typed;
    size_t cells, cell_bytes, x_count;
    size_t slabs; /* equal parts of the indices, of which no two name the same cell */
    bool fills;   /* x is a constant that only repeats `filler`, as a one-hot's zeros do */
    acl_wide filler;
} indexed_plan;

TEMPLATE int64_t index_at(const void *indices, bool is_wide, size_t i)
{
    return is_wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

/* Moves an index into its range, and says whether it named a place. */
TEMPLATE bool resolve(int64_t *index, int64_t extent)
{
    if (__builtin_expect((uint64_t)*index < (uint64_t)extent, 1))
        return true;
    const bool is_inside = *index < 0 && *index >= -extent;
    *index = acl_index_place(*index, extent);
    return is_inside;
}

/* With `bytes` it moves cells of that size at once, and otherwise it lists their places. */
TEMPLATE void visit_elements(const indexed_plan *plan, const acl_data *data, bool is_wide,
                             bool scatters, size_t bytes, acl_range cells, size_t *places)
{
    const acl_strided_params *walk = &plan->elements->walk;
    const int64_t extent = plan->elements->extent, stride = plan->elements->stride;
    const size_t length = (size_t)walk->shape[walk->rank - 1];
    const int64_t step = walk->strides[walk->rank - 1];
    const void *indices = data->inputs[ACL_GATHER_INDICES];
    const char *from = data->inputs[scatters ? ACL_SCATTER_UPDATES : ACL_GATHER_X];
    char *to = data->outputs[0];
    for (size_t cell = cells.begin; cell < cells.end;) {
        int64_t at = acl_strided_offset(walk->rank, walk->shape, walk->strides, (int64_t)cell);
        const size_t end = ACL_MIN(cells.end, cell - cell % length + length);
        /* Along the last axis, an index that is in range is all that there is to a place. */
        const uint64_t plain = bytes > 0 && stride == 1 && step == 0 ? (uint64_t)extent : 0;
        const char *source = from + (scatters ? 0 : (size_t)at * bytes);
        char *target = to + (scatters ? (size_t)at * bytes : 0);
#pragma GCC unroll 8
        for (; cell < end; cell++) {
            const uint64_t index = (uint64_t)index_at(indices, is_wide, cell);
            if (index >= plain)
                break;
            memcpy(target + (scatters ? index : cell) * bytes,
                   source + (scatters ? cell : index) * bytes, bytes);
        }
        for (; cell < end; cell++, at += step) {
            int64_t index = index_at(indices, is_wide, cell);
            const bool counts = resolve(&index, extent) || !scatters;
            const size_t place = (size_t)(at + index * stride);
            if (bytes == 0)
                *places++ = counts ? place : NOWHERE;
            else if (counts)
                memcpy(to + (scatters ? place : cell) * bytes,
                       from + (scatters ? cell : place) * bytes, bytes);
        }
    }
}

/* False, having done nothing, unless the cells are of the usual sizes. */
TEMPLATE bool move_elements(const indexed_plan *plan, const acl_data *data, bool scatters,
                            acl_range cells)
{
    if (plan->cell_bytes == 1)
        visit_elements(plan, data, true, scatters, 1, cells, NULL);
    else if (plan->cell_bytes == 4)
        visit_elements(plan, data, true, scatters, 4, cells, NULL);
    else if (plan->cell_bytes == 8)
        visit_elements(plan, data, true, scatters, 8, cells, NULL);
    else
        return false;
    return true;
}

TEMPLATE void locate_tuples(const indexed_plan *plan, const void *indices, bool is_wide,
                            acl_range cells, size_t *places)
{
    const acl_tuple_params params = *plan->tuples;
    const size_t picks = (size_t)params.picks, depth = (size_t)params.depth;
    for (size_t cell = cells.begin; cell < cells.end;) {
        const size_t batch = cell / picks;
        for (const size_t end = ACL_MIN(cells.end, (batch + 1) * picks); cell < end; cell++) {
            int64_t place = (int64_t)batch;
            bool is_inside = true;
            for (size_t i = 0; i < depth; i++) {
                int64_t index = index_at(indices, is_wide, cell * depth + i);
                is_inside &= resolve(&index, params.extents[i]);
                place = place * params.extents[i] + index;
            }
            *places++ = is_inside || !plan->scatters ? (size_t)place : NOWHERE;
        }
    }
}

static void locate(const indexed_plan *plan, const acl_data *data, acl_range cells, size_t *places)
{
    if (plan->elements)
        visit_elements(plan, data, plan->has_wide_indices, plan->scatters, 0, cells, places);
    else
        locate_tuples(plan, data->inputs[ACL_GATHER_INDICES], plan->has_wide_indices, cells,
                      places);
}

TEMPLATE void move_as(bool scatters, size_t bytes, char *to, const char *from, const size_t *places,
                      size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (!scatters)
            memcpy(to + i * bytes, from + places[i] * bytes, bytes);
        else if (places[i] != NOWHERE)
            memcpy(to + places[i] * bytes, from + i * bytes, bytes);
    }
}

TEMPLATE void move(bool scatters, size_t bytes, char *to, const char *from, const size_t *places,
                   size_t count)
{
    if (bytes == 1)
        move_as(scatters, 1, to, from, places, count);
    else if (bytes == 4)
        move_as(scatters, 4, to, from, places, count);
    else if (bytes == 8)
        move_as(scatters, 8, to, from, places, count);
    else
        move_as(scatters, bytes, to, from, places, count);
}

/* Sums of single elements, which are the commonest, need no call. */
static void combine(const indexed_plan *plan, char *y, const char *updates, const size_t *places,
                    size_t count)
{
    const size_t bytes = plan->cell_bytes, elements = bytes / acl_type_size(plan->type);
    const bool adds_one = plan->reduction == ACL_SCATTER_ADD && elements == 1;
    const acl_type type = plan->type;
    for (size_t i = 0; i < count; i++) {
        if (places[i] == NOWHERE)
            continue;
        if (adds_one && type == ACL_F32)
            ((float *)y)[places[i]] += ((const float *)updates)[i];
        else if (adds_one && type == ACL_I64)
            ((uint64_t *)y)[places[i]] += ((const uint64_t *)updates)[i];
        else
            plan->typed->binary(acl_scatter_step(plan->reduction), y + places[i] * bytes,
                                updates + i * bytes, y + places[i] * bytes, elements);
    }
}

static void move_cells(const acl_cpu_call *call, acl_range cells)
{
    const indexed_plan *plan = call->state;
    const void *const *inputs = call->data->inputs;
    const size_t bytes = plan->cell_bytes;
    char *y = call->data->outputs[0];
    if (plan->elements && plan->has_wide_indices && plan->reduction == ACL_SCATTER_NONE &&
        (plan->scatters ? move_elements(plan, call->data, true, cells)
                        : move_elements(plan, call->data, false, cells)))
        return;
    size_t places[BLOCK] = {0};
    for (size_t first = cells.begin; first < cells.end; first += BLOCK) {
        const size_t count = ACL_MIN(BLOCK, cells.end - first);
        locate(plan, call->data, (acl_range){first, first + count}, places);
        if (!plan->scatters) {
            move(false, bytes, y + first * bytes, inputs[ACL_GATHER_X], places, count);
            continue;
        }
        const char *updates = (const char *)inputs[ACL_SCATTER_UPDATES] + first * bytes;
        if (plan->reduction == ACL_SCATTER_NONE)
            move(true, bytes, y, updates, places, count);
        else
            combine(plan, y, updates, places, count);
    }
}

static void copy_x(const acl_cpu_call *call, acl_range elements)
{
    const indexed_plan *plan = call->state;
    const size_t size = acl_type_size(plan->type), count = elements.end - elements.begin;
    char *y = acl_cpu_at(call->data->outputs[0], elements.begin * size);
    if (plan->fills)
        acl_cpu_fill_cells(y, &plan->filler, size, count);
    else
        memcpy(y, (const char *)call->data->inputs[ACL_GATHER_X] + elements.begin * size,
               count * size);
}

static void find_filler(const acl_prepare_context *context, const acl_node *node,
                        indexed_plan *plan)
{
    const indexed_plan *compiled = context->compiled ? context->compiled->state : NULL;
    const char *x = compiled ? NULL : acl_cpu_constant(context, node, ACL_GATHER_X);
    const size_t size = acl_type_size(plan->type);
    plan->fills =
        compiled ? compiled->fills : x && memcmp(x, x + size, (plan->x_count - 1) * size) == 0;
    if (plan->fills)
        memcpy(&plan->filler, compiled ? (const void *)&compiled->filler : x, size);
}

/* Within a slab the updates come in order, so the last of several for one cell wins. */
static void scatter_slabs(const acl_cpu_call *call, acl_range slabs)
{
    const indexed_plan *plan = call->state;
    const size_t each = plan->cells / plan->slabs;
    move_cells(call, (acl_range){slabs.begin * each, slabs.end * each});
}

static double work_of_cell(const indexed_plan *plan)
{
    return 4 + acl_copy_work(plan->cell_bytes);
}

static void run_scatter(const void *state, const acl_data *data, acl_pool *pool)
{
    const indexed_plan *plan = state;
    acl_cpu_run_loop(&(acl_cpu_loop){copy_x, plan, plan->x_count, ACL_LIGHT_WORK}, data, pool);
    const double work = work_of_cell(plan) * (double)plan->cells / (double)plan->slabs;
    acl_cpu_run_loop(&(acl_cpu_loop){scatter_slabs, plan, plan->slabs, work}, data, pool);
}

acl_kernel acl_cpu_indexed(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X),
                   *indices = acl_node_input(node, ACL_GATHER_INDICES);
    indexed_plan *plan = ACL_NEW(context->arena, indexed_plan);
    *plan = (indexed_plan){
        .has_wide_indices = indices->type == ACL_I64,
        .scatters = node->op == &acl_op_scatter_nd || node->op == &acl_op_scatter_elements,
        .type = x->type,
        .typed = kernels->typed->of[x->type],
        .cells = (size_t)acl_desc_count(indices),
        .cell_bytes = acl_type_size(x->type),
        .x_count = (size_t)acl_desc_count(x),
        .slabs = 1,
    };
    if (node->op == &acl_op_gather_nd || node->op == &acl_op_scatter_nd) {
        plan->tuples = node->params;
        plan->cells = (size_t)(plan->tuples->batches * plan->tuples->picks);
        plan->cell_bytes *= (size_t)plan->tuples->inner;
    } else {
        plan->elements = node->params;
        plan->slabs = (size_t)ACL_MAX(acl_desc_span(indices, 0, acl_node_axis(node)), 1);
    }
    if (!plan->scatters)
        return acl_cpu_loop_kernel(
            context, "gathered cells",
            (acl_cpu_loop){move_cells, plan, plan->cells, work_of_cell(plan)});
    plan->reduction = (acl_scatter_reduction)acl_node_choice(node, "reduction");
    find_filler(context, node, plan);
    return (acl_kernel){.algorithm = "scattered cells",
                        .state = plan,
                        .packed_operands = plan->fills ? 1U << ACL_GATHER_X : 0,
                        .run = run_scatter};
}
