/* Takes each node in order through the simplifying rules. */

#include "passes/rewrite/rules.h"

#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/work.h"

/* As a view, it needs no step even where it gives an output. */
static bool drop_idle_cast(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_cast ||
        !acl_same_encoding(acl_node_input(node, 0), acl_node_output(node, 0)))
        return false;
    acl_editor_check(editor, acl_editor_collapse(editor, node, &acl_op_identity,
                                                 (acl_value *[]){acl_node_value(node, 0)}, 1));
    return true;
}

/* The context is the id of a reshape's result. */
static bool keeps_its_shape(const void *context, const acl_graph *checked)
{
    const size_t id = *(const size_t *)context;
    const acl_node *node = id < checked->values.count ? checked->values.items[id]->producer : NULL;
    return node && node->op == &acl_op_reshape &&
           acl_same_shape(acl_node_input(node, 0), acl_node_output(node, 0));
}

/* A view reads its operand in the written order, so one that changes nothing would still have the
 * heads of an attention, or a picture, transposed for it. */
static bool drop_idle_reshape(acl_editor *editor, acl_node *node)
{
    acl_value *x = acl_node_value(node, 0);
    const acl_value *y = node->outputs.items[0];
    if (node->op != &acl_op_reshape || x->desc.rank < 4 || !acl_same_shape(&x->desc, &y->desc) ||
        !acl_same_encoding(&x->desc, &y->desc) ||
        (y->shape_varies && !acl_editor_rely_on(editor, keeps_its_shape, &y->id, sizeof y->id)))
        return false;
    acl_editor_check(editor, acl_editor_collapse(editor, node, &acl_op_identity, &x, 1));
    return true;
}

/* Idioms come first, before another rule takes one of their parts. */
static acl_rule *const rules[] = {
    acl_skip_rounding,        acl_recognise_gate,    acl_recognise_gelu,
    acl_recognise_phase,      acl_recognise_norm,    acl_recognise_shuffle,
    acl_recognise_attention,  acl_share_heads,       acl_recognise_rotary,
    acl_factor_gated_sum,     acl_skip_expand,       acl_invert_constant,
    acl_fuse_affine,          acl_matmul_as_layer,   acl_block_by_units,
    acl_fuse_padding,         acl_fold_batch_norm,   acl_fold_channel_arithmetic,
    acl_fuse_residual,        acl_fuse_activation,   acl_fuse_quantise_pair,
    acl_fuse_quantised_clamp, acl_fuse_output_stage, drop_idle_cast,
    drop_idle_reshape,
};

static bool changes_nothing(const acl_node *node)
{
    return node->op == &acl_op_identity || node->op == &acl_op_ensure_shape ||
           (node->op == &acl_op_cast &&
            acl_same_encoding(acl_node_input(node, 0), acl_node_output(node, 0)));
}

/* An identity between two nodes would keep them from fusing. */
static void look_past_identities(acl_editor *editor, acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value *value = acl_node_value(node, i);
        acl_node *source = value ? value->producer : NULL;
        if (!source || !changes_nothing(source))
            continue;
        acl_editor_set_operand(editor, node, i, acl_node_value(source, 0));
        if (acl_editor_uses(editor, value) == 0)
            acl_editor_remove(editor, source);
    }
}

/* Files hold f16 weights behind a cast. */
static bool casts_weights(const acl_node *node)
{
    return node->op == &acl_op_cast && acl_has_contents(acl_node_value(node, 0)) &&
           acl_type_is_float(acl_node_input(node, 0)->type) &&
           acl_type_is_float(acl_node_output(node, 0)->type);
}

/* And bytes behind a dequantize. */
static bool dequantises_weights(const acl_node *node)
{
    return node->op == &acl_op_dequantize && acl_node_output(node, 0)->type == ACL_F32 &&
           acl_type_size(acl_node_input(node, 0)->type) == 1;
}

static bool has_its_operands(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && !acl_has_contents(acl_node_value(node, i)))
            return false;
    return true;
}

static bool is_to_be_folded(const acl_editor *editor, const acl_node *node)
{
    const acl_value *result = node->outputs.items[0];
    return result->fixed && (node->outputs.count > 1 || acl_editor_uses(editor, result) > 1 ||
                             !acl_fills_an_output(editor->graph, node));
}

static void fold_constant(acl_editor *editor, acl_node *node)
{
    acl_value *result = node->outputs.items[0], *first = acl_node_value(node, 0);
    acl_check_constant_domain(node, editor->report);
    if (!editor->dry && casts_weights(node)) {
        acl_set_lazy_converted(editor->graph, result, first);
    } else if (!editor->dry && dequantises_weights(node) && has_its_operands(node)) {
        acl_key_results(node);
        acl_set_lazy_dequantised(editor->graph, node);
    } else {
        acl_fold_node(node, editor->dry ? &editor->work : NULL);
    }
    if (editor->dry && dequantises_weights(node))
        acl_outline_blocks(editor->graph->arena, node);
    else if (editor->dry && changes_nothing(node))
        result->lazy = first->lazy;
    result->kind = ACL_CONSTANT;
    result->producer = NULL;
    acl_editor_remove(editor, node);

    /* What was made takes the place in memory of what it was made from. */
    if (first && acl_editor_uses(editor, first) == 0)
        acl_release_constant(first);
}

/* The rules work out their constants in f32, and the fused kernels are of f32. */
static bool has_f64(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_input(node, i) && acl_node_input(node, i)->type == ACL_F64)
            return true;
    return false;
}

static bool apply_a_rule(acl_editor *editor, acl_node *node, acl_rule *const *chosen, size_t count)
{
    if (has_f64(node))
        return false;
    for (size_t i = 0; i < count; i++)
        if (chosen[i](editor, node))
            return true;
    return false;
}

/* What rules make from constants for each layer is folded only once its duplicates are gone. */
static void fix_what_serves(const acl_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        bool is_fixed = node && node->serves;
        for (size_t k = 0; is_fixed && k < node->inputs.count; k++) {
            const acl_value *operand = acl_node_value(node, k);
            is_fixed = !operand || operand->fixed || acl_value_is_constant(operand);
        }
        if (is_fixed)
            node->outputs.items[0]->fixed = true;
    }
}

void acl_simplify(acl_editor *editor)
{
    /* Layers are merged once they have their biases and activations: first where a reader takes
     * the merged result whole. */
    static acl_rule *const readers[] = {acl_recognise_glu, acl_pack_heads};
    static acl_rule *const others[] = {acl_merge_siblings};
    acl_untranspose_weights(editor);
    acl_simplify_by(editor, rules, ACL_COUNT(rules));
    acl_drop_duplicates(editor);
    fix_what_serves(editor->graph);
    acl_simplify_by(editor, readers, ACL_COUNT(readers));
    acl_simplify_by(editor, others, ACL_COUNT(others));
}

void acl_simplify_by(acl_editor *editor, acl_rule *const *chosen, size_t count)
{
    acl_node_list *nodes = &editor->graph->nodes;
    acl_editor_remove_dead_nodes(editor);
    for (size_t i = 0; i < nodes->count; i++) {
        acl_node *node = nodes->items[i];
        if (node && is_to_be_folded(editor, node)) {
            fold_constant(editor, node);
        } else if (node) {
            look_past_identities(editor, node);
            while (nodes->items[i] && apply_a_rule(editor, nodes->items[i], chosen, count))
                continue;
        }
    }
    acl_editor_remove_dead_nodes(editor);
}
