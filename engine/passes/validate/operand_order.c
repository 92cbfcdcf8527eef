/* Checks a refused node again with each pair of its operands exchanged, so that no operator needs a
 * rule of its own for that mistake. */

#include "passes/validate/checker.h"

#include <string.h>

#include "base/diagnostics/report.h"
#include "graph/check.h"

/* Only a repeated operand gives a node more, and the order of those is never the fault. */
enum { MOST_OPERANDS = 8 };

static bool add_implied_weights(acl_node *trial)
{
    for (size_t i = trial->inputs.count; i < acl_op_operand_count(trial->op); i++) {
        acl_value *weight = ACL_NEW(trial->arena, acl_value);
        *weight = (acl_value){.name = "", .kind = ACL_CONSTANT, .known = true};
        acl_implied implied = trial->op->operands[i].flags & ACL_WEIGHT
                                  ? trial->op->imply(trial, i, &weight->desc, NULL)
                                  : ACL_NOT_NEEDED;
        if (implied == ACL_CANNOT_IMPLY || !acl_desc_fits(&weight->desc))
            return false;
        acl_node_add_input(trial, implied == ACL_IMPLIED ? weight : NULL);
    }
    return true;
}

static bool is_valid_exchanged(const acl_node *node, size_t given, size_t first, size_t second)
{
    acl_arena *brief = acl_arena_child(node->arena);
    acl_graph *graph = acl_graph_create(brief, NULL);
    acl_node *trial = acl_node_copy(graph, node);
    for (size_t i = 0; i < given; i++)
        acl_node_add_input(trial, acl_node_value(node, i == first    ? second
                                                       : i == second ? first
                                                                     : i));
    for (size_t i = 0; i < node->outputs.count; i++)
        acl_node_add_result(graph, trial, "");
    bool valid = acl_node_check_types(trial, NULL) && add_implied_weights(trial) &&
                 acl_node_check(trial, NULL);
    acl_arena_destroy(brief);
    return valid;
}

static bool is_constant(const acl_value *value)
{
    return value->kind == ACL_CONSTANT || value->fixed;
}

/* A picture that is smaller than the kernel would pass for the weights, but is not meant to. */
static bool could_be_swapped(const acl_node *node, size_t first, size_t second)
{
    const acl_value *a = acl_node_value(node, first), *b = acl_node_value(node, second);
    const unsigned flags = acl_op_operand(node->op, second)->flags;
    return a && b && !(flags & ACL_KEYED) &&
           !((flags & ACL_WEIGHT) && is_constant(b) && !is_constant(a));
}

void acl_suggest_operand_order(const acl_node *node, size_t given, acl_report *report)
{
    /* An operator's own suggestion knows more. */
    const acl_diagnostic *last = acl_report_diagnostic(report, acl_report_count(report) - 1);
    if (given > MOST_OPERANDS || strchr(last->message, '?'))
        return;
    for (size_t first = 0; first < given; first++) {
        for (size_t second = first + 1; second < given; second++) {
            if (!could_be_swapped(node, first, second) ||
                !is_valid_exchanged(node, given, first, second))
                continue;
            acl_phrase advice = acl_phrase_of(
                "; are '%.60s' and '%.60s' swapped? The order of the operands is ",
                acl_node_value(node, first)->name, acl_node_value(node, second)->name);
            for (size_t i = 0; i < given; i++)
                acl_phrase_append(&advice, "%s%s", i ? ", " : "",
                                  acl_op_operand(node->op, i)->name);
            acl_report_extend(report, advice.text);
            return;
        }
    }
}
