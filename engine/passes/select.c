/* Gives each node to a back end: by its pin, by the caller's wish, or by cost. */

#include "passes/select.h"

/* The back end that a name stands for on the target; or NULL, and why there is none. */
static const acl_backend *find(const acl_selection *selection, const char *name, const char **why)
{
    if (acl_same_word(name, "neon")) {
        *why = "the processor has no NEON; say 'cpu', which is NEON on Arm";
        if (!(selection->target->isas & ACL_ISA_BIT(ACL_ISA_NEON)))
            return NULL;
        name = "cpu";
    }
    if (acl_same_word(name, selection->reference->name))
        return selection->reference;
    for (const acl_backend *const *backend = selection->tuned; *backend; backend++)
        if (acl_same_word((*backend)->name, name))
            return *backend;
    *why = "this build does not have it";
    return NULL;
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

/* The cheapest of the tuned back ends that support the node, or else the reference. `refusals`
 * gets what the others said. */
static void place_by_cost(acl_node *node, const acl_selection *selection, acl_phrase *refusals)
{
    double least = 0;
    size_t able = 0;
    node->backend = selection->reference;
    for (const acl_backend *const *backend = selection->tuned; *backend; backend++) {
        const char *why = (*backend)->refusal(node, selection->target);
        if (why) {
            acl_phrase_append(refusals, "%snot on %s: %s", refusals->text[0] ? "; " : "",
                              (*backend)->name, why);
            continue;
        }
        double cost = (*backend)->cost(node, selection->target);
        if (able++ == 0 || cost < least) {
            least = cost;
            node->backend = *backend;
        }
    }
    if (refusals->text[0])
        node->reason = acl_format(node->arena, "%s", refusals->text);
    else
        node->reason = able > 1 ? "the lowest cost" : "the only tuned back end";
}

static bool place(acl_node *node, const acl_backend *named, const acl_selection *selection,
                  acl_report *report)
{
    if (named && !named->refusal(node, selection->target)) {
        node->backend = named;
        node->reason = "asked for";
        return true;
    }
    acl_phrase refusals = {""};
    place_by_cost(node, selection, &refusals);
    if (selection->fallback || (!named && node->backend != selection->reference))
        return true;
    return acl_reject_at(report, ACL_UNSUPPORTED, node, node->where,
                         "it would fall back to %s, which is not allowed (%s)", node->backend->name,
                         refusals.text);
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
        if (node->pin && !acl_same_word(node->pin, "auto"))
            placed &= place_pinned(node, selection, report);
        else
            placed &= place(node, named, selection, report);
    }
    return placed;
}

const acl_backend *acl_select_for(const acl_node *node, const acl_backend *preferred,
                                  const acl_selection *selection)
{
    if (preferred && preferred->channels_last && !preferred->refusal(node, selection->target))
        return preferred;
    for (const acl_backend *const *backend = selection->tuned; *backend; backend++)
        if (!(*backend)->refusal(node, selection->target))
            return *backend;
    return selection->reference;
}
