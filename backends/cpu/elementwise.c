/* Operators that make each element from the operands' elements in its place: the activations,
 * arithmetic with broadcasting, and batch normalisation. */

#include <math.h>

#include "backends/cpu/algorithms.h"
#include "ops/batch_norm.h"

/* A piece of this many elements is still in L1 for a second pass. */
enum { PIECE = 2048 };

typedef struct elementwise_plan {
    const acl_cpu_kernels *kernels;
    const void *params;
    acl_broadcast walk;
    acl_activation activation;
} elementwise_plan;

/* Whole rows of the walk's last two axes, or a part of one row. */
typedef struct piece {
    size_t begin, rows, columns;
} piece;

static piece next_piece(const acl_broadcast *walk, size_t begin, size_t end)
{
    const size_t columns = (size_t)walk->shape[walk->rank - 1], column = begin % columns;
    const size_t room = ACL_MIN(end - begin, PIECE);
    if (walk->rank == 1 || column > 0 || room < columns)
        return (piece){begin, 1, ACL_MIN(room, columns - column)};
    const size_t rows = (size_t)walk->shape[walk->rank - 2];
    return (piece){begin, ACL_MIN(room / columns, rows - begin / columns % rows), columns};
}

static acl_strided operand_of(const acl_broadcast *walk, size_t operand, const float *data,
                              piece at)
{
    const int64_t *strides = walk->strides[operand];
    return (acl_strided){
        .data = data + acl_broadcast_offset(walk, operand, (int64_t)at.begin),
        .row_stride = walk->rank > 1 ? (size_t)strides[walk->rank - 2] : 0,
        .repeats = strides[walk->rank - 1] == 0,
    };
}

/* In elements loaded or stored, for each element made. */
static double work_of(acl_activation activation)
{
    return acl_activation_is_clamp(activation) ? 2 : 5;
}

static acl_kernel kernel_of(const acl_workshop *workshop, const char *algorithm,
                            void (*run)(const void *, const acl_data *, acl_pool *),
                            elementwise_plan plan)
{
    return (acl_kernel){
        .algorithm = algorithm,
        .state = acl_duplicate(workshop->arena, &plan, 1, sizeof plan),
        .run = run,
    };
}

static void activate_pieces(const void *context, acl_range pieces, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const elementwise_plan *plan = call->state;
    const size_t begin = pieces.begin * PIECE;
    const size_t end = ACL_MIN(pieces.end * PIECE, (size_t)plan->walk.count);
    plan->kernels->activate(plan->activation, (const float *)call->data->inputs[0] + begin,
                            (float *)call->data->outputs[0] + begin, 1, end - begin, 0);
}

static void run_activation(const void *state, const acl_data *data, acl_pool *pool)
{
    const elementwise_plan *plan = state;
    acl_cpu_share(pool, acl_pieces((size_t)plan->walk.count, PIECE),
                  PIECE * work_of(plan->activation), activate_pieces, &(acl_cpu_call){plan, data});
}

acl_kernel acl_cpu_activation(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    elementwise_plan plan = {kernels, .walk.count = acl_desc_count(acl_node_output(node, 0))};
    acl_node_is_activation(node, &plan.activation);
    return kernel_of(workshop, "activation", run_activation, plan);
}

static void combine_elements(const void *context, acl_range elements, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const elementwise_plan *plan = call->state;
    const acl_binary_params *params = plan->params;
    const void *const *inputs = call->data->inputs;
    for (size_t begin = elements.begin; begin < elements.end;) {
        const piece at = next_piece(&plan->walk, begin, elements.end);
        const acl_strided a = operand_of(&plan->walk, ACL_BINARY_A, inputs[ACL_BINARY_A], at);
        const acl_strided b = operand_of(&plan->walk, ACL_BINARY_B, inputs[ACL_BINARY_B], at);
        float *y = (float *)call->data->outputs[0] + begin;
        plan->kernels->binary(params->kind, a, b, y, at.rows, at.columns);
        if (plan->activation.kind != ACL_ACTIVATION_NONE)
            plan->kernels->activate(plan->activation, y, y, 1, at.rows * at.columns, 0);
        begin += at.rows * at.columns;
    }
}

static void run_binary(const void *state, const acl_data *data, acl_pool *pool)
{
    const elementwise_plan *plan = state;
    acl_cpu_share(pool, (size_t)plan->walk.count, 1 + work_of(plan->activation), combine_elements,
                  &(acl_cpu_call){plan, data});
}

acl_kernel acl_cpu_binary(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_binary_params *params = node->params;
    return kernel_of(workshop, "broadcast", run_binary,
                     (elementwise_plan){kernels, params, params->broadcast, params->activation});
}

/* Batch normalisation is x * scale + shift, with both of those in the scratch. In its walk, operand
 * 0 is x and operand 1 stands for either vector. */
static void normalise_elements(const void *context, acl_range elements, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const elementwise_plan *plan = call->state;
    const acl_broadcast *walk = &plan->walk;
    const acl_batch_norm_params *params = plan->params;
    const float *scales = call->data->scratch, *shifts = scales + params->channels;
    float *y = call->data->outputs[0];
    for (size_t begin = elements.begin; begin < elements.end;) {
        const piece at = next_piece(walk, begin, elements.end);
        const acl_strided x = operand_of(walk, 0, call->data->inputs[ACL_NORM_X], at);
        const acl_strided so_far = operand_of(walk, 0, y, at);
        plan->kernels->binary(ACL_BINARY_MUL, x, operand_of(walk, 1, scales, at), y + begin,
                              at.rows, at.columns);
        plan->kernels->binary(ACL_BINARY_ADD, so_far, operand_of(walk, 1, shifts, at), y + begin,
                              at.rows, at.columns);
        begin += at.rows * at.columns;
    }
}

static void run_batch_norm(const void *state, const acl_data *data, acl_pool *pool)
{
    const elementwise_plan *plan = state;
    const acl_batch_norm_params *params = plan->params;
    const float *weights = data->inputs[ACL_NORM_WEIGHT], *means = data->inputs[ACL_NORM_MEAN];
    const float *variances = data->inputs[ACL_NORM_VARIANCE], *biases = data->inputs[ACL_NORM_BIAS];
    float *scales = data->scratch, *shifts = scales + params->channels;
    for (int64_t channel = 0; channel < params->channels; channel++) {
        scales[channel] = weights[channel] / sqrtf(variances[channel] + (float)params->epsilon);
        shifts[channel] = biases[channel] - means[channel] * scales[channel];
    }
    acl_cpu_share(pool, (size_t)plan->walk.count, 3, normalise_elements,
                  &(acl_cpu_call){plan, data});
}

acl_kernel acl_cpu_batch_norm(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    const acl_batch_norm_params *params = node->params;
    const acl_desc x = {ACL_F32, 3, {params->outer, params->channels, params->inner}};
    const acl_desc vector = {ACL_F32, 3, {1, params->channels, 1}};
    const acl_broadcast walk = acl_broadcast_of(&x, (const acl_desc *[]){&x, &vector}, 2);
    acl_kernel kernel = kernel_of(workshop, "scale and shift", run_batch_norm,
                                  (elementwise_plan){kernels, params, walk});
    acl_cpu_reserve(&kernel.scratch_bytes, (size_t)params->channels, 2 * sizeof(float));
    return kernel;
}
