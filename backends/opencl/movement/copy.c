/* Operators that only move data, of any type. Their kernels move cells: runs of up to 16 bytes that
 * stay together. */

#include "backends/opencl/movement/copy.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/space_batch.h"
#include "ops/tensor/transpose.h"
#include "ops/tensor/trilu.h"
#include "ops/tensor/update_cache.h"

enum { WIDEST_CELL = 16 };

/* The widest cell, of at most `cell` bytes, into which `bytes` divide. */
static int64_t cell_within(int64_t cell, int64_t bytes)
{
    while (bytes % cell != 0)
        cell /= 2;
    return cell;
}

/* How extents divide decides the cell, so the general form moves single elements. */
static int64_t widest_cell(const acl_cl_launch_plan *plan)
{
    return plan->is_general ? (int64_t)acl_type_size(acl_node_output(plan->node, 0)->type)
                            : WIDEST_CELL;
}

int64_t acl_cl_cell_for(const acl_cl_launch_plan *plan, int64_t bytes, bool may_vary)
{
    return cell_within(may_vary ? widest_cell(plan) : WIDEST_CELL, bytes);
}

acl_cl_launch *acl_cl_add_cell_launch(acl_cl_launch_plan *plan, const char *kernel,
                                      int64_t cell_bytes)
{
    acl_cl_launch *launch = acl_cl_add_launch(plan, "walk indexing copy cache", kernel, ACL_U8);
    acl_cl_define(launch, "CELL_BYTES", cell_bytes);
    return launch;
}

/* ---- Transposition and the other strided copies ---- */

/* As in copy.cl. */
enum { CELLS_PER_ITEM = 4, TILE_SIDE = 32 };

typedef struct table_axis {
    acl_cl_divisor extent;
    int32_t x_step, y_step, unused[2];
} table_axis;

typedef struct cell_copy {
    int64_t cell_bytes, count;
    acl_strided_params copy; /* in cells */
} cell_copy;

static cell_copy in_cells(const acl_strided_params *copy, acl_type type, int64_t widest)
{
    const int64_t size = (int64_t)acl_type_size(type);
    const int last = copy->rank - 1;
    int64_t cell = copy->strides[last] == 1 ? widest : size;
    cell = cell_within(cell, copy->start * size);
    cell = cell_within(cell, copy->shape[last] * size);
    for (int i = 0; i < last; i++)
        cell = cell_within(cell, copy->strides[i] * size);

    const int64_t elements = cell / size;
    cell_copy cells = {cell, 1, {.start = copy->start / elements}};
    for (int i = 0; i < last; i++)
        acl_strided_add(&cells.copy, copy->shape[i], copy->strides[i] / elements);
    if (last == 0 || copy->shape[last] != elements)
        acl_strided_add(&cells.copy, copy->shape[last] / elements, copy->strides[last]);
    for (int i = 0; i < cells.copy.rank; i++)
        cells.count *= cells.copy.shape[i];
    return cells;
}

/* The axis along which the operand is dense, if tiles of it and the last are worth transposing; or
 * else -1. */
static int transposing_axis(const cell_copy *cells)
{
    const acl_strided_params *copy = &cells->copy;
    const int last = copy->rank - 1;
    if (cells->cell_bytes == WIDEST_CELL || copy->strides[last] <= 1 ||
        copy->shape[last] < TILE_SIDE / 2)
        return -1;
    for (int i = 0; i < last; i++)
        if (copy->strides[i] == 1 && copy->shape[i] >= TILE_SIDE / 2)
            return i;
    return -1;
}

/* The table has the axes from the last to the first, but with `second` in its second row. */
static acl_cl_launch *add_copy(acl_cl_launch_plan *plan, const char *kernel, acl_cl_buffer from,
                               acl_cl_buffer to, const cell_copy *cells, int second)
{
    const acl_strided_params *copy = &cells->copy;
    table_axis *table = ACL_NEW_ARRAY(plan->arena, table_axis, (size_t)copy->rank);
    int64_t y_step = 1;
    for (int i = copy->rank - 1, next = 2; i >= 0; y_step *= copy->shape[i--]) {
        const int row = i == copy->rank - 1 ? 0 : i == second ? 1 : next++;
        table[row] = (table_axis){acl_cl_divisor_of(copy->shape[i]), (int32_t)copy->strides[i],
                                  (int32_t)y_step};
    }
    acl_cl_launch *launch = acl_cl_add_cell_launch(plan, kernel, cells->cell_bytes);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, table, (size_t)copy->rank * sizeof *table));
    acl_cl_pass_int(launch, copy->rank);
    acl_cl_pass_int(launch, copy->start);
    return launch;
}

static acl_cl_launch *copy_strided(acl_cl_launch_plan *plan, acl_cl_buffer from, acl_cl_buffer to,
                                   cell_copy cells)
{
    acl_cl_launch *launch = add_copy(plan, "copy_strided", from, to, &cells, cells.copy.rank - 2);
    acl_cl_pass_int(launch, cells.count);
    acl_cl_spread(plan, launch, acl_divide_up(cells.count, CELLS_PER_ITEM), 1, 1);
    return launch;
}

acl_cl_buffer acl_cl_rearranged(acl_cl_launch_plan *plan, size_t operand,
                                const acl_strided_params *copy)
{
    const acl_value *value = acl_node_value(plan->node, operand);
    const int64_t bytes = acl_desc_bytes(&value->desc);
    const acl_cl_buffer from = acl_cl_operand(plan->node, operand);
    if (bytes == 0)
        return from;
    const bool is_constant = acl_value_is_constant(value);
    const acl_cl_buffer to = acl_cl_packed(plan, is_constant, bytes);
    copy_strided(plan, from, to, in_cells(copy, value->desc.type, WIDEST_CELL))->is_set_up =
        is_constant;
    return to;
}

void acl_cl_add_whole_copy(acl_cl_launch_plan *plan)
{
    const acl_desc *x = acl_node_input(plan->node, 0);
    acl_strided_params copy = {0};
    acl_strided_add(&copy, acl_desc_count(x), 1);
    copy_strided(plan, acl_cl_operand(plan->node, 0), acl_cl_result(plan->node, 0),
                 in_cells(&copy, x->type, widest_cell(plan)));
}

static acl_strided_params copy_of(const acl_node *node)
{
    if (node->op != &acl_op_transpose)
        return *(const acl_strided_params *)node->params;
    const acl_transpose_params *params = node->params;
    acl_strided_params copy = {0};
    if (params->rank <= 1)
        acl_strided_add(&copy, acl_desc_count(acl_node_output(node, 0)), 1);
    for (int i = 0; params->rank > 1 && i < params->rank; i++)
        acl_strided_add(&copy, params->shape[i], params->strides[i]);
    return copy;
}

static void propose_transposed(const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    for (size_t group = 256; group >= 64; group /= 2)
        if (group <= gpu->max_work_group)
            acl_cl_propose(proposals, "turned group=%zu", group);
}

static void propose_strided(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_strided_params copy = copy_of(node);
    const cell_copy cells = in_cells(&copy, acl_node_output(node, 0)->type, WIDEST_CELL);
    const bool turns = transposing_axis(&cells) >= 0;
    if (turns && gpu->local_is_fast)
        propose_transposed(gpu, proposals);
    acl_cl_propose_groups(proposals, gpu, "strided");
    if (turns && !gpu->local_is_fast)
        propose_transposed(gpu, proposals);
}

static void compose_strided(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_strided_params copy = copy_of(node);
    const cell_copy cells = in_cells(&copy, acl_node_output(node, 0)->type, widest_cell(plan));
    const int dense = transposing_axis(&cells);
    const acl_cl_buffer from = acl_cl_operand(node, 0), to = acl_cl_result(node, 0);
    if (!acl_cl_is_named(plan->configuration, "turned") || dense < 0) {
        copy_strided(plan, from, to, cells);
        return;
    }
    const int64_t rows = cells.copy.shape[cells.copy.rank - 1], columns = cells.copy.shape[dense];
    const int64_t row_tiles = acl_divide_up(rows, TILE_SIDE);
    const int64_t column_tiles = acl_divide_up(columns, TILE_SIDE);
    const int64_t tiles = cells.count / (rows * columns) * row_tiles * column_tiles;
    acl_cl_launch *launch = add_copy(plan, "copy_transposed", from, to, &cells, dense);
    acl_cl_pass_divisor(launch, row_tiles);
    acl_cl_pass_divisor(launch, column_tiles);
    acl_cl_tile(launch, acl_cl_option(plan->configuration, "group", TILE_SIDE), 1, tiles, 1, 1);
}

ACL_CL_ALGORITHM(strided, NULL, propose_strided, compose_strided);

/* ---- concat and split, with a launch for every eight parts ---- */

/* As in copy.cl. */
enum { PARTS = 8 };

typedef struct layout {
    acl_cl_divisor columns;
    int32_t ends[PARTS];
    int32_t count, row_cells, first, unused;
} layout;

/* For `count` parts from `first` on, which start at byte `start` of a row. Returns where they end.
 */
static int64_t add_parts(acl_cl_launch_plan *plan, const acl_node *node, size_t first, size_t count,
                         int64_t start)
{
    const acl_concat_params *params = node->params;
    int64_t cell = cell_within(widest_cell(plan), params->row_bytes);
    cell = cell_within(cell, start);
    for (size_t i = 0; i < count; i++)
        cell = cell_within(cell, params->part_bytes[first + i]);

    const bool joins = node->op == &acl_op_concat;
    acl_cl_launch *launch =
        acl_cl_add_cell_launch(plan, joins ? "concat_parts" : "split_parts", cell);
    acl_cl_pass_buffer(launch, joins ? acl_cl_result(node, 0) : acl_cl_operand(node, 0));
    layout parts = {.row_cells = (int32_t)(params->row_bytes / cell),
                    .first = (int32_t)(start / cell)};
    int64_t columns = 0;
    for (size_t i = 0; i < PARTS; i++) {
        acl_cl_buffer part = {ACL_CL_ABSENT};
        if (i < count && params->part_bytes[first + i] > 0) {
            part = joins ? acl_cl_operand(node, first + i) : acl_cl_result(node, first + i);
            columns += params->part_bytes[first + i] / cell;
        }
        acl_cl_pass_buffer(launch, part);
        parts.ends[i] = (int32_t)columns;
    }
    parts.columns = acl_cl_divisor_of(columns);
    parts.count = (int32_t)(params->rows * columns);
    acl_cl_pass_bytes(launch, &parts, sizeof parts);
    acl_cl_spread(plan, launch, parts.count, 1, 1);
    return start + columns * cell;
}

static void compose_concat(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_concat_params *params = node->params;
    /* It may be a state that grows in place, and then has its first part already. */
    const bool may_append =
        node->op == &acl_op_concat && params->rows == 1 && node->outputs.items[0]->shape_varies;
    int64_t start = 0;
    if (may_append) {
        start = add_parts(plan, node, 0, 1, start);
        plan->launches.items[plan->launches.count - 1]->copies_operand = true;
    }
    for (size_t first = may_append; first < params->parts; first += PARTS)
        start = add_parts(plan, node, first, ACL_MIN((size_t)PARTS, params->parts - first), start);
}

ACL_CL_ALGORITHM(concat, NULL, NULL, compose_concat);

/* ---- update_cache ---- */

/* So many tokens of each row of the result, from `first` on. */
static acl_cl_launch *fill_cache(acl_cl_launch_plan *plan, acl_cl_buffer from, int64_t cell,
                                 int64_t token_cells, int64_t first, int64_t tokens)
{
    const acl_cache_params *params = plan->node->params;
    const int64_t count = params->outer * tokens * token_cells;
    acl_cl_launch *launch = acl_cl_add_cell_launch(plan, "fill_cache", cell);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, acl_cl_result(plan->node, ACL_CACHE_PRESENT));
    acl_cl_pass_divisor(launch, tokens * token_cells);
    acl_cl_pass_int(launch, first * token_cells);
    acl_cl_pass_int(launch, params->length * token_cells);
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, count, 1, 1);
    return launch;
}

static void compose_update_cache(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_cache_params *params = node->params;
    const int64_t size = (int64_t)acl_type_size(acl_node_output(node, 0)->type);
    const int64_t cell =
        cell_within(widest_cell(plan), ACL_MIN(params->inner, params->item_span) * size);
    const int64_t token_cells = params->inner * size / cell;
    const int64_t count = params->outer * params->count * token_cells;
    fill_cache(plan, acl_cl_operand(node, ACL_CACHE_PAST), cell, token_cells, 0, params->held)
        ->copies_operand = true;
    fill_cache(plan, (acl_cl_buffer){ACL_CL_ABSENT}, cell, token_cells, params->held,
               params->length - params->held);
    acl_cl_launch *launch = acl_cl_add_cell_launch(plan, "write_tokens", cell);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CACHE_TOKENS));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_CACHE_POSITIONS));
    acl_cl_pass_int(launch, acl_node_input(node, ACL_CACHE_POSITIONS)->type == ACL_I64);
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_CACHE_PRESENT));
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_CACHE_REPLACED));
    acl_cl_pass_divisor(launch, token_cells);
    acl_cl_pass_divisor(launch, params->count);
    acl_cl_pass_divisor(launch, params->item_span * size / cell);
    acl_cl_pass_divisor(launch, params->items);
    acl_cl_pass_int(launch, params->length);
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM(update_cache, NULL, NULL, compose_update_cache);

/* ---- trilu ---- */

static void compose_trilu(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t count = acl_desc_count(x);
    const acl_trilu_params *params = node->params;
    const int64_t last = ACL_MAX(ACL_MIN(params->diagonal, INT32_MAX), INT32_MIN);
    acl_cl_launch *launch = acl_cl_add_cell_launch(plan, "trilu", (int64_t)acl_type_size(x->type));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, x->shape[x->rank - 1]);
    acl_cl_pass_divisor(launch, x->shape[x->rank - 2]);
    ACL_CL_PASS_INTS(launch, params->upper ? last : INT32_MIN, params->upper ? INT32_MAX : last);
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, &params->zero, sizeof params->zero));
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM(trilu, NULL, NULL, compose_trilu);

/* ---- Remapping, and padding with any border ---- */

typedef struct remap_axis {
    acl_cl_divisor extent;
    int32_t step, list, unused[2];
} remap_axis;

void acl_cl_remap_step(acl_cl_remap *remap, int64_t extent, int64_t step)
{
    const acl_cl_remap_axis *last = remap->rank > 0 ? &remap->axes[remap->rank - 1] : NULL;
    if (last && !last->offsets && last->step == extent * step)
        extent *= remap->axes[--remap->rank].extent;
    remap->axes[remap->rank++] = (acl_cl_remap_axis){extent, step};
}

int32_t *acl_cl_remap_list(acl_cl_launch_plan *plan, acl_cl_remap *remap, int64_t extent)
{
    int32_t *offsets = ACL_NEW_ARRAY(plan->arena, int32_t, (size_t)extent);
    remap->axes[remap->rank++] = (acl_cl_remap_axis){extent, 0, offsets};
    return offsets;
}

static acl_cl_buffer filler_cell(acl_cl_launch_plan *plan, const acl_cl_remap *remap, size_t size)
{
    if (remap->late_filler.kind != ACL_CL_ABSENT)
        return remap->late_filler;
    unsigned char *cell = ACL_NEW_ARRAY(plan->arena, unsigned char, WIDEST_CELL);
    for (size_t i = 0; i < WIDEST_CELL; i++)
        cell[i] = remap->filler.bytes[i % size];
    return acl_cl_constant(plan, cell, WIDEST_CELL);
}

static int64_t elements_per_cell(const acl_cl_remap *remap, int64_t size)
{
    const acl_cl_remap_axis *last = &remap->axes[remap->rank - 1];
    if (last->offsets || last->step != 1 || remap->late_filler.kind != ACL_CL_ABSENT)
        return 1;
    return cell_within(WIDEST_CELL, last->extent * size) / size;
}

void acl_cl_add_remap(acl_cl_launch_plan *plan, const acl_cl_remap *remap, acl_cl_buffer to)
{
    const size_t size = acl_type_size(acl_node_input(plan->node, 0)->type);
    const int64_t elements = plan->is_general ? 1 : elements_per_cell(remap, (int64_t)size);
    remap_axis *table = ACL_NEW_ARRAY(plan->arena, remap_axis, (size_t)remap->rank);
    ACL_LIST(int32_t) lists = {0};
    int64_t count = 1;
    for (int row = 0; row < remap->rank; row++) {
        const acl_cl_remap_axis *axis = &remap->axes[remap->rank - 1 - row];
        const int64_t extent = row == 0 ? axis->extent / elements : axis->extent;
        const int64_t step = row == 0 ? axis->step : axis->step / elements;
        table[row] = (remap_axis){acl_cl_divisor_of(extent), (int32_t)step,
                                  axis->offsets ? (int32_t)lists.count : -1};
        for (int64_t i = 0; axis->offsets && i < extent; i++)
            ACL_PUSH(plan->arena, lists,
                     axis->offsets[i] < 0 ? -1 : axis->offsets[i] / (int32_t)elements);
        count *= extent;
    }

    acl_cl_launch *launch = acl_cl_add_cell_launch(plan, "remap", elements * (int64_t)size);
    acl_cl_pass_buffer(launch, acl_cl_operand(plan->node, 0));
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_buffer(launch, filler_cell(plan, remap, size));
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, table, (size_t)remap->rank * sizeof *table));
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, lists.items, lists.count * sizeof(int32_t)));
    acl_cl_pass_int(launch, remap->rank);
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, count, 1, 1);
}

static void compose_pad(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_pad_params *params = node->params;
    acl_cl_remap remap = {.filler = params->zero};
    const acl_value *value = acl_node_value(node, ACL_PAD_VALUE);
    if (value && acl_value_is_constant(value))
        memcpy(remap.filler.bytes, value->data, acl_type_size(value->desc.type));
    else
        remap.late_filler = acl_cl_operand(node, ACL_PAD_VALUE);

    for (int i = 0; i < params->rank; i++) {
        const acl_pad_axis *axis = &params->axes[i];
        int64_t step = 1;
        for (int later = i + 1; later < params->rank; later++)
            step *= params->axes[later].input;
        if (acl_pad_leaves_alone(axis)) {
            acl_cl_remap_step(&remap, axis->output, step);
            continue;
        }
        int32_t *offsets = acl_cl_remap_list(plan, &remap, axis->output);
        for (int64_t index = 0; index < axis->output; index++) {
            const int64_t source = acl_pad_source(axis, params->border, index);
            offsets[index] = source < 0 ? -1 : (int32_t)(source * step);
        }
    }
    acl_cl_add_remap(plan, &remap, acl_cl_result(node, 0));
}

ACL_CL_ALGORITHM(pad, NULL, NULL, compose_pad);

/* ---- space_to_batch and batch_to_space ----
 *
 * In either layout the wide tensor is taken as [planes][positions...][inner], and the batched one
 * as [phases...][planes][positions...][inner]. */

static int64_t inner_of(const acl_space_batch_params *params)
{
    return params->channels_last ? params->channels : 1;
}

static int64_t planes_of(const acl_space_batch_params *params)
{
    return params->images * (params->channels_last ? 1 : params->channels);
}

/* The wide tensor with its margins, which is as large as the batched one. */
static acl_cl_buffer padded(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_space_batch_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    if (acl_desc_count(x) == acl_desc_count(result))
        return acl_cl_operand(node, 0);

    const int first = params->channels_last ? 1 : 2;
    acl_cl_remap remap = {.filler = params->zero};
    acl_cl_remap_step(&remap, planes_of(params), acl_desc_span(x, first, x->rank));
    for (int i = 0; i < params->rank; i++) {
        const acl_phase_axis *axis = &params->axes[i];
        const int64_t extent = axis->batched * axis->block;
        const int64_t step = acl_desc_span(x, first + i + 1, x->rank);
        int32_t *offsets = acl_cl_remap_list(plan, &remap, extent);
        for (int64_t index = 0; index < extent; index++) {
            const int64_t source = index - axis->before;
            offsets[index] = source < 0 || source >= axis->wide ? -1 : (int32_t)(source * step);
        }
    }
    acl_cl_remap_step(&remap, inner_of(params), 1);
    const acl_cl_buffer buffer = acl_cl_scratch(plan, acl_desc_bytes(result));
    acl_cl_add_remap(plan, &remap, buffer);
    return buffer;
}

static void compose_to_batch(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_space_batch_params *params = node->params;
    int64_t steps[ACL_MAX_RANK], plane_step = inner_of(params);
    for (int i = params->rank - 1; i >= 0; i--) {
        steps[i] = plane_step;
        plane_step *= params->axes[i].batched * params->axes[i].block;
    }
    acl_strided_params copy = {0};
    for (int i = 0; i < params->rank; i++)
        acl_strided_add(&copy, params->axes[i].block, steps[i]);
    acl_strided_add(&copy, planes_of(params), plane_step);
    for (int i = 0; i < params->rank; i++)
        acl_strided_add(&copy, params->axes[i].batched, steps[i] * params->axes[i].block);
    acl_strided_add(&copy, inner_of(params), 1);
    copy_strided(plan, padded(plan, node), acl_cl_result(node, 0),
                 in_cells(&copy, acl_node_output(node, 0)->type, widest_cell(plan)));
}

static void compose_to_space(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_space_batch_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0);
    int64_t step = acl_desc_span(x, params->channels_last ? 1 : 2, x->rank);
    int64_t phase_step = acl_desc_count(x);
    acl_cl_remap remap = {0};
    acl_cl_remap_step(&remap, planes_of(params), step);
    for (int i = 0; i < params->rank; i++) {
        const acl_phase_axis *axis = &params->axes[i];
        step /= axis->batched;
        phase_step /= axis->block;
        int32_t *offsets = acl_cl_remap_list(plan, &remap, axis->wide);
        for (int64_t index = 0; index < axis->wide; index++) {
            const int64_t at = index + axis->before;
            offsets[index] = (int32_t)(at % axis->block * phase_step + at / axis->block * step);
        }
    }
    acl_cl_remap_step(&remap, inner_of(params), 1);
    acl_cl_add_remap(plan, &remap, acl_cl_result(node, 0));
}

ACL_CL_ALGORITHM(space_to_batch, NULL, NULL, compose_to_batch);
ACL_CL_ALGORITHM(batch_to_space, NULL, NULL, compose_to_space);
