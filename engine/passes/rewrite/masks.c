/* Finds the ways in which exporters mask an attention's scores, and joins them into one mask. */

#include "passes/rewrite/masks.h"

#include "ops/math/binary.h"
#include "passes/rewrite/match.h"

/* NaN unless the operand is a constant of one element. */
static double number_of(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    const bool is_number =
        value && acl_value_is_constant(value) && value->data && acl_desc_count(&value->desc) == 1;
    return is_number ? acl_load(&value->desc, value->data, 0) : NAN;
}

/* Adding a score to a number so low leaves that as it is, so to choose it is to add it. */
static bool hides(const acl_node *node, size_t operand)
{
    return number_of(node, operand) <= -1e30;
}

static size_t other_arm(size_t arm)
{
    return arm == ACL_WHERE_A ? ACL_WHERE_B : ACL_WHERE_A;
}

/* Whether a node adds to the scores in this operand, hides some, or keeps them finite. */
static bool masks(const acl_node *node, size_t scores)
{
    if (acl_is_plain(node, &acl_op_where))
        return scores != ACL_WHERE_CONDITION && hides(node, other_arm(scores));
    return node->inputs.count == 2 &&
           (acl_is_plain(node, &acl_op_add) ||
            (acl_is_plain(node, &acl_op_max) && hides(node, 1 - scores)));
}

static bool match_matmul(const acl_editor *editor, const acl_node *source, acl_masking *found)
{
    found->scale = 1;
    const int scaled = acl_scaled_operand(source, &found->scale);
    found->matmul = scaled >= 0 ? acl_editor_sole_source(editor, source, (size_t)scaled) : source;
    return acl_is_plain(found->matmul, &acl_op_matmul);
}

static bool match_steps(const acl_editor *editor, const acl_node *node, acl_masking *found)
{
    if (found->by_item[1] && acl_is_plain(node, &acl_op_reshape)) {
        found->by_item[0] = node->outputs.items[0];
        return match_matmul(editor, acl_editor_sole_source(editor, node, 0), found);
    }
    if (!found->by_item[1] && match_matmul(editor, node, found))
        return true;
    const size_t count = found->count;
    for (size_t i = 0; node && count < ACL_MOST_MASKS && i < node->inputs.count; i++) {
        found->steps[count] = (acl_mask_step){node, i};
        found->count = count + 1;
        if (masks(node, i) && match_steps(editor, acl_editor_sole_source(editor, node, i), found))
            return true;
    }
    return false;
}

bool acl_are_by_item(const acl_desc *scores, const acl_desc *before, const acl_desc *after)
{
    return scores->rank == 3 && before->rank == 4 && acl_same_shape(before, after) &&
           before->shape[2] == scores->shape[1] && before->shape[3] == scores->shape[2];
}

bool acl_match_masking(const acl_editor *editor, const acl_node *softmax, acl_masking *found)
{
    const acl_node *view = acl_sole_source_of(editor, softmax, 0, &acl_op_reshape);
    const acl_desc *scores = acl_node_output(softmax, 0);
    *found = (acl_masking){.by_item = {NULL, view ? acl_node_value(view, 0) : NULL}};
    return match_steps(editor, acl_editor_sole_source(editor, view ? view : softmax, 0), found) &&
           acl_same_shape(acl_node_output(found->matmul, 0), scores) &&
           (!view || acl_are_by_item(scores, &found->by_item[0]->desc, &found->by_item[1]->desc));
}

static acl_value *insert_serving(acl_editor *editor, acl_node *next, const acl_op *op,
                                 acl_value *const *operands, size_t count)
{
    acl_node *node = acl_editor_insert(editor, next, op, operands, count);
    node->serves = true;
    acl_editor_check(editor, node);
    return node->outputs.items[0];
}

/* The mask is what the steps would make of scores that are all 0. */
acl_value *acl_join_masks(acl_editor *editor, acl_node *next, const acl_masking *found)
{
    const acl_mask_step *only = found->count == 1 ? found->steps : NULL;
    if (only && only->node->op == &acl_op_where &&
        number_of(only->node, other_arm(only->scores)) == -INFINITY) {
        acl_value *condition = acl_node_value(only->node, ACL_WHERE_CONDITION);
        return only->scores == ACL_WHERE_A
                   ? condition
                   : insert_serving(editor, next, &acl_op_not, &condition, 1);
    }
    acl_value *mask = NULL;
    for (size_t i = found->count; i-- > 0;) {
        const acl_node *node = found->steps[i].node;
        const size_t scores = found->steps[i].scores;
        if (!mask && node->op == &acl_op_add) {
            mask = acl_node_value(node, 1 - scores);
            continue;
        }
        static const double zero = 0;
        acl_value *operands[] = {acl_node_value(node, 0), acl_node_value(node, 1),
                                 acl_node_value(node, 2)};
        operands[scores] =
            mask ? mask
                 : acl_graph_add_constant(editor->graph, node->name,
                                          &(acl_desc){operands[scores]->desc.type}, &zero);
        mask = insert_serving(editor, next, node->op, operands, node->inputs.count);
    }
    return mask;
}
