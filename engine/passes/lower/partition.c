/* Finds the cheapest path through the nodes in running order, with a state for each side. Changing
 * sides costs a wait, and a copy of all that is live at that point, which is an upper bound. */

#include "passes/lower/partition.h"

#include <math.h>

/* Costs are rough, and a device takes time to open and power to run, so it must win clearly. */
#define DEVICE_HANDICAP 1.25

/* At index i, the bytes that are live just before node i; at the last, the outputs. */
static double *live_bytes(acl_arena *arena, const acl_graph *graph)
{
    size_t count = graph->nodes.count;
    size_t *last_read = ACL_NEW_ARRAY(arena, size_t, graph->values.count); /* plus 1; 0 for never */
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < graph->nodes.items[i]->inputs.count; k++)
            if (acl_node_value(graph->nodes.items[i], k))
                last_read[acl_node_value(graph->nodes.items[i], k)->id] = i + 1;
    for (size_t i = 0; i < graph->outputs.count; i++)
        last_read[graph->outputs.items[i].value->id] = count + 1;

    double *live = ACL_NEW_ARRAY(arena, double, count + 2); /* first, the changes */
    for (size_t i = 0; i < graph->values.count; i++) {
        const acl_value *value = graph->values.items[i];
        if (last_read[i] == 0 || acl_value_is_constant(value))
            continue;
        live[value->producer ? value->producer->id + 1 : 0] += (double)acl_desc_bytes(&value->desc);
        live[last_read[i]] -= (double)acl_desc_bytes(&value->desc);
    }
    for (size_t i = 1; i <= count; i++)
        live[i] += live[i - 1];
    return live;
}

static double crossing(const acl_gpu *gpu, double bytes)
{
    return (gpu->wait_seconds + ACL_LEAST_SAVING_SECONDS) / 2 + bytes / gpu->copy_bandwidth;
}

const bool *acl_partition(acl_arena *arena, const acl_graph *graph, const acl_costs *costs,
                          const acl_gpu *gpu)
{
    size_t count = graph->nodes.count;
    const double *live = live_bytes(arena, graph);
    /* Whether the best way to have node i on a side comes from the other. */
    bool(*crossed)[ACL_SIDES] = acl_allocate(arena, count, sizeof *crossed);
    double best[ACL_SIDES] = {0, INFINITY};
    for (size_t i = 0; i < count; i++) {
        const double before[ACL_SIDES] = {best[ACL_HOST_SIDE], best[ACL_DEVICE_SIDE]};
        for (int side = 0; side < ACL_SIDES; side++) {
            double across = before[1 - side] + crossing(gpu, live[i]);
            crossed[i][side] = across < before[side];
            best[side] = fmin(across, before[side]) +
                         costs[i].seconds[side] * (side == ACL_DEVICE_SIDE ? DEVICE_HANDICAP : 1);
        }
    }

    bool *on_device = ACL_NEW_ARRAY(arena, bool, count);
    int side = best[ACL_DEVICE_SIDE] + crossing(gpu, live[count]) < best[ACL_HOST_SIDE];
    for (size_t i = count; i-- > 0;) {
        on_device[i] = side == ACL_DEVICE_SIDE;
        side = crossed[i][side] ? 1 - side : side;
    }
    return on_device;
}
