/* Builds and names the nodes that stand for one TFLite operator. */

#include <math.h>

#include "base/element.h"
#include "formats/tflite/reader.h"
#include "graph/check.h"
#include "graph/domain.h"
#include "ops/registry.h"

enum { FEW = 4 * ACL_MAX_RANK }; /* the elements of a shape, or of a table of pads */

const char *const acl_tflite_activations[] = {NULL, "relu", "clip", "relu6", "tanh"};

static acl_tflite_tensor *new_tensor(acl_tflite_call *call)
{
    acl_tflite_tensor *tensor = ACL_NEW(call->reader->arena, acl_tflite_tensor);
    tensor->name = "";
    return tensor;
}

static const char *part_name(acl_tflite_call *call, const char *part)
{
    return acl_format(call->reader->arena, "%s.%s", call->name, part);
}

acl_tflite_tensor *acl_tflite_apply(acl_tflite_call *call, const char *op,
                                    acl_tflite_tensor *const *operands, size_t count)
{
    acl_tflite_reader *reader = call->reader;
    acl_tflite_tensor *result = new_tensor(call);
    result->node =
        acl_node_create(reader->graph, op ? acl_op_find(op) : NULL, call->name, reader->where);
    while (count > 0 && !operands[count - 1])
        count--;
    for (size_t i = 0; i < count; i++) {
        ACL_PUSH(reader->arena, result->operands, operands[i]);
        if (operands[i])
            acl_tflite_settle(call, operands[i]);
    }
    return result;
}

acl_tflite_tensor *acl_tflite_with(acl_tflite_tensor *result, const char *key, int64_t number)
{
    acl_import_int(result->node, key, number);
    return result;
}

acl_tflite_tensor *acl_tflite_with_from(acl_tflite_call *call, acl_tflite_tensor *result,
                                        const char *key, acl_tflite_tensor *source)
{
    acl_tflite_settle(call, source);
    acl_node *node = result->node;
    acl_attribute_kind kind = node->op->attributes[acl_op_attribute(node->op, key)].kind;
    int64_t count = source->data ? acl_desc_count(&source->desc) : 0;
    bool suits = kind == ACL_INT || kind == ACL_FLOAT
                     ? count == 1
                     : count <= ACL_MAX(FEW, (int64_t)call->output_count);

    /* Validation says what is wrong with a constant that does not suit. */
    if (source->data && suits && kind == ACL_FLOAT) {
        acl_node_set_float(node, key, acl_load(&source->desc, source->data, 0));
    } else if (source->data && suits && acl_desc_is(&source->desc, ACL_INTEGER_TYPES)) {
        int64_t *numbers = ACL_NEW_ARRAY(node->arena, int64_t, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            numbers[i] = acl_load_integer(source->desc.type, source->data, i);
        acl_import_ints(node, key, (acl_ints){numbers, (size_t)count});
    } else {
        acl_node_set_from(node, key, acl_tflite_value(call->reader, source, part_name(call, key)));
    }
    return result;
}

acl_tflite_tensor *acl_tflite_with_encoding(acl_tflite_tensor *result, const acl_desc *encoding)
{
    acl_import_out(result->node, encoding);
    return result;
}

acl_value *acl_tflite_value(acl_tflite_reader *reader, acl_tflite_tensor *tensor, const char *wish)
{
    if (!tensor->value) {
        const char *name =
            tensor->keeps_name ? tensor->name : acl_names_take(reader->arena, &reader->names, wish);
        tensor->value = acl_import_weights(reader->graph, name, &tensor->desc, tensor->data, NULL,
                                           tensor->is_narrow ? 4 : 0);
    }
    return tensor->value;
}

static const char *result_name(acl_tflite_call *call, const acl_node *node, size_t index,
                               bool is_output)
{
    if (is_output && call->out[index]->keeps_name)
        return call->out[index]->name;
    if (is_output && index == 0)
        return call->name;
    const char *part = is_output ? acl_format(node->arena, "out%zu", index) : node->op->name;
    return acl_names_take(node->arena, &call->reader->names, part_name(call, part));
}

acl_tflite_tensor **acl_tflite_results(acl_tflite_call *call, acl_tflite_tensor *first,
                                       size_t count, bool are_outputs)
{
    acl_tflite_reader *reader = call->reader;
    acl_node *node = first->node;
    first->node = NULL;
    for (size_t i = 0; i < first->operands.count; i++) {
        acl_tflite_tensor *given = first->operands.items[i];
        const acl_operand *operand = acl_op_operand(node->op, i);
        const char *wish = part_name(call, operand ? operand->name : "operand");
        acl_node_add_input(node, given ? acl_tflite_value(reader, given, wish) : NULL);
    }
    acl_tflite_tensor **results = ACL_NEW_ARRAY(reader->arena, acl_tflite_tensor *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = result_name(call, node, i, are_outputs);
        if (i == 0)
            node->name = name;
        results[i] = i == 0 ? first : new_tensor(call);
        results[i]->value = acl_node_add_result(reader->graph, node, name);
    }
    acl_import_append(reader->graph, call->scope->branch, node);
    return results;
}

static bool is_few_integers(const acl_desc *desc)
{
    return acl_desc_is(desc, ACL_INDEX_TYPES | ACL_TYPE_BIT(ACL_BOOL)) &&
           acl_desc_count(desc) <= FEW;
}

/* A variable's first value may be of any type and size, if it takes no more than a pass to make. */
static bool may_fold(acl_tflite_call *call, const acl_node *node, const acl_desc *desc)
{
    enum { BYTES_PER_UNIT = 64 }; /* of the file's allowance */
    if (!call->scope->initialises)
        return is_few_integers(desc);
    return node->multiply_adds == 0 && !node->op->reads_per_result &&
           acl_flat_spend(&call->reader->file, (uint64_t)acl_desc_bytes(desc) / BYTES_PER_UNIT);
}

/* Arithmetic on shapes, axes and pads is written once, as nodes. Where it starts from constants,
 * constant folding turns it into a constant, and so into a plain attribute. */
static bool fold_constant(acl_tflite_call *call, acl_tflite_tensor *tensor)
{
    acl_arena *arena = call->reader->arena;
    const acl_op *op = tensor->node->op;
    if (op->flags & ACL_OP_RANDOM)
        return false;
    for (size_t i = 0; i < acl_op_attribute_count(op); i++)
        if (tensor->node->settings[i].from || tensor->node->settings[i].branch)
            return false;
    for (size_t i = 0; i < tensor->operands.count; i++) {
        const acl_tflite_tensor *operand = tensor->operands.items[i];
        if (!operand || !operand->data || !may_fold(call, tensor->node, &operand->desc))
            return false;
    }
    acl_node *trial = acl_node_copy(call->reader->graph, tensor->node);
    acl_value *values = ACL_NEW_ARRAY(arena, acl_value, tensor->operands.count + 1);
    for (size_t i = 0; i < tensor->operands.count; i++) {
        const acl_tflite_tensor *operand = tensor->operands.items[i];
        values[i] = (acl_value){.name = "", .desc = operand->desc, .data = operand->data};
        acl_node_add_input(trial, &values[i]);
    }
    acl_value *result = &values[tensor->operands.count];
    ACL_PUSH(arena, trial->outputs, result);
    if (!acl_node_check(trial, NULL) || !may_fold(call, trial, &result->desc) ||
        !acl_require_domain(trial, NULL))
        return false;
    acl_node_evaluate(arena, trial);
    *tensor = (acl_tflite_tensor){.name = "", .desc = result->desc, .data = result->data};
    return true;
}

void acl_tflite_settle(acl_tflite_call *call, acl_tflite_tensor *tensor)
{
    if (tensor->node && !fold_constant(call, tensor))
        acl_tflite_results(call, tensor, 1, false);
}

acl_tflite_tensor *acl_tflite_constant(acl_tflite_call *call, acl_desc desc, const void *data)
{
    acl_tflite_tensor *tensor = new_tensor(call);
    tensor->desc = desc;
    tensor->data = data;
    return tensor;
}

acl_tflite_tensor *acl_tflite_scalar(acl_tflite_call *call, acl_type type, double number)
{
    acl_desc desc = {.type = type};
    void *data = ACL_NEW(call->reader->arena, int64_t);
    acl_store(&desc, data, 0, number);
    return acl_tflite_constant(call, desc, data);
}

acl_tflite_tensor *acl_tflite_vector(acl_tflite_call *call, acl_type type, const int64_t *items,
                                     size_t count)
{
    void *data = ACL_NEW_ARRAY(call->reader->arena, int64_t, count + 1);
    for (size_t i = 0; i < count; i++)
        acl_store_integer(type, data, (int64_t)i, items[i]);
    return acl_tflite_constant(call, (acl_desc){type, 1, {(int64_t)count}}, data);
}

acl_tflite_tensor *acl_tflite_cast(acl_tflite_call *call, acl_tflite_tensor *x, acl_type to)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "cast", x);
    acl_import_word(y->node, "to", acl_type_name(to));
    return y;
}

acl_tflite_tensor *acl_tflite_recode(acl_tflite_call *call, acl_tflite_tensor *x,
                                     const acl_desc *wanted)
{
    if (x->desc.type != wanted->type || acl_same_encoding(&x->desc, wanted))
        return x;
    acl_tflite_tensor *y = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", x), wanted);
    y->desc = *wanted;
    return y;
}

acl_tflite_tensor *acl_tflite_scaled(acl_tflite_call *call, acl_tflite_tensor *x)
{
    if (x->wide_quant.count == 0)
        return x;
    acl_desc scaled = {.type = x->desc.type, .quant = x->wide_quant};
    if (!x->data)
        return acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", x), &scaled);
    scaled = x->desc;
    scaled.quant = x->wide_quant;
    return acl_tflite_constant(call, scaled, x->data);
}

acl_tflite_tensor *acl_tflite_real(acl_tflite_call *call, acl_tflite_tensor *x)
{
    if (!x || x->desc.quant.count == 0)
        return x;
    acl_tflite_tensor *real = ACL_TFLITE_OP(call, "dequantize", x);
    real->quantised = x;
    real->desc = x->desc;
    real->desc.type = ACL_F32;
    real->desc.quant = (acl_quantisation){0};
    return real;
}

acl_tflite_tensor *acl_tflite_clip(acl_tflite_call *call, acl_tflite_tensor *x, double low,
                                   double high)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "clip", x);
    acl_node_set_float(y->node, "min", low);
    if (isfinite(high))
        acl_node_set_float(y->node, "max", high);
    return y;
}

acl_tflite_tensor *acl_tflite_unsqueeze(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis)
{
    return acl_tflite_with(ACL_TFLITE_OP(call, "unsqueeze", x), "axes", axis);
}

acl_tflite_tensor *acl_tflite_squeeze(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis)
{
    return acl_tflite_with(ACL_TFLITE_OP(call, "squeeze", x), "axes", axis);
}

acl_tflite_tensor *acl_tflite_reshape(acl_tflite_call *call, acl_tflite_tensor *x,
                                      const int64_t *shape, size_t rank)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "reshape", x);
    acl_node_set_ints(y->node, "shape", shape, rank);
    return y;
}

acl_tflite_tensor *acl_tflite_reshape_to(acl_tflite_call *call, acl_tflite_tensor *x,
                                         acl_tflite_tensor *shape)
{
    acl_tflite_tensor *y = acl_tflite_with(ACL_TFLITE_OP(call, "reshape", x), "allow_zero", true);
    return acl_tflite_with_from(call, y, "shape", shape);
}

acl_tflite_tensor *acl_tflite_transpose(acl_tflite_call *call, acl_tflite_tensor *x,
                                        const int64_t *perm, size_t rank)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "transpose", x);
    acl_node_set_ints(y->node, "perm", perm, rank);
    return y;
}

acl_tflite_tensor *acl_tflite_cut(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                  int64_t start, int64_t end)
{
    acl_tflite_tensor *y = acl_tflite_with(ACL_TFLITE_OP(call, "slice", x), "axes", axis);
    return acl_tflite_with(acl_tflite_with(y, "starts", start), "ends", end);
}

acl_tflite_tensor *acl_tflite_cut_every(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                        int64_t start, int64_t end, int64_t step)
{
    acl_tflite_tensor *y = acl_tflite_cut(call, x, axis, start, end);
    return step == 1 ? y : acl_tflite_with(y, "steps", step);
}

acl_tflite_tensor *acl_tflite_item(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                   int64_t index)
{
    acl_tflite_tensor *at = acl_tflite_scalar(call, ACL_I32, (double)index);
    return acl_tflite_with(ACL_TFLITE_OP(call, "gather", x, at), "axis", axis);
}

acl_tflite_tensor *acl_tflite_join(acl_tflite_call *call, acl_tflite_tensor *a,
                                   acl_tflite_tensor *b, int64_t axis)
{
    return acl_tflite_with(ACL_TFLITE_OP(call, "concat", a, b), "axis", axis);
}

acl_tflite_tensor *acl_tflite_lengthen(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                       int64_t added)
{
    acl_tflite_tensor *y = acl_tflite_with(ACL_TFLITE_OP(call, "pad", x), "axes", axis);
    acl_node_set_ints(y->node, "pads", (int64_t[]){0, added}, 2);
    return y;
}

acl_tflite_tensor *acl_tflite_along(acl_tflite_call *call, const char *op, acl_tflite_tensor *x,
                                    int64_t axis, bool keeps_axis)
{
    acl_tflite_tensor *y = acl_tflite_with(ACL_TFLITE_OP(call, op, x), "axes", axis);
    return acl_tflite_with(y, "keep_dims", keeps_axis);
}

acl_tflite_tensor *acl_tflite_activate(acl_tflite_call *call, acl_tflite_tensor *x, int kind)
{
    if (kind == ACL_TFLITE_NO_ACTIVATION)
        return x;
    return kind == ACL_TFLITE_RELU_N1_TO_1 ? acl_tflite_clip(call, x, -1, 1)
                                           : ACL_TFLITE_OP(call, acl_tflite_activations[kind], x);
}

acl_tflite_tensor *acl_tflite_expand(acl_tflite_call *call, acl_tflite_tensor *x,
                                     acl_tflite_tensor *shape)
{
    return acl_tflite_with_from(call, ACL_TFLITE_OP(call, "expand", x), "shape", shape);
}

acl_tflite_tensor *acl_tflite_extent(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis)
{
    return acl_tflite_item(call, ACL_TFLITE_OP(call, "shape", x), 0, axis);
}

acl_tflite_tensor *acl_tflite_count(acl_tflite_call *call, acl_type type, acl_tflite_tensor *count,
                                    int trailing)
{
    static const int64_t column[ACL_MAX_RANK] = {0, 1, 1, 1, 1, 1, 1, 1};
    acl_tflite_tensor *range = ACL_TFLITE_OP(call, "range", acl_tflite_scalar(call, type, 0));
    acl_tflite_with_from(call, range, "limit", count);
    if (trailing <= 0)
        return range;
    return acl_tflite_reshape(call, range, column, (size_t)ACL_MIN(trailing + 1, ACL_MAX_RANK));
}
