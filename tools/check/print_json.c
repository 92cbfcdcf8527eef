/* A checked model as one line of JSON. */

#include "tools/check/print.h"
#include "tools/check/summary.h"
#include "tools/common/json.h"

#include <stdlib.h>

static json_t *diagnostics_of(const acl_report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < acl_report_count(report); i++) {
        const acl_diagnostic *diagnostic = acl_report_diagnostic(report, i);
        bool is_error = diagnostic->severity == ACL_SEVERITY_ERROR;
        json_t *entry = json_object();
        cli_json_set(entry, "severity", json_string(is_error ? "error" : "warning"));
        cli_json_set(entry, "file", cli_json_text(diagnostic->file));
        cli_json_set(entry, "line", json_integer(diagnostic->line));
        cli_json_set(entry, "column", json_integer(diagnostic->column));
        cli_json_set(entry, "node", cli_json_text(diagnostic->node));
        cli_json_set(entry, "message", cli_json_text(diagnostic->message));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *add_named(json_t *list, const char *name)
{
    json_t *entry = json_object();
    cli_json_set(entry, "name", cli_json_text(name));
    json_array_append_new(list, entry);
    return entry;
}

/* A node's costs stand with its first result alone, so that the entries add up to the totals. */
static void add_node(json_t *list, const acl_node_info *node, bool show_backends)
{
    for (size_t row = 0; row < check_row_count(node); row++) {
        json_t *entry = add_named(list, check_row_name(node, row));
        cli_json_set(entry, "op", cli_json_text(node->op));
        cli_json_describe(entry, check_row_tensor(node, row));
        cli_json_set(entry, "line", json_integer(node->line));
        cli_json_set(entry, "parameters", json_integer(row ? 0 : node->parameters));
        cli_json_set(entry, "multiply_adds", json_integer(row ? 0 : node->multiply_adds));
        if (show_backends) {
            cli_json_set(entry, "backend", cli_json_text(node->backend));
            cli_json_set(entry, "reason", cli_json_text(node->reason));
        }
    }
}

static json_t *totals_of(const acl_plan *plan)
{
    check_totals sums = check_add_up(plan);
    json_int_t peak = (json_int_t)acl_plan_peak_bytes(plan);
    json_t *totals = json_object();
    cli_json_set(totals, "nodes", json_integer((json_int_t)acl_plan_node_count(plan)));
    cli_json_set(totals, "parameters", json_integer(sums.parameters));
    cli_json_set(totals, "multiply_adds", json_integer(sums.multiply_adds));
    cli_json_set(totals, "weight_bytes", json_integer((json_int_t)acl_plan_weight_bytes(plan)));
    cli_json_set(totals, "peak_bytes", peak ? json_integer(peak) : json_null());
    cli_json_set(totals, "device_peak_bytes",
                 acl_plan_device(plan) ? json_integer((json_int_t)acl_plan_device_peak_bytes(plan))
                                       : json_null());
    return totals;
}

void check_print_json(const check_result *result)
{
    const acl_plan *plan = result->plan;
    json_t *inputs = json_array();
    json_t *nodes = json_array();
    json_t *outputs = json_array();
    for (size_t i = 0; plan && i < acl_plan_input_count(plan); i++)
        cli_json_describe(add_named(inputs, acl_plan_input(plan, i)->name),
                          acl_plan_input(plan, i));
    for (size_t i = 0; plan && i < acl_plan_node_count(plan); i++)
        add_node(nodes, acl_plan_node(plan, i), result->show_backends);
    const acl_tensor **shown = check_output_tensors(plan);
    for (size_t i = 0; plan && i < acl_plan_output_count(plan); i++) {
        json_t *entry = add_named(outputs, acl_plan_output_name(plan, i));
        cli_json_set(entry, "from", cli_json_text(acl_plan_output_source(plan, i)));
        cli_json_describe(entry, shown[i]);
    }
    free(shown);

    json_t *object = json_object();
    cli_json_set(object, "model", cli_json_text(result->path));
    cli_json_set(object, "ok", json_boolean(result->ok));
    cli_json_set(object, "diagnostics", diagnostics_of(result->report));
    cli_json_set(object, "inputs", inputs);
    cli_json_set(object, "nodes", nodes);
    cli_json_set(object, "outputs", outputs);
    cli_json_set(object, "device", cli_json_text(plan ? acl_plan_device(plan) : NULL));
    cli_json_set(object, "totals", plan ? totals_of(plan) : json_null());
    cli_json_print(object);
}
