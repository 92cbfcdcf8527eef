/* The rule that recognises a rotary embedding, where the halves (a, b) of each row become
 * (a cos - b sin, b cos + a sin). */

#include <string.h>

#include "ops/common/broadcast.h"
#include "ops/common/rules.h"
#include "ops/nn/rotary.h"
#include "ops/tensor/concat.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/match.h"

static bool joins_two_along_rows(const acl_node *node)
{
    const acl_concat_params *params = acl_is_plain(node, &acl_op_concat) ? node->params : NULL;
    return params && params->parts == 2 && params->axis == acl_node_output(node, 0)->rank - 1;
}

/* ---- Tables that hold each angle twice ------------------------------------------------------- */

static bool holds_equal_halves(const acl_editor *editor, acl_value *constant)
{
    const size_t half = (size_t)acl_width_of(constant) / 2 * acl_type_size(constant->desc.type);
    const char *data =
        acl_blocks_of(constant) ? NULL : acl_constant_data(editor->graph->arena, constant);
    for (size_t at = 0; data && at < (size_t)acl_desc_bytes(&constant->desc); at += 2 * half)
        if (memcmp(data + at, data + at + half, half) != 0)
            return false;
    return data;
}

/* Whether a node picks or reshapes whole rows of its first operand, if that is as wide. */
static bool keeps_rows(const acl_node *node)
{
    if (node->op == &acl_op_gather)
        return acl_node_axis(node) < acl_node_input(node, 0)->rank - 1;
    if (node->op != &acl_op_slice)
        return node->op == &acl_op_expand || (node->op->flags & ACL_OP_VIEW);
    return true; /* a row that is cut is narrower, and one that is reversed has equal halves too */
}

/* Whether each row of a value is some half, twice; and stays so, under guards. */
static bool has_equal_halves(acl_editor *editor, acl_value *value, int depth)
{
    enum { DEEPEST = 16 };
    const acl_graph *checked = editor->checked;
    if (!value->producer && !acl_has_contents(value) && value->id < checked->values.count)
        value = checked->values.items[value->id]; /* a dry run has not made what it folded */
    const acl_node *node = value->producer;
    if (acl_value_is_constant(value))
        return holds_equal_halves(editor, value);
    if (!node || depth == DEEPEST)
        return false;
    if (joins_two_along_rows(node))
        return acl_node_value(node, 0) == acl_node_value(node, 1);
    double factor = 1;
    const int scaled = acl_scaled_operand(node, &factor);
    acl_value *source = acl_node_value(node, (size_t)ACL_MAX(scaled, 0));
    if (!source || source->desc.quant.count > 0 || acl_width_of(source) != acl_width_of(value))
        return false;
    if (scaled >= 0 || node->op == &acl_op_cast ||
        ((node->op->flags & ACL_OP_ELEMENTWISE) && node->inputs.count == 1))
        return has_equal_halves(editor, source, depth + 1);
    return keeps_rows(node) && has_equal_halves(editor, source, depth + 1) &&
           acl_editor_assume_width(editor, source) && acl_editor_assume_width(editor, value);
}

/* Every layer asks for the same, and all but the first are dropped as duplicates. */
static acl_value *first_half(acl_editor *editor, acl_node *next, acl_value *table)
{
    acl_node *slice = acl_editor_insert(editor, next, &acl_op_slice, &table, 1);
    slice->serves = true;
    acl_node_set_int(slice, "starts", 0);
    acl_node_set_int(slice, "ends", acl_width_of(table) / 2);
    acl_node_set_int(slice, "axes", -1);
    acl_editor_check(editor, slice);
    return slice->outputs.items[0];
}

/* ---- The spellings --------------------------------------------------------------------------- */

/* Whether the tables have a number for each element of `x`, and leave its shape alone. The operator
 * checks that again at other shapes. */
static bool tables_fit(const acl_value *x, const acl_value *cosines, const acl_value *sines)
{
    return acl_same_shape(&cosines->desc, &sines->desc) &&
           acl_width_of(cosines) == acl_width_of(x) &&
           acl_broadcasts_to(&cosines->desc, &x->desc) && cosines->desc.type == x->desc.type &&
           sines->desc.type == x->desc.type;
}

static bool make_rotary(acl_editor *editor, acl_node *node, acl_value *x, acl_value *cosines,
                        acl_value *sines)
{
    acl_editor_check(editor, acl_editor_collapse(editor, node, &acl_op_rotary_embedding,
                                                 (acl_value *[]){x, cosines, sines}, 3));
    return true;
}

/* x * cos + concat(-b, a) * sin. The bits of `order` say which operand is which. */
static bool recognise_sum(acl_editor *editor, acl_node *node, size_t order)
{
    const acl_node *kept = acl_sole_source_of(editor, node, order & 1, &acl_op_mul);
    const acl_node *crossed = acl_sole_source_of(editor, node, !(order & 1), &acl_op_mul);
    const acl_node *swap = acl_sole_source_of(editor, crossed, order >> 1 & 1, &acl_op_concat);
    if (!kept || !joins_two_along_rows(swap))
        return false;
    const acl_columns a = acl_columns_of(swap, 1);
    const acl_columns b = acl_columns_of(acl_source_of(swap, 0, &acl_op_neg), 0);
    acl_value *x = acl_node_value(kept, order >> 2), *cosines = acl_node_value(kept, !(order >> 2));
    acl_value *sines = acl_node_value(crossed, !(order & 2));
    if (x != a.whole || a.count != b.count || !tables_fit(x, cosines, sines) ||
        !has_equal_halves(editor, cosines, 0) || !has_equal_halves(editor, sines, 0) ||
        !acl_assume_whole(editor, a, b) || !acl_editor_assume_width(editor, cosines) ||
        !acl_editor_assume_width(editor, sines))
        return false;
    cosines = first_half(editor, node, cosines);
    sines = first_half(editor, node, sines);
    return make_rotary(editor, node, x, cosines, sines);
}

/* Columns times a table. */
typedef struct term {
    const acl_value *part;
    acl_columns columns;
    acl_value *table;
} term;

static term term_of(const acl_editor *editor, const acl_node *sum, size_t operand)
{
    const acl_node *product = acl_sole_source_of(editor, sum, operand, &acl_op_mul);
    const size_t side = !acl_columns_of(product, 0).whole;
    if (!acl_columns_of(product, side).whole)
        return (term){0};
    return (term){acl_node_value(product, side), acl_columns_of(product, side),
                  acl_node_value(product, 1 - side)};
}

/* concat(a * cos - b * sin, b * cos + a * sin) */
static bool recognise_halves(acl_editor *editor, acl_node *node)
{
    const acl_node *front = acl_sole_source_of(editor, node, 0, &acl_op_sub);
    const acl_node *back = acl_sole_source_of(editor, node, 1, &acl_op_add);
    const term a_cos = term_of(editor, front, 0), b_sin = term_of(editor, front, 1);
    const size_t side = term_of(editor, back, 0).part != b_sin.part;
    const term b_cos = term_of(editor, back, side), a_sin = term_of(editor, back, 1 - side);
    if (!a_cos.part || !b_sin.part || a_sin.part != a_cos.part || b_cos.part != b_sin.part ||
        b_cos.table != a_cos.table || a_sin.table != b_sin.table ||
        a_cos.columns.count != b_sin.columns.count ||
        !tables_fit(a_cos.part, a_cos.table, a_sin.table))
        return false;
    acl_value *x = acl_assume_whole(editor, a_cos.columns, b_sin.columns);
    return x && acl_editor_assume_width(editor, a_cos.table) &&
           make_rotary(editor, node, x, a_cos.table, a_sin.table);
}

/* concat(rotary_embedding(the first columns), the others), of which there may be none. */
static bool recognise_partial(acl_editor *editor, acl_node *node)
{
    acl_node *rotary = acl_sole_source_of(editor, node, 0, &acl_op_rotary_embedding);
    if (!rotary || acl_node_int(rotary, "heads") != 1)
        return false;
    const acl_value *turned = acl_node_value(rotary, ACL_ROTARY_X), *rest = acl_node_value(node, 1);
    const bool turns_all = acl_width_of(rest) == 0 && acl_editor_assume_width(editor, rest);
    acl_value *x = turns_all ? acl_node_value(rotary, ACL_ROTARY_X)
                             : acl_assume_whole(editor, acl_columns_of(rotary, ACL_ROTARY_X),
                                                acl_columns_of(node, 1));
    if (!x)
        return false;
    acl_editor_set_operand(editor, rotary, ACL_ROTARY_X, x);
    rotary->out = node->out;
    acl_editor_absorb(editor, rotary, node);
    acl_editor_release(editor, turned, rotary);
    acl_editor_release(editor, rest, rotary);
    return true;
}

bool acl_recognise_rotary(acl_editor *editor, acl_node *node)
{
    for (size_t order = 0; order < 8 && acl_is_plain(node, &acl_op_add); order++)
        if (recognise_sum(editor, node, order))
            return true;
    return joins_two_along_rows(node) &&
           (recognise_halves(editor, node) || recognise_partial(editor, node));
}
