/* Puts a joint in the place of each group of nodes that a back end would run as one step. */

#include "passes/lower/fuse_groups.h"

#include "backend/fused_group.h"
#include "passes/rewrite/editor.h"

static bool is_member(const acl_fused_group *joint, const acl_node *node)
{
    for (size_t i = 0; i < joint->count; i++)
        if (joint->members[i] == node)
            return true;
    return false;
}

/* The last member's result always counts, so that a joint has one even if nothing reads it. */
static bool is_seen_outside(const acl_fused_group *joint, const acl_readers *readers, size_t member)
{
    const acl_node_list *list = &readers->of[joint->members[member]->outputs.items[0]->id];
    for (size_t i = 0; i < list->count; i++)
        if (!is_member(joint, list->items[i]))
            return true;
    return member + 1 == joint->count;
}

static void take_operands(acl_node *node, acl_fused_group *joint)
{
    for (size_t i = 0; i < joint->count; i++) {
        const acl_node *member = joint->members[i];
        joint->first_operands[i] = node->inputs.count;
        for (size_t k = 0; k < member->inputs.count; k++) {
            acl_value *value = acl_node_value(member, k);
            acl_node_add_input(node, value && !is_member(joint, value->producer) ? value : NULL);
        }
    }
}

/* Leaves NULL in the places of the other members. */
static void make_joint(acl_graph *graph, acl_fused_group *joint, const acl_readers *readers)
{
    const acl_node *first = joint->members[0];
    acl_node *node = acl_node_create(graph, &acl_op_fused_group, first->name, first->where);
    node->params = joint;
    node->backend = first->backend;
    node->reason = first->reason;
    take_operands(node, joint);
    for (size_t i = 0; i < joint->count; i++) {
        const acl_node *member = joint->members[i];
        acl_editor_credit(node, member);
        node->multiply_adds += ACL_MIN(member->multiply_adds, INT64_MAX - node->multiply_adds);
        readers->is_taken[member->id] = true;
        graph->nodes.items[member->id] = NULL;
        if (!is_seen_outside(joint, readers, i))
            continue;
        if (node->outputs.count == 0)
            graph->nodes.items[member->id] = node;
        member->outputs.items[0]->producer = node;
        ACL_PUSH(graph->arena, node->outputs, member->outputs.items[0]);
    }
}

void acl_fuse_groups(acl_graph *graph, const acl_target *target)
{
    acl_arena *scratch = acl_arena_child(graph->arena);
    const acl_readers readers = acl_readers_of(scratch, graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (readers.is_taken[i] || !node->backend || !node->backend->find_group)
            continue;
        acl_fused_group joint = {0};
        joint.count = node->backend->find_group(node, &readers, target, joint.members);
        if (joint.count > 1)
            make_joint(graph, acl_duplicate(graph->arena, &joint, 1, sizeof joint), &readers);
    }
    acl_arena_destroy(scratch);
    acl_editor_close(&(acl_editor){.graph = graph});
}
