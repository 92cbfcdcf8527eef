/* Padding, of any type and in every mode.
 *
 * A row runs along the last axis that is padded or cut, and its cells are the axes after that. Rows
 * that are neighbours in the operand too are made together, so that short ones cost little. */

#include "ops/tensor/pad.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/cells.h"

typedef struct pad_plan {
    const acl_pad_params *params;
    bool has_value;
    int outer_rank; /* the axes before `row`, which count the rows */
    acl_pad_axis row;
    size_t element_bytes, cell_bytes, x_row_bytes, y_row_bytes;
    size_t rows, most_together;
} pad_plan;

/* Rows of the result that come from consecutive rows of the operand, or are all constant. */
typedef struct band {
    const char *x; /* NULL for the constant */
    char *y;
    size_t rows;
} band;

static band band_at(const pad_plan *plan, const acl_data *data, acl_range rows)
{
    band found = {.y = (char *)data->outputs[0] + rows.begin * plan->y_row_bytes, .rows = 1};
    size_t rest = rows.begin, offset = 0, step = plan->x_row_bytes;
    for (int i = plan->outer_rank - 1; i >= 0; i--) {
        const acl_pad_axis *axis = &plan->params->axes[i];
        const int64_t index = (int64_t)(rest % (size_t)axis->output);
        const int64_t kept_ahead = axis->before + axis->kept - index;
        if (i == plan->outer_rank - 1 && index >= axis->before && kept_ahead > 0)
            found.rows =
                ACL_MIN(ACL_MIN((size_t)kept_ahead, rows.end - rows.begin), plan->most_together);

        const int64_t source = acl_pad_source(axis, plan->params->border, index);
        if (source < 0)
            return found;
        offset += (size_t)source * step;
        step *= (size_t)axis->input;
        rest /= (size_t)axis->output;
    }
    if (plan->row.kept > 0)
        found.x = (const char *)data->inputs[ACL_PAD_X] + offset;
    return found;
}

/* Copies `count` cells of each row, from cell `from` of the operand's to cell `to` of its own. */
static void copy_cells(const pad_plan *plan, band rows, int64_t to, int64_t from, int64_t count)
{
    acl_cpu_move_cells(rows.y + (size_t)to * plan->cell_bytes, (ptrdiff_t)plan->y_row_bytes,
                       rows.x + (size_t)from * plan->cell_bytes, (ptrdiff_t)plan->x_row_bytes,
                       (size_t)count * plan->cell_bytes, rows.rows);
}

static void make_border(const pad_plan *plan, band rows, const void *constant, int64_t begin,
                        int64_t end)
{
    if (plan->params->border != ACL_BORDER_CONSTANT) {
        for (int64_t cell = begin; cell < end; cell++)
            copy_cells(plan, rows, cell, acl_pad_source(&plan->row, plan->params->border, cell), 1);
        return;
    }
    char *first = rows.y + (size_t)begin * plan->cell_bytes;
    const size_t bytes = (size_t)(end - begin) * plan->cell_bytes;
    acl_cpu_fill_cells(first, constant, plan->element_bytes, bytes / plan->element_bytes);
    if (rows.rows > 1)
        acl_cpu_move_cells(first + plan->y_row_bytes, (ptrdiff_t)plan->y_row_bytes, first, 0, bytes,
                           rows.rows - 1);
}

static void make_rows(const acl_cpu_call *call, acl_range range)
{
    const pad_plan *plan = call->state;
    const acl_pad_axis *row = &plan->row;
    const void *constant =
        plan->has_value ? call->data->inputs[ACL_PAD_VALUE] : &plan->params->zero;
    while (range.begin < range.end) {
        const band rows = band_at(plan, call->data, range);
        if (rows.x) {
            make_border(plan, rows, constant, 0, row->before);
            copy_cells(plan, rows, row->before, row->first, row->kept);
            make_border(plan, rows, constant, row->before + row->kept, row->output);
        } else {
            acl_cpu_fill_cells(rows.y, constant, plan->element_bytes,
                               rows.rows * plan->y_row_bytes / plan->element_bytes);
        }
        range.begin += rows.rows;
    }
}

acl_kernel acl_cpu_pad(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    const acl_pad_params *params = node->params;
    const acl_pad_axis *last = &params->axes[params->rank - 1];
    if (params->rank == 1 && acl_pad_leaves_alone(last))
        return acl_cpu_copy(context, kernels, node);

    pad_plan *plan = ACL_NEW(context->arena, pad_plan);
    plan->params = params;
    plan->has_value = acl_node_value(node, ACL_PAD_VALUE) != NULL;
    plan->element_bytes = plan->cell_bytes = acl_type_size(acl_node_output(node, 0)->type);
    plan->outer_rank = params->rank - 1;
    /* A cell that is long enough is a row of its own, which gives the threads more to share. */
    if (acl_pad_leaves_alone(last) && (size_t)last->input * plan->element_bytes < ACL_COPY_BYTES) {
        plan->cell_bytes *= (size_t)last->input;
        plan->outer_rank--;
    }
    plan->row = params->axes[plan->outer_rank];
    plan->x_row_bytes = (size_t)plan->row.input * plan->cell_bytes;
    plan->y_row_bytes = (size_t)plan->row.output * plan->cell_bytes;
    plan->rows = (size_t)acl_desc_bytes(acl_node_output(node, 0)) / plan->y_row_bytes;
    plan->most_together = acl_pieces(ACL_COPY_BYTES, plan->y_row_bytes);
    return acl_cpu_loop_kernel(
        context, "padded rows",
        (acl_cpu_loop){make_rows, plan, plan->rows, acl_copy_work(plan->y_row_bytes)});
}
