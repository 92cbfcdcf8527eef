/* Walks ONNX's graphs: resolves names and attributes, and inlines functions. */

#include <string.h>

#include "formats/onnx/table.h"

/* Stands for an optional input that is left out, and for an optional value that is empty. */
static acl_onnx_item absent;

acl_onnx_item *acl_onnx_define(acl_onnx_reader *reader, acl_onnx_scope *scope, const char *name,
                               acl_onnx_item item)
{
    item.name = name;
    acl_onnx_item *kept = acl_duplicate(reader->arena, &item, 1, sizeof item);
    acl_map_put(reader->arena, &scope->items, name, kept);
    return kept;
}

void acl_onnx_define_initialisers(acl_onnx_reader *reader, acl_onnx_scope *scope)
{
    for (size_t i = 0; i < scope->graph->initialisers.count; i++) {
        const acl_onnx_tensor *tensor = scope->graph->initialisers.items[i];
        acl_onnx_define(reader, scope, tensor->name, (acl_onnx_item){.tensor = tensor});
    }
}

static acl_onnx_item *look_up(const acl_onnx_scope *scope, const char *name)
{
    acl_onnx_item *item = NULL;
    for (; scope && !item; scope = scope->parent)
        item = acl_map_get(&scope->items, name);
    return item;
}

static acl_onnx_item *define_broken(acl_onnx_reader *reader, acl_onnx_scope *scope,
                                    const char *name)
{
    acl_value *value = acl_graph_add_broken(reader->graph, name);
    return acl_onnx_define(reader, scope, name, (acl_onnx_item){.value = value});
}

void acl_onnx_give_nothing(acl_onnx_call *call, size_t output)
{
    if (acl_onnx_is_needed(call, output))
        acl_map_put(call->reader->arena, &call->scope->items, call->source->outputs.items[output],
                    &absent);
}

acl_onnx_item *acl_onnx_output(acl_onnx_reader *reader, acl_onnx_scope *scope, size_t index)
{
    const char *name = scope->graph->outputs.items[index];
    acl_onnx_item *item = look_up(scope, name);
    if (item && item != &absent)
        return item;
    if (!reader->stopped)
        acl_report_error(reader->report, reader->where, "nothing defines the output '%s'%s", name,
                         item ? ", which is an optional value that is empty" : "");
    return define_broken(reader, scope, name);
}

static void resolve_inputs(acl_onnx_call *call)
{
    const acl_onnx_strings *names = &call->source->inputs;
    call->inputs = ACL_NEW_ARRAY(call->reader->arena, acl_onnx_item *, names->count);
    call->input_taken = ACL_NEW_ARRAY(call->reader->arena, bool, names->count);
    for (size_t i = 0; i < names->count; i++) {
        acl_onnx_item *item = *names->items[i] ? look_up(call->scope, names->items[i]) : &absent;
        if (!item) {
            if (!call->reader->stopped)
                acl_report_error(
                    call->reader->report, call->reader->where,
                    "node '%s' reads '%s', which nothing defines or which is in a cycle",
                    acl_onnx_name_in_file(call->source), names->items[i]);
            item = define_broken(call->reader, call->scope, names->items[i]);
        }
        call->inputs[i] = item == &absent ? NULL : item;
        if (call->inputs[i])
            call->inputs[i]->is_step = false;
    }
}

static void resolve_attributes(acl_onnx_call *call)
{
    acl_arena *arena = call->reader->arena;
    const acl_onnx_attributes *written = &call->source->attributes;
    call->attribute_taken = ACL_NEW_ARRAY(arena, bool, written->count);
    for (size_t i = 0; i < written->count; i++) {
        const acl_onnx_attribute *attribute = written->items[i];
        if (attribute->reference) {
            const acl_onnx_attribute *argument =
                acl_map_get(&call->scope->arguments, attribute->reference);
            if (!argument)
                continue;
            if (argument->graph)
                acl_onnx_refuse(call, "'%s' is a graph that was passed to a function",
                                attribute->name);
            acl_onnx_attribute *renamed = acl_duplicate(arena, argument, 1, sizeof *argument);
            renamed->name = attribute->name;
            attribute = renamed;
        }
        ACL_PUSH(arena, call->attributes, attribute);
    }
}

static void pass_argument(acl_onnx_call *call, acl_onnx_scope *body, const char *name,
                          const acl_onnx_attribute *fallback)
{
    acl_arena *arena = call->reader->arena;
    const acl_onnx_attribute *given = acl_onnx_take(call, name);
    if (given || fallback)
        acl_map_put(arena, &body->arguments, name,
                    acl_duplicate(arena, given ? given : fallback, 1, sizeof *given));
}

static void inline_function(acl_onnx_call *call, const acl_onnx_function *function)
{
    acl_onnx_reader *reader = call->reader;
    const acl_onnx_graph *graph = &function->body;
    const acl_onnx_strings *results = &call->source->outputs;
    acl_onnx_scope body = {
        .graph = graph,
        .branch = call->scope->branch,
        .opsets = &function->opsets,
    };
    for (size_t i = 0; i < function->parameters.count; i++)
        pass_argument(call, &body, function->parameters.items[i], NULL);
    for (size_t i = 0; i < function->defaults.count; i++)
        pass_argument(call, &body, function->defaults.items[i]->name, function->defaults.items[i]);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        acl_onnx_item *item = acl_onnx_take_input(call, i);
        acl_map_put(reader->arena, &body.items, graph->inputs.items[i].name, item ? item : &absent);
    }
    size_t count = ACL_MIN(results->count, graph->outputs.count);
    for (size_t i = 0; i < count; i++) {
        void *exact = acl_map_get(&call->scope->exact_names, results->items[i]);
        if (exact)
            acl_map_put(reader->arena, &body.exact_names, graph->outputs.items[i], exact);
    }

    acl_onnx_read_nodes(reader, &body);
    for (size_t i = 0; i < count; i++)
        acl_map_put(reader->arena, &call->scope->items, results->items[i],
                    acl_onnx_output(reader, &body, i));
    acl_onnx_refuse_the_untaken(call);
}

static void convert(acl_onnx_call *call)
{
    acl_onnx_reader *reader = call->reader;
    const acl_onnx_node *node = call->source;
    const acl_onnx_function *function = NULL;
    if (reader->model.functions.count > 0)
        function = acl_map_get(
            &reader->model.functions,
            acl_onnx_function_key(reader->arena, node->domain, node->op_type, node->overload));
    if (function)
        inline_function(call, function);
    else
        acl_onnx_map(call);
    if (!call->refused)
        acl_onnx_finish(call);
    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_onnx_is_needed(call, i) &&
            !acl_map_get(&call->scope->items, node->outputs.items[i]))
            acl_onnx_refuse(call, "the engine cannot give its output %zu, '%s'", i + 1,
                            node->outputs.items[i]);
}

static void read_node(acl_onnx_reader *reader, acl_onnx_scope *scope, const acl_onnx_node *node)
{
    const int64_t *opset = acl_map_get(scope->opsets, node->domain);
    if (!opset)
        opset = acl_map_get(&reader->model.opsets, node->domain);
    acl_onnx_call call = {
        .reader = reader, .scope = scope, .source = node, .opset = opset ? *opset : 0};
    resolve_inputs(&call);
    resolve_attributes(&call);

    acl_onnx_call *outer = reader->call;
    reader->call = &call;
    const acl_onnx_mark mark = acl_onnx_mark_of(&call);
    const bool is_registered =
        reader->request->custom_op_count > 0 &&
        acl_import_registered(reader->request, acl_onnx_operator_name(reader->arena, node));
    if (!is_registered)
        convert(&call);
    if (is_registered || call.refused)
        acl_onnx_make_custom(&call, mark);
    reader->call = outer;

    if (reader->node_count > ACL_MAX_NODES && !reader->stopped) {
        reader->stopped = true;
        acl_report_error(
            reader->report, reader->where,
            "the model is over the limit of %d nodes, once it is in the engine's operators",
            ACL_MAX_NODES);
    }
}

void acl_onnx_read_nodes(acl_onnx_reader *reader, acl_onnx_scope *scope)
{
    for (size_t i = 0; i < scope->graph->nodes.count && !reader->stopped; i++)
        read_node(reader, scope, scope->graph->nodes.items[i]);
}
