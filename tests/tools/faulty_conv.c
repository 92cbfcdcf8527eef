/* Plants a fault in the cpu's convolution: with 7 filters, one element comes out too large by 1.
 * The linker routes the back end's calls here. */

#include "backends/cpu/algorithms.h"
#include "ops/nn/conv.h"

enum { FAULTY_FILTERS = 7, FAULTY_ELEMENT = 10 }; /* channels-last: channel 3 of the second pixel */

acl_cpu_algorithm real_conv __asm__("__real_acl_cpu_conv");
acl_cpu_algorithm faulty_conv __asm__("__wrap_acl_cpu_conv");

static void run_wrongly(const void *state, const acl_data *data, acl_pool *pool)
{
    const acl_kernel *sound = state;
    sound->run(sound->state, data, pool);
    ((float *)data->outputs[0])[FAULTY_ELEMENT] += 1;
}

acl_kernel faulty_conv(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    acl_kernel kernel = real_conv(context, kernels, node);
    if (((const acl_conv_params *)node->params)->filters == FAULTY_FILTERS) {
        kernel.state = acl_duplicate(context->arena, &kernel, 1, sizeof kernel);
        kernel.run = run_wrongly;
    }
    return kernel;
}
