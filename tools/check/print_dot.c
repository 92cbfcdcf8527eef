/* A checked model as a Graphviz drawing. Vertices are numbered; names appear only in labels. */

#include "tools/check/print.h"
#include "tools/check/summary.h"
#include "tools/common/text.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    json_t *vertex_of_value; /* a hash table from names to numbers */
    json_int_t vertex_count;
} drawing;

/* One line of a quoted label, where Graphviz would expand backslashes and HTML entities. */
static void print_label_line(const char *text)
{
    char *safe = cli_printable(text);
    for (const char *at = safe; *at; at++) {
        if (*at == '"' || *at == '\\')
            putchar('\\');
        putchar(*at);
        if (*at == '&')
            fputs("amp;", stdout);
    }
    fputs("\\n", stdout);
    free(safe);
}

static void print_tensor_line(const acl_tensor *tensor)
{
    char *text = cli_tensor_text(tensor);
    print_label_line(text);
    free(text);
}

static json_int_t begin_vertex(drawing *graph, const char *shape)
{
    printf("  n%" JSON_INTEGER_FORMAT " [shape=%s, label=\"", graph->vertex_count, shape);
    return graph->vertex_count++;
}

static void end_vertex(void)
{
    puts("\"];");
}

static void name_vertex(drawing *graph, const char *value, json_int_t vertex)
{
    json_object_set_new_nocheck(graph->vertex_of_value, value, json_integer(vertex));
}

static void draw_edge(const drawing *graph, const char *value, json_int_t reader)
{
    const json_t *writer = value ? json_object_get(graph->vertex_of_value, value) : NULL;
    if (writer)
        printf("  n%" JSON_INTEGER_FORMAT " -> n%" JSON_INTEGER_FORMAT ";\n",
               json_integer_value(writer), reader);
}

static json_int_t draw_end(drawing *graph, const char *name, const acl_tensor *tensor)
{
    json_int_t vertex = begin_vertex(graph, "ellipse");
    print_label_line(name);
    print_tensor_line(tensor);
    end_vertex();
    return vertex;
}

static void draw_node(drawing *graph, const acl_node_info *node, bool show_backends)
{
    json_int_t vertex = begin_vertex(graph, "box");
    print_label_line(node->op);
    for (size_t row = 0; row < check_row_count(node); row++) {
        print_label_line(check_row_name(node, row));
        print_tensor_line(check_row_tensor(node, row));
    }
    if (show_backends && node->backend)
        print_label_line(node->backend);
    end_vertex();

    for (size_t i = 0; i < node->input_count; i++)
        draw_edge(graph, node->inputs[i], vertex);
    for (size_t row = 0; row < check_row_count(node); row++)
        name_vertex(graph, check_row_name(node, row), vertex);
}

void check_print_dot(const check_result *result)
{
    const acl_plan *plan = result->plan;
    drawing graph = {json_object()};
    fputs("digraph {\n  node [fontname=\"sans-serif\"];\n  labelloc=t;\n  label=\"", stdout);
    print_label_line(result->path);
    puts("\";");
    for (size_t i = 0; i < acl_plan_input_count(plan); i++) {
        const acl_tensor *input = acl_plan_input(plan, i);
        name_vertex(&graph, input->name, draw_end(&graph, input->name, input));
    }
    for (size_t i = 0; i < acl_plan_node_count(plan); i++)
        draw_node(&graph, acl_plan_node(plan, i), result->show_backends);
    const acl_tensor **shown = check_output_tensors(plan);
    for (size_t i = 0; i < acl_plan_output_count(plan); i++) {
        json_int_t vertex = draw_end(&graph, acl_plan_output_name(plan, i), shown[i]);
        draw_edge(&graph, acl_plan_output_source(plan, i), vertex);
    }
    free(shown);
    puts("}");
    json_decref(graph.vertex_of_value);
}
