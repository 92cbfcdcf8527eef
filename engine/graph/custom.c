/* Custom operators: their attributes, their shape inference, and the calls to their callbacks. */

#include "graph/custom.h"

#include <math.h>
#include <string.h>

/* ---- Attributes ------------------------------------------------------------------------------ */

void acl_custom_add_tensor(const acl_node *node, const char *name, const acl_desc *desc,
                           const void *data)
{
    acl_arena *arena = node->arena;
    const size_t bytes = (size_t)acl_desc_bytes(desc);
    char *copy = acl_allocate(arena, bytes / sizeof(int64_t) + 1, sizeof(int64_t));
    if (bytes > 0)
        memcpy(copy, data, bytes);
    const acl_desc own = acl_desc_copy(arena, desc);
    acl_tensor *tensor = ACL_NEW(arena, acl_tensor);
    *tensor = acl_tensor_of(acl_format(arena, "%s", name), &own, copy);
    ACL_PUSH(arena, acl_custom_of(node)->attributes, tensor);
}

void acl_custom_add_bytes(const acl_node *node, const char *name, const void *bytes, size_t size)
{
    acl_custom_add_tensor(node, name, &(acl_desc){ACL_U8, 1, {(int64_t)size}}, bytes);
}

const acl_tensor *acl_custom_attribute(const acl_custom_node *node, const char *name)
{
    for (size_t i = 0; node && name && i < node->attribute_count; i++)
        if (strcmp(node->attributes[i]->name, name) == 0)
            return node->attributes[i];
    return NULL;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

acl_custom_call *acl_custom_call_create(acl_arena *arena, const acl_node *node)
{
    const acl_custom *custom = acl_custom_of(node);
    size_t inputs = node->inputs.count;
    while (inputs > 0 && !acl_node_value(node, inputs - 1))
        inputs--;
    const size_t count = inputs + node->outputs.count;
    acl_tensor *tensors = ACL_NEW_ARRAY(arena, acl_tensor, count);
    acl_tensor **pointers = ACL_NEW_ARRAY(arena, acl_tensor *, count);
    for (size_t i = 0; i < count; i++) {
        const acl_value *value =
            i < inputs ? acl_node_value(node, i) : node->outputs.items[i - inputs];
        if (!value)
            continue;
        const acl_desc desc = acl_desc_copy(arena, &value->desc);
        const bool is_constant = acl_value_is_constant(value) || (value->fixed && !value->varies);
        tensors[i] = acl_tensor_of(value->name, &desc, is_constant ? (void *)value->data : NULL);
        pointers[i] = &tensors[i];
    }
    acl_custom_call *call = ACL_NEW(arena, acl_custom_call);
    call->tensors = tensors;
    call->node = (acl_custom_node){
        .name = node->name,
        .context = custom->registered->context,
        .input_count = inputs,
        .output_count = node->outputs.count,
        .attribute_count = custom->attributes.count,
        .inputs = (const acl_tensor *const *)pointers,
        .outputs = pointers + inputs,
        .attributes = custom->attributes.items,
    };
    return call;
}

acl_status acl_custom_fail(acl_custom_node *node, const char *format, ...)
{
    acl_custom_call *call = (acl_custom_call *)node;
    va_list arguments;
    va_start(arguments, format);
    if (call && format)
        acl_vprint(call->message, sizeof call->message, format, arguments);
    va_end(arguments);
    return ACL_INVALID;
}

acl_status acl_custom_invoke(acl_status (*callback)(acl_custom_node *), acl_custom_call *call,
                             const acl_node *node, acl_report *report)
{
    call->message[0] = '\0';
    acl_status status = callback ? callback(&call->node) : ACL_OK;
    if ((unsigned)status > ACL_CANCELLED)
        status = ACL_INVALID;
    if (status != ACL_OK)
        acl_reject_at(report, status, node, node->where, "%s",
                      *call->message ? call->message : "the operator failed, and gave no reason");
    return status;
}

/* ---- Shape inference ------------------------------------------------------------------------- */

/* An importer's `out`, or a graph's, gives the first result its type and scales to start from. */
static acl_desc default_result(const acl_node *node, size_t result)
{
    const acl_desc *first = acl_node_input(node, 0);
    acl_desc desc = first ? *first : (acl_desc){ACL_F32};
    if (result == 0 && node->out && node->out->has_type) {
        desc.type = node->out->desc.type;
        desc.quant = node->out->desc.quant;
    }
    return desc;
}

static bool has_sound_scales(const acl_desc *desc)
{
    const acl_quantisation *quant = &desc->quant;
    if (quant->count == 0)
        return true;
    if (!(ACL_TYPE_BIT(desc->type) & ACL_INTEGER_TYPES) || !quant->scales || !quant->zero_points)
        return false;
    if (quant->count > 1 && (quant->axis < 0 || quant->axis >= desc->rank ||
                             desc->shape[quant->axis] != (int64_t)quant->count))
        return false;
    for (size_t i = 0; i < quant->count; i++)
        if (!(quant->scales[i] > 0) || !isfinite(quant->scales[i]) ||
            quant->zero_points[i] < acl_type_lowest(desc->type) ||
            quant->zero_points[i] > acl_type_highest(desc->type))
            return false;
    return true;
}

/* What is wrong with an output that `infer` has described, or NULL. */
static const char *fault_of(const acl_desc *desc)
{
    if (!acl_type_name(desc->type))
        return "a type that does not exist";
    if (desc->rank < 0 || desc->rank > ACL_MAX_RANK)
        return "a rank that is negative or over ACL_MAX_RANK";
    for (int axis = 0; axis < desc->rank; axis++)
        if (desc->shape[axis] < 0)
            return "a negative extent";
    return has_sound_scales(desc) ? NULL : "scales or zero points that do not suit it";
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_custom_call *call = acl_custom_call_create(node->arena, node);
    acl_tensor *outputs = call->tensors + call->node.input_count;
    /* Larger constants are at hand at some times only, and the answer must not differ. */
    for (size_t i = 0; i < call->node.input_count; i++)
        if (call->tensors[i].count > ACL_SMALL_TENSOR)
            call->tensors[i].data = NULL;
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_desc desc = default_result(node, i);
        outputs[i] = acl_tensor_of(outputs[i].name, &desc, NULL);
    }
    if (acl_custom_invoke(acl_custom_of(node)->registered->infer, call, node, report) != ACL_OK)
        return false;
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_desc before = default_result(node, i);
        acl_desc desc = acl_desc_of(&outputs[i]);
        if (desc.type != before.type && desc.quant.scales == before.quant.scales)
            desc.quant = (acl_quantisation){0}; /* those were the other type's */
        const char *fault = fault_of(&desc);
        if (fault)
            return acl_reject(report, node, NULL, "its `infer` gave output %zu %s", i, fault);
        memset(desc.shape + desc.rank, 0, (size_t)(ACL_MAX_RANK - desc.rank) * sizeof *desc.shape);
        *acl_node_output(node, i) = acl_desc_copy(node->arena, &desc);
    }
    return true;
}

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, ACL_OPTIONAL | ACL_REPEATED, "Any."},
    {0},
};

const acl_op acl_op_custom = {
    .name = "custom",
    .doc = "An operator that a program registers.",
    .operands = operands,
    .results = ACL_ANY_RESULTS,
    .infer = infer,
};

acl_custom *acl_node_make_custom(acl_node *node, const char *op_name)
{
    acl_custom *custom = ACL_NEW(node->arena, acl_custom);
    custom->op = acl_op_custom;
    custom->op.name = acl_format(node->arena, "%s", op_name);
    custom->op.flags = ACL_OP_CUSTOM;
    node->op = &custom->op;
    return custom;
}
