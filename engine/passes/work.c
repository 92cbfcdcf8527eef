/* Bounds the work of an operator's reference code, and folds the nodes that a check can afford. */

#include "passes/work.h"

#include "backend/backend.h"
#include <string.h>

#include "graph/check.h"
#include "graph/setting.h"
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
    for (size_t i = 0; i < acl_operands_read(node); i++)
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
    const size_t count = acl_operands_read(node);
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

static uint64_t hash_desc(uint64_t hash, const acl_desc *desc)
{
    const acl_quantisation *quant = &desc->quant;
    hash = ACL_HASH_WORDS(hash, desc->type, (uint64_t)desc->rank, (uint64_t)quant->axis);
    hash = acl_hash_words(hash, (const uint64_t *)desc->shape, (size_t)desc->rank);
    hash = acl_hash(hash, quant->scales, quant->count * sizeof *quant->scales);
    return acl_hash(hash, quant->zero_points, quant->count * sizeof *quant->zero_points);
}

void acl_key_results(const acl_node *node)
{
    if (node->op->flags & ACL_OP_VIEW) {
        node->outputs.items[0]->key = acl_node_value(node, 0)->key;
        return;
    }
    uint64_t key = acl_hash(ACL_HASH_SEED, node->op->name, strlen(node->op->name));
    key = acl_hash_settings(key, node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value *operand = acl_node_value(node, i);
        const bool is_read = operand && i < acl_operands_read(node);
        key = ACL_HASH_WORDS(key, is_read ? acl_constant_key(operand) : 0);
        key = operand ? hash_desc(key, &operand->desc) : key;
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        node->outputs.items[i]->key = hash_desc(ACL_HASH_WORDS(key, i), acl_node_output(node, i));
}

void acl_fold_node(const acl_node *node, double *spent)
{
    bool has_data = true, has_blocks = false; /* of which a dry run has only the outline */
    for (size_t i = 0; i < acl_operands_read(node); i++) {
        const acl_value *operand = acl_node_value(node, i);
        has_data &= !operand || acl_has_contents(operand);
        has_blocks |= operand && operand->lazy && operand->lazy->blocks;
    }
    if (has_data && !spent)
        acl_key_results(node);

    if (has_data && (node->op->flags & ACL_OP_VIEW)) {
        acl_node_value(node, 0)->storage = NULL; /* it is shared now */
        node->outputs.items[0]->lazy = acl_node_value(node, 0)->lazy;
        acl_node_evaluate(node->arena, node);
    } else if (has_data && (!spent || (!has_blocks && can_afford(node, spent)))) {
        fold_with_data(node);
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        node->outputs.items[i]->kind = ACL_CONSTANT;
        node->outputs.items[i]->producer = NULL;
    }
}

bool acl_fills_an_output(const acl_graph *graph, const acl_node *node)
{
    const acl_value *result = node->outputs.items[0];
    const bool fills = node->multiply_adds == 0 &&
                       acl_desc_count(&result->desc) > 16 * ACL_SMALL_TENSOR &&
                       acl_node_traffic(node) < 1.3 * (double)acl_desc_bytes(&result->desc);
    for (size_t i = 0; fills && i < graph->outputs.count; i++)
        if (graph->outputs.items[i].value == result)
            return true;
    return false;
}
