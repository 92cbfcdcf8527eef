/* Concatenation, splitting and plain copying, of any type: bytes move between a whole and its
 * parts. A part that its producer wrote straight into the whole stays where it is.
 */

#include "ops/tensor/concat.h"

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/movement/cells.h"
#include "ops/quant/table.h"

/* The threads share the whole in chunks of this many bytes, however it is cut into rows. */
enum { CHUNK = 4096, SHORT_ROW = 512 };

typedef struct concat_plan {
    acl_concat_params params;
    bool splits;
} concat_plan;

static size_t whole_bytes(const concat_plan *plan)
{
    return (size_t)(plan->params.rows * plan->params.row_bytes);
}

static void move_chunks(const acl_cpu_call *call, acl_range chunks)
{
    const concat_plan *plan = call->state;
    const void *const *inputs = call->data->inputs;
    void *const *outputs = call->data->outputs;
    const size_t row_bytes = (size_t)plan->params.row_bytes;
    const size_t begin = chunks.begin * CHUNK, end = ACL_MIN(chunks.end * CHUNK, whole_bytes(plan));

    for (size_t row = begin / row_bytes, start = row * row_bytes; start < end; row++) {
        for (size_t part = 0; part < plan->params.parts; part++) {
            const size_t size = (size_t)plan->params.part_bytes[part];
            const size_t first = ACL_MAX(start, begin), last = ACL_MIN(start + size, end);
            const size_t within = row * size + (first - start);
            if (first < last && plan->splits)
                memcpy((char *)outputs[part] + within, (const char *)inputs[0] + first,
                       last - first);
            else if (first < last && inputs[part] != (char *)outputs[0] + (start - row * row_bytes))
                memcpy((char *)outputs[0] + first, (const char *)inputs[part] + within,
                       last - first);
            start += size;
        }
    }
}

/* Short rows go part by part, a block at a time. */
static void move_rows(const acl_cpu_call *call, acl_range rows)
{
    const concat_plan *plan = call->state;
    const size_t row_bytes = (size_t)plan->params.row_bytes, block = ACL_COPY_BYTES / row_bytes;
    for (size_t row = rows.begin; row < rows.end; row += block) {
        const size_t count = ACL_MIN(block, rows.end - row);
        for (size_t part = 0, column = 0; part < plan->params.parts; part++) {
            const size_t size = (size_t)plan->params.part_bytes[part],
                         at = row * row_bytes + column;
            const char *x = call->data->inputs[plan->splits ? 0 : part];
            char *y = call->data->outputs[plan->splits ? part : 0];
            if (size > 0 && plan->splits)
                acl_cpu_move_cells(y + row * size, (ptrdiff_t)size, x + at, (ptrdiff_t)row_bytes,
                                   size, count);
            else if (size > 0 && x != y + column)
                acl_cpu_move_cells(y + at, (ptrdiff_t)row_bytes, x + row * size, (ptrdiff_t)size,
                                   size, count);
            column += size;
        }
    }
}

static acl_kernel prepare(const acl_prepare_context *context, const acl_concat_params *params,
                          bool splits)
{
    concat_plan *plan = ACL_NEW(context->arena, concat_plan);
    *plan = (concat_plan){*params, splits};
    if (params->rows > 1 && params->row_bytes <= SHORT_ROW)
        return acl_cpu_loop_kernel(
            context, "copy",
            (acl_cpu_loop){move_rows, plan, (size_t)params->rows,
                           (double)params->parts + acl_copy_work((size_t)params->row_bytes)});
    return acl_cpu_loop_kernel(context, "copy",
                               (acl_cpu_loop){move_chunks, plan,
                                              acl_pieces(whole_bytes(plan), CHUNK),
                                              acl_copy_work(CHUNK)});
}

acl_kernel acl_cpu_concat(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    (void)kernels;
    return prepare(context, node->params, false);
}

acl_kernel acl_cpu_split(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    (void)kernels;
    return prepare(context, node->params, true);
}

acl_kernel acl_cpu_copy(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    (void)kernels;
    int64_t *bytes = ACL_NEW(context->arena, int64_t);
    *bytes = acl_desc_bytes(acl_node_output(node, 0));
    const acl_concat_params one_part = {.rows = 1, .row_bytes = *bytes, .parts = 1, bytes};
    return prepare(context, &one_part, false);
}

/* In int8, a part that is quantised in another way than the whole goes through a table. */
typedef struct recoding_plan {
    const acl_int8_kernels *kernels;
    const acl_concat_params *params;
    const uint8_t **tables; /* NULL for a part that is copied */
    size_t slices;          /* into which each part's rows are cut, where they are long */
} recoding_plan;

static void join_slice(const acl_cpu_call *call, size_t slice, acl_range rows)
{
    const recoding_plan *plan = call->state;
    const size_t y_stride = (size_t)plan->params->row_bytes, count = rows.end - rows.begin;
    uint8_t *whole = acl_cpu_at(call->data->outputs[0], rows.begin * y_stride);
    for (size_t part = 0; part < plan->params->parts; part++) {
        const size_t size = (size_t)plan->params->part_bytes[part];
        if (size == 0)
            continue;
        const acl_range columns = acl_range_part(size, plan->slices, slice);
        const uint8_t *x =
            (const uint8_t *)call->data->inputs[part] + rows.begin * size + columns.begin;
        uint8_t *y = whole + columns.begin;
        if (plan->tables[part])
            plan->kernels->look_up(plan->tables[part], x, y, y_stride, count,
                                   columns.end - columns.begin);
        else
            acl_cpu_move_cells((char *)y, (ptrdiff_t)y_stride, (const char *)x, (ptrdiff_t)size,
                               columns.end - columns.begin, count);
        whole += size;
    }
}

/* The items are rows, and within each the slices. */
static void join_items(const acl_cpu_call *call, acl_range items)
{
    const size_t slices = ((const recoding_plan *)call->state)->slices;
    if (slices == 1) {
        join_slice(call, 0, items);
        return;
    }
    for (size_t item = items.begin; item < items.end; item++)
        join_slice(call, item % slices, (acl_range){item / slices, item / slices + 1});
}

static acl_kernel prepare_concat(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                                 const acl_node *node)
{
    const acl_concat_params *params = node->params;
    if (!params->recodes)
        return acl_cpu_concat(context, kernels, node);
    const uint8_t **tables = ACL_NEW_ARRAY(context->arena, const uint8_t *, params->parts);
    for (size_t i = 0; i < params->parts; i++)
        tables[i] =
            acl_recoding_table(context->arena, acl_node_input(node, i), acl_node_output(node, 0));
    recoding_plan *plan = ACL_NEW(context->arena, recoding_plan);
    *plan = (recoding_plan){kernels->int8, params, tables,
                            acl_pieces((size_t)params->row_bytes, ACL_COPY_BYTES)};
    return acl_cpu_loop_kernel(
        context, "copy through tables",
        (acl_cpu_loop){join_items, plan, (size_t)params->rows * plan->slices,
                       ACL_LOOK_UP_WORK * (double)params->row_bytes / (double)plan->slices});
}

static const char *refuse_concat(const acl_node *node)
{
    const acl_concat_params *params = node->params;
    return params->recodes ? acl_cpu_unless_all_int8(node) : NULL;
}

const acl_cpu_quantised acl_cpu_int8_concat = {refuse_concat, prepare_concat};
