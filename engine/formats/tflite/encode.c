/* What surrounds an operator: whether it works on integers, and its results' activation and
 * encoding. */

#include "formats/tflite/table.h"

static bool has_one_scale(const acl_tflite_tensor *tensor)
{
    return tensor && tensor->desc.quant.count == 1;
}

static bool can_move(acl_tflite_call *call)
{
    for (size_t i = 0; i < call->input_count; i++) {
        const acl_tflite_tensor *input = call->in[i];
        if (!input || input->desc.quant.count == 0)
            continue;
        if (!call->moved)
            call->moved = &input->desc;
        if (!has_one_scale(input) || input->desc.type != call->out[0]->desc.type ||
            !acl_same_encoding(call->moved, &input->desc))
            return false;
    }
    return true;
}

static bool can_rescale(const acl_tflite_call *call)
{
    if (!has_one_scale(call->in[0]) || !has_one_scale(call->out[0]))
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        const acl_tflite_tensor *input = call->in[i];
        if (input && !acl_desc_is(&input->desc, ACL_INDEX_TYPES) &&
            (!has_one_scale(input) || input->desc.type != call->in[0]->desc.type))
            return false;
    }
    return true;
}

static bool stays_on_integers(acl_tflite_call *call)
{
    acl_tflite_manner manner = call->row->manner;
    if (call->activation == ACL_TFLITE_TANH || manner == ACL_TFLITE_IN_FLOAT)
        return false;
    if (manner == ACL_TFLITE_PRODUCT)
        return has_one_scale(call->in[0]) && call->in[1]->desc.quant.count > 0 &&
               (has_one_scale(call->out[0]) || call->out[0]->desc.type == ACL_I32);
    return manner == ACL_TFLITE_AS_GIVEN ||
           (manner == ACL_TFLITE_MOVES ? can_move(call) : can_rescale(call));
}

/* Converters older than TFLite's INT8 type put a hybrid layer's signed weights in UINT8 tensors.
 * LiteRT still reads them as signed; it refuses a zero point, or takes no notice of it. */
static acl_tflite_tensor *hybrid_weights(acl_tflite_call *call, acl_tflite_tensor *x)
{
    if (!x || x->desc.type != ACL_U8 || x->desc.quant.count == 0)
        return x;
    if (x->as_signed)
        return x->as_signed;
    bool symmetric = true;
    for (size_t i = 0; i < x->desc.quant.count; i++)
        symmetric &= x->desc.quant.zero_points[i] == 0;
    if (!x->data || !symmetric) {
        acl_tflite_refuse(call,
                          "a float layer takes UINT8 weights as signed, so '%s' must be a constant "
                          "with no zero point; convert the model again",
                          x->name);
        return x;
    }
    x->as_signed = acl_tflite_constant(call, x->desc, x->data);
    x->as_signed->desc.type = ACL_I8;
    return x->as_signed;
}

void acl_tflite_take_inputs(acl_tflite_call *call)
{
    call->on_integers = stays_on_integers(call);
    const bool hybrid = call->row->hybrid && call->in[0]->desc.quant.count == 0 &&
                        call->out[0]->desc.type == ACL_F32;
    for (size_t i = 0; i < call->input_count && !call->on_integers; i++) {
        acl_tflite_tensor *input = hybrid ? hybrid_weights(call, call->in[i]) : call->in[i];
        call->in[i] = acl_tflite_real(call, input);
        if (input && input->desc.type == ACL_F16 && call->out[0]->desc.type == ACL_F32) {
            call->in[i] = acl_tflite_cast(call, input, ACL_F32);
            call->in[i]->desc = input->desc;
            call->in[i]->desc.type = ACL_F32;
        }
    }
}

static acl_tflite_tensor *activate(acl_tflite_call *call, acl_tflite_tensor *x)
{
    static const char *const names[] = {NULL, "relu", "clip", "relu6", "tanh"};
    static const double bounds[] = {-1, 1};
    int kind = call->activation;
    bool fuses = x->node && acl_op_attribute(x->node->op, "activation") >= 0 &&
                 !acl_desc_is(&call->out[0]->desc, ACL_INTEGER_TYPES);
    if (!fuses)
        return kind == ACL_TFLITE_RELU_N1_TO_1 ? acl_tflite_clip(call, x, bounds[0], bounds[1])
                                               : ACL_TFLITE_OP(call, names[kind], x);
    acl_import_word(x->node, "activation", names[kind]);
    if (kind == ACL_TFLITE_RELU_N1_TO_1)
        acl_node_set_floats(x->node, "activation_args", bounds, ACL_COUNT(bounds));
    return x;
}

static acl_tflite_tensor *encode(acl_tflite_call *call, acl_tflite_tensor *result,
                                 const acl_desc *wanted)
{
    acl_tflite_manner manner = call->row->manner;
    bool quantised = wanted->quant.count > 0;
    if (call->on_integers && (manner == ACL_TFLITE_RESCALES || manner == ACL_TFLITE_PRODUCT))
        acl_tflite_with_encoding(result, wanted);
    if (call->on_integers && manner == ACL_TFLITE_MOVES &&
        (call->moved ? !acl_same_encoding(call->moved, wanted) : quantised))
        result = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", result), wanted);
    if (call->activation != ACL_TFLITE_NO_ACTIVATION)
        result = activate(call, result);
    if (!call->on_integers && quantised)
        result = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "quantize", result), wanted);
    return result;
}

void acl_tflite_give(acl_tflite_call *call, size_t output, acl_tflite_tensor *result)
{
    if (output >= call->output_count)
        return;
    acl_tflite_tensor *target = call->out[output];
    result = encode(call, result, &target->desc);
    bool is_named = result->value && result->value->name == target->name;
    if (!result->node && target->keeps_name && !is_named)
        result = ACL_TFLITE_OP(call, "identity", result);
    if (result->node) { /* it is the first result of its node, whichever output it is */
        acl_tflite_call single = *call;
        single.out = &target;
        if (output > 0)
            single.name =
                acl_names_take(call->reader->arena, &call->reader->names,
                               acl_format(call->reader->arena, "%s.out%zu", call->name, output));
        acl_tflite_results(&single, result, 1, true);
    }
    target->value = result->value;
    target->data = result->data;
    target->varies = result->varies;
    if (result->data)
        target->desc = result->desc;
}

acl_tflite_tensor *acl_tflite_give_all(acl_tflite_call *call, acl_tflite_tensor *first)
{
    bool as_they_are = true;
    for (size_t i = 0; i < call->output_count; i++)
        as_they_are &=
            call->on_integers && call->moved
                ? acl_same_encoding(call->moved, &call->out[i]->desc)
                : call->out[i]->desc.quant.count == 0 || call->row->manner == ACL_TFLITE_AS_GIVEN;
    acl_tflite_tensor **results = acl_tflite_results(call, first, call->output_count, as_they_are);
    for (size_t i = 0; i < call->output_count; i++)
        acl_tflite_give(call, i, results[i]);
    return NULL;
}
