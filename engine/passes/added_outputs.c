/* Finds a value by its name, and makes an output of it. */

#include "passes/added_outputs.h"

#include <string.h>

static bool is_wanted(acl_speller *speller, const char *name)
{
    acl_speller_offer(speller, name);
    return strcmp(name, speller->word) == 0;
}

static acl_value *find_value(const acl_graph *graph, acl_speller *speller)
{
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (is_wanted(speller, graph->outputs.items[i].name))
            return graph->outputs.items[i].value;
    for (size_t i = 0; i < graph->values.count; i++)
        if (is_wanted(speller, graph->values.items[i]->name))
            return graph->values.items[i];
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (node->outputs.count > 0 && is_wanted(speller, node->name))
            return node->outputs.items[0];
    }
    return NULL;
}

/* A block's use is no value of its own, but the last of those inside is usually its result. */
static void suggest_from_block(const acl_graph *graph, acl_speller *speller)
{
    const size_t length = strlen(speller->word);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const char *name = graph->nodes.items[i]->name;
        if (strncmp(name, speller->word, length) == 0 && name[length] == '.')
            speller->best = name;
    }
}

void acl_add_output(acl_graph *checked, const char *name, acl_report *report)
{
    acl_speller speller = {name};
    acl_value *value = find_value(checked, &speller);
    if (!value) {
        suggest_from_block(checked, &speller);
        acl_report_error(report, (acl_location){.source = checked->source},
                         "there is no value '%s' to make an output of%s", name,
                         speller.best ? acl_speller_hint(&speller).text
                                      : "; acl-check lists the names");
        return;
    }
    for (size_t i = 0; i < checked->outputs.count; i++)
        if (checked->outputs.items[i].value == value)
            return;
    const acl_output output = {acl_copy_string(checked->arena, name, strlen(name)), value,
                               value->where};
    ACL_PUSH(checked->arena, checked->outputs, output);
}
