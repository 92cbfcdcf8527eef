/* A model of the time that a convolution's launches take. It serves only to rank configurations.
 * Its figures, and the efficiencies in conv_choice.c, are fitted to `check-opencl --bench` on an
 * NVIDIA H200, over the layers of ResNet, ResNeXt and MobileNetV2 at batches from 1 to 32. */

#include <math.h>

#include "backends/opencl/conv/conv.h"

/* What a compute unit has to hold groups in: registers, and local memory as a multiple of the most
 * that one group may have. */
#define REGISTERS 65536.0
#define LOCAL_SHARES 4.5

/* The seconds that a group takes however idle its compute unit is: to start and finish, to wait for
 * the operands of a step (four terms, without local memory), and for an item's multiply-add. */
#define GROUP_LATENCY 0.8e-6
#define STEP_LATENCY 0.18e-6
#define DIRECT_STEP_LATENCY 0.26e-6
#define MULTIPLY_ADD_LATENCY 0.6e-9

/* The work before and after an item's sums, in terms. */
#define OVERHEAD_TERMS 10
/* How much of a product's traffic and of a pass's gets past the caches. */
#define PRODUCT_TRAFFIC 0.67
#define PASS_TRAFFIC 0.5
/* The share of the time to enqueue a launch that the device also spends on it. */
#define LAUNCH_ON_DEVICE 0.3

enum { DIRECT_ITEMS = 128 };

double acl_cl_product_results(const acl_cl_product *product)
{
    return (double)acl_cl_product_rows(product) * (double)product->groups *
           (double)acl_round_up(product->filters, 4);
}

double acl_cl_product_inputs(const acl_cl_product *product)
{
    const acl_window *window = &product->window;
    const double reached = (double)acl_window_outputs(window) * (double)acl_window_taps(window);
    return (double)window->batch * fmin((double)acl_window_inputs(window), reached) *
           (double)(product->groups * product->channels);
}

double acl_cl_product_weights(const acl_cl_product *product, acl_cl_conv_tiling tiling)
{
    return (double)acl_cl_packed_terms(product, tiling) * (double)product->groups *
           (double)acl_cl_packed_filters(product, tiling);
}

void acl_cl_cost_pass(acl_cl_conv_cost *cost, const acl_gpu *gpu, double bytes)
{
    cost->launches++;
    cost->device_seconds += PASS_TRAFFIC * bytes / gpu->bandwidth;
}

static double group_count(const acl_cl_product *product, acl_cl_conv_tiling t)
{
    const double across = (double)(acl_divide_up(product->filters, t.n) * product->groups);
    const double down = (double)acl_divide_up(acl_cl_product_rows(product), t.m ? t.m : t.m0);
    return t.m ? across * down * t.split : ceil(across * down / DIRECT_ITEMS);
}

/* The busiest compute unit runs its groups in waves of as many as it can hold. A wave is bound by
 * arithmetic or by latency, and hypot() is a maximum that allows for their poor overlap. */
static double arithmetic_seconds(const acl_gpu *gpu, const acl_cl_product *product,
                                 acl_cl_conv_tiling t, double efficiency)
{
    const double items = t.m ? acl_cl_tiling_items(t) : DIRECT_ITEMS, sums = t.m0 * t.n0;
    const double steps = ceil((double)acl_cl_packed_terms(product, t) / t.k / t.split);
    const double terms = steps * t.k / t.slices, units = ACL_MAX(gpu->compute_units, 1);
    const double busy =
        2 * items * sums * (terms + OVERHEAD_TERMS) * units / (gpu->flops * efficiency);
    const double latency = GROUP_LATENCY + terms * sums * MULTIPLY_ADD_LATENCY +
                           steps * (t.m ? STEP_LATENCY : DIRECT_STEP_LATENCY / 4);

    double held = REGISTERS / (items * (40 + 1.75 * sums));
    if (t.m)
        held = fmin(held,
                    LOCAL_SHARES * (double)gpu->local_bytes / (double)acl_cl_tiling_local_bytes(t));
    held = fmax(floor(held), 1);
    const double groups = ceil(group_count(product, t) / units), rest = fmod(groups, held);
    return floor(groups / held) * hypot(held * busy, latency) +
           (rest > 0 ? hypot(rest * busy, latency) : 0);
}

void acl_cl_cost_product(acl_cl_conv_cost *cost, const acl_gpu *gpu, const acl_cl_product *product,
                         acl_cl_conv_tiling tiling, double efficiency)
{
    const double size = (double)acl_type_size(product->type);
    const double results = acl_cl_product_results(product);
    double bytes =
        size * (acl_cl_product_inputs(product) + acl_cl_product_weights(product, tiling));
    if (acl_cl_product_is_reduced(product, tiling)) {
        const double partial_bytes = results * tiling.split * sizeof(float);
        acl_cl_cost_pass(cost, gpu, partial_bytes + size * results);
        bytes += partial_bytes;
    } else {
        bytes += size * results * (product->residual.kind == ACL_CL_ABSENT ? 1 : 2);
    }
    cost->launches++;
    cost->device_seconds += hypot(arithmetic_seconds(gpu, product, tiling, efficiency),
                                  PRODUCT_TRAFFIC * bytes / gpu->bandwidth);
}

/* The host enqueues while the device works. Time that the device saves is still worth a little when
 * the host is the slower, since other nodes may use it. */
double acl_cl_conv_seconds(acl_cl_conv_cost cost, const acl_gpu *gpu)
{
    const double host = cost.launches * gpu->launch_seconds;
    const double device = cost.device_seconds + LAUNCH_ON_DEVICE * host;
    return fmax(host, device) + 0.1 * device;
}
