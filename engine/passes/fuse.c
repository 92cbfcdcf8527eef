/* Rules that let one node do the work of the next. */

#include "graph/backend.h"
#include "ops/binary.h"
#include "ops/conv.h"
#include "ops/fully_connected.h"
#include "ops/registry.h"
#include "passes/rules.h"

static bool has_activation(const acl_node *node)
{
    return acl_node_activation(node).kind != ACL_ACTIVATION_NONE;
}

static bool gives_floats(const acl_node *node)
{
    return acl_type_is_float(acl_node_output(node, 0)->type);
}

/* In groups, the weights of conv_transpose have no axis that counts all the filters. */
static bool is_layer(const acl_node *node)
{
    if (node->op == &acl_op_conv_transpose)
        return acl_node_int(node, "groups") == 1;
    return node->op == &acl_op_conv || node->op == &acl_op_fully_connected;
}

acl_node *acl_open_layer(const acl_editor *editor, const acl_node *node, size_t operand)
{
    acl_node *layer = acl_editor_sole_source(editor, node, operand);
    if (!layer || !is_layer(layer))
        return NULL;
    bool is_open = !acl_node_value(layer, ACL_CONV_RESIDUAL) && !has_activation(layer);
    return is_open && gives_floats(layer) ? layer : NULL;
}

bool acl_matmul_as_layer(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_matmul)
        return false;
    acl_value *x = acl_node_value(node, 0), *weight = acl_node_value(node, 1);
    if (!acl_value_is_constant(weight) || weight->desc.rank != 2 ||
        acl_desc_count(&weight->desc) == 0 || !acl_type_is_float(x->desc.type) ||
        !gives_floats(node))
        return false;
    acl_node *layer = acl_editor_replace(editor, node, &acl_op_fully_connected);
    acl_editor_set_operand(editor, layer, ACL_DENSE_X, x);
    acl_editor_set_operand(editor, layer, ACL_DENSE_WEIGHT, weight);
    acl_node_set_flag(layer, "transposed", true);
    acl_editor_check(editor, layer);
    return true;
}

bool acl_fuse_residual(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_add ||
        !acl_same_shape(acl_node_input(node, 0), acl_node_input(node, 1)) ||
        !acl_same_encoding(acl_node_input(node, 0), acl_node_input(node, 1)) || !gives_floats(node))
        return false;
    /* The layer moves to the sum's place, so of two, the later one moves least. */
    acl_node *layers[] = {acl_open_layer(editor, node, 0), acl_open_layer(editor, node, 1)};
    size_t side = layers[1] && (!layers[0] || layers[1]->id > layers[0]->id);
    acl_node *layer = layers[side];
    if (!layer)
        return false;
    acl_editor_set_operand(editor, layer, ACL_CONV_RESIDUAL, acl_node_value(node, 1 - side));
    acl_node_set_activation(layer, acl_node_activation(node));
    acl_editor_absorb(editor, layer, node);
    acl_editor_check(editor, layer);
    return true;
}

bool acl_fuse_activation(acl_editor *editor, acl_node *node)
{
    acl_activation activation;
    if (!acl_node_is_activation(node, &activation))
        return false;
    acl_node *source = acl_editor_sole_source(editor, node, 0);
    if (!source || acl_op_attribute(source->op, "activation") < 0 || has_activation(source))
        return false;
    acl_node_set_activation(source, activation);
    acl_editor_absorb(editor, source, node);
    acl_editor_check(editor, source);
    return true;
}
