/* What the back ends share: questions about a node, and about the nodes that it may be fused with.
 */

#include "backend/backend.h"

#include "backend/fused_group.h"

const acl_domain *acl_device_domain(const acl_node *node)
{
    const bool on_device = node->backend && node->backend->on_device;
    return on_device && !node->checked_input ? acl_run_time_domain(node) : NULL;
}

double acl_node_traffic(const acl_node *node)
{
    double bytes = 0;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            bytes += (double)acl_desc_bytes(acl_node_input(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        bytes += (double)acl_desc_bytes(acl_node_output(node, i));
    return bytes;
}

const acl_op acl_op_fused_group = {.name = "fused_group"};

const acl_node *acl_fusable_reader(const acl_readers *readers, const acl_node *node, size_t index)
{
    const acl_users *list = &readers->of[node->outputs.items[0]->id];
    const acl_node *reader = index < list->count ? list->items[index] : NULL;
    const bool is_fusable = reader && node->outputs.count == 1 &&
                            acl_same_placement(reader, node) && !readers->is_taken[reader->id];
    return is_fusable ? reader : NULL;
}

const acl_node *acl_sole_reader(const acl_readers *readers, const acl_node *node)
{
    const acl_value *result = node->outputs.items[0];
    const acl_node *reader = acl_fusable_reader(readers, node, 0);
    const bool is_sole = reader && readers->of[result->id].count == 1;
    return is_sole && acl_node_value(reader, 0) == result ? reader : NULL;
}
