/* Gives each node to a back end: by its pin, by the caller's wish, or by cost. */

#include <math.h>

#include "graph/uses.h"
#include "passes/lower/lower.h"

/* ---- Partitioning between the host and a device ---------------------------------------------- */

enum { HOST_SIDE, DEVICE_SIDE, SIDES };

/* Seconds on each side; INFINITY where the node may not run, which is never both. */
typedef struct node_costs {
    double seconds[SIDES];
} node_costs;

/* Costs are rough, and a device takes time to open and power to run, so it must win clearly. */
#define DEVICE_HANDICAP 1.25

/* At index i, the bytes that are live just before node i; at the last, the outputs. */
static double *live_bytes(acl_arena *arena, const acl_graph *graph)
{
    size_t count = graph->nodes.count;
    const size_t *until = acl_live_until(arena, graph);

    double *live = ACL_NEW_ARRAY(arena, double, count + 2); /* first, the changes */
    for (size_t i = 0; i < graph->values.count; i++) {
        const acl_value *value = graph->values.items[i];
        if (until[i] == 0 || acl_value_is_constant(value))
            continue;
        live[value->producer ? value->producer->id + 1 : 0] += (double)acl_desc_bytes(&value->desc);
        live[until[i]] -= (double)acl_desc_bytes(&value->desc);
    }
    for (size_t i = 1; i <= count; i++)
        live[i] += live[i - 1];
    return live;
}

static double crossing(const acl_gpu *gpu, double bytes)
{
    return (gpu->wait_seconds + ACL_LEAST_SAVING_SECONDS) / 2 + bytes / gpu->copy_bandwidth;
}

/* For each node, whether it goes to the device. This is the cheapest path through the nodes in
 * running order, with a state for each side. Changing sides costs a wait, and a copy of all that is
 * live at that point, which is an upper bound. */
static const bool *partition(acl_arena *arena, const acl_graph *graph, const node_costs *costs,
                             const acl_gpu *gpu)
{
    size_t count = graph->nodes.count;
    const double *live = live_bytes(arena, graph);
    /* Whether the best way to have node i on a side comes from the other. */
    bool(*crossed)[SIDES] = acl_allocate(arena, count, sizeof *crossed);
    double best[SIDES] = {0, INFINITY};
    for (size_t i = 0; i < count; i++) {
        const double before[SIDES] = {best[HOST_SIDE], best[DEVICE_SIDE]};
        for (int side = 0; side < SIDES; side++) {
            double across = before[1 - side] + crossing(gpu, live[i]);
            crossed[i][side] = across < before[side];
            best[side] = fmin(across, before[side]) +
                         costs[i].seconds[side] * (side == DEVICE_SIDE ? DEVICE_HANDICAP : 1);
        }
    }

    bool *on_device = ACL_NEW_ARRAY(arena, bool, count);
    int side = best[DEVICE_SIDE] + crossing(gpu, live[count]) < best[HOST_SIDE];
    for (size_t i = count; i-- > 0;) {
        on_device[i] = side == DEVICE_SIDE;
        side = crossed[i][side] ? 1 - side : side;
    }
    return on_device;
}

/* ---- Selection ------------------------------------------------------------------------------- */

/* The back end that a name stands for on the target; or NULL, and why there is none. */
static const acl_backend *find(const acl_selection *selection, const char *name, const char **why)
{
    if (acl_same_word(name, selection->reference->name))
        return selection->reference;
    if (acl_same_word(name, selection->device->name)) {
        *why = selection->why_no_device;
        return selection->target->gpu.name[0] ? selection->device : NULL;
    }
    *why = "the processor has no NEON; say 'cpu', which is NEON on Arm";
    bool has_neon = selection->target->features & ACL_FEATURE_NEON;
    return has_neon || !acl_same_word(name, "neon") ? selection->cpu : NULL;
}

static bool place_pinned(acl_node *node, const acl_selection *selection, acl_report *report)
{
    const char *why;
    const acl_backend *backend = find(selection, node->pin, &why);
    if (backend)
        why = backend->refusal(node, selection->target);
    if (why)
        return acl_reject_at(report, ACL_UNSUPPORTED, node, node->pin_where,
                             "it is pinned to %s, which cannot run it on %s: %s", node->pin,
                             selection->target->name, why);
    node->backend = backend;
    node->reason = "pinned";
    return true;
}

static const char *refusal_of(const acl_backend *backend, const acl_node *node,
                              const acl_selection *selection)
{
    const char *why = backend->refusal(node, selection->target);
    return why ? acl_format(node->arena, "unsupported on %s: %s", backend->name, why) : NULL;
}

static const char *both_reasons(const acl_node *node, const char *first, const char *second)
{
    return first && second ? acl_format(node->arena, "%s; %s", first, second)
           : first         ? first
                           : second;
}

/* On the cpu if it can be. `passed_over` says why it is not somewhere better, or is NULL. */
static void place_on_host(acl_node *node, const acl_selection *selection, const char *passed_over)
{
    const char *refusal = refusal_of(selection->cpu, node, selection);
    node->backend = refusal ? selection->reference : selection->cpu;
    node->reason = both_reasons(node, passed_over, refusal);
}

static void place_named(acl_node *node, const acl_backend *named, const acl_selection *selection)
{
    const char *refusal = refusal_of(named, node, selection);
    node->backend = named;
    node->reason = "asked for";
    if (refusal)
        place_on_host(node, selection, named == selection->cpu ? NULL : refusal);
}

/* Such a node is worth no program on a device. */
static bool runs_once_per_reshape(const acl_node *node)
{
    return node->outputs.items[0]->varies;
}

/* Why `auto` may not put a node on the device, or NULL. */
static const char *why_not_device(const acl_node *node, const acl_selection *selection)
{
    const acl_gpu *gpu = &selection->target->gpu;
    if (!gpu->name[0])
        return "no GPU is known";
    if (gpu->is_cpu)
        return "the OpenCL device is only the processor";
    return refusal_of(selection->device, node, selection);
}

/* For a node that has its place on the host, or its pin. One that is free has no reason yet. */
static node_costs costs_of(const acl_node *node, const acl_selection *selection, bool is_free)
{
    node_costs costs = {{INFINITY, INFINITY}};
    if (!node->backend || runs_once_per_reshape(node))
        return (node_costs){{0, 0}};
    costs.seconds[node->backend->on_device] = node->backend->cost(node, selection->target);
    if (is_free) {
        costs.seconds[DEVICE_SIDE] = selection->device->cost(node, selection->target);
        if (node->backend == selection->reference && !selection->fallback)
            costs.seconds[HOST_SIDE] = INFINITY;
    }
    return costs;
}

static void place_by_cost(acl_node *node, const acl_selection *selection, node_costs costs,
                          bool on_device)
{
    double host = costs.seconds[HOST_SIDE] * 1e3, device = costs.seconds[DEVICE_SIDE] * 1e3;
    const acl_backend *other = on_device ? node->backend : selection->device;
    const char *aside = "";
    if (on_device && device > host)
        aside = ", but its neighbours are here";
    else if (!on_device && device < host)
        aside = ", which would not pay for the transfers";
    if (isfinite(host))
        node->reason = both_reasons(
            node, node->reason,
            acl_format(node->arena, "modelled at %.2g ms, against %.2g on %s%s",
                       on_device ? device : host, on_device ? host : device, other->name, aside));
    if (on_device)
        node->backend = selection->device;
}

static bool is_pinned(const acl_node *node)
{
    return node->pin && !acl_same_word(node->pin, "auto");
}

bool acl_is_left_to_reference(const acl_node *node, const acl_selection *selection)
{
    const char *wanted = is_pinned(node) ? node->pin : selection->named;
    return wanted && acl_same_word(wanted, selection->reference->name);
}

/* Moves nodes from the host to the device where that saves time. */
static void offload(acl_graph *graph, const acl_selection *selection)
{
    size_t count = graph->nodes.count, free_count = 0;
    node_costs *costs = ACL_NEW_ARRAY(graph->arena, node_costs, count);
    bool *is_free = ACL_NEW_ARRAY(graph->arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        acl_node *node = graph->nodes.items[i];
        if (node->backend && !is_pinned(node) && !runs_once_per_reshape(node)) {
            const char *why_not = why_not_device(node, selection);
            node->reason = both_reasons(node, node->reason, why_not);
            is_free[i] = !why_not;
            free_count += is_free[i];
        }
        costs[i] = costs_of(node, selection, is_free[i]);
    }
    if (free_count == 0)
        return;
    const bool *on_device = partition(graph->arena, graph, costs, &selection->target->gpu);
    for (size_t i = 0; i < count; i++)
        if (is_free[i])
            place_by_cost(graph->nodes.items[i], selection, costs[i], on_device[i]);
}

bool acl_select(acl_graph *graph, const acl_selection *selection, acl_report *report)
{
    const char *why = NULL;
    const acl_backend *named = selection->named ? find(selection, selection->named, &why) : NULL;
    if (selection->named && !named)
        return acl_report_failure(report, ACL_UNSUPPORTED, ACL_NOWHERE,
                                  "the back end %s is not to be had on %s: %s", selection->named,
                                  selection->target->name, why);
    bool placed = true;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        if (node->op->flags & ACL_OP_VIEW)
            continue;
        if (is_pinned(node))
            placed &= place_pinned(node, selection, report);
        else if (runs_once_per_reshape(node) && named != selection->reference)
            place_on_host(node, selection, "it follows from shapes, so it runs once for each");
        else if (named)
            place_named(node, named, selection);
        else
            place_on_host(node, selection, NULL);
    }
    if (!named)
        offload(graph, selection);
    return placed;
}

const acl_node *acl_maker_of(const acl_value *value)
{
    while (value->producer && !value->producer->backend)
        value = acl_node_value(value->producer, 0);
    return value->producer;
}

/* NULL under `auto`. */
static const acl_backend *named_backend(const acl_selection *selection)
{
    const char *why;
    return selection->named ? find(selection, selection->named, &why) : NULL;
}

/* A node that a pass has added, or made of several, has the pins of the written ones. */
static bool follows_a_pin(const acl_node *node)
{
    bool found = is_pinned(node);
    for (size_t i = 0; i < node->origins.count; i++)
        found |= is_pinned(node->origins.items[i]);
    return found;
}

const acl_backend *acl_select_for(const acl_node *node, const acl_backend *preferred,
                                  const acl_selection *selection)
{
    const acl_backend *named = named_backend(selection);
    const acl_node *maker = acl_maker_of(acl_node_value(node, 0));
    const bool is_called_for = !selection->fallback || (maker && maker->backend == named);
    if (named && is_called_for && !follows_a_pin(node) && !named->refusal(node, selection->target))
        return named;
    if (preferred && preferred->channels_last && !preferred->refusal(node, selection->target))
        return preferred;
    return selection->cpu->refusal(node, selection->target) ? selection->reference : selection->cpu;
}

void acl_forbid_fallback(const acl_graph *graph, const acl_selection *selection, acl_report *report)
{
    const acl_backend *named = named_backend(selection);
    for (size_t i = 0; i < graph->nodes.count && !selection->fallback; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (!node->backend || node->op == &acl_op_transfer || follows_a_pin(node) ||
            runs_once_per_reshape(node) ||
            (named ? node->backend == named : node->backend != selection->reference))
            continue;
        const acl_node *written =
            node->serves && node->origins.count ? node->origins.items[0] : node;
        const char *what = written == node
                               ? "it"
                               : acl_format(node->arena, "the %s that it needs", node->op->name);
        const char *why = node->reason && written == node
                              ? node->reason
                              : refusal_of(named ? named : selection->cpu, node, selection);
        acl_reject_at(report, ACL_UNSUPPORTED, written, node->where,
                      "%s would fall back to %s, which is not allowed (%s)", what,
                      node->backend->name, why ? why : "a pass has put it there");
    }
}
