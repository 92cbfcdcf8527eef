/* TFLite's elementwise operators, reductions and conversions. */

#include <math.h>

#include "base/element.h"
#include "formats/tflite/reader.h"

acl_tflite_tensor *acl_tflite_plain(acl_tflite_call *call)
{
    return acl_tflite_apply(call, call->row->op, call->in, call->row->inputs);
}

/* Any number of inputs, through an operator that takes two. */
acl_tflite_tensor *acl_tflite_chain(acl_tflite_call *call)
{
    acl_tflite_tensor *y = call->in[0];
    for (size_t i = 1; i < call->input_count; i++)
        y = ACL_TFLITE_OP(call, call->row->op, y, call->in[i]);
    return y;
}

acl_tflite_tensor *acl_tflite_square(acl_tflite_call *call)
{
    return ACL_TFLITE_OP(call, "mul", call->in[0], call->in[0]);
}

acl_tflite_tensor *acl_tflite_squared_difference(acl_tflite_call *call)
{
    acl_tflite_tensor *difference = ACL_TFLITE_OP(call, "sub", call->in[0], call->in[1]);
    return ACL_TFLITE_OP(call, "mul", difference, difference);
}

acl_tflite_tensor *acl_tflite_rsqrt(acl_tflite_call *call)
{
    return ACL_TFLITE_OP(call, "reciprocal", ACL_TFLITE_OP(call, "sqrt", call->in[0]));
}

acl_tflite_tensor *acl_tflite_floor_div(acl_tflite_call *call)
{
    acl_tflite_tensor *a = call->in[0], *b = call->in[1];
    if (acl_type_is_float(a->desc.type))
        return ACL_TFLITE_OP(call, "floor", ACL_TFLITE_OP(call, "div", a, b));
    acl_tflite_tensor *whole = ACL_TFLITE_OP(call, "sub", a, ACL_TFLITE_OP(call, "mod", a, b));
    return ACL_TFLITE_OP(call, "div", whole, b);
}

/* LiteRT brings the count back to the type's width. */
acl_tflite_tensor *acl_tflite_right_shift(acl_tflite_call *call)
{
    const double most = 8 * (double)acl_type_size(call->in[0]->desc.type) - 1;
    return ACL_TFLITE_OP(call, "shift_right", call->in[0],
                         acl_tflite_clip(call, call->in[1], 0, most));
}

acl_tflite_tensor *acl_tflite_relu_n1_to_1(acl_tflite_call *call)
{
    return acl_tflite_clip(call, call->in[0], -1, 1);
}

acl_tflite_tensor *acl_tflite_relu_0_to_1(acl_tflite_call *call)
{
    return acl_tflite_clip(call, call->in[0], 0, 1);
}

acl_tflite_tensor *acl_tflite_leaky_relu(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_plain(call);
    acl_import_float(y->node, "alpha", acl_flat_float(call->options, 0));
    return y;
}

acl_tflite_tensor *acl_tflite_gelu(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_plain(call);
    acl_import_word(y->node, "approximate", acl_flat_byte(call->options, 0) ? "tanh" : "none");
    return y;
}

/* In the first version, a vector of conditions chooses along the first axis. */
acl_tflite_tensor *acl_tflite_select(acl_tflite_call *call)
{
    acl_tflite_tensor *condition = call->in[0];
    int added = condition->desc.rank == 1 ? call->in[1]->desc.rank - 1 : 0;
    for (int i = 0; i < added; i++)
        condition = acl_tflite_unsqueeze(call, condition, -1);
    return ACL_TFLITE_OP(call, "where", condition, call->in[1], call->in[2]);
}

/* TFLite lets an axis be named twice, from either end. */
static void drop_repeated_axes(acl_node *node, int rank)
{
    acl_ints axes = acl_node_ints(node, "axes");
    int64_t *kept = ACL_NEW_ARRAY(node->arena, int64_t, axes.count);
    size_t count = 0;
    for (size_t i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i], other = axis < 0 ? axis + rank : axis - rank;
        bool seen = false;
        for (size_t k = 0; k < count; k++)
            seen |= kept[k] == axis || kept[k] == other;
        if (!seen)
            kept[count++] = axis;
    }
    if (count < axes.count)
        acl_node_set_ints(node, "axes", kept, count);
}

acl_tflite_tensor *acl_tflite_reduce(acl_tflite_call *call)
{
    acl_tflite_tensor *axes = call->in[1], *y = ACL_TFLITE_OP(call, call->row->op, call->in[0]);
    acl_tflite_with_from(call, y, "axes", axes);
    drop_repeated_axes(y->node, call->in[0]->desc.rank);
    acl_tflite_with(y, "noop_if_no_axes", !axes->data || acl_desc_count(&axes->desc) == 0);
    return acl_tflite_with(y, "keep_dims", acl_flat_byte(call->options, 0) != 0);
}

acl_tflite_tensor *acl_tflite_arg(acl_tflite_call *call)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, call->row->op, call->in[0]);
    if (call->out[0]->desc.type != ACL_I64)
        acl_tflite_with_encoding(y, &call->out[0]->desc);
    return acl_tflite_with_from(call, acl_tflite_with(y, "keep_dims", false), "axis", call->in[1]);
}

acl_tflite_tensor *acl_tflite_top_k(acl_tflite_call *call)
{
    acl_tflite_tensor *best = ACL_TFLITE_OP(call, "top_k", call->in[0]);
    acl_tflite_with_from(call, best, "k", call->in[1]);
    acl_tflite_tensor **results = acl_tflite_results(call, best, 2, false);
    if (call->output_count > 1)
        acl_tflite_give(call, 1, acl_tflite_cast(call, results[1], call->out[1]->desc.type));
    return results[0];
}

acl_tflite_tensor *acl_tflite_cumsum(acl_tflite_call *call)
{
    enum { EXCLUSIVE, REVERSE };
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "cumsum", call->in[0]);
    acl_tflite_with(y, "exclusive", acl_flat_byte(call->options, EXCLUSIVE) != 0);
    acl_tflite_with(y, "reverse", acl_flat_byte(call->options, REVERSE) != 0);
    return acl_tflite_with_from(call, y, "axis", call->in[1]);
}

/* How many boundaries each element has reached. */
acl_tflite_tensor *acl_tflite_bucketize(acl_tflite_call *call)
{
    acl_flat_vector given = acl_flat_list(call->options, 0, sizeof(float));
    float *numbers = ACL_NEW_ARRAY(call->reader->arena, float, given.count + 1);
    for (size_t i = 0; i < given.count; i++)
        numbers[i] = acl_flat_float_at(given, i);
    acl_tflite_tensor *boundaries =
        acl_tflite_constant(call, (acl_desc){ACL_F32, 1, {(int64_t)given.count}}, numbers);
    acl_tflite_tensor *x = acl_tflite_cast(call, call->in[0], ACL_F32);
    acl_tflite_tensor *reached =
        ACL_TFLITE_OP(call, "greater_equal", acl_tflite_unsqueeze(call, x, -1), boundaries);
    return acl_tflite_along(call, "reduce_sum", acl_tflite_cast(call, reached, ACL_I32), -1, false);
}

/* CAST and BITCAST go by the stored integers, whatever their scales. */
acl_tflite_tensor *acl_tflite_convert(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0];
    const acl_desc *wanted = &call->out[0]->desc;
    if (x->desc.quant.count > 0)
        x = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", x),
                                     &(acl_desc){.type = x->desc.type});
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, call->row->op, x);
    acl_import_word(y->node, "to", acl_type_name(wanted->type));
    if (wanted->quant.count > 0)
        y = acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", y), wanted);
    return y;
}

acl_tflite_tensor *acl_tflite_quantize(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0];
    acl_desc wanted = call->out[0]->desc;
    if (call->out[0]->wide_quant.count > 0)
        wanted.quant = call->out[0]->wide_quant;
    if (acl_type_is_float(wanted.type))
        return acl_tflite_cast(call, x, wanted.type);
    if (wanted.quant.count == 0)
        return acl_tflite_refuse(call, "its output '%s' has no scale", call->out[0]->name);
    const char *op = acl_type_is_float(x->desc.type) ? "quantize" : "requantize";
    acl_tflite_tensor *y =
        acl_tflite_with_encoding(ACL_TFLITE_OP(call, op, acl_tflite_scaled(call, x)), &wanted);
    if (call->out[0]->wide_quant.count == 0)
        return y;
    return acl_tflite_with_encoding(ACL_TFLITE_OP(call, "reinterpret", y), &call->out[0]->desc);
}

acl_tflite_tensor *acl_tflite_dequantize(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0];
    const acl_desc *wanted = &call->out[0]->desc;
    if (acl_type_is_float(x->desc.type))
        return acl_tflite_cast(call, x, wanted->type);
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "dequantize", acl_tflite_scaled(call, x));
    return wanted->type == ACL_F32 ? y : acl_tflite_with_encoding(y, wanted);
}

/* floor(2x) - floor(x). Unlike floor(x + 0.5), it is exact just below a tie. */
static acl_tflite_tensor *round_ties_up(acl_tflite_call *call, acl_tflite_tensor *x)
{
    acl_tflite_tensor *twice = ACL_TFLITE_OP(call, "floor", ACL_TFLITE_OP(call, "add", x, x));
    return ACL_TFLITE_OP(call, "sub", twice, ACL_TFLITE_OP(call, "floor", x));
}

/* Rounds to the levels between two bounds, which are first moved so that zero is a level. Each
 * operation is LiteRT's, since its rounding decides the level near a tie. */
acl_tflite_tensor *acl_tflite_fake_quant(acl_tflite_call *call)
{
    enum { LOW, HIGH, BITS, NARROW };
    float low = acl_flat_float(call->options, LOW), high = acl_flat_float(call->options, HIGH);
    int32_t bits = acl_flat_int(call->options, BITS, 0);
    if (bits < 2 || bits > 16 || !(low < high) || !isfinite(high - low))
        return acl_tflite_refuse(call, "it has %d bits from %g to %g", (int)bits, low, high);
    float steps = (float)((1 << bits) - 1 - (acl_flat_byte(call->options, NARROW) != 0));
    float scale = (high - low) / steps, zero = roundf(fminf(fmaxf(-low / scale, 0), steps));
    acl_type type = call->in[0]->desc.type;
    float least = -zero * scale, most = (steps - zero) * scale, inverse = 1 / scale;
    acl_tflite_tensor *origin = acl_tflite_scalar(call, type, least);
    acl_tflite_tensor *above =
        ACL_TFLITE_OP(call, "sub", acl_tflite_clip(call, call->in[0], least, most), origin);
    acl_tflite_tensor *level = round_ties_up(
        call, ACL_TFLITE_OP(call, "mul", above, acl_tflite_scalar(call, type, inverse)));
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "mul", level, acl_tflite_scalar(call, type, scale));
    return ACL_TFLITE_OP(call, "add", y, origin);
}
