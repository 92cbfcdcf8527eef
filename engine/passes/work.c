/* Bounds the work of an operator's reference code, and folds the nodes that a check can afford. */

#include "passes/work.h"

#include <math.h>

#include "graph/check.h"
#include "ops/image/roi_align.h"
#include "ops/nn/pool.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"

/* How many elements go into one element of the result, where `multiply_adds` does not say. */
static double reads_for_each(const acl_node *node)
{
    const acl_op *op = node->op;
    const acl_desc *x = acl_node_input(node, 0);
    if (op == &acl_op_max_pool || op == &acl_op_avg_pool || op == &acl_op_lp_pool) {
        const acl_window_axis *axes = ((const acl_pool_params *)node->params)->window.axes;
        return (double)axes[0].kernel * (double)axes[1].kernel * (double)axes[2].kernel;
    }
    if (op == &acl_op_roi_align) {
        const double samples = (double)((const acl_roi_align_params *)node->params)->samples;
        return 4 * samples * samples + 16 * (double)acl_desc_count(x);
    }
    if (op == &acl_op_grid_sample)
        return pow(4, x->rank - 2);
    if (op == &acl_op_lrn || op == &acl_op_resize || op == &acl_op_top_k ||
        op == &acl_op_detection_postprocess)
        return (double)acl_desc_count(x);
    return 0;
}

double acl_node_work(const acl_node *node)
{
    if (node->op->flags & ACL_OP_VIEW)
        return 0;
    double work = (double)node->multiply_adds + (double)node->scratch_bytes +
                  reads_for_each(node) * (double)acl_desc_count(acl_node_output(node, 0));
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

/* An operand that is no larger than the result goes back to being a recipe. Making it again for
 * another reader then costs no more than the fold did. */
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
