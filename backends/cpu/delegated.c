/* Kernels that call an operator's own code, which is quick as it is: all at once, or in parts on
 * the threads. */

#include "backends/cpu/algorithms.h"
#include "ops/image/roi_align.h"
#include "ops/math/random.h"
#include "ops/nn/col2im.h"
#include "ops/tensor/shape.h"

static void run_serial(const void *state, const acl_data *data, acl_pool *pool)
{
    (void)pool;
    const acl_node *node = state;
    node->op->reference(node, data);
}

acl_kernel acl_cpu_serial(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    (void)context;
    (void)kernels;
    size_t scratch_bytes = 0;
    acl_cpu_reserve(&scratch_bytes, (size_t)ACL_MIN(node->scratch_bytes, (int64_t)PTRDIFF_MAX), 1);
    return (acl_kernel){
        .algorithm = "serial", .state = node, .scratch_bytes = scratch_bytes, .run = run_serial};
}

/* Normal numbers come in pairs. */
static void draw_pairs(const acl_cpu_call *call, acl_range pairs)
{
    const int64_t count = acl_desc_count(acl_node_output(call->state, 0));
    acl_random_fill(call->state, call->data, 2 * (int64_t)pairs.begin,
                    ACL_MIN(2 * (int64_t)pairs.end, count));
}

acl_kernel acl_cpu_random(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    (void)kernels;
    const size_t pairs = acl_pieces((size_t)acl_desc_count(acl_node_output(node, 0)), 2);
    return acl_cpu_loop_kernel(context, "counted draws",
                               (acl_cpu_loop){draw_pairs, node, pairs, 4 * ACL_HEAVY_WORK});
}

static void count_up(const acl_cpu_call *call, acl_range elements)
{
    acl_range_fill(call->state, call->data->outputs[0], (int64_t)elements.begin,
                   (int64_t)elements.end);
}

acl_kernel acl_cpu_range(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    (void)kernels;
    const size_t count = (size_t)acl_desc_count(acl_node_output(node, 0));
    return acl_cpu_loop_kernel(context, "counting",
                               (acl_cpu_loop){count_up, node, count, ACL_LIGHT_WORK});
}

static void sum_planes(const acl_cpu_call *call, acl_range planes)
{
    const acl_data data = {call->data->inputs, call->data->outputs, call->scratch};
    acl_col2im_planes(call->state, &data, (int64_t)planes.begin, (int64_t)planes.end);
}

acl_kernel acl_cpu_col2im(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    (void)kernels;
    const int64_t planes = acl_desc_span(acl_node_output(node, 0), 0, 2);
    acl_cpu_loop loop = {sum_planes, node, (size_t)planes,
                         ACL_LIGHT_WORK * (double)acl_desc_count(acl_node_input(node, 0)) /
                             (double)planes};
    acl_cpu_reserve(&loop.thread_bytes, (size_t)ACL_MIN(node->scratch_bytes, (int64_t)PTRDIFF_MAX),
                    1);
    return acl_cpu_loop_kernel(context, "sums of planes", loop);
}

static void pool_regions(const acl_cpu_call *call, acl_range regions)
{
    acl_roi_pool_regions(call->state, call->data, (int64_t)regions.begin, (int64_t)regions.end);
}

acl_kernel acl_cpu_roi_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    enum { USUAL_TAPS = 9 };
    (void)kernels;
    const acl_desc *y = acl_node_output(node, 0);
    return acl_cpu_loop_kernel(context, "maxima of regions",
                               (acl_cpu_loop){pool_regions, node, (size_t)y->shape[0],
                                              USUAL_TAPS * (double)acl_desc_span(y, 1, y->rank)});
}
