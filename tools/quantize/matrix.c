/* Reads a constant matrix by rows: from its file where that can be, and else once it is made. */

#include "base/element.h"
#include "graph/check.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "tools/quantize/blocks.h"

enum { MOST_NODES_EVALUATED = 64 };

static bool follows_from_constants(const acl_value *value, int *budget)
{
    if (!value || acl_value_is_constant(value))
        return !value || (acl_has_contents(value) && value->desc.quant.count == 0);
    const acl_node *node = value->producer;
    if (!value->known || !value->fixed || value->varies || !node || --*budget < 0 ||
        node->op->flags & (ACL_OP_QUANTISED | ACL_OP_SHAPE_ONLY) ||
        node->op != value->written->producer->op) /* an `if`, which other extents decide anew */
        return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (!follows_from_constants(acl_node_value(node, i), budget))
            return false;
    return true;
}

static bool is_float_matrix(const acl_desc *desc)
{
    return desc->rank == 2 && acl_desc_count(desc) > 0 &&
           (desc->type == ACL_F32 || desc->type == ACL_F16);
}

/* Whether a node's result is its operand's numbers, perhaps transposed. */
static bool only_passes_on(const acl_node *node, bool *transposes)
{
    *transposes = false;
    if (node->op == &acl_op_transpose) {
        const acl_ints perm = acl_node_ints(node, "perm");
        *transposes = perm.count == 0 || perm.items[0] % 2 != 0;
        return true;
    }
    return node->op == &acl_op_identity ||
           (node->op == &acl_op_cast && is_float_matrix(acl_node_input(node, 0)) &&
            acl_node_output(node, 0)->type == ACL_F32);
}

bool quantize_matrix_of(const acl_value *value, bool is_transposed, quantize_matrix *matrix)
{
    if (!value || !is_float_matrix(&value->desc) ||
        !follows_from_constants(value, &(int){MOST_NODES_EVALUATED}))
        return false;
    for (bool transposes; value->producer && only_passes_on(value->producer, &transposes);) {
        value = acl_node_value(value->producer, 0);
        is_transposed ^= transposes;
    }
    *matrix = (quantize_matrix){value, (size_t)value->desc.shape[is_transposed],
                                (size_t)value->desc.shape[!is_transposed], is_transposed};
    return true;
}

/* A copy of the value, with its data. */
static acl_value *evaluated(acl_arena *arena, const acl_value *value)
{
    acl_value *copy = acl_duplicate(arena, value, 1, sizeof *copy);
    if (acl_constant_data(arena, copy))
        return copy;
    acl_node node = *value->producer;
    node.inputs.items = acl_duplicate(arena, node.inputs.items, node.inputs.count, sizeof(acl_use));
    for (size_t i = 0; i < node.inputs.count; i++)
        if (acl_node_value(&node, i))
            node.inputs.items[i].value = evaluated(arena, acl_node_value(&node, i));
    node.outputs.items = ACL_NEW_ARRAY(arena, acl_value *, node.outputs.count);
    for (size_t i = 0; i < node.outputs.count; i++) {
        const acl_value *result = value->producer->outputs.items[i];
        node.outputs.items[i] =
            result == value ? copy : acl_duplicate(arena, result, 1, sizeof *result);
    }
    acl_node_evaluate(arena, &node);
    return copy;
}

quantize_matrix quantize_open_matrix(acl_arena *arena, quantize_matrix matrix)
{
    if (matrix.is_transposed || !matrix.value->lazy)
        matrix.value = evaluated(arena, matrix.value);
    return matrix;
}

void quantize_read_row(const quantize_matrix *open, size_t row, float *to)
{
    const acl_value *value = open->value;
    const size_t length = open->length;
    if (value->data) {
        const size_t first = open->is_transposed ? row : row * length;
        const size_t stride = open->is_transposed ? open->rows : 1;
        for (size_t i = 0; i < length; i++)
            to[i] = (float)acl_load(&value->desc, value->data, (int64_t)(first + i * stride));
        return;
    }
    value->lazy->write(value->lazy, row * length, length, to);
    for (size_t i = length; value->desc.type == ACL_F16 && i-- > 0;) {
        uint16_t half;
        memcpy(&half, (char *)to + i * sizeof half, sizeof half);
        to[i] = acl_half_to_float(half);
    }
}

bool quantize_same_matrix(acl_arena *arena, quantize_matrix a, quantize_matrix b)
{
    bool is_same = a.rows == b.rows && a.length == b.length;
    if (!is_same || (a.value == b.value && a.is_transposed == b.is_transposed))
        return is_same;
    acl_arena *brief = acl_arena_child(arena);
    a = quantize_open_matrix(brief, a);
    b = quantize_open_matrix(brief, b);
    float *rows = ACL_NEW_ARRAY(brief, float, 2 * a.length);
    for (size_t row = 0; is_same && row < a.rows; row++) {
        quantize_read_row(&a, row, rows);
        quantize_read_row(&b, row, rows + a.length);
        for (size_t i = 0; i < a.length; i++)
            is_same &= rows[i] == rows[a.length + i];
    }
    acl_arena_destroy(brief);
    return is_same;
}
