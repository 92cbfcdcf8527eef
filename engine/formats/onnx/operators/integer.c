/* ConvInteger, MatMulInteger and their kin: GEMMs of plain integers, whose zero points may be known
 * only at run time. */

#include "base/element.h"
#include "formats/onnx/table.h"
#include "ops/quant/lowp.h"

enum { A, B, A_ZERO_POINT, B_ZERO_POINT };

/* NULL for a constant of zeros, which spares the kernels a correction. */
static acl_onnx_item *unless_zero(acl_onnx_call *call, acl_onnx_item *zero_point)
{
    if (!acl_onnx_is_constant(call->reader, zero_point) || !zero_point->data)
        return zero_point;
    for (int64_t i = 0; i < acl_desc_count(&zero_point->desc); i++)
        if (acl_load(&zero_point->desc, zero_point->data, i) != 0)
            return zero_point;
    return NULL;
}

static void add_zero_points(acl_onnx_call *call, acl_onnx_item *a, acl_onnx_item *b)
{
    while (call->node->inputs.count < ACL_LOWP_A_ZERO_POINT)
        acl_onnx_add_operand(call, NULL);
    acl_onnx_add_operand(call, unless_zero(call, a));
    acl_onnx_add_operand(call, unless_zero(call, b));
}

void acl_onnx_conv_integer(acl_onnx_call *call)
{
    acl_onnx_conv(call);
    add_zero_points(call, acl_onnx_take_input(call, A_ZERO_POINT),
                    acl_onnx_take_input(call, B_ZERO_POINT));
}

/* As i32, less its zero points. */
static acl_onnx_item *centred(acl_onnx_call *call, acl_onnx_item *x, acl_onnx_item *zero_point)
{
    x = acl_onnx_cast_step(call, x, ACL_I32);
    if (!zero_point)
        return x;
    return acl_onnx_step(call, "sub", x, acl_onnx_cast_step(call, zero_point, ACL_I32));
}

/* Starts the node that gives the sums. gemm_lowp has no zero points for each row or for each
 * matrix of a batch, so with those it is a matmul of i32. */
static void begin_sums(acl_onnx_call *call, acl_onnx_item *a, acl_onnx_item *b,
                       acl_onnx_item *a_zero_point, acl_onnx_item *b_zero_point)
{
    const acl_desc *rows = acl_onnx_known_desc(call->reader, a_zero_point);
    const acl_desc *columns = acl_onnx_known_desc(call->reader, b_zero_point);
    bool per_row = rows && (rows->rank > 1 || (rows->rank == 1 && rows->shape[0] != 1));
    bool general = per_row || (columns && columns->rank > 1);
    if (per_row && rows->rank == 1) {
        acl_onnx_begin_on(call, "unsqueeze", a_zero_point);
        acl_import_int(call->node, "axes", 1);
        a_zero_point = acl_onnx_end_step(call);
    }
    if (general) {
        a = centred(call, a, a_zero_point);
        b = centred(call, b, b_zero_point);
    }
    acl_onnx_begin_on(call, general ? "matmul" : "gemm_lowp", a);
    acl_onnx_add_operand(call, b);
    if (!general)
        add_zero_points(call, a_zero_point, b_zero_point);
}

void acl_onnx_matmul_integer(acl_onnx_call *call)
{
    begin_sums(call, acl_onnx_take_input(call, A), acl_onnx_take_input(call, B),
               acl_onnx_take_input(call, A_ZERO_POINT), acl_onnx_take_input(call, B_ZERO_POINT));
}

/* Follows the sums with their scales and the bias. The result has the scales' type. */
static void then_scale(acl_onnx_call *call, acl_onnx_item *a_scale, acl_onnx_item *b_scale,
                       acl_onnx_item *bias)
{
    acl_onnx_item *sums = acl_onnx_cast_step(call, acl_onnx_end_step(call), ACL_F32);
    const acl_desc *desc = acl_onnx_known_desc(call->reader, b_scale);
    bool is_f16 = desc && desc->type == ACL_F16;
    if (is_f16) {
        a_scale = acl_onnx_cast_step(call, a_scale, ACL_F32);
        b_scale = acl_onnx_cast_step(call, b_scale, ACL_F32);
    }
    acl_onnx_item *scale = acl_onnx_step(call, "mul", a_scale, b_scale);
    acl_onnx_begin_on(call, "mul", sums);
    acl_onnx_add_operand(call, scale);
    if (is_f16) {
        acl_onnx_then(call, "cast");
        acl_import_word(call->node, "to", "f16");
    }
    if (bias) {
        acl_onnx_then(call, "add");
        acl_onnx_add_operand(call, bias);
    }
}

void acl_onnx_matmul_integer_to_float(acl_onnx_call *call)
{
    enum { A_SCALE = B + 1, B_SCALE, A_ZERO, B_ZERO, BIAS };
    begin_sums(call, acl_onnx_take_input(call, A), acl_onnx_take_input(call, B),
               acl_onnx_take_input(call, A_ZERO), acl_onnx_take_input(call, B_ZERO));
    then_scale(call, acl_onnx_take_input(call, A_SCALE), acl_onnx_take_input(call, B_SCALE),
               acl_onnx_take_input(call, BIAS));
}

void acl_onnx_quantised_projection(acl_onnx_call *call)
{
    begin_sums(call, acl_onnx_variable(call, "x"), acl_onnx_variable(call, "weights"),
               acl_onnx_variable(call, "x_zero"), acl_onnx_variable(call, "weight_zero"));
    then_scale(call, acl_onnx_variable(call, "x_scale"), acl_onnx_variable(call, "weight_scale"),
               acl_onnx_variable(call, "bias"));
    acl_onnx_let(call, "qkv", acl_onnx_end_step(call));
}

void acl_onnx_dynamic_quantize_matmul(acl_onnx_call *call)
{
    enum { B_SCALE = B + 1, B_ZERO, BIAS };
    acl_node *node = call->node;
    acl_onnx_item *a = acl_onnx_end_step(call);
    acl_onnx_item *scale = acl_onnx_add_step_result(call, node, "scale");
    acl_onnx_item *zero_point = acl_onnx_add_step_result(call, node, "zero_point");
    begin_sums(call, a, acl_onnx_take_input(call, B), zero_point,
               acl_onnx_take_input(call, B_ZERO));
    then_scale(call, scale, acl_onnx_take_input(call, B_SCALE), acl_onnx_take_input(call, BIAS));
}
