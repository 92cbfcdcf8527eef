/* Prints a checked model as a table for people, as one line of JSON, or for Graphviz. */

#include "tools/check/print.h"

#include <stdio.h>

#include "base/map.h"
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"

typedef struct check_totals {
    int64_t parameters, multiply_adds; /* INT64_MAX if there are more */
} check_totals;

static int64_t saturating_sum(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static check_totals add_up(const acl_plan *plan)
{
    check_totals totals = {0};
    for (size_t i = 0; i < acl_plan_node_count(plan); i++) {
        const acl_node_info *node = acl_plan_node(plan, i);
        totals.parameters = saturating_sum(totals.parameters, node->parameters);
        totals.multiply_adds = saturating_sum(totals.multiply_adds, node->multiply_adds);
    }
    return totals;
}

/* NULL if it could not be inferred. */
static const acl_tensor *row_tensor(const acl_node_info *node, size_t row)
{
    return row < node->result_count ? node->results[row] : NULL;
}

/* A node is shown once for each result, or just once if none could be inferred. */
static size_t row_count(const acl_node_info *node)
{
    for (size_t i = 0; i < node->result_count; i++)
        if (node->results[i])
            return node->result_count;
    return 1;
}

static const char *row_name(const acl_node_info *node, size_t row)
{
    const acl_tensor *tensor = row_tensor(node, row);
    return tensor && tensor->name ? tensor->name : node->name;
}

/* For each output, or NULL where it is not known. */
static const acl_tensor **output_tensors(const acl_plan *plan)
{
    acl_map values = {0};
    for (size_t i = 0; i < acl_plan_input_count(plan); i++)
        acl_map_put(cli_scratch(), &values, acl_plan_input(plan, i)->name,
                    (void *)acl_plan_input(plan, i));
    for (size_t i = 0; i < acl_plan_state_count(plan); i++)
        acl_map_put(cli_scratch(), &values, acl_plan_state(plan, i)->name,
                    (void *)acl_plan_state(plan, i));
    for (size_t i = 0; i < acl_plan_node_count(plan); i++) {
        const acl_node_info *node = acl_plan_node(plan, i);
        for (size_t row = 0; row < row_count(node); row++)
            acl_map_put(cli_scratch(), &values, row_name(node, row), (void *)row_tensor(node, row));
    }
    const size_t count = acl_plan_output_count(plan);
    const acl_tensor **tensors = ACL_NEW_ARRAY(cli_scratch(), const acl_tensor *, count);
    for (size_t i = 0; i < count; i++)
        if (acl_plan_output_source(plan, i))
            tensors[i] = acl_map_get(&values, acl_plan_output_source(plan, i));
    return tensors;
}

typedef const char *alias_getter(const acl_plan *plan, size_t end, size_t index);

/* ---- A table --------------------------------------------------------------------------------- */

static const cli_column columns[] = {
    {"name"},     {"op"},     {"result"}, {"parameters", true}, {"multiply-adds", true},
    {"back end"}, {"reason"},
};
enum { BACKEND_COLUMNS = 2 };

/* Zeros are left out, so that the nodes that cost something stand out. */
static void add_count(cli_table *table, int64_t count)
{
    cli_table_add(table, "%s", count ? cli_count_text(count) : "");
}

static void begin_row(cli_table *table, const char *name, const char *op, const acl_tensor *tensor)
{
    cli_table_end_row(table);
    cli_table_add(table, "%s", name);
    cli_table_add(table, "%s", op);
    cli_table_add(table, "%s", cli_tensor_text(tensor));
}

static void add_node(cli_table *table, const acl_node_info *node, bool show_backends)
{
    begin_row(table, row_name(node, 0), node->op, row_tensor(node, 0));
    add_count(table, node->parameters);
    add_count(table, node->multiply_adds);
    if (show_backends) {
        cli_table_add(table, "%s", node->backend ? node->backend : "-");
        cli_table_add(table, "%s", node->reason ? node->reason : "");
    }
    for (size_t row = 1; row < row_count(node); row++)
        begin_row(table, row_name(node, row), node->op, row_tensor(node, row));
}

/* "args_0:0 (or image)" */
static const char *with_aliases(const acl_plan *plan, const char *name, alias_getter *alias,
                                size_t end)
{
    cli_text text = {0};
    cli_append(&text, "%s", name);
    for (size_t i = 0; alias(plan, end, i); i++)
        cli_append(&text, "%s%s%s", i ? ", " : " (or ", alias(plan, end, i),
                   alias(plan, end, i + 1) ? "" : ")");
    return text.items;
}

static void print_total(const char *title, const char *amount)
{
    printf("%-15s%s\n", title, amount);
}

static void print_totals(const acl_plan *plan, bool show_backends)
{
    check_totals totals = add_up(plan);
    uint64_t peak = acl_plan_peak_bytes(plan);
    cli_text signatures = {0};
    for (size_t i = 0; acl_plan_signature(plan, i); i++)
        cli_append(&signatures, "%s%s", i ? ", " : "", acl_plan_signature(plan, i));
    if (signatures.count)
        print_total("signatures", cli_printable(signatures.items));
    print_total("nodes", cli_count_text((int64_t)acl_plan_node_count(plan)));
    print_total("parameters", cli_count_text(totals.parameters));
    print_total("multiply-adds", cli_count_text(totals.multiply_adds));
    print_total("weights", cli_bytes_text(acl_plan_weight_bytes(plan)));
    print_total("peak memory", peak ? cli_bytes_text(peak) : "not known");
    if (acl_plan_device(plan)) {
        print_total("device", cli_printable(acl_plan_device(plan)));
        print_total("device memory", cli_bytes_text(acl_plan_device_peak_bytes(plan)));
    }
    if (show_backends && acl_plan_step_count(plan)) {
        print_total("steps", cli_count_text((int64_t)acl_plan_step_count(plan)));
        print_total("isa", acl_plan_isa(plan));
    }
}

void check_print_table(const check_result *result)
{
    const acl_plan *plan = result->plan;
    cli_table table = {columns, ACL_COUNT(columns) - (result->show_backends ? 0 : BACKEND_COLUMNS)};
    for (size_t i = 0; i < acl_plan_input_count(plan); i++)
        begin_row(&table,
                  with_aliases(plan, acl_plan_input(plan, i)->name, acl_plan_input_alias, i),
                  "(input)", acl_plan_input(plan, i));
    for (size_t i = 0; i < acl_plan_state_count(plan); i++)
        begin_row(&table, acl_plan_state(plan, i)->name, "(state)", acl_plan_state(plan, i));
    for (size_t i = 0; i < acl_plan_node_count(plan); i++)
        add_node(&table, acl_plan_node(plan, i), result->show_backends);
    const acl_tensor **shown = output_tensors(plan);
    for (size_t i = 0; i < acl_plan_output_count(plan); i++)
        begin_row(&table,
                  with_aliases(plan, acl_plan_output_name(plan, i), acl_plan_output_alias, i),
                  "(output)", shown[i]);
    cli_table_print(&table);
    putchar('\n');
    print_totals(plan, result->show_backends);
}

/* ---- JSON ------------------------------------------------------------------------------------ */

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

static void add_aliases(json_t *entry, const acl_plan *plan, alias_getter *alias, size_t end)
{
    json_t *list = json_array();
    for (size_t i = 0; alias(plan, end, i); i++)
        json_array_append_new(list, cli_json_text(alias(plan, end, i)));
    cli_json_set(entry, "aliases", list);
}

/* A node's costs stand with its first result alone, so that the entries add up to the totals. */
static void add_json_node(json_t *list, const acl_node_info *node, bool show_backends)
{
    for (size_t row = 0; row < row_count(node); row++) {
        json_t *entry = add_named(list, row_name(node, row));
        cli_json_set(entry, "op", cli_json_text(node->op));
        cli_json_describe(entry, row_tensor(node, row));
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
    check_totals sums = add_up(plan);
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

static json_t *states_of(const acl_plan *plan)
{
    json_t *list = json_array();
    for (size_t i = 0; i < acl_plan_state_count(plan); i++) {
        json_t *entry = add_named(list, acl_plan_state(plan, i)->name);
        cli_json_set(entry, "next", cli_json_text(acl_plan_state_next(plan, i)));
        cli_json_describe(entry, acl_plan_state(plan, i));
    }
    return list;
}

void check_print_json(const check_result *result)
{
    const acl_plan *plan = result->plan;
    json_t *inputs = json_array();
    json_t *nodes = json_array();
    json_t *outputs = json_array();
    for (size_t i = 0; plan && i < acl_plan_input_count(plan); i++) {
        json_t *entry = add_named(inputs, acl_plan_input(plan, i)->name);
        cli_json_describe(entry, acl_plan_input(plan, i));
        add_aliases(entry, plan, acl_plan_input_alias, i);
    }
    for (size_t i = 0; plan && i < acl_plan_node_count(plan); i++)
        add_json_node(nodes, acl_plan_node(plan, i), result->show_backends);
    const acl_tensor **shown = output_tensors(plan);
    for (size_t i = 0; plan && i < acl_plan_output_count(plan); i++) {
        json_t *entry = add_named(outputs, acl_plan_output_name(plan, i));
        cli_json_set(entry, "from", cli_json_text(acl_plan_output_source(plan, i)));
        cli_json_describe(entry, shown[i]);
        add_aliases(entry, plan, acl_plan_output_alias, i);
    }
    json_t *signatures = json_array();
    for (size_t i = 0; acl_plan_signature(plan, i); i++)
        json_array_append_new(signatures, cli_json_text(acl_plan_signature(plan, i)));

    json_t *object = json_object();
    cli_json_set(object, "model", cli_json_text(result->path));
    cli_json_set(object, "ok", json_boolean(result->ok));
    cli_json_set(object, "diagnostics", diagnostics_of(result->report));
    cli_json_set(object, "signatures", signatures);
    cli_json_set(object, "inputs", inputs);
    cli_json_set(object, "state", states_of(plan));
    cli_json_set(object, "nodes", nodes);
    cli_json_set(object, "outputs", outputs);
    cli_json_set(object, "device", cli_json_text(plan ? acl_plan_device(plan) : NULL));
    cli_json_set(object, "totals", plan ? totals_of(plan) : json_null());
    cli_json_print(object);
}

/* ---- Graphviz -------------------------------------------------------------------------------- */

/* Vertices are numbered; names appear only in labels. */
typedef struct {
    acl_map vertex_of_value;
    int vertex_count;
} drawing;

/* One line of a quoted label, where Graphviz would expand backslashes and HTML entities. */
static void print_label_line(const char *text)
{
    for (const char *at = cli_printable(text); *at; at++) {
        if (*at == '"' || *at == '\\')
            putchar('\\');
        putchar(*at);
        if (*at == '&')
            fputs("amp;", stdout);
    }
    fputs("\\n", stdout);
}

static int begin_vertex(drawing *graph, const char *shape)
{
    printf("  n%d [shape=%s, label=\"", graph->vertex_count, shape);
    return graph->vertex_count++;
}

static void end_vertex(void)
{
    puts("\"];");
}

static void name_vertex(drawing *graph, const char *value, int vertex)
{
    acl_map_put(cli_scratch(), &graph->vertex_of_value, value,
                acl_duplicate(cli_scratch(), &vertex, 1, sizeof vertex));
}

static void draw_edge(const drawing *graph, const char *value, int reader, const char *style)
{
    const int *writer = value ? acl_map_get(&graph->vertex_of_value, value) : NULL;
    if (writer)
        printf("  n%d -> n%d%s;\n", *writer, reader, style);
}

static int draw_end(drawing *graph, const char *name, const acl_tensor *tensor)
{
    int vertex = begin_vertex(graph, "ellipse");
    print_label_line(name);
    print_label_line(cli_tensor_text(tensor));
    end_vertex();
    return vertex;
}

static void draw_node(drawing *graph, const acl_node_info *node, bool show_backends)
{
    int vertex = begin_vertex(graph, "box");
    print_label_line(node->op);
    for (size_t row = 0; row < row_count(node); row++) {
        print_label_line(row_name(node, row));
        print_label_line(cli_tensor_text(row_tensor(node, row)));
    }
    if (show_backends && node->backend)
        print_label_line(node->backend);
    end_vertex();

    for (size_t i = 0; i < node->input_count; i++)
        draw_edge(graph, node->inputs[i], vertex, "");
    for (size_t row = 0; row < row_count(node); row++)
        name_vertex(graph, row_name(node, row), vertex);
}

void check_print_dot(const check_result *result)
{
    const acl_plan *plan = result->plan;
    drawing graph = {0};
    fputs("digraph {\n  node [fontname=\"sans-serif\"];\n  labelloc=t;\n  label=\"", stdout);
    print_label_line(result->path);
    puts("\";");
    for (size_t i = 0; i < acl_plan_input_count(plan); i++) {
        const acl_tensor *input = acl_plan_input(plan, i);
        name_vertex(&graph, input->name, draw_end(&graph, input->name, input));
    }
    const int first_state = graph.vertex_count;
    for (size_t i = 0; i < acl_plan_state_count(plan); i++) {
        const acl_tensor *state = acl_plan_state(plan, i);
        name_vertex(&graph, state->name, draw_end(&graph, state->name, state));
    }
    for (size_t i = 0; i < acl_plan_node_count(plan); i++)
        draw_node(&graph, acl_plan_node(plan, i), result->show_backends);
    for (size_t i = 0; i < acl_plan_state_count(plan); i++)
        draw_edge(&graph, acl_plan_state_next(plan, i), first_state + (int)i,
                  " [style=dashed, constraint=false]");
    const acl_tensor **shown = output_tensors(plan);
    for (size_t i = 0; i < acl_plan_output_count(plan); i++) {
        int vertex = draw_end(&graph, acl_plan_output_name(plan, i), shown[i]);
        draw_edge(&graph, acl_plan_output_source(plan, i), vertex, "");
    }
    puts("}");
}
