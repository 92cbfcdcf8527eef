/* Makes one custom node of an ONNX node that is refused, or whose operator a program has
 * registered. Validation reports a refused one if it reaches it. */

#include <inttypes.h>
#include <string.h>

#include "formats/onnx/table.h"

const char *acl_onnx_operator_name(acl_arena *arena, const acl_onnx_node *node)
{
    return *node->domain ? acl_format(arena, "%s.%s", node->domain, node->op_type) : node->op_type;
}

static acl_node_list *nodes_of(const acl_onnx_call *call)
{
    return call->scope->branch ? &call->scope->branch->nodes : &call->reader->graph->nodes;
}

acl_onnx_mark acl_onnx_mark_of(const acl_onnx_call *call)
{
    return (acl_onnx_mark){nodes_of(call)->count, call->reader->made_sequences.count};
}

/* Takes back the nodes that were added since the mark. Their results stay among the graph's values,
 * where nothing must find them by a name. */
static void undo(acl_onnx_call *call, acl_onnx_mark mark)
{
    acl_onnx_reader *reader = call->reader;
    acl_node_list *nodes = nodes_of(call);
    for (size_t i = mark.nodes; i < nodes->count; i++) {
        const acl_node *node = nodes->items[i];
        for (size_t k = 0; k < node->outputs.count; k++) {
            node->outputs.items[k]->name = "";
            node->outputs.items[k]->broken = true;
        }
    }
    nodes->count = mark.nodes;
    for (size_t i = mark.sequences; i < reader->made_sequences.count; i++) {
        acl_onnx_item *sequence = reader->made_sequences.items[i];
        if (sequence->value && sequence->value->broken)
            sequence->value = NULL;
    }
}

static void add_texts(acl_arena *arena, const acl_node *node, const acl_onnx_attribute *attribute)
{
    size_t size = 0;
    for (size_t i = 0; i < attribute->strings.count; i++)
        size += strlen(attribute->strings.items[i]) + 1;
    char *joined = acl_allocate(arena, size, 1), *end = joined;
    for (size_t i = 0; i < attribute->strings.count; i++)
        end = stpcpy(end, attribute->strings.items[i]) + 1;
    acl_custom_add_bytes(node, attribute->name, joined, size - 1);
}

/* Graphs are left out, and so are tensors of types that the engine lacks. */
static void add_attribute(acl_onnx_call *call, const acl_onnx_attribute *attribute)
{
    acl_onnx_item *item = &(acl_onnx_item){attribute->name, attribute->tensor, .is_read_now = true};
    if (attribute->strings.count > 0) {
        add_texts(call->reader->arena, call->node, attribute);
        return;
    }
    if (!attribute->tensor)
        item = acl_onnx_numbers(call, attribute, attribute->floats.count ? ACL_F32 : ACL_I64,
                                attribute->is_list);
    if (acl_onnx_is_constant(call->reader, item))
        acl_custom_add_tensor(call->node, attribute->name, &item->desc, item->data);
}

/* A refused node does without what is no tensor of ours, which would only give a second error. */
static acl_value *operand_for(acl_onnx_call *call, acl_onnx_item *item)
{
    acl_onnx_is_constant(call->reader, item);
    if (!item || (call->refused && (item->lacked_type || item->is_sequence)))
        return NULL;
    if (!item->lacked_type)
        return acl_onnx_value(call->reader, item,
                              acl_name_is_plain(item->name) ? item->name : "constant");
    acl_onnx_report_lacked_type(call->reader, item);
    return item->value;
}

void acl_onnx_make_custom(acl_onnx_call *call, acl_onnx_mark mark)
{
    acl_onnx_reader *reader = call->reader;
    const acl_onnx_node *source = call->source;
    undo(call, mark);
    call->node = NULL;
    acl_onnx_name(call);
    call->node = acl_node_create(reader->graph, NULL, NULL, reader->where);
    acl_custom *custom =
        acl_node_make_custom(call->node, acl_onnx_operator_name(reader->arena, source));
    custom->name_in_file = acl_onnx_name_in_file(source);
    custom->detail = acl_format(reader->arena, "opset %" PRId64, call->opset);
    custom->reason = call->reason;

    for (size_t i = 0; i < source->inputs.count; i++)
        acl_node_add_input(call->node, operand_for(call, call->inputs[i]));
    for (size_t i = 0; i < call->attributes.count; i++)
        add_attribute(call, call->attributes.items[i]);
    for (size_t i = 0; i < source->outputs.count; i++)
        acl_onnx_add_output(call, i);
    call->node->name = call->node->outputs.items[0]->name;
    acl_import_append(reader->graph, call->scope->branch, call->node);
    call->node = NULL;
}
