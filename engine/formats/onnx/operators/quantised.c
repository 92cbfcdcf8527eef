/* QuantizeLinear, DequantizeLinear and the QLinear operators. Those are written as they are
 * defined, as a float operator between the two, and QDQ fusion makes integer operators of them. */

#include "base/element.h"
#include "formats/onnx/table.h"

/* A quantised operand is three inputs in a row. */
enum { VALUES, SCALE, ZERO_POINT, TRIPLE };
/* QLinearConcat starts with its result's scale and zero point. */
enum { FIRST_PART_OF_CONCAT = 2 };

static void read_axes(acl_onnx_call *call)
{
    call->reader->has_scales = true;
    acl_import_int(call->node, "axis", acl_onnx_take_int(call, "axis", 1));
    int64_t block_size = acl_onnx_take_int(call, "block_size", 0);
    if (block_size != 0)
        acl_import_int(call->node, "block_size", block_size);
}

static void read_output_type(acl_onnx_call *call)
{
    int64_t type = acl_onnx_take_int(call, "output_dtype", 0);
    if (acl_onnx_type(type))
        acl_import_out(call->node, &(acl_desc){.type = acl_onnx_type(type)->type});
    else if (type != 0)
        acl_onnx_refuse(call, "the engine lacks the type %s", acl_onnx_type_phrase(type).text);
}

static void add_triple(acl_onnx_call *call, acl_onnx_item *x, acl_onnx_item *zero_point)
{
    if (!acl_onnx_take_input(call, SCALE))
        acl_onnx_refuse(call, "it lacks its scale");
    acl_onnx_add_operand(call, x);
    acl_onnx_add_operand(call, acl_onnx_take_input(call, SCALE));
    acl_onnx_add_operand(call, zero_point);
    read_axes(call);
    read_output_type(call);
}

void acl_onnx_quantize(acl_onnx_call *call)
{
    acl_onnx_item *zero_point = acl_onnx_take_input(call, ZERO_POINT);
    if (acl_onnx_widened(call->reader, zero_point) != zero_point)
        acl_onnx_refuse(call, "the engine lacks the types int4 and uint4, except for weights");
    acl_onnx_item *x = acl_onnx_take_input(call, VALUES);
    const acl_desc *desc = acl_onnx_known_desc(call->reader, x);
    if (desc && desc->type == ACL_I32) {
        x = acl_onnx_cast_step(call, x, ACL_F32);
        acl_onnx_begin(call, "quantize");
    }
    add_triple(call, x, zero_point);
}

void acl_onnx_dequantize(acl_onnx_call *call)
{
    add_triple(call, acl_onnx_widened(call->reader, acl_onnx_take_input(call, VALUES)),
               acl_onnx_widened(call->reader, acl_onnx_take_input(call, ZERO_POINT)));
}

static acl_onnx_item *as_f32(acl_onnx_call *call, acl_onnx_item *item)
{
    const acl_desc *desc = acl_onnx_known_desc(call->reader, item);
    if (desc && desc->type == ACL_F32)
        return item;
    if (!acl_onnx_is_constant(call->reader, item) || !item->data)
        return acl_onnx_cast_step(call, item, ACL_F32);
    acl_desc wide = item->desc;
    wide.type = ACL_F32;
    void *data = acl_allocate_buffer(call->reader->arena, (uint64_t)acl_desc_bytes(&wide));
    acl_convert(&item->desc, item->data, &wide, data);
    return acl_onnx_constant(call, wide, data);
}

static acl_onnx_item *scale_at(acl_onnx_call *call, size_t index)
{
    return as_f32(call, acl_onnx_take_input(call, index));
}

static acl_onnx_item *dequantize_step(acl_onnx_call *call, acl_onnx_item *x, acl_onnx_item *scale,
                                      acl_onnx_item *zero_point, int axis)
{
    call->reader->has_scales = true;
    acl_onnx_begin_on(call, "dequantize", x);
    acl_onnx_add_operand(call, scale);
    acl_onnx_add_operand(call, zero_point);
    acl_import_int(call->node, "axis", axis);
    return acl_onnx_end_step(call);
}

/* The triple from input `first` on, as floats. A list of scales lies along `axis`, and scales of a
 * higher rank are broadcast. */
static acl_onnx_item *dequantised(acl_onnx_call *call, size_t first, int axis)
{
    acl_node *waiting = call->node;
    acl_onnx_name(call);
    acl_onnx_item *x = acl_onnx_take_input(call, first + VALUES);
    acl_onnx_item *scale = scale_at(call, first + SCALE);
    acl_onnx_item *zero_point = acl_onnx_take_input(call, first + ZERO_POINT);
    const acl_desc *desc =
        acl_onnx_known_desc(call->reader, acl_onnx_take_input(call, first + SCALE));
    if (desc && desc->rank > 1) {
        x = acl_onnx_cast_step(call, x, ACL_F32);
        if (zero_point)
            x = acl_onnx_step(call, "sub", x, as_f32(call, zero_point));
        x = acl_onnx_step(call, "mul", x, scale);
    } else {
        x = dequantize_step(call, x, scale, zero_point, axis);
    }
    call->node = waiting;
    return x;
}

/* A zero of the type of the triple from input `first` on. */
static acl_onnx_item *zero_like(acl_onnx_call *call, size_t first)
{
    static const int64_t zero;
    const acl_desc *desc =
        acl_onnx_known_desc(call->reader, acl_onnx_take_input(call, first + ZERO_POINT));
    if (desc)
        return acl_onnx_constant(call, (acl_desc){.type = desc->type}, &zero);
    return acl_onnx_step(call, "cast", acl_onnx_constant(call, (acl_desc){.type = ACL_I64}, &zero),
                         acl_onnx_take_input(call, first));
}

/* Follows call->node with a quantize, by the scale at input `index` and the zero point after it.
 * The operator gets the call's name, since that is the node which outlives QDQ fusion. */
static void then_quantize(acl_onnx_call *call, size_t index)
{
    acl_onnx_item *real = acl_onnx_end_named_step(call, "quantize");
    acl_onnx_item *scale = scale_at(call, index);
    acl_onnx_item *zero_point = acl_onnx_take_input(call, index + 1);
    if (!zero_point)
        zero_point = zero_like(call, index == 0 ? FIRST_PART_OF_CONCAT : 0);
    acl_onnx_begin_on(call, "quantize", real);
    acl_onnx_add_operand(call, scale);
    acl_onnx_add_operand(call, zero_point);
}

/* The bias at input `index` as floats, or NULL. Its scale is the product of the factors'. */
static acl_onnx_item *dequantised_bias(acl_onnx_call *call, size_t index)
{
    acl_onnx_reader *reader = call->reader;
    acl_onnx_item *bias = acl_onnx_take_input(call, index);
    if (!bias)
        return NULL;
    acl_node *waiting = call->node;
    acl_onnx_item *a = scale_at(call, SCALE);
    acl_onnx_item *b = scale_at(call, TRIPLE + SCALE);
    if (acl_onnx_is_constant(reader, a) && acl_onnx_is_constant(reader, b) &&
        acl_onnx_is_constant(reader, bias) && acl_desc_count(&a->desc) == 1 && b->desc.rank <= 1 &&
        bias->desc.rank == 1 &&
        (acl_desc_count(&b->desc) == 1 || b->desc.shape[0] == bias->desc.shape[0])) {
        float *scales = acl_allocate_buffer(reader->arena, (uint64_t)acl_desc_bytes(&b->desc));
        for (int64_t i = 0; i < acl_desc_count(&b->desc); i++)
            scales[i] = *(const float *)a->data * ((const float *)b->data)[i];
        bias = dequantize_step(call, bias, acl_onnx_constant(call, b->desc, scales), NULL, 0);
    } else {
        acl_onnx_item *scale = acl_onnx_step(call, "mul", a, b);
        bias = acl_onnx_step(call, "mul", as_f32(call, bias), scale);
    }
    call->node = waiting;
    return bias;
}

enum { RESULT_SCALE = 2 * TRIPLE, CONV_BIAS = RESULT_SCALE + 2 };

void acl_onnx_qlinear_conv(acl_onnx_call *call)
{
    acl_onnx_add_operand(call, dequantised(call, 0, 1));
    acl_onnx_add_operand(call, dequantised(call, TRIPLE, 0));
    acl_onnx_add_operand(call, dequantised_bias(call, CONV_BIAS));
    acl_onnx_conv(call);
    then_quantize(call, RESULT_SCALE);
}

/* A matmul's factors may have a scale for each row and for each column. */
void acl_onnx_qlinear_binary(acl_onnx_call *call)
{
    acl_onnx_add_operand(call, dequantised(call, 0, -2));
    acl_onnx_add_operand(call, dequantised(call, TRIPLE, -1));
    then_quantize(call, RESULT_SCALE);
}

void acl_onnx_qlinear_unary(acl_onnx_call *call)
{
    acl_onnx_add_operand(call, dequantised(call, 0, 1));
    if (acl_node_setting(call->node, "layout") && acl_onnx_take_int(call, "channels_last", 0))
        acl_import_word(call->node, "layout", "nhwc");
    then_quantize(call, TRIPLE);
}

void acl_onnx_qlinear_average_pool(acl_onnx_call *call)
{
    acl_onnx_average_pool(call);
    acl_onnx_qlinear_unary(call);
}

void acl_onnx_qlinear_softmax(acl_onnx_call *call)
{
    int64_t axis = acl_onnx_take_int(call, "axis", -1);
    acl_import_int(call->node, "axis", axis);
    acl_import_int(call->node, "flatten", acl_onnx_take_int(call, "opset", 13) < 13 && axis != -1);
    acl_onnx_qlinear_unary(call);
}

void acl_onnx_qlinear_concat(acl_onnx_call *call)
{
    size_t first = FIRST_PART_OF_CONCAT;
    do {
        acl_onnx_add_operand(call, dequantised(call, first, 1));
        first += TRIPLE;
    } while (first < call->source->inputs.count);
    then_quantize(call, 0);
}

void acl_onnx_qgemm(acl_onnx_call *call)
{
    enum { BIAS = 2 * TRIPLE, Y_SCALE };
    const bool transposes[] = {acl_onnx_take_int(call, "transA", 0) != 0,
                               acl_onnx_take_int(call, "transB", 0) != 0};
    acl_node *matmul = call->node;
    for (size_t i = 0; i < ACL_COUNT(transposes); i++) {
        acl_onnx_item *factor = dequantised(call, i * TRIPLE, transposes[i] ? 0 : 1);
        if (transposes[i]) {
            factor = acl_onnx_step(call, "transpose", factor, NULL);
            call->node = matmul;
        }
        acl_onnx_add_operand(call, factor);
    }
    acl_onnx_item *bias = dequantised_bias(call, BIAS);
    if (bias) {
        acl_onnx_then(call, "add");
        acl_onnx_add_operand(call, bias);
    }
    double alpha = acl_onnx_take_float(call, "alpha", 1);
    if (alpha != 1) {
        acl_onnx_then(call, "mul");
        acl_onnx_add_literal(call, alpha);
    }
    if (acl_onnx_take_input(call, Y_SCALE))
        then_quantize(call, Y_SCALE);
}
