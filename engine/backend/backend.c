/* What the back ends share. */

#include "backend/backend.h"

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
