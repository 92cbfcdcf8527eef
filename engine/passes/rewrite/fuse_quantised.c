/* Rules for quantised tensors. None of them changes a bit of any result. */

#include "ops/common/activation.h"
#include "ops/quant/quantize.h"
#include "ops/registry.h"
#include "passes/rewrite/rules.h"

/* Whether going to f32 and back gives each stored integer again. */
static bool survives_f32(const acl_desc *desc)
{
    for (size_t i = 0; i < desc->quant.count; i++)
        if (desc->quant.scales[i] < 0x1p-100F || desc->quant.scales[i] > 0x1p100F)
            return false;
    return acl_type_size(desc->type) <= 2;
}

bool acl_fuse_quantise_pair(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_quantize || !acl_is_quantised(acl_node_output(node, 0)))
        return false;
    acl_value *real = acl_node_value(node, ACL_QUANTIZE_X);
    acl_node *source = real->producer;
    if (!source || source->op != &acl_op_dequantize || real->desc.type != ACL_F32 ||
        !acl_is_quantised(acl_node_input(source, ACL_QUANTIZE_X)) || source->pin || node->pin)
        return false;

    acl_value *x = acl_node_value(source, ACL_QUANTIZE_X);
    const bool cancels =
        acl_same_encoding(&x->desc, acl_node_output(node, 0)) && survives_f32(&x->desc);
    acl_node *whole =
        acl_editor_replace(editor, node, cancels ? &acl_op_identity : &acl_op_requantize);
    acl_editor_set_operand(editor, whole, 0, x);
    if (acl_editor_readers(editor, real) == 0) {
        acl_editor_credit(whole, source);
        acl_editor_remove(editor, source);
    }
    acl_editor_check(editor, whole);
    return true;
}

/* Quantising keeps order, so a clamp under the same scale is a clamp of the stored integers. */
bool acl_fuse_quantised_clamp(acl_editor *editor, acl_node *node)
{
    const acl_desc *result = acl_node_output(node, 0);
    acl_activation clamp;
    if (!acl_is_quantised(result) || !acl_clamp_bounds(node, &clamp) ||
        !acl_same_encoding(acl_node_input(node, ACL_CLAMP_X), result) || !survives_f32(result))
        return false;
    return acl_absorb_activation(editor, node, clamp);
}
