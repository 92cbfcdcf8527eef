/* MatMul, FusedMatMul and Gemm, as layers where their weights are constants. */

#include "formats/onnx/table.h"

static bool is_weight_matrix(acl_onnx_call *call, acl_onnx_item *item)
{
    return item && acl_onnx_is_constant(call->reader, item) && item->desc.rank == 2 &&
           acl_type_is_float(item->desc.type) && acl_desc_count(&item->desc) > 0;
}

static acl_onnx_item *with_last_axes_swapped(acl_onnx_call *call, acl_onnx_item *x)
{
    acl_onnx_let(call, "x", x);
    return acl_onnx_compute(call,
                            "axes = iota(rank(x)); transpose(x, [axes[:-2], axes[-1], axes[-2]])");
}

/* With constant weights it is a layer, whose weights a back end can pack beforehand. */
static void begin_matmul(acl_onnx_call *call, acl_onnx_item *a, acl_onnx_item *b, bool transpose_b)
{
    bool layer = is_weight_matrix(call, b);
    if (!layer && transpose_b)
        b = acl_onnx_step(call, "transpose", b, NULL);
    acl_onnx_begin_on(call, layer ? "fully_connected" : "matmul", a);
    acl_onnx_add_operand(call, b);
    if (layer) {
        acl_import_int(call->node, "transposed", !transpose_b);
        acl_import_int(call->node, "bias", false);
    }
}

static void then_multiply(acl_onnx_call *call, double alpha)
{
    if (alpha == 1)
        return;
    acl_onnx_then(call, "mul");
    acl_onnx_add_literal(call, alpha);
}

void acl_onnx_matmul(acl_onnx_call *call)
{
    begin_matmul(call, acl_onnx_take_input(call, 0), acl_onnx_take_input(call, 1), false);
}

void acl_onnx_fused_matmul(acl_onnx_call *call)
{
    acl_onnx_bind(call, "a, b");
    if (acl_onnx_take_int(call, "transBatchA", 0) || acl_onnx_take_int(call, "transBatchB", 0))
        acl_onnx_refuse(call, "the engine lacks 'transBatchA' and 'transBatchB'");
    acl_onnx_item *a = acl_onnx_variable(call, "a"), *b = acl_onnx_variable(call, "b");
    const bool transpose_b = acl_onnx_take_int(call, "transB", 0),
               layer = is_weight_matrix(call, b);
    if (acl_onnx_take_int(call, "transA", 0))
        a = with_last_axes_swapped(call, a);
    if (transpose_b && !layer)
        b = with_last_axes_swapped(call, b);
    begin_matmul(call, a, b, transpose_b && layer);
    then_multiply(call, acl_onnx_take_float(call, "alpha", 1));
}

/* `c` as a vector, if it is a constant row with a number for each unit; or else NULL. */
static acl_onnx_item *as_bias(acl_onnx_call *call, acl_onnx_item *c, int64_t units)
{
    if (!c || !acl_onnx_is_constant(call->reader, c) || c->desc.rank < 1 || c->desc.rank > 2 ||
        c->desc.shape[c->desc.rank - 1] != units || acl_desc_count(&c->desc) != units)
        return NULL;
    acl_desc vector = {.type = c->desc.type, .rank = 1, .shape = {units}};
    return c->desc.rank == 1 ? c : acl_onnx_constant(call, vector, c->data);
}

void acl_onnx_gemm(acl_onnx_call *call)
{
    acl_onnx_item *a = acl_onnx_take_input(call, 0);
    acl_onnx_item *b = acl_onnx_take_input(call, 1);
    acl_onnx_item *c = acl_onnx_take_input(call, 2);
    double alpha = acl_onnx_take_float(call, "alpha", 1);
    double beta = acl_onnx_take_float(call, "beta", 1);
    bool transpose_b = acl_onnx_take_int(call, "transB", 0) != 0;
    if (call->opset < 7) /* it only permits what later opsets always do */
        acl_onnx_take(call, "broadcast");

    if (acl_onnx_take_int(call, "transA", 0)) /* from opset 29 on, A may have any rank */
        a = call->opset < 29 ? acl_onnx_step(call, "transpose", a, NULL)
                             : with_last_axes_swapped(call, a);
    if (beta == 0)
        c = NULL;
    if (c && beta != 1) {
        acl_onnx_begin_on(call, "mul", c);
        acl_onnx_add_literal(call, beta);
        c = acl_onnx_end_step(call);
    }

    begin_matmul(call, a, b, transpose_b);
    bool layer = alpha == 1 && is_weight_matrix(call, b);
    acl_onnx_item *bias = layer ? as_bias(call, c, b->desc.shape[transpose_b ? 0 : 1]) : NULL;
    if (bias) {
        acl_onnx_add_operand(call, bias);
        acl_import_int(call->node, "bias", true);
        return;
    }
    then_multiply(call, alpha);
    if (c) {
        acl_onnx_then(call, "add");
        acl_onnx_add_operand(call, c);
    }
}
