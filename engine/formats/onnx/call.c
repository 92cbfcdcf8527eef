/* Converts one ONNX node: hands out its inputs and attributes, and builds and names our nodes. */

#include <inttypes.h>
#include <string.h>

#include "formats/onnx/reader.h"
#include "ops/registry.h"

/* ---- Taking what the ONNX node has ----------------------------------------------------------- */

const char *acl_onnx_name_in_file(const acl_onnx_node *node)
{
    const char *name = node->name;
    for (size_t i = 0; !*name && i < node->outputs.count; i++)
        name = node->outputs.items[i];
    return name;
}

bool acl_onnx_refuse(acl_onnx_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!call->refused)
        call->reason = acl_vformat(call->reader->arena, format, arguments);
    va_end(arguments);
    call->refused = true;
    return false;
}

void acl_onnx_warn(acl_onnx_call *call, const char *format, ...)
{
    acl_onnx_reader *reader = call->reader;
    va_list arguments;
    va_start(arguments, format);
    const char *words = acl_vformat(reader->arena, format, arguments);
    va_end(arguments);
    acl_report_warning(reader->report, reader->where, "node '%s' (%s, opset %" PRId64 "): %s",
                       acl_onnx_name_in_file(call->source),
                       acl_onnx_operator_name(reader->arena, call->source), call->opset, words);
}

acl_onnx_item *acl_onnx_take_input(acl_onnx_call *call, size_t index)
{
    if (index >= call->source->inputs.count)
        return NULL;
    call->input_taken[index] = true;
    return call->inputs[index];
}

const acl_onnx_attribute *acl_onnx_take(acl_onnx_call *call, const char *name)
{
    for (size_t i = 0; i < call->attributes.count; i++) {
        if (strcmp(call->attributes.items[i]->name, name) == 0) {
            call->attribute_taken[i] = true;
            return call->attributes.items[i];
        }
    }
    return NULL;
}

acl_ints acl_onnx_take_ints(acl_onnx_call *call, const char *name)
{
    const acl_onnx_attribute *attribute = acl_onnx_take(call, name);
    if (!attribute)
        return (acl_ints){0};
    if (attribute->floats.count || attribute->strings.count || attribute->tensor ||
        attribute->graph)
        acl_onnx_refuse(call, "'%s' must hold integers", name);
    return (acl_ints){attribute->ints.items, attribute->ints.count};
}

int64_t acl_onnx_take_int(acl_onnx_call *call, const char *name, int64_t fallback)
{
    const acl_onnx_attribute *attribute = acl_onnx_take(call, name);
    if (attribute && attribute->ints.count == 1)
        return attribute->ints.items[0];
    if (attribute)
        acl_onnx_refuse(call, "'%s' must be one integer", name);
    return fallback;
}

double acl_onnx_take_float(acl_onnx_call *call, const char *name, double fallback)
{
    const acl_onnx_attribute *attribute = acl_onnx_take(call, name);
    if (attribute && attribute->floats.count == 1)
        return attribute->floats.items[0];
    if (attribute)
        acl_onnx_refuse(call, "'%s' must be one float", name);
    return fallback;
}

const char *acl_onnx_take_word(acl_onnx_call *call, const char *name, const char *fallback)
{
    const acl_onnx_attribute *attribute = acl_onnx_take(call, name);
    if (attribute && attribute->strings.count == 1)
        return attribute->strings.items[0];
    if (attribute)
        acl_onnx_refuse(call, "'%s' must be one string", name);
    return fallback;
}

const acl_stored_type *acl_onnx_take_type(acl_onnx_call *call, const char *name)
{
    const int64_t type = acl_onnx_take_int(call, name, 0);
    const acl_stored_type *stored = acl_onnx_type(type);
    if (!stored)
        acl_onnx_refuse(call, "the engine lacks the type %s", acl_onnx_type_phrase(type).text);
    else if (stored != acl_stored_type_at(stored->type))
        acl_report_warning(call->reader->report, call->reader->where,
                           "the model casts to %s, which is computed as f32",
                           acl_onnx_type_phrase(type).text);
    return stored;
}

acl_type acl_onnx_take_type_or(acl_onnx_call *call, const char *name, acl_type fallback)
{
    const acl_stored_type *stored =
        acl_onnx_take(call, name) ? acl_onnx_take_type(call, name) : NULL;
    return stored ? stored->type : fallback;
}

void acl_onnx_refuse_the_untaken(acl_onnx_call *call)
{
    for (size_t i = 0; i < call->attributes.count; i++)
        if (!call->attribute_taken[i])
            acl_onnx_refuse(call, "the engine knows no attribute '%s' of it in this opset",
                            call->attributes.items[i]->name);
    for (size_t i = 0; i < call->source->inputs.count; i++)
        if (call->inputs[i] && !call->input_taken[i])
            acl_onnx_refuse(call,
                            "the engine knows no input %zu of it in this opset, but '%s' is "
                            "given",
                            i + 1, call->source->inputs.items[i]);
}

bool acl_onnx_is_needed(const acl_onnx_call *call, size_t output)
{
    return output < call->source->outputs.count &&
           acl_map_get(&call->scope->graph->needed, call->source->outputs.items[output]);
}

/* ---- Making our nodes ------------------------------------------------------------------------ */

/* "layer1.0.conv1", if the second input is "layer1.0.conv1.weight"; or else nothing. */
static const char *name_from_weight(const acl_onnx_call *call)
{
    const acl_onnx_strings *inputs = &call->source->inputs;
    if (inputs->count < 2 || !acl_ends_with(inputs->items[1], ".weight"))
        return "";
    acl_arena *arena = call->reader->arena;
    size_t length = strlen(inputs->items[1]) - strlen(".weight");
    return acl_name_from_path(arena, acl_copy_string(arena, inputs->items[1], length));
}

/* PyTorch and TensorFlow name a node by the path of its module, and then by its operator. That is
 * left out where the module is nothing but this node. */
static const char *name_from_node(const acl_onnx_call *call)
{
    acl_arena *arena = call->reader->arena;
    const char *written = call->source->name;
    if (strncmp(written, "node_", strlen("node_")) == 0)
        written += strlen("node_");
    char *path = acl_name_in_lower_case(arena, written);
    char *last = strrchr(path, '/');
    if (last && last != path) {
        const acl_op *op = call->node ? call->node->op : NULL;
        bool has_weights = op && acl_op_operand_count(op) > 1 && op->operands[1].flags & ACL_WEIGHT;
        *last = '\0';
        const char *module = strrchr(path, '/') ? strrchr(path, '/') : path;
        if (!has_weights && !strstr(module, acl_name_in_lower_case(arena, call->source->op_type)))
            *last = '/';
    }
    return acl_name_from_path(arena, path);
}

const char *acl_onnx_name(acl_onnx_call *call)
{
    acl_onnx_reader *reader = call->reader;
    if (call->name)
        return call->name;
    const char *wish = name_from_weight(call);
    if (!*wish)
        wish = name_from_node(call);
    if (!*wish)
        wish = call->node ? call->node->op->name
                          : acl_name_in_lower_case(reader->arena, call->source->op_type);
    call->name = acl_names_take(reader->arena, &reader->names, wish);
    return call->name;
}

static const char *part_name(acl_onnx_call *call, const char *part)
{
    return acl_format(call->reader->arena, "%s.%s", acl_onnx_name(call), part);
}

static const char *take_part_name(acl_onnx_call *call, const char *part)
{
    return acl_names_take(call->reader->arena, &call->reader->names, part_name(call, part));
}

void acl_onnx_begin(acl_onnx_call *call, const char *op)
{
    call->node = acl_node_create(call->reader->graph, acl_op_find(op), NULL, call->reader->where);
}

void acl_onnx_begin_on(acl_onnx_call *call, const char *op, acl_onnx_item *x)
{
    acl_onnx_begin(call, op);
    acl_onnx_add_operand(call, x);
}

void acl_onnx_end(acl_onnx_call *call)
{
    acl_node *node = call->node;
    node->name = node->outputs.items[0]->name;
    while (node->inputs.count > 0 && !node->inputs.items[node->inputs.count - 1].value)
        node->inputs.count--;
    acl_import_append(call->reader->graph, call->scope->branch, node);
    call->reader->node_count++;
    call->node = NULL;
}

static acl_onnx_item *new_result(acl_onnx_call *call, acl_node *node, const char *name)
{
    acl_onnx_item *item = ACL_NEW(call->reader->arena, acl_onnx_item);
    item->name = name;
    item->value = acl_node_add_result(call->reader->graph, node, name);
    return item;
}

acl_onnx_item *acl_onnx_add_step_result(acl_onnx_call *call, acl_node *step, const char *part)
{
    return new_result(call, step, take_part_name(call, part));
}

acl_onnx_item *acl_onnx_end_step(acl_onnx_call *call)
{
    acl_onnx_item *item = acl_onnx_add_step_result(call, call->node, call->node->op->name);
    item->is_step = true;
    acl_onnx_end(call);
    return item;
}

acl_onnx_item *acl_onnx_end_named_step(acl_onnx_call *call, const char *rest)
{
    acl_onnx_item *item = new_result(call, call->node, acl_onnx_name(call));
    acl_onnx_end(call);
    call->name = take_part_name(call, rest);
    return item;
}

acl_onnx_item *acl_onnx_cast_step(acl_onnx_call *call, acl_onnx_item *x, acl_type type)
{
    acl_onnx_begin_on(call, "cast", x);
    acl_import_word(call->node, "to", acl_type_name(type));
    return acl_onnx_end_step(call);
}

acl_onnx_item *acl_onnx_step(acl_onnx_call *call, const char *op, acl_onnx_item *a,
                             acl_onnx_item *b)
{
    acl_onnx_begin_on(call, op, a);
    acl_onnx_add_operand(call, b);
    return acl_onnx_end_step(call);
}

acl_onnx_item *acl_onnx_sliced(acl_onnx_call *call, acl_onnx_item *x, int64_t start, int64_t end,
                               int64_t step)
{
    acl_onnx_begin_on(call, "slice", x);
    acl_import_int(call->node, "starts", start);
    acl_import_int(call->node, "ends", end);
    acl_import_int(call->node, "steps", step);
    return acl_onnx_end_step(call);
}

acl_onnx_item *acl_onnx_gathered(acl_onnx_call *call, acl_onnx_item *x, acl_onnx_item *indices,
                                 int64_t axis)
{
    acl_onnx_begin_on(call, "gather", x);
    acl_onnx_add_operand(call, indices);
    acl_import_int(call->node, "axis", axis);
    return acl_onnx_end_step(call);
}

acl_onnx_item *acl_onnx_unsqueezed(acl_onnx_call *call, acl_onnx_item *x, int64_t axis)
{
    acl_onnx_begin_on(call, "unsqueeze", x);
    acl_import_int(call->node, "axes", axis);
    return acl_onnx_end_step(call);
}

acl_onnx_item *acl_onnx_extent_of(acl_onnx_call *call, acl_onnx_item *x, int64_t axis)
{
    acl_onnx_item *shape = acl_onnx_step(call, "shape", x, NULL);
    return acl_onnx_gathered(call, shape, acl_onnx_integer(call, axis, 0), 0);
}

void acl_onnx_then(acl_onnx_call *call, const char *op)
{
    acl_onnx_begin_on(call, op, acl_onnx_end_step(call));
}

void acl_onnx_add_operand(acl_onnx_call *call, acl_onnx_item *item)
{
    const acl_operand *operand = acl_op_operand(call->node->op, call->node->inputs.count);
    bool is_weight = operand && operand->flags & ACL_WEIGHT;
    if (!item) {
        if (operand && !(operand->flags & ACL_OPTIONAL))
            acl_onnx_refuse(call, "it lacks the input that is the `%s` of %s", operand->name,
                            call->node->op->name);
        acl_node_add_input(call->node, NULL);
        return;
    }
    const char *wish = item->name;
    if (!item->value && operand && (is_weight || !acl_name_is_plain(wish)))
        wish = part_name(call, operand->name);
    acl_node_add_input(call->node, acl_onnx_value(call->reader, item, wish));
}

void acl_onnx_add_literal(acl_onnx_call *call, double number)
{
    acl_import_literal(call->reader->graph, call->node, take_part_name(call, "value"), number);
}

acl_onnx_item *acl_onnx_constant(acl_onnx_call *call, acl_desc desc, const void *data)
{
    acl_onnx_item item = {.name = "", .desc = desc, .data = data};
    return acl_duplicate(call->reader->arena, &item, 1, sizeof item);
}

acl_onnx_item *acl_onnx_integer(acl_onnx_call *call, int64_t number, int rank)
{
    return acl_onnx_constant(call, (acl_desc){ACL_I64, rank, {rank}},
                             acl_duplicate(call->reader->arena, &number, 1, sizeof number));
}

static const char *exact_name(const acl_onnx_call *call, size_t output)
{
    return acl_map_get(&call->scope->exact_names, call->source->outputs.items[output]);
}

static const char *output_name(acl_onnx_call *call, size_t output)
{
    const char *name = exact_name(call, output);
    if (name)
        return name;
    return output == 0 ? acl_onnx_name(call)
                       : take_part_name(call, acl_phrase_of("out%zu", output).text);
}

acl_onnx_item *acl_onnx_add_output(acl_onnx_call *call, size_t output)
{
    acl_value *value =
        acl_node_add_result(call->reader->graph, call->node, output_name(call, output));
    return acl_onnx_define(call->reader, call->scope, call->source->outputs.items[output],
                           (acl_onnx_item){.value = value});
}

void acl_onnx_give(acl_onnx_call *call, size_t output, acl_onnx_item *item)
{
    if (!acl_onnx_is_needed(call, output))
        return;
    if (item && (item->is_sequence || !exact_name(call, output))) {
        acl_map_put(call->reader->arena, &call->scope->items, call->source->outputs.items[output],
                    item);
        return;
    }
    acl_onnx_begin_on(call, "identity", item);
    acl_onnx_add_output(call, output);
    acl_onnx_end(call);
}

void acl_onnx_give_step(acl_onnx_call *call, size_t output, acl_onnx_item *item)
{
    if (!item || !acl_onnx_is_needed(call, output))
        return;
    if (!item->is_step) {
        acl_onnx_give(call, output, item);
        return;
    }
    item->is_step = false;
    item->name = item->value->name = item->value->producer->name = output_name(call, output);
    acl_map_put(call->reader->arena, &call->scope->items, call->source->outputs.items[output],
                item);
}

void acl_onnx_finish(acl_onnx_call *call)
{
    if (!call->node)
        return;
    int most = call->node->op->results;
    size_t count = call->source->outputs.count;
    if (most != ACL_ANY_RESULTS) {
        count = ACL_MIN(count, (size_t)ACL_MAX(most, 1));
        while (count > 1 && !acl_onnx_is_needed(call, count - 1))
            count--;
    }
    for (size_t i = 0; i < count; i++)
        acl_onnx_add_output(call, i);
    acl_onnx_end(call);
}
