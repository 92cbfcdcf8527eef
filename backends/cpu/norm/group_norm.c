/* group_norm and instance_norm.
 *
 * Channels-first, a group is one row. Channels-last, it is spread over every pixel, so there are
 * three steps: the moments of each channel in each block of pixels, their union for each group, and
 * the rescaling. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "ops/nn/norm.h"

/* A block is read twice, so it should fit in L1. */
enum { BLOCK_ELEMENTS = 8192, LEAST_BLOCK_PIXELS = 32, WORK = 2 };

typedef struct group_norm_plan {
    const acl_statistics_kernels *kernels;
    const acl_group_norm_params *params;
    size_t batch, groups, group_size, channels, pixels;
    size_t blocks; /* in each item of the batch */
    /* In the scratch: two of [batch][blocks][channels], and three of [batch][channels]. */
    size_t means, squares, centres, scales, shifts;
} group_norm_plan;

/* For one channel of a group that has this mean, and this sum of squares about it. */
static acl_rescaling rescaling_of(const acl_cpu_call *call, size_t channel, double mean,
                                  double squares)
{
    const group_norm_plan *plan = call->state;
    const float *weights = call->data->inputs[ACL_AFFINE_WEIGHT];
    const float *biases = call->data->inputs[ACL_AFFINE_BIAS];
    const size_t entry = plan->params->per_group ? channel / plan->group_size : channel;
    const double variance = squares / (double)(plan->group_size * plan->pixels);
    const double scale = (weights ? weights[entry] : 1) / sqrt(variance + plan->params->epsilon);
    return (acl_rescaling){(float)mean, (float)scale, biases ? biases[entry] : 0};
}

static void normalise_planes(const acl_cpu_call *call, acl_range groups)
{
    const group_norm_plan *plan = call->state;
    const size_t count = plan->group_size * plan->pixels;
    for (size_t group = groups.begin; group < groups.end; group++) {
        const float *x = (const float *)call->data->inputs[ACL_AFFINE_X] + group * count;
        float *y = (float *)call->data->outputs[0] + group * count;
        const double mean = acl_row_mean(plan->kernels, x, count);
        const double squares =
            plan->kernels->reduce_row(ACL_REDUCTION_SUM_SQUARES, x, count, (float)mean);
        for (size_t i = 0; i < plan->group_size; i++) {
            const size_t channel = group % plan->groups * plan->group_size + i;
            plan->kernels->rescale_row(x + i * plan->pixels, y + i * plan->pixels, plan->pixels,
                                       rescaling_of(call, channel, mean, squares), NULL, NULL);
        }
    }
}

static float *scratch_row(const acl_cpu_call *call, size_t table, size_t row)
{
    const group_norm_plan *plan = call->state;
    return (float *)acl_cpu_at(call->data->scratch, table) + row * plan->channels;
}

/* Blocks count through the whole batch. */
static acl_strip block_at(const acl_cpu_call *call, size_t block)
{
    const group_norm_plan *plan = call->state;
    const acl_range pixels = acl_range_part(plan->pixels, plan->blocks, block % plan->blocks);
    const size_t first = block / plan->blocks * plan->pixels + pixels.begin;
    return (acl_strip){(const float *)call->data->inputs[ACL_AFFINE_X] + first * plan->channels,
                       pixels.end - pixels.begin, plan->channels, plan->channels};
}

static void measure_blocks(const acl_cpu_call *call, acl_range blocks)
{
    const group_norm_plan *plan = call->state;
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        const acl_strip strip = block_at(call, block);
        float *means = scratch_row(call, plan->means, block);
        float *squares = scratch_row(call, plan->squares, block);
        memset(means, 0, plan->channels * sizeof(float));
        memset(squares, 0, plan->channels * sizeof(float));
        /* About the first row, for the reason that acl_row_mean gives. */
        plan->kernels->reduce_columns(ACL_REDUCTION_SUM, &strip, strip.x, means);
        plan->kernels->rescale_row(means, means, plan->channels,
                                   (acl_rescaling){0, 1 / (float)strip.rows, 0}, NULL, strip.x);
        plan->kernels->reduce_columns(ACL_REDUCTION_SUM_SQUARES, &strip, means, squares);
    }
}

static void unite_group(const acl_cpu_call *call, size_t item, size_t first_channel)
{
    const group_norm_plan *plan = call->state;
    const size_t end_channel = first_channel + plan->group_size;
    const size_t each = plan->pixels / plan->blocks, longer = plan->pixels % plan->blocks;
    /* Moments about any one of the means are as good as central ones, and take one pass. */
    const double origin = scratch_row(call, plan->means, item * plan->blocks)[first_channel];
    double sum = 0, squares = 0;
    for (size_t block = 0; block < plan->blocks; block++) {
        const double pixels = (double)(each + (block < longer));
        const float *means = scratch_row(call, plan->means, item * plan->blocks + block);
        const float *own = scratch_row(call, plan->squares, item * plan->blocks + block);
        for (size_t channel = first_channel; channel < end_channel; channel++) {
            const double offset = means[channel] - origin;
            sum += pixels * offset;
            squares += own[channel] + pixels * offset * offset;
        }
    }
    const double offset = sum / (double)(plan->group_size * plan->pixels);
    for (size_t channel = first_channel; channel < end_channel; channel++) {
        const acl_rescaling by =
            rescaling_of(call, channel, origin + offset, squares - sum * offset);
        scratch_row(call, plan->centres, item)[channel] = by.centre;
        scratch_row(call, plan->scales, item)[channel] = by.scale;
        scratch_row(call, plan->shifts, item)[channel] = by.shift;
    }
}

static void unite_groups(const acl_cpu_call *call, acl_range groups)
{
    const group_norm_plan *plan = call->state;
    for (size_t group = groups.begin; group < groups.end; group++)
        unite_group(call, group / plan->groups, group % plan->groups * plan->group_size);
}

static void rescale_blocks(const acl_cpu_call *call, acl_range blocks)
{
    const group_norm_plan *plan = call->state;
    const float *x = call->data->inputs[ACL_AFFINE_X];
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        const acl_strip strip = block_at(call, block);
        const size_t item = block / plan->blocks;
        plan->kernels->rescale_columns(&strip, (float *)call->data->outputs[0] + (strip.x - x),
                                       scratch_row(call, plan->centres, item),
                                       scratch_row(call, plan->scales, item),
                                       scratch_row(call, plan->shifts, item));
    }
}

static void run_channels_last(const void *state, const acl_data *data, acl_pool *pool)
{
    const group_norm_plan *plan = state;
    const double work = WORK * (double)(plan->pixels * plan->channels) / (double)plan->blocks;
    acl_cpu_run_loop(&(acl_cpu_loop){measure_blocks, plan, plan->batch * plan->blocks, work}, data,
                     pool);
    acl_cpu_run_loop(&(acl_cpu_loop){unite_groups, plan, plan->batch * plan->groups,
                                     16 * (double)(plan->blocks * plan->group_size)},
                     data, pool);
    acl_cpu_run_loop(&(acl_cpu_loop){rescale_blocks, plan, plan->batch * plan->blocks, work}, data,
                     pool);
}

acl_kernel acl_cpu_group_norm(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    const acl_group_norm_params *params = node->params;
    group_norm_plan *plan = ACL_NEW(context->arena, group_norm_plan);
    *plan = (group_norm_plan){
        .kernels = &kernels->statistics,
        .params = params,
        .batch = (size_t)params->batch,
        .groups = (size_t)params->groups,
        .group_size = (size_t)params->group_size,
        .channels = (size_t)(params->groups * params->group_size),
        .pixels = (size_t)params->pixels,
    };
    if (!params->channels_last || plan->channels == 1)
        return acl_cpu_loop_kernel(
            context, "norm of planes",
            (acl_cpu_loop){normalise_planes, plan, plan->batch * plan->groups,
                           2 * WORK * (double)(plan->group_size * plan->pixels)});

    plan->blocks =
        acl_pieces(plan->pixels, ACL_MAX(BLOCK_ELEMENTS / plan->channels, LEAST_BLOCK_PIXELS));
    const size_t entries = plan->batch * plan->channels;
    size_t bytes = 0;
    plan->means = acl_cpu_reserve(&bytes, entries * plan->blocks, sizeof(float));
    plan->squares = acl_cpu_reserve(&bytes, entries * plan->blocks, sizeof(float));
    plan->centres = acl_cpu_reserve(&bytes, entries, sizeof(float));
    plan->scales = acl_cpu_reserve(&bytes, entries, sizeof(float));
    plan->shifts = acl_cpu_reserve(&bytes, entries, sizeof(float));
    return (acl_kernel){
        .algorithm = "norm of pixels",
        .state = plan,
        .scratch_bytes = bytes,
        .run = run_channels_last,
    };
}
