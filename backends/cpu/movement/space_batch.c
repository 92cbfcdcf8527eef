/* space_to_batch and batch_to_space, of any type. A row of the batched tensor, along its last
 * spatial axis, is evenly spaced pixels of a row of the wide one. */

#include "ops/tensor/space_batch.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/cells.h"
#include "ops/registry.h"

typedef struct space_batch_plan {
    const acl_space_batch_params *params;
    bool makes_batch;
    size_t element_bytes, pixel_elements, pixel_bytes;
    size_t width, rows; /* of the batched tensor */
    size_t phase_rows;  /* how many rows in turn are in one phase of the last axis */
} space_batch_plan;

/* The pixels of a batched row that have a partner, as opposed to being padded or cropped. */
typedef struct stretch {
    size_t first, count;
    size_t partner; /* of the first, in bytes */
} stretch;

static stretch stretch_of(const space_batch_plan *plan, size_t row)
{
    const acl_phase_axis *axis = &plan->params->axes[plan->params->rank - 1];
    const int64_t phase = (int64_t)(row / plan->phase_rows) % axis->block;
    const int64_t first = acl_divide_up(ACL_MAX(axis->before - phase, 0), axis->block);
    const int64_t end = acl_divide_up(ACL_MAX(axis->before + axis->wide - phase, 0), axis->block);
    if (first >= end)
        return (stretch){0};

    const size_t element = (row * plan->width + (size_t)first) * plan->pixel_elements;
    const int64_t partner = acl_space_batch_partner(plan->params, (int64_t)element);
    if (partner < 0)
        return (stretch){0};
    return (stretch){(size_t)first, (size_t)(end - first), (size_t)partner * plan->element_bytes};
}

static void fill_pixels(const space_batch_plan *plan, char *row, size_t begin, size_t end)
{
    acl_cpu_fill_cells(row + begin * plan->pixel_bytes, &plan->params->zero, plan->element_bytes,
                       (end - begin) * plan->pixel_elements);
}

static void move_row(const space_batch_plan *plan, size_t row, const char *x, char *y)
{
    const stretch pixels = stretch_of(plan, row);
    const size_t start = row * plan->width * plan->pixel_bytes;
    if (plan->makes_batch) {
        fill_pixels(plan, y + start, 0, pixels.first);
        fill_pixels(plan, y + start, pixels.first + pixels.count, plan->width);
    }
    if (pixels.count == 0)
        return;

    /* A step that is never taken could be beyond the address space. */
    const int64_t block = pixels.count > 1 ? plan->params->axes[plan->params->rank - 1].block : 1;
    const ptrdiff_t step = (ptrdiff_t)plan->pixel_bytes, wide_step = step * (ptrdiff_t)block;
    const size_t own = start + pixels.first * plan->pixel_bytes;
    if (plan->makes_batch)
        acl_cpu_move_cells(y + own, step, x + pixels.partner, wide_step, plan->pixel_bytes,
                           pixels.count);
    else
        acl_cpu_move_cells(y + pixels.partner, wide_step, x + own, step, plan->pixel_bytes,
                           pixels.count);
}

static void move_rows(const acl_cpu_call *call, acl_range rows)
{
    for (size_t row = rows.begin; row < rows.end; row++)
        move_row(call->state, row, call->data->inputs[0], call->data->outputs[0]);
}

acl_kernel acl_cpu_space_batch(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    (void)kernels;
    const acl_space_batch_params *params = node->params;
    space_batch_plan *plan = ACL_NEW(context->arena, space_batch_plan);
    plan->params = params;
    plan->makes_batch = node->op == &acl_op_space_to_batch;
    const acl_desc *batched =
        plan->makes_batch ? acl_node_output(node, 0) : acl_node_input(node, 0);
    plan->element_bytes = acl_type_size(batched->type);
    plan->pixel_elements = params->channels_last ? (size_t)params->channels : 1;
    plan->pixel_bytes = plan->pixel_elements * plan->element_bytes;
    plan->width = (size_t)params->axes[params->rank - 1].batched;
    plan->rows = (size_t)acl_desc_count(batched) / (plan->width * plan->pixel_elements);
    plan->phase_rows = plan->rows / (size_t)(batched->shape[0] / params->images);
    return acl_cpu_loop_kernel(context, "phase rows",
                               (acl_cpu_loop){move_rows, plan, plan->rows,
                                              acl_copy_work(plan->width * plan->pixel_bytes)});
}
