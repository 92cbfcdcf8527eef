/* Plants a fault in the cpu's dense layer: with 71 units, the first row comes out too large by 5%.
 * The linker routes the back end's calls here. */

#include "backends/cpu/algorithms.h"

enum { FAULTY_UNITS = 71 };

acl_cpu_algorithm real_dense __asm__("__real_acl_cpu_dense");
acl_cpu_algorithm faulty_dense __asm__("__wrap_acl_cpu_dense");

static void multiply_wrongly(const void *state, const acl_data *data, acl_pool *pool)
{
    const acl_kernel *sound = state;
    sound->run(sound->state, data, pool);
    for (int unit = 0; unit < FAULTY_UNITS; unit++)
        ((float *)data->outputs[0])[unit] *= 1.05F;
}

acl_kernel faulty_dense(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    acl_kernel kernel = real_dense(context, kernels, node);
    const acl_desc *y = acl_node_output(node, 0);
    if (y->rank == 2 && y->shape[1] == FAULTY_UNITS) {
        kernel.state = acl_duplicate(context->arena, &kernel, 1, sizeof kernel);
        kernel.run = multiply_wrongly;
    }
    return kernel;
}
