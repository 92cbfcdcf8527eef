/* Finds the columns that slices and splits cut from a value, for the rules that put them back. */

#include "passes/rewrite/match.h"

#include "ops/common/strided.h"
#include "ops/tensor/concat.h"

/* Another axis that is listed may be whole now, and be cut at other shapes. */
static bool cuts_only_columns(const acl_node *slice)
{
    const acl_value *x = acl_node_value(slice, 0), *y = slice->outputs.items[0];
    const int last = x->desc.rank - 1;
    const acl_ints steps = acl_node_ints(slice, "steps"), axes = acl_node_ints(slice, "axes");
    for (size_t i = 0; i < steps.count; i++)
        if (steps.items[i] != 1)
            return false;
    if (y->shape_varies)
        return axes.count == 1 && (axes.items[0] == -1 || axes.items[0] == last);
    return acl_desc_span(&x->desc, 0, last) == acl_desc_span(&y->desc, 0, last);
}

acl_columns acl_columns_of(const acl_node *node, size_t operand)
{
    const acl_node *cutter = node ? acl_editor_source(node, operand) : NULL;
    const acl_value *part = cutter ? acl_node_value(node, operand) : NULL;
    if (!part || part->desc.rank == 0 || acl_desc_count(&part->desc) == 0)
        return (acl_columns){0};
    acl_columns found = {cutter, acl_node_value(cutter, 0), 0, acl_width_of(part)};
    if (acl_is_plain(cutter, &acl_op_slice) && cuts_only_columns(cutter)) {
        found.first = ((const acl_strided_params *)cutter->params)->start;
        return found;
    }
    if (!acl_is_plain(cutter, &acl_op_split) ||
        ((const acl_concat_params *)cutter->params)->axis != part->desc.rank - 1)
        return (acl_columns){0};
    for (size_t i = 0; cutter->outputs.items[i] != part; i++)
        found.first += acl_width_of(cutter->outputs.items[i]);
    return found;
}

acl_value *acl_assume_whole(acl_editor *editor, acl_columns front, acl_columns back)
{
    const bool are_whole = front.whole && front.whole == back.whole && front.first == 0 &&
                           back.first == front.count &&
                           back.first + back.count == acl_width_of(front.whole) &&
                           acl_editor_assume_sizes(editor, front.cutter) &&
                           acl_editor_assume_sizes(editor, back.cutter) &&
                           acl_editor_assume_width(editor, front.whole);
    return are_whole ? front.whole : NULL;
}
