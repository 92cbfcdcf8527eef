/* Bounds the work of an operator's reference code, and folds the nodes that a check can afford. */

#include "passes/work.h"

#include "graph/check.h"
#include "passes/lazy_constant.h"

double acl_node_work(const acl_node *node)
{
    if (node->op->flags & ACL_OP_VIEW)
        return 0;
    const double reads = node->op->reads_per_result ? node->op->reads_per_result(node) : 0;
    double work = (double)node->multiply_adds + (double)node->scratch_bytes +
                  reads * (double)acl_desc_count(acl_node_output(node, 0));
    for (size_t i = 0; i < node->outputs.count; i++)
        work += (double)acl_desc_bytes(acl_node_output(node, i));
    for (size_t i = 0; i < node->inputs.count && !(node->op->flags & ACL_OP_SHAPE_ONLY); i++)
        if (acl_node_value(node, i))
            work += (double)acl_desc_count(acl_node_input(node, i));
    return work;
}

static bool can_afford(const acl_node *node, double *spent)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_desc_count(acl_node_output(node, i)) > ACL_SMALL_TENSOR)
            return false;
    const double work = acl_node_work(node);
    if (work > 16 * ACL_SMALL_TENSOR || *spent > ACL_MOST_WORK / 2)
        return false;
    *spent += work;
    return true;
}

/* An operand that is no larger than the result goes back to being a lazy constant. Making it again
 * for another reader then costs no more than the fold did. */
static void fold_with_data(const acl_node *node)
{
    const size_t count = node->op->flags & ACL_OP_SHAPE_ONLY ? 0 : node->inputs.count;
    for (size_t i = 0; i < count; i++)
        if (acl_node_value(node, i))
            acl_constant_data(node->arena, acl_node_value(node, i));
    acl_arena *storage = acl_arena_child(node->arena);
    acl_node_evaluate(storage, node);
    if (node->outputs.count == 1)
        node->outputs.items[0]->storage = storage;
    for (size_t i = 0; i < count; i++) {
        acl_value *operand = acl_node_value(node, i);
        if (operand && operand->lazy &&
            acl_desc_count(&operand->desc) <= acl_desc_count(acl_node_output(node, 0)))
            acl_release_constant(operand);
    }
}

void acl_fold_node(const acl_node *node, double *spent)
{
    bool has_data = true;
    for (size_t i = 0; i < node->inputs.count && !(node->op->flags & ACL_OP_SHAPE_ONLY); i++)
        has_data &= !acl_node_value(node, i) || acl_has_contents(acl_node_value(node, i));

    if (has_data && (node->op->flags & ACL_OP_VIEW)) {
        acl_node_value(node, 0)->storage = NULL; /* it is shared now */
        node->outputs.items[0]->lazy = acl_node_value(node, 0)->lazy;
        acl_node_evaluate(node->arena, node);
    } else if (has_data && (!spent || can_afford(node, spent))) {
        fold_with_data(node);
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        node->outputs.items[i]->kind = ACL_CONSTANT;
        node->outputs.items[i]->producer = NULL;
    }
}
