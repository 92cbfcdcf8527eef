/* Hands out an ONNX node's inputs and attributes, and refuses the node if any is left over. */

#include <inttypes.h>
#include <string.h>

#include "formats/onnx/reader.h"

ACL_PRINTF(3, 0)
static void tell(acl_onnx_call *call, bool refusal, const char *format, va_list arguments)
{
    acl_onnx_reader *reader = call->reader;
    const acl_onnx_node *node = call->source;
    const char *name = node->name;
    for (size_t i = 0; !*name && i < node->outputs.count; i++)
        name = node->outputs.items[i];
    const char *words = acl_format(reader->arena, "node '%s' (%s%s%s, opset %" PRId64 ")%s: %s",
                                   name, node->domain, *node->domain ? "." : "", node->op_type,
                                   call->opset, refusal ? " cannot be imported" : "",
                                   acl_vformat(reader->arena, format, arguments));
    if (refusal)
        acl_report_error(reader->report, reader->where, "%s", words);
    else
        acl_report_warning(reader->report, reader->where, "%s", words);
}

bool acl_onnx_refuse(acl_onnx_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(call, true, format, arguments);
    va_end(arguments);
    call->refused = true;
    return false;
}

void acl_onnx_warn(acl_onnx_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(call, false, format, arguments);
    va_end(arguments);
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
