/* Operators whose operands broadcast: arithmetic, comparisons, `where` and batch normalisation.
 *
 * The result is made in pieces of rows and columns. Where rows are too short to fill vectors, the
 * operands that repeat are written out in full, and the piece becomes one long row. For the
 * micro-kernels of the plain types it always does. */

#include <math.h>
#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/movement/cells.h"
#include "backends/cpu/typed_ukernels.h"
#include "ops/common/movement.h"
#include "ops/math/binary.h"
#include "ops/nn/norm.h"
#include "ops/quant/table.h"

/* A piece of this many elements is still in L1 for a second pass. */
enum { PIECE = 2048, INT8_PIECE = 4096, MOST_LANES = 16, VECTORS_IN_SHORT_ROW = 4 };

/* Whole rows of the walk's last two axes, or a part of one row. */
typedef struct piece {
    size_t begin, rows, columns;
    acl_strided operands[ACL_BROADCAST_OPERANDS];
} piece;

static piece next_piece(const acl_broadcast *walk, size_t begin, size_t end, size_t most)
{
    const size_t room = ACL_MIN(end - begin, most);
    if (walk->rank == 1)
        return (piece){begin, 1, room};
    const size_t columns = (size_t)walk->shape[walk->rank - 1], column = begin % columns;
    if (column > 0 || room < columns)
        return (piece){begin, 1, ACL_MIN(room, columns - column)};
    const size_t rows = (size_t)walk->shape[walk->rank - 2];
    return (piece){begin, ACL_MIN(room / columns, rows - begin / columns % rows), columns};
}

typedef struct broadcast_plan broadcast_plan;

struct broadcast_plan {
    const acl_cpu_kernels *kernels;
    void (*make)(const broadcast_plan *plan, const piece *at, void *result);
    const void *params;
    acl_broadcast walk;
    size_t operands;
    double work;                    /* for each element */
    const acl_typed_kernels *typed; /* NULL if the floats' own micro-kernels serve */
    size_t number; /* a typed operand that repeats along rows, and is not written out; or 0 */
    size_t sizes[ACL_BROADCAST_OPERANDS], result_size; /* of the elements */
};

/* An operand that is written out, and may serve the next piece too. */
typedef struct written_operand {
    _Alignas(ACL_ALIGNMENT) float elements[PIECE + MOST_LANES];
    const void *source;
    size_t rows, columns;
} written_operand;

static void find_operands(const broadcast_plan *plan, const void *const *inputs, piece *at)
{
    const acl_broadcast *walk = &plan->walk;
    for (size_t i = 0; i < plan->operands; i++) {
        const size_t offset = (size_t)acl_broadcast_offset(walk, i, (int64_t)at->begin);
        at->operands[i] = (acl_strided){
            (const char *)inputs[i] + offset * plan->sizes[i],
            walk->rank > 1 ? (size_t)walk->strides[i][walk->rank - 2] : 0,
            walk->strides[i][walk->rank - 1] == 0,
        };
    }
}

static void write_out(const broadcast_plan *plan, acl_strided x, size_t size, const piece *at,
                      char *y)
{
    const size_t row_bytes = at->columns * size;
    if (size == plan->kernels->element_bytes)
        plan->kernels->spread(x, y, at->rows, at->columns);
    else if (!x.repeats)
        acl_cpu_move_cells(y, (ptrdiff_t)row_bytes, x.data, (ptrdiff_t)(x.row_stride * size),
                           row_bytes, at->rows);
    else if (at->columns < MOST_LANES)
        for (size_t column = 0; column < at->columns; column++)
            acl_cpu_move_cells(y + column * size, (ptrdiff_t)row_bytes, x.data,
                               (ptrdiff_t)(x.row_stride * size), size, at->rows);
    else
        for (size_t row = 0; row < at->rows; row++)
            acl_cpu_fill_cells(y + row * row_bytes,
                               (const char *)x.data + row * x.row_stride * size, size, at->columns);
}

static void join_rows(const broadcast_plan *plan, piece *at, written_operand *written)
{
    for (size_t i = 0; i < plan->operands; i++) {
        acl_strided *x = &at->operands[i];
        const bool is_dense = !x->repeats && (at->rows == 1 || x->row_stride == at->columns);
        const bool may_repeat = !plan->typed || (i > 0 && i == plan->number);
        if (is_dense || (x->repeats && (x->row_stride == 0 || at->rows == 1) && may_repeat))
            continue;
        if (written[i].source != x->data || written[i].rows < at->rows ||
            written[i].columns != at->columns) {
            write_out(plan, *x, plan->sizes[i], at, (char *)written[i].elements);
            written[i].source = x->data;
            written[i].rows = at->rows;
            written[i].columns = at->columns;
        }
        *x = (acl_strided){written[i].elements};
    }
    at->columns *= at->rows;
    at->rows = 1;
}

static void make_elements(const acl_cpu_call *call, acl_range elements)
{
    const broadcast_plan *plan = call->state;
    written_operand written[ACL_BROADCAST_OPERANDS];
    for (size_t i = 0; i < ACL_BROADCAST_OPERANDS; i++) {
        written[i].source = NULL;
        written[i].rows = written[i].columns = 0;
    }

    const size_t most =
        PIECE * sizeof(float) / ACL_MAX(plan->sizes[1], plan->typed ? 1 : sizeof(float));
    for (size_t begin = elements.begin; begin < elements.end;) {
        piece at = next_piece(&plan->walk, begin, elements.end, most);
        find_operands(plan, call->data->inputs, &at);
        at.rows = plan->number && at.operands[plan->number].row_stride > 0 ? 1 : at.rows;
        if (plan->typed ||
            (at.rows > 1 && at.columns < VECTORS_IN_SHORT_ROW * plan->kernels->lanes))
            join_rows(plan, &at, written);
        plan->make(plan, &at, call->data->outputs[0]);
        begin += at.rows * at.columns;
    }
}

static acl_cpu_loop loop_of(const broadcast_plan *plan)
{
    return (acl_cpu_loop){make_elements, plan, (size_t)plan->walk.count, plan->work};
}

static acl_kernel kernel_of(const acl_prepare_context *context, const acl_node *node,
                            broadcast_plan plan)
{
    for (size_t i = 0; i < plan.operands; i++)
        plan.sizes[i] = acl_type_size(acl_node_input(node, i)->type);
    plan.result_size = acl_type_size(acl_node_output(node, 0)->type);
    return acl_cpu_loop_kernel(context, "broadcast",
                               loop_of(acl_duplicate(context->arena, &plan, 1, sizeof plan)));
}

static void combine(const broadcast_plan *plan, const piece *at, void *result)
{
    const acl_binary_params *params = plan->params;
    void *y = acl_cpu_result(plan->kernels, result, at->begin);
    plan->kernels->binary(params->kind, at->operands[ACL_BINARY_A], at->operands[ACL_BINARY_B], y,
                          at->rows, at->columns);
    if (params->activation.kind != ACL_ACTIVATION_NONE)
        acl_cpu_activate(plan->kernels, params->activation, y, y, at->rows * at->columns);
}

static void combine_typed(const broadcast_plan *plan, const piece *at, void *result)
{
    const acl_binary_params *params = plan->params;
    (plan->number ? plan->typed->with_number : plan->typed->binary)(
        params->kind, at->operands[ACL_BINARY_A].data, at->operands[ACL_BINARY_B].data,
        acl_cpu_at(result, at->begin * plan->result_size), at->columns);
}

static bool is_number(const acl_node *node, size_t operand)
{
    return acl_desc_count(acl_node_input(node, operand)) == 1;
}

/* Whether one number serves the whole result, or each of its rows if they are long. */
static bool takes_b_as_number(const acl_node *node)
{
    enum { LONG_ROW = 256 };
    const acl_binary_params *params = node->params;
    const acl_broadcast *walk = &params->broadcast;
    const bool has_kernel = acl_binary_compares(params->kind) || params->kind == ACL_BINARY_ADD ||
                            params->kind == ACL_BINARY_SUB || params->kind == ACL_BINARY_MUL;
    return has_kernel &&
           (is_number(node, ACL_BINARY_B) || (walk->strides[ACL_BINARY_B][walk->rank - 1] == 0 &&
                                              walk->shape[walk->rank - 1] >= LONG_ROW));
}

acl_kernel acl_cpu_binary(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_binary_params *params = node->params;
    const acl_type type = acl_node_input(node, ACL_BINARY_A)->type;
    const bool is_typed = type != kernels->type || params->kind > ACL_BINARY_PRELU;
    const bool is_light =
        acl_activation_is_clamp(params->activation) && params->kind != ACL_BINARY_POW;
    const broadcast_plan plan = {
        .kernels = kernels,
        .make = is_typed ? combine_typed : combine,
        .params = params,
        .walk = params->broadcast,
        .operands = 2,
        .work = (1 + (is_light ? ACL_LIGHT_WORK : ACL_HEAVY_WORK)) *
                (acl_type_size(type) > 1 ? 1 : 0.25),
        .typed = is_typed ? kernels->typed->of[type] : NULL,
        .number = is_typed && takes_b_as_number(node) ? ACL_BINARY_B : 0,
    };
    return kernel_of(context, node, plan);
}

static void choose(const broadcast_plan *plan, const piece *at, void *result)
{
    const uint8_t *conditions = at->operands[ACL_WHERE_CONDITION].data;
    const void *a = at->operands[ACL_WHERE_A].data, *b = at->operands[ACL_WHERE_B].data;
    void *y = acl_cpu_at(result, at->begin * plan->result_size);
    if (plan->number == ACL_WHERE_B)
        plan->typed->keep_or_replace(conditions, true, a, b, y, at->columns);
    else if (plan->number == ACL_WHERE_A)
        plan->typed->keep_or_replace(conditions, false, b, a, y, at->columns);
    else
        plan->typed->choose(conditions, a, b, y, at->columns);
}

acl_kernel acl_cpu_where(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    const broadcast_plan plan = {
        .kernels = kernels,
        .make = choose,
        .walk = *(const acl_broadcast *)node->params,
        .operands = 3,
        .work = 2 + ACL_LIGHT_WORK,
        .number = is_number(node, ACL_WHERE_B)   ? ACL_WHERE_B
                  : is_number(node, ACL_WHERE_A) ? ACL_WHERE_A
                                                 : 0,
        .typed = kernels->typed->of[acl_bits_type(acl_node_output(node, 0)->type)],
    };
    return kernel_of(context, node, plan);
}

/* Batch normalisation is x * scale + shift, with both of those in the scratch. */
enum { X, SCALES, SHIFTS };

static void scale_and_shift(const broadcast_plan *plan, const piece *at, void *result)
{
    float *y = (float *)result + at->begin;
    for (size_t row = 0; row < at->rows; row++) {
        const float *of[SHIFTS + 1];
        for (size_t i = X; i <= SHIFTS; i++)
            of[i] = (const float *)at->operands[i].data + row * at->operands[i].row_stride;
        const bool repeat = at->operands[SCALES].repeats;
        plan->kernels->statistics.rescale_row(
            of[X], y + row * at->columns, at->columns,
            repeat ? (acl_rescaling){0, *of[SCALES], *of[SHIFTS]} : (acl_rescaling){0, 1, 0},
            repeat ? NULL : of[SCALES], repeat ? NULL : of[SHIFTS]);
    }
    const acl_batch_norm_params *params = plan->params;
    if (params->activation.kind != ACL_ACTIVATION_NONE)
        acl_cpu_activate(plan->kernels, params->activation, y, y, at->rows * at->columns);
}

static void run_batch_norm(const void *state, const acl_data *data, acl_pool *pool)
{
    const broadcast_plan *plan = state;
    const acl_batch_norm_params *params = plan->params;
    const float *weights = data->inputs[ACL_NORM_WEIGHT], *means = data->inputs[ACL_NORM_MEAN];
    const float *variances = data->inputs[ACL_NORM_VARIANCE], *biases = data->inputs[ACL_NORM_BIAS];
    float *scales = data->scratch, *shifts = scales + params->channels;
    for (int64_t channel = 0; channel < params->channels; channel++) {
        scales[channel] = weights[channel] / sqrtf(variances[channel] + (float)params->epsilon);
        shifts[channel] = biases[channel] - means[channel] * scales[channel];
    }
    const void *inputs[] = {[X] = data->inputs[ACL_NORM_X], [SCALES] = scales, [SHIFTS] = shifts};
    const acl_cpu_loop loop = loop_of(plan);
    acl_cpu_run_loop(&loop, &(acl_data){inputs, data->outputs}, pool);
}

acl_kernel acl_cpu_batch_norm(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    const acl_batch_norm_params *params = node->params;
    const acl_desc x = {ACL_F32, 3, {params->outer, params->channels, params->inner}};
    const acl_desc vector = {ACL_F32, 3, {1, params->channels, 1}};
    const broadcast_plan plan = {
        .kernels = kernels,
        .make = scale_and_shift,
        .params = params,
        .walk = acl_broadcast_of(&x, (const acl_desc *[]){&x, &vector, &vector}, 3),
        .operands = 3,
        .work = 1 + ACL_LIGHT_WORK,
        .sizes = {sizeof(float), sizeof(float), sizeof(float)},
    };
    acl_kernel kernel = {.algorithm = "scale and shift",
                         .state = acl_duplicate(context->arena, &plan, 1, sizeof plan),
                         .run = run_batch_norm};
    acl_cpu_reserve(&kernel.scratch_bytes, (size_t)params->channels, 2 * sizeof(float));
    return kernel;
}

/* Arithmetic in int8, and its work for each element. */
#define INT8_WORK 1.5

typedef struct int8_plan {
    const acl_int8_kernels *kernels;
    acl_int8_arithmetic how;
    acl_broadcast walk;
} int8_plan;

/* An operand that repeats is written out, and may serve the next piece too. */
typedef struct written_int8 {
    _Alignas(ACL_ALIGNMENT) uint8_t bytes[INT8_PIECE];
    const uint8_t *source;
    piece shape;
} written_int8;

/* An operand's bytes for a piece, side by side. */
static const uint8_t *dense_operand(const acl_broadcast *walk, const acl_data *data, size_t operand,
                                    piece at, written_int8 *written)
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

static void combine_elements(const acl_cpu_call *call, acl_range elements)
{
    const int8_plan *plan = call->state;
    written_int8 written[2];
    written[ACL_BINARY_A].source = written[ACL_BINARY_B].source = NULL;
    for (size_t begin = elements.begin; begin < elements.end;) {
        const piece at = next_piece(&plan->walk, begin, elements.end, INT8_PIECE);
        const uint8_t *operands[2];
        for (size_t i = ACL_BINARY_A; i <= ACL_BINARY_B; i++)
            operands[i] = dense_operand(&plan->walk, call->data, i, at, &written[i]);
        plan->kernels->combine(&plan->how, operands[ACL_BINARY_A], operands[ACL_BINARY_B],
                               acl_cpu_at(call->data->outputs[0], begin), at.rows * at.columns);
        begin += at.rows * at.columns;
    }
}

static acl_kernel prepare_int8(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    const acl_binary_params *params = node->params;
    if (params->has_number)
        return acl_cpu_int8_table.prepare(context, kernels, node);
    int8_plan *plan = ACL_NEW(context->arena, int8_plan);
    plan->kernels = kernels->int8;
    plan->walk = params->broadcast;
    plan->how = (acl_int8_arithmetic){
        .kind = params->kind,
        .a = acl_coding_of(acl_node_input(node, ACL_BINARY_A)),
        .b = acl_coding_of(acl_node_input(node, ACL_BINARY_B)),
        .y = acl_coding_with(acl_node_output(node, 0)->type, params->rounding),
        .multipliers = {params->multipliers[0], params->multipliers[1]},
    };
    return acl_cpu_loop_kernel(
        context, "broadcast of bytes",
        (acl_cpu_loop){combine_elements, plan, (size_t)plan->walk.count, INT8_WORK});
}

static const char *refuse_int8(const acl_node *node)
{
    const acl_binary_params *params = node->params;
    return params->has_number ? acl_unless_table(node) : acl_cpu_unless_all_int8(node);
}

const acl_cpu_quantised acl_cpu_int8_binary = {refuse_int8, prepare_int8};
