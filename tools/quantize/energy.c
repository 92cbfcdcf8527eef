/* Follows the mean square of each channel through a graph, as if all channels were independent.
 *
 * That is rough, but it finds the few channels of a transformer that are far larger than the rest,
 * and whose weights are therefore worth rounding with more care. */

#include <math.h>

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/nn/attention.h"
#include "ops/nn/layer.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"
#include "tools/quantize/blocks.h"

/* The shares of the energy that pass a rectifier, and an average under attention's weights. */
static const float rectified_share = 0.3F, averaged_share = 0.2F;

enum { MOST_CHANNELS = 1 << 20 };

static size_t channels_of(const acl_value *value)
{
    const acl_desc *desc = &value->desc;
    return desc->rank > 0 ? (size_t)desc->shape[desc->rank - 1] : 1;
}

static bool has_energy(const acl_value *value)
{
    return value && value->known && acl_type_is_float(value->desc.type) &&
           acl_desc_count(&value->desc) > 0 && channels_of(value) <= MOST_CHANNELS;
}

static void fill(float *energy, size_t count, float level)
{
    for (size_t i = 0; i < count; i++)
        energy[i] = level;
}

static float mean_of(const float *energy, size_t count)
{
    double sum = 0;
    for (size_t i = 0; energy && i < count; i++)
        sum += energy[i];
    return energy ? (float)(sum / (double)count) : 1;
}

static const float *measure(acl_arena *arena, const acl_value *constant)
{
    const size_t count = channels_of(constant);
    const quantize_matrix matrix = {constant, (size_t)acl_desc_count(&constant->desc) / count,
                                    count};
    float *energy = ACL_NEW_ARRAY(arena, float, 2 * count), *row = energy + count;
    const float share = 1 / (float)matrix.rows;
    for (size_t r = 0; r < matrix.rows; r++) {
        quantize_read_row(&matrix, r, row);
        for (size_t i = 0; i < count; i++)
            energy[i] += row[i] * row[i] * share;
    }
    return energy;
}

static const float *energy_of(const quantize_energies *self, const acl_value *value)
{
    if (!has_energy(value))
        return NULL;
    if (!self->of[value->id] && acl_value_is_constant(value) && acl_has_contents(value) &&
        value->desc.type != ACL_F64)
        self->of[value->id] = measure(self->arena, value);
    return self->of[value->id];
}

/* An operand's energy in each of `count` channels: the mean, if it has other channels. */
static const float *spread(const quantize_energies *self, const acl_value *value, size_t count)
{
    const float *own = energy_of(self, value);
    if (own && channels_of(value) == count)
        return own;
    float *energy = ACL_NEW_ARRAY(self->arena, float, count);
    fill(energy, count, value ? mean_of(own, channels_of(value)) : 0);
    return energy;
}

bool quantize_dense_weights(const acl_node *node, const acl_value *weights, quantize_matrix *matrix)
{
    if (node->op == &acl_op_matmul)
        return quantize_matrix_of(weights, true, matrix);
    return node->op == &acl_op_fully_connected && !acl_node_setting(node, "transposed")->from &&
           quantize_matrix_of(weights, acl_node_flag(node, "transposed"), matrix);
}

static float dot_of_squares(const float *row, const float *x, size_t length)
{
    enum { LANES = 16 }; /* compilers vectorise a loop of fixed length */
    float sums[LANES] = {0};
    size_t k = 0;
    for (; k + LANES <= length; k += LANES)
        for (size_t i = 0; i < LANES; i++)
            sums[i] += row[k + i] * row[k + i] * x[k + i];
    for (; k < length; k++)
        sums[0] += row[k] * row[k] * x[k];
    return mean_of(sums, LANES) * LANES;
}

static void through_layer(const quantize_energies *self, const acl_node *node,
                          quantize_matrix matrix, float *y)
{
    const float *x = spread(self, acl_node_value(node, ACL_LAYER_X), matrix.length);
    const float *bias = spread(self, acl_node_value(node, ACL_LAYER_BIAS), matrix.rows);
    const float *residual = spread(self, acl_node_value(node, ACL_LAYER_RESIDUAL), matrix.rows);
    acl_arena *brief = acl_arena_child(self->arena);
    matrix = quantize_open_matrix(brief, matrix);
    float *row = ACL_NEW_ARRAY(brief, float, matrix.length);
    for (size_t unit = 0; unit < matrix.rows; unit++) {
        quantize_read_row(&matrix, unit, row);
        y[unit] = dot_of_squares(row, x, matrix.length) + bias[unit] + residual[unit];
    }
    acl_arena_destroy(brief);
}

static void normalise(const float *x, size_t count, float *y)
{
    const float mean = mean_of(x, count);
    for (size_t i = 0; i < count; i++)
        y[i] = x[i] / mean;
}

static void through_norm(const quantize_energies *self, const acl_node *node, size_t count,
                         float *y)
{
    const acl_value *weight = acl_node_value(node, ACL_AFFINE_WEIGHT);
    const float *gain = spread(self, weight, count);
    const float *shift = spread(self, acl_node_value(node, ACL_AFFINE_BIAS), count);
    normalise(spread(self, acl_node_value(node, ACL_AFFINE_X), count), count, y);
    for (size_t i = 0; i < count; i++)
        y[i] = y[i] * (weight ? gain[i] : 1) + shift[i];
}

/* An operand with one number for each row is taken for a statistic, in a norm that is spelt out. */
static void through_arithmetic(const quantize_energies *self, const acl_node *node, size_t count,
                               float *y)
{
    const bool is_sum = node->op == &acl_op_add || node->op == &acl_op_sub;
    const float *x[2];
    for (size_t side = 0; side < 2; side++)
        x[side] = spread(self, acl_node_value(node, side), count);
    for (size_t i = 0; i < count; i++)
        y[i] = is_sum                    ? x[0][i] + x[1][i]
               : node->op == &acl_op_mul ? x[0][i] * x[1][i]
                                         : x[0][i] / x[1][i];
    for (size_t side = 0; side < 2; side++) {
        const acl_value *operand = acl_node_value(node, side);
        if (operand->fixed || channels_of(operand) > 1)
            continue;
        if (is_sum)
            memcpy(y, x[1 - side], count * sizeof *y);
        else
            normalise(x[1 - side], count, y);
    }
}

static void activate(acl_activation activation, size_t count, float *y)
{
    const bool is_bounded = acl_activate(activation, 100) <= 1;
    for (size_t i = 0; activation.kind != ACL_ACTIVATION_NONE && i < count; i++)
        y[i] = rectified_share * (is_bounded ? 1 : y[i]);
}

/* The first operand of which anything is known. */
static const acl_value *moved_operand(const quantize_energies *self, const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (energy_of(self, acl_node_value(node, i)))
            return acl_node_value(node, i);
    return acl_node_value(node, 0);
}

static void estimate(const quantize_energies *self, const acl_node *node, size_t count, float *y)
{
    const acl_op *op = node->op;
    acl_activation activation = {0};
    quantize_matrix matrix;
    fill(y, count, 1);
    if (quantize_dense_weights(node, acl_node_value(node, ACL_LAYER_WEIGHT), &matrix)) {
        through_layer(self, node, matrix, y);
    } else if (op == &acl_op_layer_norm || op == &acl_op_rms_norm) {
        through_norm(self, node, count, y);
    } else if (node->inputs.count == 2 &&
               (op == &acl_op_add || op == &acl_op_sub || op == &acl_op_mul || op == &acl_op_div)) {
        through_arithmetic(self, node, count, y);
    } else if (op == &acl_op_attention || op == &acl_op_matmul) {
        const acl_value *values =
            acl_node_value(node, op == &acl_op_matmul ? 1 : ACL_ATTENTION_VALUE);
        fill(y, count, averaged_share * *spread(self, values, 1));
    } else if (op == &acl_op_glu) {
        const float *x = spread(self, acl_node_value(node, 0), 2 * count);
        for (size_t i = 0; i < count; i++)
            y[i] = rectified_share * x[i] * x[count + i];
    } else if (acl_node_is_activation(node, &activation) ||
               op->flags & (ACL_OP_KEEPS_SCALE | ACL_OP_KEEPS_VALUES | ACL_OP_SELECTS)) {
        memcpy(y, spread(self, moved_operand(self, node), count), count * sizeof *y);
    }
    if (acl_op_attribute(op, "activation_args") >= 0)
        activation = acl_node_activation(node);
    activate(activation, count, y);
}

quantize_energies quantize_estimate_energies(acl_arena *arena, const acl_graph *checked)
{
    const quantize_energies self = {arena,
                                    ACL_NEW_ARRAY(arena, const float *, checked->values.count)};
    for (size_t n = 0; n < checked->nodes.count; n++) {
        const acl_node *node = checked->nodes.items[n];
        for (size_t i = 0; i < node->outputs.count; i++) {
            const acl_value *result = node->outputs.items[i];
            if (!has_energy(result) || node->op->flags & ACL_OP_CONTROL)
                continue;
            const size_t count = channels_of(result);
            float *energy = ACL_NEW_ARRAY(arena, float, count);
            estimate(&self, node, count, energy);
            self.of[result->id] = isnormal(mean_of(energy, count)) ? energy : NULL;
        }
    }
    return self;
}
