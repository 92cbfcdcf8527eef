/* Finds a value by its name, and makes an output of it. */

#include "passes/validate/validate.h"

#include <string.h>

static const acl_output *output_named(const acl_graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (strcmp(graph->outputs.items[i].name, name) == 0)
            return &graph->outputs.items[i];
    return NULL;
}

static acl_value *value_named(const acl_graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->values.count; i++)
        if (strcmp(graph->values.items[i]->name, name) == 0)
            return graph->values.items[i];
    return NULL;
}

/* The first from `start` on. */
static const acl_alias *alias_named(const acl_graph *graph, size_t start, const char *name)
{
    for (size_t i = start; i < graph->aliases.count; i++)
        if (strcmp(graph->aliases.items[i].name, name) == 0)
            return &graph->aliases.items[i];
    return NULL;
}

static acl_value *refuse(const acl_graph *graph, const char *name, const char *reason,
                         acl_report *report)
{
    acl_report_error(report, (acl_location){.source = graph->source},
                     "there is no value '%s' to make an output of%s", name, reason);
    return NULL;
}

/* The checked value has the name of the source's, which is unique. */
static acl_value *follow(const acl_graph *graph, const acl_alias *alias, acl_report *report)
{
    if (alias_named(graph, (size_t)(alias - graph->aliases.items) + 1, alias->name))
        return refuse(graph, alias->name,
                      ": the file has several tensors of that name; acl-check lists names that "
                      "differ",
                      report);
    if (!alias->value)
        return refuse(graph, alias->name,
                      ": the file's tensor is unused, or was folded into a quantised operator, "
                      "made an attribute or rearranged; take one before or after it, such as a "
                      "quantised result",
                      report);
    acl_value *value = value_named(graph, alias->value->name);
    return value ? value : refuse(graph, alias->name, ": its branch is not taken", report);
}

static acl_value *refuse_unknown(const acl_graph *graph, const char *name, acl_report *report)
{
    acl_speller speller = {name};
    for (size_t i = 0; i < graph->outputs.count; i++)
        acl_speller_offer(&speller, graph->outputs.items[i].name);
    for (size_t i = 0; i < graph->aliases.count; i++)
        if (graph->aliases.items[i].value)
            acl_speller_offer(&speller, graph->aliases.items[i].name);
    for (size_t i = 0; i < graph->values.count; i++)
        acl_speller_offer(&speller, graph->values.items[i]->name);
    return refuse(graph, name,
                  speller.best ? acl_speller_hint(&speller).text : "; acl-check lists the names",
                  report);
}

/* NULL, once that is reported. Every node bears the name of one of its results. */
static acl_value *find_value(const acl_graph *graph, const char *name, acl_report *report)
{
    const acl_alias *alias = alias_named(graph, 0, name);
    if (alias)
        return follow(graph, alias, report);
    acl_value *value = value_named(graph, name);
    return value ? value : refuse_unknown(graph, name, report);
}

void acl_add_output(acl_graph *checked, const char *name, acl_report *report)
{
    acl_value *value = output_named(checked, name) ? NULL : find_value(checked, name, report);
    if (!value)
        return;
    const acl_output output = {acl_copy_string(checked->arena, name, strlen(name)), value,
                               value->where};
    ACL_PUSH(checked->arena, checked->outputs, output);
}
