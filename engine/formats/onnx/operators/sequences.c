/* ONNX's sequences. Exporters use them for lists whose parts are known, and for the pieces of a
 * split. Those are resolved here, and become sequences at run time only if something needs one. */

#include <string.h>

#include "base/element.h"
#include "formats/onnx/table.h"
#include "ops/registry.h"

/* Of all the lists of a model together, since each insertion copies one. */
enum { MOST_PARTS = 100000 };

struct acl_onnx_sequence {
    acl_branch *branch; /* where its node goes, if it comes to have one */
    acl_onnx_item **parts;
    size_t count;
    /* Or else it is `whole`, split along `axis` into pieces of `size`: one number, or NULL. */
    acl_onnx_item *whole, *size;
    int64_t axis;
    bool keeps_axis;
};

acl_value *acl_onnx_sequence_value(acl_onnx_reader *reader, const acl_onnx_item *item)
{
    const acl_onnx_sequence *known = item->sequence;
    const char *op = known->whole ? "split_to_sequence" : "sequence";
    const char *name = acl_names_take(reader->arena, &reader->names, op);
    acl_node *node = acl_node_create(reader->graph, acl_op_find(op), name, reader->where);
    for (size_t i = 0; i < known->count; i++)
        acl_node_add_input(node, acl_onnx_value(reader, known->parts[i], "part"));
    if (known->whole) {
        acl_node_add_input(node, acl_onnx_value(reader, known->whole, "whole"));
        if (known->size)
            acl_node_add_input(node, acl_onnx_value(reader, known->size, "size"));
        acl_import_int(node, "axis", known->axis);
        acl_import_int(node, "keep_dims", known->keeps_axis);
    }
    acl_value *value = acl_node_add_result(reader->graph, node, name);
    acl_import_append(reader->graph, known->branch, node);
    return value;
}

static void give_known(acl_onnx_call *call, acl_onnx_sequence known)
{
    known.branch = call->scope->branch;
    acl_onnx_item *item = acl_onnx_constant(call, (acl_desc){0}, NULL);
    item->is_sequence = true;
    item->sequence = acl_duplicate(call->reader->arena, &known, 1, sizeof known);
    acl_onnx_give(call, 0, item);
}

/* Ends call->node, whose result is a sequence. */
static void give_sequence(acl_onnx_call *call)
{
    acl_onnx_add_output(call, 0)->is_sequence = true;
    acl_onnx_end(call);
}

static bool may_list(acl_onnx_call *call, size_t parts)
{
    call->reader->listed_parts += parts;
    return call->reader->listed_parts <= MOST_PARTS;
}

/* NULL unless its parts are known, and may be gone through. */
static const acl_onnx_sequence *list_of(acl_onnx_call *call, const acl_onnx_item *item)
{
    const acl_onnx_sequence *known = item ? item->sequence : NULL;
    return known && !known->whole && may_list(call, known->count) ? known : NULL;
}

static bool is_tensor(const acl_onnx_item *item)
{
    return item && !item->is_sequence;
}

static bool is_integer(acl_onnx_call *call, acl_onnx_item *item, int64_t *number)
{
    if (!acl_onnx_is_constant(call->reader, item) || !acl_desc_is(&item->desc, ACL_INDEX_TYPES) ||
        acl_desc_count(&item->desc) != 1)
        return false;
    *number = acl_load_integer(item->desc.type, item->data, 0);
    return true;
}

/* Whether the position is a constant that means a place below `end`, in a list of `count`. One that
 * is out of range is left to the operator, which reports it if it is ever reached. */
static bool find_place(acl_onnx_call *call, acl_onnx_item *position, size_t count, size_t end,
                       size_t *place)
{
    int64_t number = (int64_t)end - 1;
    if (position && !is_integer(call, position, &number))
        return false;
    number += position && number < 0 ? (int64_t)count : 0;
    *place = (size_t)number;
    return number >= 0 && number < (int64_t)end;
}

/* Gives the list with `part` put in at a place, or with no part, without the one that is there. */
static void give_spliced(acl_onnx_call *call, const acl_onnx_sequence *list, size_t place,
                         acl_onnx_item *part)
{
    acl_onnx_sequence spliced = {
        .parts = ACL_NEW_ARRAY(call->reader->arena, acl_onnx_item *, list->count + 1)};
    for (size_t i = 0; i <= list->count; i++) {
        if (i == place && part)
            spliced.parts[spliced.count++] = part;
        if (i < list->count && (i != place || part))
            spliced.parts[spliced.count++] = list->parts[i];
    }
    give_known(call, spliced);
}

/* SequenceConstruct, and SequenceEmpty, whose type follows from what is put in. */
void acl_onnx_sequence_of(acl_onnx_call *call)
{
    const size_t count = call->source->inputs.count;
    for (size_t i = 0; i < count; i++)
        if (!is_tensor(acl_onnx_take_input(call, i)))
            acl_onnx_refuse(call, "input %zu must be a tensor", i + 1);
    if (!call->refused)
        give_known(call, (acl_onnx_sequence){.parts = call->inputs, .count = count});
}

void acl_onnx_sequence_insert(acl_onnx_call *call)
{
    acl_onnx_item *sequence = acl_onnx_take_input(call, 0), *part = acl_onnx_take_input(call, 1);
    acl_onnx_item *position = acl_onnx_take_input(call, 2);
    const acl_onnx_sequence *list = list_of(call, sequence);
    size_t place;
    if (list && is_tensor(part) &&
        find_place(call, position, list->count, list->count + 1, &place)) {
        give_spliced(call, list, place, part);
        return;
    }
    acl_onnx_begin_on(call, "sequence_insert", sequence);
    acl_onnx_add_operand(call, part);
    acl_onnx_add_operand(call, position);
    give_sequence(call);
}

void acl_onnx_sequence_erase(acl_onnx_call *call)
{
    acl_onnx_item *sequence = acl_onnx_take_input(call, 0);
    acl_onnx_item *position = acl_onnx_take_input(call, 1);
    const acl_onnx_sequence *list = list_of(call, sequence);
    size_t place;
    if (list && find_place(call, position, list->count, list->count, &place)) {
        give_spliced(call, list, place, NULL);
        return;
    }
    acl_onnx_begin_on(call, "sequence_erase", sequence);
    acl_onnx_add_operand(call, position);
    give_sequence(call);
}

/* The position as a scalar, or as a vector of one. */
static acl_onnx_item *index_of_rank(acl_onnx_call *call, acl_onnx_item *position, int rank)
{
    int64_t number;
    if (is_integer(call, position, &number))
        return acl_onnx_integer(call, number, rank);
    acl_onnx_begin_on(call, "reshape", position);
    acl_node_set_ints(call->node, "shape", (const int64_t[]){1}, (size_t)rank);
    return acl_onnx_end_step(call);
}

/* Gives the part, or else NULL and leaves it to be the result of call->node. */
static acl_onnx_item *begin_part(acl_onnx_call *call, acl_onnx_item *sequence,
                                 acl_onnx_item *position)
{
    const acl_onnx_sequence *known = sequence && position ? sequence->sequence : NULL;
    size_t place;
    int64_t size, start;
    if (known && !known->whole && find_place(call, position, known->count, known->count, &place))
        return known->parts[place];

    if (known && known->whole && !known->size) {
        acl_onnx_item *index = index_of_rank(call, position, known->keeps_axis);
        acl_onnx_begin_on(call, "gather", known->whole);
        acl_onnx_add_operand(call, index);
        acl_import_int(call->node, "axis", known->axis);
    } else if (known && known->whole && is_integer(call, known->size, &size) &&
               is_integer(call, position, &start) && start >= 0 && start < INT64_MAX / size) {
        acl_onnx_begin_on(call, "slice", known->whole);
        acl_import_int(call->node, "starts", start * size);
        acl_import_int(call->node, "ends", (start + 1) * size);
        acl_import_int(call->node, "axes", known->axis);
    } else {
        acl_onnx_begin_on(call, "sequence_at", sequence);
        acl_onnx_add_operand(call, position);
    }
    return NULL;
}

acl_onnx_item *acl_onnx_part_of(acl_onnx_call *call, acl_onnx_item *sequence,
                                acl_onnx_item *position)
{
    acl_onnx_item *part = begin_part(call, sequence, position);
    return part ? part : acl_onnx_end_step(call);
}

void acl_onnx_sequence_at(acl_onnx_call *call)
{
    acl_onnx_item *sequence = acl_onnx_take_input(call, 0);
    acl_onnx_item *part = begin_part(call, sequence, acl_onnx_take_input(call, 1));
    if (part)
        acl_onnx_give(call, 0, part);
}

acl_onnx_item *acl_onnx_length_of(acl_onnx_call *call, acl_onnx_item *sequence)
{
    const acl_onnx_sequence *known = sequence ? sequence->sequence : NULL;
    if (known && !known->whole)
        return acl_onnx_integer(call, (int64_t)known->count, 0);
    if (known && !known->size)
        return acl_onnx_extent_of(call, known->whole, known->axis);
    return acl_onnx_step(call, "sequence_length", sequence, NULL);
}

void acl_onnx_sequence_length(acl_onnx_call *call)
{
    acl_onnx_give(call, 0, acl_onnx_length_of(call, acl_onnx_take_input(call, 0)));
}

static void give_pieces(acl_onnx_call *call, const acl_onnx_sequence *split, size_t count)
{
    acl_onnx_sequence list = {.parts = ACL_NEW_ARRAY(call->reader->arena, acl_onnx_item *, count)};
    acl_onnx_begin_on(call, "split", split->whole);
    acl_import_int(call->node, "axis", split->axis);
    acl_onnx_set_from(call, "sizes", split->size);
    while (list.count < count)
        list.parts[list.count++] = acl_onnx_add_step_result(call, call->node, "part");
    acl_onnx_end(call);
    give_known(call, list);
}

void acl_onnx_split_to_sequence(acl_onnx_call *call)
{
    acl_onnx_sequence split = {
        .whole = acl_onnx_take_input(call, 0),
        .size = acl_onnx_take_input(call, 1),
        .axis = acl_onnx_take_int(call, "axis", 0),
        .keeps_axis = acl_onnx_take_int(call, "keepdims", 1) != 0,
    };
    const acl_desc *sizes =
        acl_onnx_is_constant(call->reader, split.size) ? &split.size->desc : NULL;
    int64_t size = 0;
    /* PyTorch writes unbind with a size of 1, and relies on ONNX Runtime to heed 'keepdims' there.
     */
    if (sizes && sizes->rank == 0 && is_integer(call, split.size, &size) && size == 1)
        split.size = NULL;

    if (is_tensor(split.whole) && sizes && sizes->rank == 1 && sizes->shape[0] > 0 &&
        may_list(call, (size_t)ACL_MIN(sizes->shape[0], MOST_PARTS + 1))) {
        give_pieces(call, &split, (size_t)sizes->shape[0]);
    } else if (is_tensor(split.whole) && (!split.size || size > 0)) {
        give_known(call, split);
    } else {
        acl_onnx_begin_on(call, "split_to_sequence", split.whole);
        acl_onnx_add_operand(call, split.size);
        acl_import_int(call->node, "axis", split.axis);
        give_sequence(call);
    }
}

void acl_onnx_concat_sequence(acl_onnx_call *call)
{
    acl_onnx_item *sequence = acl_onnx_take_input(call, 0);
    const int64_t axis = acl_onnx_take_int(call, "axis", 0);
    const bool stacks = acl_onnx_take_int(call, "new_axis", 0) != 0;
    const acl_onnx_sequence *list = list_of(call, sequence);
    if (!list || list->count == 0) {
        acl_onnx_begin_on(call, "concat_sequence", sequence);
        acl_import_int(call->node, "new_axis", stacks);
    } else {
        acl_onnx_item **parts = ACL_NEW_ARRAY(call->reader->arena, acl_onnx_item *, list->count);
        for (size_t i = 0; i < list->count; i++)
            parts[i] = stacks ? acl_onnx_unsqueezed(call, list->parts[i], axis) : list->parts[i];
        acl_onnx_begin(call, "concat");
        for (size_t i = 0; i < list->count; i++)
            acl_onnx_add_operand(call, parts[i]);
    }
    acl_import_int(call->node, "axis", axis);
}
