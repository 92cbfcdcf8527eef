/* ONNX operators that are spelt out in a few of ours. */

#include <math.h>

#include "formats/onnx/table.h"

/* x where the condition holds, and 0 elsewhere. */
static void begin_masking(acl_onnx_call *call, acl_onnx_item *condition, acl_onnx_item *x)
{
    acl_onnx_begin_on(call, "where", condition);
    acl_onnx_add_operand(call, x);
    acl_onnx_add_literal(call, 0);
}

void acl_onnx_attention(acl_onnx_call *call)
{
    enum { PAST_KEY = 4, PAST_VALUE, KEY_COUNTS };
    bool cached = false;
    for (size_t i = PAST_KEY; i <= KEY_COUNTS; i++)
        cached |= acl_onnx_take_input(call, i) != NULL;
    bool windowed = acl_onnx_take_int(call, "left_window_size", -1) != -1;
    windowed |= acl_onnx_take_int(call, "right_window_size", -1) != -1;
    bool capped = acl_onnx_take_float(call, "softcap", 0) != 0;
    if (cached || windowed || capped)
        acl_onnx_refuse(call, "the engine's attention has no %s; export the model with opset 22",
                        cached     ? "cache of keys"
                        : windowed ? "sliding window"
                                   : "'softcap'");
}

void acl_onnx_is_nan(acl_onnx_call *call)
{
    acl_onnx_add_operand(call, acl_onnx_take_input(call, 0));
    acl_onnx_then(call, "not");
}

void acl_onnx_is_inf(acl_onnx_call *call)
{
    bool negative = acl_onnx_take_int(call, "detect_negative", 1) != 0;
    bool positive = acl_onnx_take_int(call, "detect_positive", 1) != 0;
    acl_onnx_item *x = acl_onnx_take_input(call, 0);
    if (negative && positive)
        x = acl_onnx_step(call, "abs", x, NULL);
    acl_onnx_begin_on(call, negative || positive ? "equal" : "less", x);
    acl_onnx_add_literal(call, positive ? INFINITY : -INFINITY);
}

void acl_onnx_tan(acl_onnx_call *call)
{
    acl_onnx_item *sine = acl_onnx_end_step(call);
    acl_onnx_item *cosine = acl_onnx_step(call, "cos", acl_onnx_take_input(call, 0), NULL);
    acl_onnx_begin_on(call, "div", sine);
    acl_onnx_add_operand(call, cosine);
}

void acl_onnx_thresholded_relu(acl_onnx_call *call)
{
    acl_onnx_add_literal(call, acl_onnx_take_float(call, "alpha", 1));
    begin_masking(call, acl_onnx_end_step(call), acl_onnx_take_input(call, 0));
}

/* A sum may be too large for f16 where its logarithm is not. */
static acl_onnx_item *input_as_f32(acl_onnx_call *call)
{
    return acl_onnx_cast_step(call, acl_onnx_take_input(call, 0), ACL_F32);
}

static void give_in_type_of_input(acl_onnx_call *call, acl_onnx_item *result)
{
    acl_onnx_give(call, 0, acl_onnx_step(call, "cast", result, acl_onnx_take_input(call, 0)));
}

static acl_onnx_item *reduced(acl_onnx_call *call, const char *op, acl_onnx_item *x, bool keep_dims)
{
    acl_onnx_begin_on(call, op, x);
    acl_onnx_apply_rules(call);
    if (keep_dims)
        acl_node_set_flag(call->node, "keep_dims", true);
    return acl_onnx_end_step(call);
}

static acl_onnx_item *log_of_sum(acl_onnx_call *call, acl_onnx_item *x)
{
    return acl_onnx_step(call, "log", reduced(call, "reduce_sum", x, false), NULL);
}

void acl_onnx_log_of_sum(acl_onnx_call *call)
{
    give_in_type_of_input(call, log_of_sum(call, input_as_f32(call)));
}

/* The largest element is taken out, if it is finite, so that exp cannot overflow. */
void acl_onnx_log_sum_exp(acl_onnx_call *call)
{
    acl_onnx_item *x = input_as_f32(call);
    acl_onnx_item *largest = reduced(call, "reduce_max", x, true);
    acl_onnx_item *zero_or_nan = acl_onnx_step(call, "sub", largest, largest);
    begin_masking(call, acl_onnx_step(call, "equal", zero_or_nan, zero_or_nan), largest);
    acl_onnx_item *shift = acl_onnx_end_step(call);

    acl_onnx_item *rest =
        log_of_sum(call, acl_onnx_step(call, "exp", acl_onnx_step(call, "sub", x, shift), NULL));
    give_in_type_of_input(
        call, acl_onnx_step(call, "add", rest, reduced(call, "reduce_max", shift, false)));
}
