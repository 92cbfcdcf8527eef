/* arg_max, arg_min and softmax, in int8. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "ops/math/reduce.h"
#include "ops/nn/norm.h"

/* Lines are searched, and a long line's results are rounded, so many at a time. */
enum { BATCH = 256 };

typedef struct lines_plan {
    const acl_int8_kernels *kernels;
    size_t outer, extent, inner;
    uint8_t flip; /* under which the winner is the least */

    bool last_wins, narrow;

    const acl_quantised_softmax_params *softmax;
    acl_coding coding;
} lines_plan;

static lines_plan *plan_lines(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                              const acl_node *node, acl_lines lines, bool largest)
{
    lines_plan *plan = ACL_NEW(context->arena, lines_plan);
    *plan =
        (lines_plan){kernels->int8, (size_t)lines.outer, (size_t)lines.extent, (size_t)lines.inner,
                     acl_flip_of(acl_node_input(node, 0)->type) ^ (largest ? UINT8_MAX : 0)};
    return plan;
}

static size_t line_start(const lines_plan *plan, size_t line)
{
    return line / plan->inner * plan->extent * plan->inner + line % plan->inner;
}

/* Finds the winners of the first few of some lines, and returns of how many. */
static size_t search(const acl_cpu_call *call, acl_range lines, int32_t winners[BATCH])
{
    const lines_plan *plan = call->state;
    const uint8_t *x = call->data->inputs[0];
    const acl_int8_source source = {x + line_start(plan, lines.begin),
                                    x + plan->outer * plan->extent * plan->inner, plan->flip};
    size_t count = ACL_MIN(lines.end - lines.begin, BATCH);
    if (plan->inner == 1) {
        plan->kernels->least_in_rows(source, count, plan->extent, plan->last_wins, winners);
    } else {
        count = ACL_MIN(count, plan->inner - lines.begin % plan->inner);
        plan->kernels->least_in_columns(source, count, plan->extent, plan->inner, plan->last_wins,
                                        winners);
    }
    return count;
}

static void rank_lines(const acl_cpu_call *call, acl_range lines)
{
    const lines_plan *plan = call->state;
    void *y = call->data->outputs[0];
    while (lines.begin < lines.end) {
        int32_t winners[BATCH];
        const size_t count = search(call, lines, winners);
        if (plan->narrow)
            for (size_t i = 0; i < count; i++)
                ((int32_t *)y)[lines.begin + i] = winners[i];
        else
            for (size_t i = 0; i < count; i++)
                ((int64_t *)y)[lines.begin + i] = winners[i];
        lines.begin += count;
    }
}

/* `largest` is flipped, so that each byte's distance below it is an index of the powers. */
static void normalise_line(const lines_plan *plan, const uint8_t *x, uint8_t *y, int largest,
                           float *steps)
{
    const size_t extent = plan->extent, stride = plan->inner;
    const int32_t *powers = plan->softmax->powers;
    const uint8_t flip = plan->flip;
    uint64_t sum = 0;
    for (size_t i = 0; i < extent; i++)
        sum += (uint32_t)powers[(x[i * stride] ^ flip) - largest];
    const float share = plan->softmax->multiplier / (float)sum;

    for (size_t first = 0; first < extent; first += BATCH) {
        const size_t count = ACL_MIN(extent - first, BATCH);
        uint8_t rounded[BATCH];
        for (size_t i = 0; i < count; i++)
            steps[i] = (float)powers[(x[(first + i) * stride] ^ flip) - largest];
        const acl_blend times_share = {1, count, 1, &(const size_t){0}, &share};
        plan->kernels->blend_to_bytes(&times_share, steps, 1, plan->coding,
                                      stride == 1 ? y + first : rounded);
        for (size_t i = 0; stride > 1 && i < count; i++)
            y[(first + i) * stride] = rounded[i];
    }
}

static void normalise_lines(const acl_cpu_call *call, acl_range lines)
{
    const lines_plan *plan = call->state;
    float steps[BATCH + ACL_SLACK] = {0};
    while (lines.begin < lines.end) {
        int32_t winners[BATCH];
        const size_t count = search(call, lines, winners);
        size_t start = line_start(plan, lines.begin);
        for (size_t i = 0; i < count; i++, start += plan->inner == 1 ? plan->extent : 1) {
            const uint8_t *x = (const uint8_t *)call->data->inputs[0] + start;
            normalise_line(plan, x, acl_cpu_at(call->data->outputs[0], start),
                           x[(size_t)winners[i] * plan->inner] ^ plan->flip, steps);
        }
        lines.begin += count;
    }
}

static acl_kernel prepare_arg_max(const acl_prepare_context *context,
                                  const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    lines_plan *plan = plan_lines(context, kernels, node, params->lines, params->largest);
    plan->last_wins = params->last;
    plan->narrow = acl_node_output(node, 0)->type == ACL_I32;
    return acl_cpu_loop_kernel(
        context, "search of bytes",
        (acl_cpu_loop){rank_lines, plan, plan->outer * plan->inner, (double)plan->extent});
}

static acl_kernel prepare_softmax(const acl_prepare_context *context,
                                  const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_quantised_softmax_params *params = node->params;
    lines_plan *plan = plan_lines(context, kernels, node, params->lines, true);
    plan->softmax = params;
    plan->coding = acl_coding_of(acl_node_output(node, 0));
    return acl_cpu_loop_kernel(context, "softmax by table",
                               (acl_cpu_loop){normalise_lines, plan, plan->outer * plan->inner,
                                              (double)plan->extent * ACL_HEAVY_WORK});
}

static const char *unless_countable(acl_lines lines)
{
    return lines.extent > INT32_MAX ? "it counts along the axis in 32 bits" : NULL;
}

static const char *refuse_arg_max(const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    return acl_type_size(acl_node_input(node, 0)->type) == 1 ? unless_countable(params->lines)
                                                             : acl_cpu_unless_int8(node);
}

static const char *refuse_softmax(const acl_node *node)
{
    const acl_quantised_softmax_params *params = node->params;
    const char *refusal = acl_cpu_unless_int8(node);
    return refusal ? refusal : unless_countable(params->lines);
}

const acl_cpu_quantised acl_cpu_int8_arg_max = {refuse_arg_max, prepare_arg_max,
                                                .takes_plain_bytes = true};
const acl_cpu_quantised acl_cpu_int8_softmax = {refuse_softmax, prepare_softmax};
