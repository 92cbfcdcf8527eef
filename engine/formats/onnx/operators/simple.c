/* The simpler ONNX operators that need more than a row of the table: constants, copies and
 * arithmetic. */

#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "formats/onnx/table.h"

static acl_onnx_item *from_tensor(acl_onnx_call *call, const acl_onnx_tensor *tensor)
{
    acl_onnx_item *item = acl_onnx_constant(call, (acl_desc){0}, NULL);
    item->name = call->source->outputs.items[0];
    item->tensor = tensor;
    return item;
}

acl_onnx_item *acl_onnx_numbers(acl_onnx_call *call, const acl_onnx_attribute *attribute,
                                acl_type type, int rank)
{
    size_t count = type == ACL_F32 ? attribute->floats.count : attribute->ints.count;
    if (rank == 0 && count != 1)
        return NULL;
    acl_desc desc = {.type = type, .rank = rank, .shape = {rank ? (int64_t)count : 0}};
    void *data = acl_allocate(call->reader->arena, count + 1, acl_type_size(type));
    for (size_t i = 0; i < count; i++) {
        if (type == ACL_F32)
            ((float *)data)[i] = (float)attribute->floats.items[i];
        else
            ((int64_t *)data)[i] = attribute->ints.items[i];
    }
    return acl_onnx_constant(call, desc, data);
}

void acl_onnx_constant_node(acl_onnx_call *call)
{
    static const struct {
        const char *name;
        acl_type type;
        int rank;
    } forms[] = {
        {"value"},
        {"sparse_value"},
        {"value_float", ACL_F32, 0},
        {"value_floats", ACL_F32, 1},
        {"value_int", ACL_I64, 0},
        {"value_ints", ACL_I64, 1},
    };
    acl_onnx_item *item = NULL;
    for (size_t i = 0; i < ACL_COUNT(forms) && !item; i++) {
        const acl_onnx_attribute *given = acl_onnx_take(call, forms[i].name);
        if (given && given->tensor)
            item = from_tensor(call, given->tensor);
        else if (given && !acl_ends_with(given->name, "value"))
            item = acl_onnx_numbers(call, given, forms[i].type, forms[i].rank);
    }
    if (item)
        acl_onnx_give(call, 0, item);
    else
        acl_onnx_refuse(call, "it holds no tensor of numbers");
}

void acl_onnx_constant_of_shape(acl_onnx_call *call)
{
    static const float zero = 0;
    const acl_onnx_attribute *given = acl_onnx_take(call, "value");
    acl_onnx_item *value = acl_onnx_constant(call, (acl_desc){.type = ACL_F32}, &zero);
    if (given && given->tensor)
        value = from_tensor(call, given->tensor);
    if (acl_onnx_is_constant(call->reader, value)) {
        if ((given && !given->tensor) || acl_desc_count(&value->desc) != 1)
            acl_onnx_refuse(call, "'value' must be a tensor of one element");
        else
            value = acl_onnx_constant(call, (acl_desc){.type = value->desc.type}, value->data);
    }
    acl_onnx_add_operand(call, value);
    acl_onnx_set_from(call, "shape", acl_onnx_take_input(call, 0));
}

void acl_onnx_identity(acl_onnx_call *call)
{
    acl_onnx_give(call, 0, acl_onnx_take_input(call, 0));
}

/* Whether it is a constant of one element, and which. */
static bool is_scalar(acl_onnx_call *call, acl_onnx_item *item, double *number)
{
    if (!acl_onnx_is_constant(call->reader, item) || acl_desc_count(&item->desc) != 1)
        return false;
    *number = acl_load(&item->desc, item->data, 0);
    return true;
}

static bool is_absent_or_zero(acl_onnx_call *call, acl_onnx_item *item)
{
    double number;
    return !item || (is_scalar(call, item, &number) && number == 0);
}

/* Outside training it drops nothing, whatever its ratio and its seed. Before opset 10 its mask has
 * the type of x. */
void acl_onnx_dropout(acl_onnx_call *call)
{
    enum { DATA, RATIO, TRAINING_MODE };
    acl_onnx_bind(call, call->opset < 12 ? "x, ratio: 0.5" : "x, ratio?, training?");
    acl_onnx_let_int(call, "seed", acl_onnx_take_int(call, "seed", 0));
    if (is_absent_or_zero(call, acl_onnx_take_input(call, TRAINING_MODE)) &&
        (call->opset >= 7 || acl_onnx_take_int(call, "is_test", 0) != 0)) {
        acl_onnx_give(call, 0, acl_onnx_take_input(call, DATA));
        if (acl_onnx_is_needed(call, 1))
            acl_onnx_compute(call, "kept = expand(cast(1, to: 'bool'), shape(x))");
    } else {
        acl_onnx_warn(call, "it may be set up for training, in which it drops elements at random");
        acl_onnx_compute(call, acl_onnx_has(call, "ratio") ? "ratio = f32(ratio)" : "ratio = 0.5");
        if (acl_onnx_has(call, "training"))
            acl_onnx_compute(call, "ratio = where(training, ratio, 0)");
        acl_onnx_compute(call, "kept = random_uniform(0.0, shape: shape(x), seed: seed) >= ratio");
        acl_onnx_result(call, 0, "x * cast(where(kept, 1 / (1 - ratio), 0), x)");
    }
    acl_onnx_result(call, 1, call->opset < 10 ? "cast(kept, x)" : "kept");
}

/* An optional value is its tensor or sequence, or else nothing, so all three are settled here. */
void acl_onnx_optional(acl_onnx_call *call)
{
    acl_onnx_item *x = acl_onnx_take_input(call, 0);
    if (acl_ends_with(call->source->op_type, "HasElement")) {
        acl_onnx_let_int(call, "has", x != NULL);
        acl_onnx_result(call, 0, "has != 0");
    } else if (x) {
        acl_onnx_give(call, 0, x);
    } else if (acl_ends_with(call->source->op_type, "GetElement")) {
        acl_onnx_refuse(call, "its optional value is empty");
    } else {
        acl_onnx_give_nothing(call, 0);
    }
}

void acl_onnx_cast(acl_onnx_call *call)
{
    const acl_stored_type *stored = acl_onnx_take_type(call, "to");
    if (stored)
        acl_onnx_set_word(call, "to", "to", acl_type_name(stored->type));
}

void acl_onnx_clip(acl_onnx_call *call)
{
    static const char *const bounds[] = {"min", "max"};
    for (size_t i = 0; i < ACL_COUNT(bounds); i++) {
        if (call->opset < 11) {
            if (acl_onnx_take(call, bounds[i]))
                acl_import_float(call->node, bounds[i], acl_onnx_take_float(call, bounds[i], 0));
            continue;
        }
        /* An attribute cannot hold every integer exactly. */
        acl_onnx_item *bound = acl_onnx_take_input(call, i + 1);
        double number;
        if (is_scalar(call, bound, &number) && acl_type_is_float(bound->desc.type)) {
            acl_import_float(call->node, bounds[i], number);
            bound = NULL;
        }
        acl_onnx_add_operand(call, bound);
    }
}

void acl_onnx_pad(acl_onnx_call *call)
{
    if (call->opset < 11) {
        double number = acl_onnx_take_float(call, "value", 0);
        if (number != 0)
            acl_onnx_add_literal(call, number);
        return;
    }
    acl_onnx_item *value = acl_onnx_take_input(call, 2);
    bool empty = acl_onnx_is_constant(call->reader, value) && acl_desc_count(&value->desc) == 0;
    if (!empty && !is_absent_or_zero(call, value))
        acl_onnx_add_operand(call, value);
}

void acl_onnx_softmax(acl_onnx_call *call)
{
    bool flattens = call->opset < 13;
    int64_t axis = acl_onnx_take_int(call, "axis", flattens ? 1 : -1);
    acl_import_int(call->node, "axis", axis);
    if (flattens && axis != -1)
        acl_import_int(call->node, "flatten", true);
}

void acl_onnx_split(acl_onnx_call *call)
{
    acl_import_int(call->node, "axis", acl_onnx_take_int(call, "axis", 0));
    int64_t count = (int64_t)call->source->outputs.count;
    int64_t said = acl_onnx_take_int(call, "num_outputs", count);
    if (said != count)
        acl_onnx_refuse(call, "'num_outputs' is %" PRId64 ", but it has %" PRId64 " outputs", said,
                        count);
}

/* Any number of inputs, through an operator that takes two. */
void acl_onnx_chain(acl_onnx_call *call)
{
    size_t count = call->source->inputs.count;
    if (count < 2)
        acl_onnx_begin(call, "identity");
    acl_onnx_add_operand(call, acl_onnx_take_input(call, 0));
    for (size_t i = 1; i < count; i++) {
        if (i > 1)
            acl_onnx_then(call, call->node->op->name);
        acl_onnx_add_operand(call, acl_onnx_take_input(call, i));
    }
}

void acl_onnx_mean(acl_onnx_call *call)
{
    acl_onnx_chain(call);
    acl_onnx_then(call, "div");
    acl_onnx_add_literal(call, (double)call->source->inputs.count);
}
