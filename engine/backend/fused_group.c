/* Who reads what, for back ends that look for nodes to join. */

#include "backend/fused_group.h"

#include "base/text.h"

const acl_op acl_op_fused_group = {.name = "joint"};

acl_readers acl_readers_of(acl_arena *arena, const acl_graph *graph)
{
    acl_node_list *of = ACL_NEW_ARRAY(arena, acl_node_list, graph->values.count);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        for (size_t k = 0; k < node->inputs.count; k++)
            if (acl_node_value(node, k))
                ACL_PUSH(arena, of[acl_node_value(node, k)->id], node);
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        ACL_PUSH(arena, of[graph->outputs.items[i].value->id], NULL);
    return (acl_readers){of, ACL_NEW_ARRAY(arena, bool, graph->nodes.count)};
}

const acl_node *acl_fusable_reader(const acl_readers *readers, const acl_node *node, size_t index)
{
    const acl_node_list *list = &readers->of[node->outputs.items[0]->id];
    const acl_node *reader = index < list->count ? list->items[index] : NULL;
    if (!reader || node->outputs.count != 1 || reader->backend != node->backend ||
        readers->is_taken[reader->id])
        return NULL;
    const bool has_same_pin =
        node->pin && reader->pin ? acl_same_word(node->pin, reader->pin) : node->pin == reader->pin;
    return has_same_pin ? reader : NULL;
}

const acl_node *acl_sole_reader(const acl_readers *readers, const acl_node *node)
{
    const acl_value *result = node->outputs.items[0];
    const acl_node *reader = acl_fusable_reader(readers, node, 0);
    const bool is_sole = reader && readers->of[result->id].count == 1;
    return is_sole && acl_node_value(reader, 0) == result ? reader : NULL;
}
