/* Validates a model, writes it as the text of a graph file, and validates that in turn. */

#include "tools/import/convert.h"

#include <string.h>

#include "api/planning.h"
#include "base/diagnostics/report.h"
#include "formats/yaml/read.h"
#include "passes/validate/validate.h"
#include "tools/common/program.h"

static const acl_bindings nothing_given;

typedef struct trial {
    const acl_graph *checked;
    acl_report *report;
} trial;

/* A size of 0 leaves every extent free. */
static trial validate_at(acl_arena *arena, const acl_graph *graph, int64_t size)
{
    acl_bindings bindings = acl_bind_free_extents(arena, graph, &nothing_given, size);
    acl_validation validation = {ACL_FOR_LOADING, size ? &bindings : NULL, false, &acl_api_hooks};
    acl_report *report = acl_report_in(arena);
    return (trial){acl_validate(arena, graph, &validation, report), report};
}

static bool same_result(const acl_value *a, const acl_value *b)
{
    return a->known == b->known && (!a->known || (acl_same_shape(&a->desc, &b->desc) &&
                                                  acl_same_encoding(&a->desc, &b->desc)));
}

static bool same_nodes(const acl_graph *a, const acl_graph *b)
{
    bool same = a->nodes.count == b->nodes.count;
    for (size_t n = 0; same && n < a->nodes.count; n++) {
        const acl_node *left = a->nodes.items[n], *right = b->nodes.items[n];
        same = strcmp(left->op->name, right->op->name) == 0 &&
               left->outputs.count == right->outputs.count;
        for (size_t i = 0; same && i < left->outputs.count; i++)
            same = same_result(left->outputs.items[i], right->outputs.items[i]);
    }
    return same;
}

static bool reads_back(acl_arena *arena, const acl_yaml_document *document, const char *path,
                       const acl_graph *checked, int64_t size, acl_report *report)
{
    acl_graph *copy = acl_yaml_read(arena, path, document->text, NULL, report);
    if (!copy || acl_report_errors(report) > 0)
        return false;
    copy->weights = &document->weights;
    trial again = validate_at(arena, copy, size);
    if (acl_report_errors(again.report) == 0)
        return same_nodes(checked, again.checked);
    acl_report_merge(report, again.report);
    return false;
}

bool import_convert(acl_arena *arena, const acl_graph *source, acl_yaml_naming naming,
                    const import_target *target, import_result *result, acl_report *report)
{
    int64_t size = acl_find_trial_size(
        arena, source, &(acl_validation){.bindings = &nothing_given, .hooks = &acl_api_hooks});
    trial original = validate_at(arena, source, size);
    acl_report_merge(report, original.report);
    if (acl_report_errors(report) > 0)
        return false;
    *result = (import_result){source, .checked = size > 0};

    /* If the short form does not hold, everything is spelt out. */
    const acl_graph *guides[] = {original.checked, NULL};
    acl_report *faults = NULL;
    for (size_t i = 0; i < ACL_COUNT(guides); i++) {
        if (!acl_yaml_write(arena, source, guides[i], naming, target->weights_name,
                            &result->document, report))
            return false;
        faults = acl_report_in(arena);
        if (reads_back(arena, &result->document, target->graph_path, original.checked, size,
                       faults))
            return true;
    }
    acl_report_error(report, ACL_IN_FILE(source->source->name),
                     "as a graph file it would not read back the same, so nothing was written; "
                     "acl-run and the library take the model as it is");
    acl_report_merge(report, faults);
    return false;
}
