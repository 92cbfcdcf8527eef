/* Builds graphs, and words errors about their nodes. */

#include "graph/graph.h"

#include <string.h>

#include "graph/setting.h"

acl_graph *acl_graph_create(acl_arena *arena, const acl_source *source)
{
    acl_graph *graph = ACL_NEW(arena, acl_graph);
    graph->arena = arena;
    graph->source = source;
    return graph;
}

acl_value *acl_graph_add_value(acl_graph *graph, acl_value_kind kind, const char *name,
                               acl_location where)
{
    acl_value *value = ACL_NEW(graph->arena, acl_value);
    *value = (acl_value){.id = graph->values.count, .name = name, .where = where, .kind = kind};
    ACL_PUSH(graph->arena, graph->values, value);
    return value;
}

static acl_value *declare(acl_graph *graph, acl_value_kind kind, const char *name,
                          const acl_declaration *declared)
{
    acl_value *value = acl_graph_add_value(graph, kind, name, declared->where);
    value->declared = acl_duplicate(graph->arena, declared, 1, sizeof *declared);
    value->desc = declared->desc;
    return value;
}

acl_input *acl_graph_add_input(acl_graph *graph, const char *name, const acl_declaration *declared)
{
    const acl_input input = {declare(graph, ACL_INPUT, name, declared)};
    ACL_PUSH(graph->arena, graph->inputs, input);
    return &graph->inputs.items[graph->inputs.count - 1];
}

acl_state *acl_graph_add_state(acl_graph *graph, const char *name, const acl_declaration *declared)
{
    const acl_state state = {declare(graph, ACL_INPUT, name, declared), .where = declared->where};
    ACL_PUSH(graph->arena, graph->states, state);
    return &graph->states.items[graph->states.count - 1];
}

acl_value *acl_graph_declare_constant(acl_graph *graph, const char *name,
                                      const acl_declaration *declared, const void *data)
{
    acl_value *value = declare(graph, ACL_CONSTANT, name, declared);
    value->data = data;
    return value;
}

acl_value *acl_graph_add_constant(acl_graph *graph, const char *name, const acl_desc *desc,
                                  const void *data)
{
    acl_location where = {.source = graph->source};
    acl_value *value = acl_graph_add_value(graph, ACL_CONSTANT, name, where);
    value->known = value->fixed = true;
    value->desc = *desc;
    value->data = data;
    return value;
}

acl_value *acl_graph_add_broken(acl_graph *graph, const char *name)
{
    acl_value *value = acl_graph_add_value(graph, ACL_CONSTANT, name, ACL_NOWHERE);
    value->broken = true;
    return value;
}

acl_node *acl_node_create(acl_graph *graph, const acl_op *op, const char *name, acl_location where)
{
    acl_node *node = ACL_NEW(graph->arena, acl_node);
    *node = (acl_node){.arena = graph->arena, .op = op, .name = name, .where = where};
    size_t count = op ? acl_op_attribute_count(op) : 0;
    node->settings = ACL_NEW_ARRAY(graph->arena, acl_setting, count);
    for (size_t i = 0; i < count; i++)
        acl_node_reset(node, i);
    return node;
}

acl_node *acl_node_copy(acl_graph *graph, const acl_node *original)
{
    size_t count = original->op ? acl_op_attribute_count(original->op) : 0;
    acl_node *node = acl_duplicate(graph->arena, original, 1, sizeof *node);
    node->arena = graph->arena;
    node->settings = acl_duplicate(graph->arena, original->settings, count, sizeof(acl_setting));
    memset(&node->inputs, 0, sizeof node->inputs);
    memset(&node->outputs, 0, sizeof node->outputs);
    node->origins.capacity = node->origins.count; /* shared until it grows */
    return node;
}

void acl_graph_append(acl_graph *graph, acl_node *node)
{
    node->id = graph->nodes.count;
    ACL_PUSH(graph->arena, graph->nodes, node);
}

void acl_node_add_input(acl_node *node, acl_value *value)
{
    ACL_PUSH(node->arena, node->inputs, (acl_use){.value = value});
}

acl_value *acl_node_add_result(acl_graph *graph, acl_node *node, const char *name)
{
    acl_value *value = acl_graph_add_value(graph, ACL_RESULT, name, node->where);
    value->producer = node;
    ACL_PUSH(node->arena, node->outputs, value);
    return value;
}

bool acl_same_placement(const acl_node *a, const acl_node *b)
{
    return a->backend == b->backend &&
           (a->pin && b->pin ? acl_same_word(a->pin, b->pin) : a->pin == b->pin);
}

static bool has_text(const acl_texts *texts, const char *text)
{
    for (size_t i = 0; i < texts->count; i++)
        if (strcmp(texts->items[i], text) == 0)
            return true;
    return false;
}

size_t acl_graph_find_input(const acl_graph *graph, const char *name)
{
    size_t aliased = SIZE_MAX;
    for (size_t i = graph->inputs.count; i-- > 0;) {
        if (strcmp(graph->inputs.items[i].value->name, name) == 0)
            return i;
        aliased = has_text(&graph->inputs.items[i].aliases, name) ? i : aliased;
    }
    return aliased;
}

size_t acl_graph_find_output(const acl_graph *graph, const char *name)
{
    size_t aliased = SIZE_MAX;
    for (size_t i = graph->outputs.count; i-- > 0;) {
        if (strcmp(graph->outputs.items[i].name, name) == 0)
            return i;
        aliased = has_text(&graph->outputs.items[i].aliases, name) ? i : aliased;
    }
    return aliased;
}

static acl_location written_at(const acl_node *node, const char *key)
{
    if (strcmp(key, "out") == 0 && node->out)
        return node->out->where;
    for (size_t i = 0; i < ACL_MIN(node->inputs.count, acl_op_operand_count(node->op)); i++)
        if (strcmp(node->op->operands[i].name, key) == 0 && node->inputs.items[i].where.line > 0)
            return node->inputs.items[i].where;
    int attribute = acl_op_attribute(node->op, key);
    return attribute >= 0 ? node->settings[attribute].where : ACL_NOWHERE;
}

ACL_PRINTF(5, 0)
static void reject(acl_report *report, acl_status status, const acl_node *node, acl_location where,
                   const char *format, va_list arguments)
{
    acl_subject subject = {node->op ? node->op->name : NULL, node->name};
    acl_report_add(report, status, where.line > 0 ? where : node->where, subject, format,
                   arguments);
}

bool acl_reject(acl_report *report, const acl_node *node, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    acl_location where = key && node->op ? written_at(node, key) : ACL_NOWHERE;
    reject(report, ACL_INVALID, node, where, format, arguments);
    va_end(arguments);
    return false;
}

bool acl_reject_at(acl_report *report, acl_status status, const acl_node *node, acl_location where,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    reject(report, status, node, where, format, arguments);
    va_end(arguments);
    return false;
}

acl_phrase acl_value_phrase(const acl_value *value)
{
    return acl_phrase_of("'%.160s' (%s)", value->name, acl_desc_phrase(&value->desc).text);
}

acl_phrase acl_operand_phrase(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    return value ? acl_value_phrase(value) : acl_phrase_of("nothing");
}
