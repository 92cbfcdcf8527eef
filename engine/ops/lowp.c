/* The low-precision product's arithmetic, as the reference back end runs it. */

#include "ops/lowp.h"

#include "ops/conv.h"
#include "ops/fully_connected.h"
#include "ops/matmul.h"
#include "ops/registry.h"

const acl_lowp *acl_node_lowp(const acl_node *node)
{
    if (node->op == &acl_op_conv)
        return ((const acl_conv_params *)node->params)->lowp;
    if (node->op == &acl_op_fully_connected)
        return ((const acl_fully_connected_params *)node->params)->lowp;
    if (node->op == &acl_op_matmul)
        return ((const acl_matmul_params *)node->params)->lowp;
    return NULL;
}
