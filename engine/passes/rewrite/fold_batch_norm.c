/* Rules that fold a gain and an offset for each channel into the layer that comes before. */

#include <math.h>

#include "backend/backend.h"
#include "base/element.h"
#include "ops/math/binary.h"
#include "ops/nn/conv.h"
#include "ops/nn/layer.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/rules.h"

/* Where a layer keeps its channels. */
typedef struct channel_axes {
    int64_t count;
    int of_result, of_weights;
} channel_axes;

/* Each channel becomes x * gain + offset. Both are NULL where the data is not at hand. */
typedef struct affine_map {
    bool scales; /* false if every gain is 1 */
    double *gains, *offsets;
} affine_map;

static channel_axes channels_of(const acl_node *layer)
{
    int last = acl_node_output(layer, 0)->rank - 1;
    if (layer->op == &acl_op_conv || layer->op == &acl_op_conv_transpose) {
        const acl_conv_params *conv = layer->params;
        return (channel_axes){conv->filters, conv->window.channels_last ? last : 1,
                              conv->filter_axis};
    }
    const acl_fully_connected_params *dense = layer->params;
    return (channel_axes){dense->units, last, dense->unit_axis};
}

/* Whether the operands from `first` up to `end` are f32 constants, or absent. f16 is
 * left alone, because folded weights would be rounded to it again. */
static bool are_constants(const acl_node *node, size_t first, size_t end, bool *have_data)
{
    for (size_t i = first; i < end; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (value && (!acl_value_is_constant(value) || value->desc.type != ACL_F32))
            return false;
        *have_data &= !value || acl_has_contents(value);
    }
    return true;
}

static acl_node *foldable_layer(const acl_editor *editor, const acl_node *node, size_t operand,
                                bool *have_data)
{
    acl_node *layer = acl_open_layer(editor, node, operand);
    *have_data = !editor->dry;
    return layer && are_constants(layer, ACL_CONV_WEIGHT, ACL_CONV_BIAS + 1, have_data) ? layer
                                                                                        : NULL;
}

static affine_map create_map(const acl_editor *editor, int64_t count, bool scales, bool have_data)
{
    affine_map map = {.scales = scales};
    if (have_data) {
        map.gains = ACL_NEW_ARRAY(editor->graph->arena, double, (size_t)count);
        map.offsets = ACL_NEW_ARRAY(editor->graph->arena, double, (size_t)count);
    }
    return map;
}

static double element_of(const acl_node *node, size_t operand, int64_t index)
{
    acl_value *value = acl_node_value(node, operand);
    return acl_load(&value->desc, acl_constant_data(node->arena, value), index);
}

/* An infinite gain would turn a weight of 0 into NaN. */
static bool is_finite(affine_map map, int64_t count)
{
    for (int64_t i = 0; map.gains && i < count; i++)
        if (!isfinite((float)map.gains[i]) || !isfinite((float)map.offsets[i]))
            return false;
    return true;
}

/* Scaling a tied table would make a second one, and scaling across blocks would widen them. */
static bool must_stay(const acl_editor *editor, const acl_node *layer, channel_axes channels)
{
    const acl_value *weight = acl_node_value(layer, ACL_CONV_WEIGHT);
    const acl_weight_blocks *blocks = acl_blocks_of(weight);
    return layer->op == &acl_op_fully_connected &&
           acl_desc_count(&weight->desc) > ACL_SMALL_TENSOR &&
           (acl_editor_uses(editor, weight) > 1 ||
            (blocks && blocks->block[channels.of_weights] > 1));
}

static bool fold(acl_editor *editor, acl_node *layer, acl_node *follower, affine_map map)
{
    channel_axes channels = channels_of(layer);
    acl_value *weight = acl_node_value(layer, ACL_CONV_WEIGHT);
    if (!is_finite(map, channels.count) || (map.scales && must_stay(editor, layer, channels)))
        return false;
    if (map.scales) {
        acl_value *scaled =
            acl_graph_add_constant(editor->graph, weight->name, &weight->desc, NULL);
        if (map.gains)
            acl_set_lazy_scaled(editor->graph, scaled, weight, channels.of_weights, map.gains);
        else if (acl_blocks_of(weight))
            scaled->lazy = weight->lazy; /* a dry run's outline */
        acl_editor_set_operand(editor, layer, ACL_CONV_WEIGHT, scaled);
        if (acl_editor_uses(editor, weight) == 0)
            acl_release_constant(weight);
    }

    void *data;
    acl_desc vector = {ACL_F32, 1, {channels.count}};
    acl_value *shifted = acl_editor_constant(editor, follower->name, &vector, map.gains, &data);
    for (int64_t i = 0; map.gains && i < channels.count; i++) {
        double before =
            acl_node_value(layer, ACL_CONV_BIAS) ? element_of(layer, ACL_CONV_BIAS, i) : 0;
        acl_store(&vector, data, i, before * map.gains[i] + map.offsets[i]);
    }
    acl_editor_set_operand(editor, layer, ACL_CONV_BIAS, shifted);
    acl_node_set_flag(layer, "bias", true);
    if (acl_op_attribute(follower->op, "activation") >= 0)
        acl_node_set_activation(layer, acl_node_activation(follower));
    acl_editor_absorb(editor, layer, follower);
    return true;
}

bool acl_fold_batch_norm(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_batch_norm)
        return false;
    const acl_batch_norm_params *norm = node->params;
    bool have_data;
    acl_node *layer = foldable_layer(editor, node, ACL_NORM_X, &have_data);
    if (!layer || channels_of(layer).of_result != norm->channel_axis ||
        !are_constants(node, ACL_NORM_WEIGHT, ACL_NORM_VARIANCE + 1, &have_data))
        return false;

    affine_map map = create_map(editor, norm->channels, true, have_data);
    for (int64_t i = 0; have_data && i < norm->channels; i++) {
        double deviation = sqrt(element_of(node, ACL_NORM_VARIANCE, i) + norm->epsilon);
        map.gains[i] = element_of(node, ACL_NORM_WEIGHT, i) / deviation;
        map.offsets[i] =
            element_of(node, ACL_NORM_BIAS, i) - element_of(node, ACL_NORM_MEAN, i) * map.gains[i];
    }
    return fold(editor, layer, node, map);
}

/* Whether a constant is one number, or one for each channel, once it is broadcast to `result`. */
static bool is_per_channel(const acl_desc *constant, const acl_desc *result, int channel_axis)
{
    if (constant->rank > result->rank)
        return false;
    for (int axis = 0; axis < constant->rank; axis++) {
        int met = axis + result->rank - constant->rank;
        if (constant->shape[axis] != 1 &&
            (met != channel_axis || constant->shape[axis] != result->shape[met]))
            return false;
    }
    return true;
}

static bool fold_side(acl_editor *editor, acl_node *node, size_t side)
{
    size_t other = 1 - side;
    bool have_data;
    acl_node *layer = foldable_layer(editor, node, side, &have_data);
    if (!layer || !are_constants(node, other, other + 1, &have_data))
        return false;
    channel_axes channels = channels_of(layer);
    const acl_desc *constant = acl_node_input(node, other);
    if (!is_per_channel(constant, acl_node_output(layer, 0), channels.of_result))
        return false;

    affine_map map = create_map(editor, channels.count, node->op == &acl_op_mul, have_data);
    for (int64_t i = 0; have_data && i < channels.count; i++) {
        double number = element_of(node, other, acl_desc_count(constant) == 1 ? 0 : i);
        map.gains[i] = map.scales ? number : 1;
        map.offsets[i] = map.scales ? 0 : number;
    }
    return fold(editor, layer, node, map);
}

bool acl_fold_channel_arithmetic(acl_editor *editor, acl_node *node)
{
    return (node->op == &acl_op_add || node->op == &acl_op_mul) &&
           (fold_side(editor, node, 0) || fold_side(editor, node, 1));
}
