/* Finds the nodes that --keep-float names. */

#include <fnmatch.h>
#include <string.h>

#include "tools/quantize/scheme.h"

/* By the name itself, by a block that holds it, or by a shell pattern. */
static bool matches(const char *pattern, const char *name)
{
    size_t length = strlen(pattern);
    return (strncmp(name, pattern, length) == 0 && (!name[length] || name[length] == '.')) ||
           fnmatch(pattern, name, 0) == 0;
}

static bool keep_matches(const quantize_network *network, const char *pattern)
{
    bool found = false;
    for (size_t n = 0; n < network->checked->nodes.count; n++) {
        const acl_node *node = network->checked->nodes.items[n];
        bool is_named = matches(pattern, node->name);
        for (size_t i = 0; i < node->outputs.count; i++)
            is_named |= matches(pattern, node->outputs.items[i]->name);
        quantize_origin *origin = acl_map_get(&network->origins, node->outputs.items[0]->name);
        origin->kept |= is_named;
        found |= is_named;
    }
    return found;
}

static bool reject_unknown(acl_arena *arena, const acl_graph *graph, const char *pattern,
                           acl_report *report)
{
    acl_speller speller = {pattern};
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const char *name = graph->nodes.items[n]->name;
        acl_speller_offer(&speller, name);
        for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
            acl_speller_offer(&speller, acl_copy_string(arena, name, (size_t)(dot - name)));
    }
    return acl_report_error(
        report, ACL_NOWHERE, "--keep-float: no node or block matches '%s'%s", pattern,
        speller.best ? acl_speller_hint(&speller).text : "; acl-check lists the model's nodes");
}

static bool keep_list(acl_arena *arena, const quantize_network *network, const char *list,
                      acl_report *report)
{
    if (strchr(list, ',') && keep_matches(network, list)) /* a name may hold a comma */
        return true;
    bool known = true;
    for (const char *next = list; next;) {
        size_t length = strcspn(next, ",");
        const char *pattern = acl_copy_string(arena, next, length);
        if (!keep_matches(network, pattern))
            known = reject_unknown(arena, network->checked, pattern, report);
        next = next[length] ? next + length + 1 : NULL;
    }
    return known;
}

bool quantize_name_nodes(acl_arena *arena, quantize_network *network, cli_words kept,
                         acl_report *report)
{
    for (size_t n = 0; n < network->checked->nodes.count; n++) {
        const acl_node *node = network->checked->nodes.items[n];
        quantize_origin *origin = ACL_NEW(arena, quantize_origin);
        origin->name = node->name;
        acl_map_put(arena, &network->origins, node->outputs.items[0]->name, origin);
    }
    bool known = true;
    for (size_t i = 0; i < kept.count; i++)
        known &= keep_list(arena, network, kept.items[i], report);
    return known;
}

quantize_origin quantize_origin_of(const quantize_network *network, const acl_node *node)
{
    const quantize_origin *origin = acl_map_get(&network->origins, node->outputs.items[0]->name);
    return origin ? *origin : (quantize_origin){node->name};
}
