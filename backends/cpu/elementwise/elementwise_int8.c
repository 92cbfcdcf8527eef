/* Tables, arithmetic that broadcasts, and concatenation, on quantised bytes. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_operators.h"
#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/movement/cells.h"
#include "ops/quant/table.h"
#include "ops/tensor/concat.h"

/* The threads share tensors in pieces of this many bytes, which stay in the first cache. */
enum { PIECE = 4096 };
/* The work of one byte. */
#define LOOK_UP_WORK 1.0
#define COMBINE_WORK 1.5

typedef struct table_plan {
    const acl_byte_kernels *kernels;
    const uint8_t *table;
    size_t operand, count;
} table_plan;

static void look_up_pieces(const void *context, acl_range pieces, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const table_plan *plan = call->state;
    const size_t begin = pieces.begin * PIECE, end = ACL_MIN(pieces.end * PIECE, plan->count);
    plan->kernels->look_up(plan->table, (const uint8_t *)call->data->inputs[plan->operand] + begin,
                           acl_cpu_at(call->data->outputs[0], begin), 0, 1, end - begin);
}

static void run_table(const void *state, const acl_data *data, acl_pool *pool)
{
    const table_plan *plan = state;
    acl_cpu_share(pool, acl_pieces(plan->count, PIECE), LOOK_UP_WORK * PIECE, look_up_pieces,
                  &(acl_cpu_call){plan, data});
}

static acl_kernel prepare_table(const acl_prepare_context *context, const acl_node *node)
{
    table_plan *plan = ACL_NEW(context->arena, table_plan);
    *plan = (table_plan){acl_cpu_byte_kernels(context), acl_node_table(context->arena, node),
                         acl_table_operand(node), (size_t)acl_desc_count(acl_node_output(node, 0))};
    return (acl_kernel){.algorithm = "table", .state = plan, .run = run_table};
}

static const char *unless_table(const acl_node *node, const acl_target *target)
{
    (void)target;
    return acl_unless_table(node);
}

const acl_cpu_quantised acl_cpu_quantised_table = {unless_table, prepare_table};

typedef struct binary_plan {
    const acl_byte_kernels *kernels;
    acl_byte_arithmetic how;
    acl_broadcast walk;
} binary_plan;

/* Whole rows of the walk's last two axes, or a part of one row. */
typedef struct piece {
    size_t begin, rows, columns;
} piece;

#include "backends/cpu/elementwise/pieces.h"

/* An operand that repeats is written out, and may serve the next piece too. */
typedef struct written_operand {
    _Alignas(ACL_ALIGNMENT) uint8_t bytes[PIECE];
    const uint8_t *source;
    piece shape;
} written_operand;

/* An operand's bytes for a piece, side by side. */
static const uint8_t *dense_operand(const acl_broadcast *walk, const acl_data *data, size_t operand,
                                    piece at, written_operand *written)
{
    const uint8_t *x = (const uint8_t *)data->inputs[operand] +
                       acl_broadcast_offset(walk, operand, (int64_t)at.begin);
    const size_t row_stride = at.rows > 1 ? (size_t)walk->strides[operand][walk->rank - 2] : 0;
    const bool repeats = walk->strides[operand][walk->rank - 1] == 0;
    if (!repeats && (at.rows == 1 || row_stride == at.columns))
        return x;
    if (written->source == x && written->shape.columns == at.columns &&
        written->shape.rows >= at.rows)
        return written->bytes;

    if (repeats)
        for (size_t row = 0; row < at.rows; row++)
            memset(written->bytes + row * at.columns, x[row * row_stride], at.columns);
    else
        acl_cpu_move_cells((char *)written->bytes, (ptrdiff_t)at.columns, (const char *)x,
                           (ptrdiff_t)row_stride, at.columns, at.rows);
    written->source = x;
    written->shape = at;
    return written->bytes;
}

static void combine_elements(const void *context, acl_range elements, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const binary_plan *plan = call->state;
    written_operand written[2];
    written[ACL_BINARY_A].source = written[ACL_BINARY_B].source = NULL;
    for (size_t begin = elements.begin; begin < elements.end;) {
        const piece at = next_piece(&plan->walk, begin, elements.end);
        const uint8_t *operands[2];
        for (size_t i = ACL_BINARY_A; i <= ACL_BINARY_B; i++)
            operands[i] = dense_operand(&plan->walk, call->data, i, at, &written[i]);
        plan->kernels->combine(&plan->how, operands[ACL_BINARY_A], operands[ACL_BINARY_B],
                               acl_cpu_at(call->data->outputs[0], begin), at.rows * at.columns);
        begin += at.rows * at.columns;
    }
}

static void run_binary(const void *state, const acl_data *data, acl_pool *pool)
{
    const binary_plan *plan = state;
    acl_cpu_share(pool, (size_t)plan->walk.count, COMBINE_WORK, combine_elements,
                  &(acl_cpu_call){plan, data});
}

static acl_kernel prepare_binary(const acl_prepare_context *context, const acl_node *node)
{
    const acl_binary_params *params = node->params;
    if (params->has_number)
        return prepare_table(context, node);
    binary_plan *plan = ACL_NEW(context->arena, binary_plan);
    plan->kernels = acl_cpu_byte_kernels(context);
    plan->walk = params->broadcast;
    plan->how = (acl_byte_arithmetic){
        .kind = params->kind,
        .a = acl_coding_of(acl_node_input(node, ACL_BINARY_A)),
        .b = acl_coding_of(acl_node_input(node, ACL_BINARY_B)),
        .y = acl_coding_with(acl_node_output(node, 0)->type, params->rounding),
        .multipliers = {params->multipliers[0], params->multipliers[1]},
    };
    return (acl_kernel){.algorithm = "broadcast of bytes", .state = plan, .run = run_binary};
}

static const char *unless_all_bytes(const acl_node *node)
{
    bool will_do = acl_is_quantised_byte(acl_node_output(node, 0));
    for (size_t i = 0; i < node->inputs.count; i++)
        will_do &= acl_is_quantised_byte(acl_node_input(node, i));
    return will_do ? NULL : "its quantised kernel for this operator takes only 8 bits";
}

static const char *refuse_binary(const acl_node *node, const acl_target *target)
{
    const acl_binary_params *params = node->params;
    return params->has_number ? unless_table(node, target) : unless_all_bytes(node);
}

const acl_cpu_quantised acl_cpu_quantised_binary = {refuse_binary, prepare_binary};

typedef struct concat_plan {
    const acl_byte_kernels *kernels;
    const acl_concat_params *params;
    const uint8_t **tables; /* NULL for a part that is copied */
    size_t slices;          /* into which each part's rows are cut, where they are long */
} concat_plan;

static void join_slice(const acl_cpu_call *call, size_t slice, acl_range rows)
{
    const concat_plan *plan = call->state;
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
static void join_items(const void *context, acl_range items, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const size_t slices = ((const concat_plan *)call->state)->slices;
    if (slices == 1) {
        join_slice(call, 0, items);
        return;
    }
    for (size_t item = items.begin; item < items.end; item++)
        join_slice(call, item % slices, (acl_range){item / slices, item / slices + 1});
}

static void run_concat(const void *state, const acl_data *data, acl_pool *pool)
{
    const concat_plan *plan = state;
    acl_cpu_share(pool, (size_t)plan->params->rows * plan->slices,
                  LOOK_UP_WORK * (double)plan->params->row_bytes / (double)plan->slices, join_items,
                  &(acl_cpu_call){plan, data});
}

static acl_kernel prepare_concat(const acl_prepare_context *context, const acl_node *node)
{
    const acl_concat_params *params = node->params;
    if (!params->recodes)
        return acl_cpu_concat(context, NULL, node);
    const uint8_t **tables = ACL_NEW_ARRAY(context->arena, const uint8_t *, params->parts);
    for (size_t i = 0; i < params->parts; i++)
        tables[i] =
            acl_recoding_table(context->arena, acl_node_input(node, i), acl_node_output(node, 0));
    concat_plan *plan = ACL_NEW(context->arena, concat_plan);
    *plan = (concat_plan){acl_cpu_byte_kernels(context), params, tables,
                          acl_pieces((size_t)params->row_bytes, ACL_COPY_BYTES)};
    return (acl_kernel){.algorithm = "copy through tables", .state = plan, .run = run_concat};
}

static const char *refuse_concat(const acl_node *node, const acl_target *target)
{
    (void)target;
    const acl_concat_params *params = node->params;
    return params->recodes ? unless_all_bytes(node) : NULL;
}

const acl_cpu_quantised acl_cpu_quantised_concat = {refuse_concat, prepare_concat};
