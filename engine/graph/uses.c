/* Walks the uses of a graph's values. */

#include "graph/uses.h"

#include "graph/setting.h"

static void visit_as(const acl_node *user, const acl_node *node, acl_use_visitor *visit,
                     void *context)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            visit(context, acl_node_value(node, i), user);
    for (size_t i = 0, count = node->op ? acl_op_attribute_count(node->op) : 0; i < count; i++) {
        const acl_branch *branch = node->settings[i].branch;
        if (node->settings[i].from)
            visit(context, node->settings[i].from, user);
        for (size_t k = 0; branch && k < branch->nodes.count; k++)
            visit_as(user, branch->nodes.items[k], visit, context);
        for (size_t k = 0; branch && k < branch->results.count; k++)
            visit(context, branch->results.items[k], user);
    }
}

void acl_visit_node_uses(const acl_node *node, acl_use_visitor *visit, void *context)
{
    visit_as(node, node, visit, context);
}

void acl_visit_uses(const acl_graph *graph, acl_use_visitor *visit, void *context)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        acl_visit_node_uses(graph->nodes.items[i], visit, context);
    for (size_t i = 0; i < graph->outputs.count; i++)
        visit(context, graph->outputs.items[i].value, NULL);
    for (size_t i = 0; i < graph->states.count; i++) {
        visit(context, graph->states.items[i].next, NULL);
        if (graph->states.items[i].initial)
            visit(context, graph->states.items[i].initial, NULL);
    }
}

static void count_use(void *counts, const acl_value *value, const acl_node *user)
{
    (void)user;
    ((size_t *)counts)[value->id]++;
}

size_t *acl_count_uses(acl_arena *arena, const acl_graph *graph)
{
    size_t *counts = ACL_NEW_ARRAY(arena, size_t, graph->values.count);
    acl_visit_uses(graph, count_use, counts);
    return counts;
}

typedef struct user_lists {
    acl_arena *arena;
    acl_users *lists;
} user_lists;

static void list_user(void *context, const acl_value *value, const acl_node *user)
{
    const user_lists *self = context;
    ACL_PUSH(self->arena, self->lists[value->id], user);
}

acl_users *acl_list_users(acl_arena *arena, const acl_graph *graph)
{
    user_lists self = {arena, ACL_NEW_ARRAY(arena, acl_users, graph->values.count)};
    acl_visit_uses(graph, list_user, &self);
    return self.lists;
}

typedef struct liveness {
    size_t node_count, *ends;
} liveness;

static void extend_life(void *context, const acl_value *value, const acl_node *user)
{
    const liveness *self = context;
    self->ends[value->id] = (user ? user->id : self->node_count) + 1;
}

size_t *acl_live_until(acl_arena *arena, const acl_graph *graph)
{
    liveness self = {graph->nodes.count, ACL_NEW_ARRAY(arena, size_t, graph->values.count)};
    acl_visit_uses(graph, extend_life, &self);
    return self.ends;
}
