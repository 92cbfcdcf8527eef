/* rnn, gru and lstm. One GEMM takes the inputs of all steps to their gates, and a kernel then
 * follows the steps. */

#include "ops/nn/recurrent.h"
#include "backends/opencl/common/arguments.h"
#include "backends/opencl/gemm/gemm.h"
#include "backends/opencl/movement/copy.h"

enum {
    LARGEST_GROUP = 256, /* as in recurrent.cl */
    SHARED_WIDTH = 16,   /* units in a work-group, where several share a step: a line of weights */
    MOST_LAUNCHES = 4096,
};

_Static_assert(ACL_LSTM_CANDIDATE == 3 && ACL_GRU_CANDIDATE == 2 && ACL_RARE_SCALED_TANH == 6,
               "recurrent.cl lists the gates and the rare activations");

typedef struct kernel_activation {
    int32_t kind, rare;
    float alpha, beta;
} kernel_activation;

/* The `layer` of recurrent.cl. */
typedef struct kernel_layer {
    int32_t steps, batch, units, directions;
    int32_t reverses, batch_first, couple_gates, lengths_type, has_phases;
    float clip, cell_clip;
    kernel_activation gate, cell, output;
} kernel_layer;

static const char *refusal(const acl_node *node)
{
    const acl_recurrent_params *params = node->params;
    const double states = (double)params->directions * (double)(params->batch * params->units);
    if (states * (double)(ACL_MAX(params->steps, 1) * 4) >= 0x1p30)
        return "the sums of its gates would be too large for the device";
    return acl_cl_unless_floats(node, 1);
}

/* Without steps it still has a row, so that it holds the weights for a reshape. */
static acl_cl_gemm gemm_of(const acl_node *node)
{
    const acl_recurrent_params *params = node->params;
    const acl_value *weight = acl_node_value(node, ACL_RECURRENT_WEIGHT);
    return (acl_cl_gemm){
        .type = weight->desc.type,
        .m = ACL_MAX(params->steps * params->batch, 1),
        .n = ACL_MAX(params->directions * params->gates * params->units, 1),
        .k = params->inputs,
        .batch = ACL_CL_NO_BATCH,
        .lhs = acl_cl_operand(node, ACL_RECURRENT_X),
        .rhs = acl_cl_operand(node, ACL_RECURRENT_WEIGHT),
        .rhs_is_n_by_k = true,
        .rhs_is_constant = acl_value_is_constant(weight),
        .rhs_varies = weight->shape_varies,
        .alpha = 1,
        .activation = acl_activation_of(ACL_ACTIVATION_NONE),
    };
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_cl_gemm gemm = gemm_of(node);
    acl_cl_gemm_propose(&gemm, gpu, proposals);
}

static void propose_spares(const acl_node *node, const acl_gpu *gpu, const char *compiled,
                           acl_cl_proposals *proposals)
{
    const acl_cl_gemm gemm = gemm_of(node);
    acl_cl_gemm_propose_spares(&gemm, gpu, compiled, proposals);
}

static kernel_activation activation_of(acl_activation activation, acl_rare_activation rare)
{
    return (kernel_activation){activation.kind, rare, (float)activation.alpha,
                               (float)activation.beta};
}

/* Such a gru needs every unit's reset gate before any candidate. */
static bool has_phases(const acl_recurrent_params *params)
{
    return params->kind == ACL_GRU && !params->linear_before_reset;
}

/* With the LAYER of recurrent.cl. */
static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *kernel, acl_cl_buffer states)
{
    const acl_node *node = plan->node;
    const acl_recurrent_params *params = node->params;
    const acl_desc *lengths = acl_node_input(node, ACL_RECURRENT_LENGTHS);
    const kernel_layer layer = {
        (int32_t)params->steps,
        (int32_t)params->batch,
        (int32_t)params->units,
        (int32_t)params->directions,
        params->reverses,
        params->batch_first,
        params->couple_gates,
        lengths ? (int32_t)lengths->type : 0,
        has_phases(params),
        (float)params->clip,
        (float)params->cell_clip,
        activation_of(params->gate_activation, params->rare_gate),
        activation_of(params->cell_activation, params->rare_cell),
        activation_of(params->output_activation, params->rare_output),
    };
    acl_cl_launch *launch = acl_cl_add_launch(plan, "activation types recurrent", kernel,
                                              acl_node_output(node, 0)->type);
    acl_cl_define(launch, "GATES", params->gates);
    acl_cl_pass_bytes(launch, &layer, sizeof layer);
    acl_cl_pass_buffer(launch, states);
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_RECURRENT_LAST_HIDDEN));
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_RECURRENT_LAST_CELL));
    return launch;
}

static int64_t phases_of(const acl_recurrent_params *params)
{
    return params->steps * (has_phases(params) ? 2 : 1);
}

/* For one compute unit to read the weights of a step. */
static double reading_seconds(const acl_recurrent_params *params, const acl_gpu *gpu)
{
    const double bytes = (double)(params->gates * params->units * params->units) * sizeof(float);
    return bytes / (gpu->bandwidth / gpu->compute_units);
}

/* A work-group can follow a sequence through all its steps, but then one compute unit reads all the
 * weights for each. Work-groups that share a step must be launched for each, to wait for each
 * other.
 */
static bool launches_each_step(const acl_recurrent_params *params, const acl_gpu *gpu)
{
    return params->directions * params->batch < gpu->compute_units &&
           params->steps <= MOST_LAUNCHES && reading_seconds(params, gpu) > gpu->launch_seconds;
}

static double extra_cost(const acl_node *node, const acl_gpu *gpu)
{
    enum { WAITS_PER_PHASE = 10 };
    const acl_recurrent_params *params = node->params;
    const double waves = (double)(params->directions * params->batch) / gpu->compute_units;
    const double phase = launches_each_step(params, gpu)
                             ? gpu->launch_seconds + waves * reading_seconds(params, gpu)
                             : WAITS_PER_PHASE * ACL_CL_SERIAL_STEP_SECONDS +
                                   ACL_MAX(waves, 1) * reading_seconds(params, gpu);
    return 2 * gpu->launch_seconds + (double)phases_of(params) * phase;
}

static void add_steps(acl_cl_launch_plan *plan, acl_cl_buffer states, acl_cl_buffer recurrence,
                      acl_cl_buffer input_sums)
{
    const acl_node *node = plan->node;
    const acl_recurrent_params *params = node->params;
    const bool is_shared = launches_each_step(params, plan->gpu);
    const int64_t most = (int64_t)ACL_MIN(plan->gpu->max_work_group, plan->gpu->max_work_items[0]);
    int64_t group = 1, width = 1;
    /* A Mali allows a kernel with many registers only small work-groups. */
    while (group * 2 <= ACL_MIN(most, plan->gpu->local_is_fast ? LARGEST_GROUP : 64))
        group *= 2;
    while (width < ACL_MIN(group, is_shared ? SHARED_WIDTH : params->units))
        width *= 2;
    const int64_t phases = phases_of(params);
    const int64_t at_once = is_shared ? 1 : ACL_MAX(phases, 1);

    /* Without steps, a launch that takes none still holds the weights for a reshape. */
    for (int64_t first = 0; first < ACL_MAX(phases, 1); first += at_once) {
        acl_cl_launch *launch = add_launch(plan, "take_steps", states);
        acl_cl_pass_buffer(launch, input_sums);
        acl_cl_pass_buffer(launch, recurrence);
        acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_RECURRENT_BIAS));
        acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_RECURRENT_PEEPHOLES));
        acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_RECURRENT_LENGTHS));
        acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_RECURRENT_SEQUENCE));
        ACL_CL_PASS_INTS(launch, first, ACL_MIN(first + at_once, phases), width,
                         is_shared ? width : params->units);
        acl_cl_tile(launch, group, 1, params->directions * params->batch,
                    is_shared ? acl_divide_up(params->units, width) : 1, 1);
    }
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_recurrent_params *params = node->params;
    const int64_t units = params->units, rows = params->gates * units;
    const int64_t count = params->directions * params->batch * units;
    const acl_strided_params transposed = {
        .rank = 3, .shape = {params->directions, units, rows}, .strides = {rows * units, 1, units}};
    const acl_cl_buffer recurrence = acl_cl_rearranged(plan, ACL_RECURRENT_RECURRENCE, &transposed);

    acl_cl_gemm gemm = gemm_of(node);
    const uint64_t size = acl_type_size(gemm.type);
    gemm.result = acl_cl_scratch(plan, (uint64_t)(gemm.m * gemm.n) * size);
    if (params->steps == 0)
        gemm.lhs = acl_cl_scratch(plan, (uint64_t)gemm.k * size);
    acl_cl_gemm_compose(plan, &gemm);

    const acl_cl_buffer states = acl_cl_scratch(plan, 3 * (uint64_t)count * sizeof(float));
    acl_cl_launch *launch = add_launch(plan, "start_states", states);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_RECURRENT_HIDDEN));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_RECURRENT_CELL));
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, count, 1, 1);
    add_steps(plan, states, recurrence, gemm.result);
}

ACL_CL_ALGORITHM_WITH_COST(recurrent, refusal, propose, compose, propose_spares, extra_cost);
