/* random_normal and random_uniform, which draw the reference's numbers. */

#include "ops/math/random.h"
#include "backends/opencl/runtime/launch_plan.h"
#include "ops/registry.h"

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_random_params *params = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    const bool is_normal = node->op == &acl_op_random_normal;
    const uint64_t seed = 0, stream = acl_random_stream(node);
    acl_cl_launch *launch = acl_cl_add_launch(plan, "random", "draw", result->type);
    acl_cl_pass_bytes(launch, &seed, sizeof seed); /* the driver's set_seed() replaces it */
    acl_cl_pass_bytes(launch, &stream, sizeof stream);
    acl_cl_pass_int(launch, is_normal);
    acl_cl_pass_real(launch, is_normal ? params->mean : params->low);
    acl_cl_pass_real(launch, is_normal ? params->deviation : params->high);
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, acl_desc_count(result));
    acl_cl_spread(plan, launch, acl_divide_up(acl_desc_count(result), 2), 1, 1);
}

ACL_CL_ALGORITHM(random, NULL, NULL, compose);
