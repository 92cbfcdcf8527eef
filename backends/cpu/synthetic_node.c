/* Lets an algorithm have another prepare a part of its work. */

#include "backends/cpu/synthetic_node.h"

#include "ops/nn/layer.h"

const acl_node *acl_cpu_synthetic_node(acl_arena *arena, const acl_op *op, const void *params,
                                       const float *weights)
{
    acl_node *node = ACL_NEW(arena, acl_node);
    *node = (acl_node){.arena = arena, .op = op, .params = params};
    acl_value *computed = ACL_NEW(arena, acl_value), *constant = ACL_NEW(arena, acl_value);
    *computed = (acl_value){.kind = ACL_RESULT, .desc = {ACL_F32}};
    *constant = (acl_value){.kind = ACL_CONSTANT, .desc = {ACL_F32}, .data = weights};
    for (size_t operand = 0; operand <= ACL_LAYER_RESIDUAL; operand++)
        acl_node_add_input(node, operand == ACL_LAYER_WEIGHT ? constant : computed);
    ACL_PUSH(arena, node->outputs, computed);
    return node;
}

void acl_cpu_run_synthetic(const acl_kernel *kernel, const float *x, const float *bias, void *y,
                           void *scratch, acl_pool *pool)
{
    const void *inputs[ACL_LAYER_RESIDUAL + 1] = {[ACL_LAYER_X] = x, [ACL_LAYER_BIAS] = bias};
    kernel->run(kernel->state, &(acl_data){inputs, &y, scratch}, pool);
}
