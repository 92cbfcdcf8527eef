/* TFLite's data movement: reshapes, transposes, concats, splits, slices and padding. */

#include "base/element.h"
#include "formats/tflite/reader.h"

/* REAL of real numbers; and DENSIFY, whose input was filled in when it was read. */
acl_tflite_tensor *acl_tflite_same(acl_tflite_call *call)
{
    return call->in[0];
}

static acl_tflite_tensor *option_vector(acl_tflite_call *call)
{
    acl_flat_vector given = acl_flat_list(call->options, 0, sizeof(int32_t));
    int64_t *numbers = ACL_NEW_ARRAY(call->reader->arena, int64_t, given.count);
    for (size_t i = 0; i < given.count; i++)
        numbers[i] = acl_flat_int_at(given, i);
    return acl_tflite_vector(call, ACL_I32, numbers, given.count);
}

/* Whether an element is, or may turn out to be, `number`. */
static bool may_hold(const acl_tflite_tensor *tensor, int64_t number)
{
    if (!tensor->data || !acl_desc_is(&tensor->desc, ACL_INDEX_TYPES))
        return true;
    for (int64_t i = 0; i < acl_desc_count(&tensor->desc); i++)
        if (acl_load_integer(tensor->desc.type, tensor->data, i) == number)
            return true;
    return false;
}

acl_tflite_tensor *acl_tflite_new_shape(acl_tflite_call *call)
{
    acl_tflite_tensor *shape = call->in[1];
    if (!shape || (shape->data && shape->desc.rank != 1)) {
        shape = option_vector(call);
        if (shape->desc.shape[0] == 1 && may_hold(shape, 0)) /* old files write rank 0 so */
            shape->desc.shape[0] = 0;
    }
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "reshape", call->in[0]);
    acl_tflite_with(y, "allow_zero", may_hold(shape, 0));
    return acl_tflite_with_from(call, y, "shape", shape);
}

acl_tflite_tensor *acl_tflite_drop_axes(acl_tflite_call *call)
{
    return acl_tflite_with_from(call, acl_tflite_plain(call), "axes", option_vector(call));
}

acl_tflite_tensor *acl_tflite_with_attribute(acl_tflite_call *call)
{
    return acl_tflite_with_from(call, ACL_TFLITE_OP(call, call->row->op, call->in[0]),
                                call->row->attribute, call->in[1]);
}

/* A negative axis counts from the end. */
acl_tflite_tensor *acl_tflite_permute(acl_tflite_call *call)
{
    acl_tflite_tensor *perm = call->in[1];
    acl_tflite_tensor *rank =
        acl_tflite_scalar(call, perm->desc.type, (double)acl_desc_count(&perm->desc));
    if (perm->data)
        call->in[1] = ACL_TFLITE_OP(call, "mod", perm, rank);
    return acl_tflite_with_attribute(call);
}

acl_tflite_tensor *acl_tflite_concat(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_apply(call, "concat", call->in, call->input_count);
    return acl_tflite_with(y, "axis", acl_flat_int(call->options, 0, 0));
}

enum { PACKED_AXIS = 1 };

acl_tflite_tensor *acl_tflite_pack(acl_tflite_call *call)
{
    int32_t axis = acl_flat_int(call->options, PACKED_AXIS, 0);
    for (size_t i = 0; i < call->input_count; i++)
        call->in[i] = acl_tflite_unsqueeze(call, call->in[i], axis);
    return acl_tflite_with(acl_tflite_apply(call, "concat", call->in, call->input_count), "axis",
                           axis);
}

acl_tflite_tensor *acl_tflite_unpack(acl_tflite_call *call)
{
    int32_t axis = acl_flat_int(call->options, PACKED_AXIS, 0);
    acl_tflite_tensor *split = acl_tflite_with(acl_tflite_plain(call), "axis", axis);
    acl_tflite_tensor **parts = acl_tflite_results(call, split, call->output_count, false);
    for (size_t i = 0; i < call->output_count; i++)
        acl_tflite_give(call, i, acl_tflite_squeeze(call, parts[i], axis));
    return NULL;
}

acl_tflite_tensor *acl_tflite_split(acl_tflite_call *call)
{
    acl_tflite_tensor *split = ACL_TFLITE_OP(call, "split", call->in[1]);
    return acl_tflite_give_all(call, acl_tflite_with_from(call, split, "axis", call->in[0]));
}

/* One size may be -1, for what is left. */
acl_tflite_tensor *acl_tflite_split_v(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *sizes = call->in[1], *axis = call->in[2];
    if (may_hold(sizes, -1)) {
        sizes = acl_tflite_cast(call, sizes, ACL_I64);
        acl_tflite_tensor *extent =
            ACL_TFLITE_OP(call, "gather", ACL_TFLITE_OP(call, "shape", x), axis);
        acl_tflite_tensor *taken =
            ACL_TFLITE_OP(call, "reduce_sum", ACL_TFLITE_OP(call, "relu", sizes));
        acl_tflite_tensor *open =
            ACL_TFLITE_OP(call, "less", sizes, acl_tflite_scalar(call, ACL_I64, 0));
        sizes =
            ACL_TFLITE_OP(call, "where", open, ACL_TFLITE_OP(call, "sub", extent, taken), sizes);
    }
    acl_tflite_tensor *split = ACL_TFLITE_OP(call, "split", x);
    acl_tflite_with_from(call, split, "axis", axis);
    return acl_tflite_give_all(call, acl_tflite_with_from(call, split, "sizes", sizes));
}

/* TFLite has a row for each axis, and we have all the begins and then all the ends. */
static acl_tflite_tensor *with_margins(acl_tflite_call *call, acl_tflite_tensor *y, const char *key,
                                       acl_tflite_tensor *rows)
{
    return acl_tflite_with_from(call, y, key, ACL_TFLITE_OP(call, "transpose", rows));
}

acl_tflite_tensor *acl_tflite_pad(acl_tflite_call *call)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "pad", call->in[0], call->in[2]);
    return with_margins(call, y, "pads", call->in[1]);
}

acl_tflite_tensor *acl_tflite_mirror_pad(acl_tflite_call *call)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "pad", call->in[0]);
    acl_import_word(y->node, "mode", acl_flat_byte(call->options, 0) ? "symmetric" : "reflect");
    return with_margins(call, y, "pads", call->in[1]);
}

acl_tflite_tensor *acl_tflite_space_depth(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_plain(call);
    acl_import_word(y->node, "layout", "nhwc");
    return acl_tflite_with(y, "block", acl_flat_int(call->options, 0, 0));
}

acl_tflite_tensor *acl_tflite_space_batch(acl_tflite_call *call)
{
    acl_tflite_tensor *y = acl_tflite_with_attribute(call);
    acl_import_word(y->node, "layout", "nhwc");
    const char *key = acl_op_attribute(y->node->op, "pad") >= 0 ? "pad" : "crop";
    return with_margins(call, y, key, call->in[2]);
}

acl_tflite_tensor *acl_tflite_reverse(acl_tflite_call *call)
{
    static const struct {
        const char *key;
        int64_t number;
    } backwards[] = {{"starts", -1}, {"ends", INT32_MIN}, {"steps", -1}};
    size_t count = (size_t)ACL_MIN(acl_desc_count(&call->in[1]->desc), ACL_MAX_RANK);
    acl_tflite_tensor *y = acl_tflite_with_attribute(call);
    for (size_t i = 0; i < ACL_COUNT(backwards); i++) {
        int64_t numbers[ACL_MAX_RANK];
        for (size_t k = 0; k < count; k++)
            numbers[k] = backwards[i].number;
        acl_node_set_ints(y->node, backwards[i].key, numbers, count);
    }
    return y;
}

static acl_tflite_tensor *cut(acl_tflite_call *call, acl_tflite_tensor *x,
                              acl_tflite_tensor *starts, acl_tflite_tensor *ends)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "slice", x);
    return acl_tflite_with_from(call, acl_tflite_with_from(call, y, "starts", starts), "ends",
                                ends);
}

/* `ends`, but the end of the axis wherever `numbers` has -1. */
static acl_tflite_tensor *to_the_end(acl_tflite_call *call, acl_tflite_tensor *numbers,
                                     acl_tflite_tensor *ends)
{
    acl_type type = numbers->desc.type;
    acl_tflite_tensor *open =
        ACL_TFLITE_OP(call, "equal", numbers, acl_tflite_scalar(call, type, -1));
    return ACL_TFLITE_OP(call, "where", open, acl_tflite_scalar(call, type, INT32_MAX), ends);
}

acl_tflite_tensor *acl_tflite_slice(acl_tflite_call *call)
{
    acl_tflite_tensor *starts = call->in[1], *sizes = call->in[2];
    acl_tflite_tensor *ends = to_the_end(call, sizes, ACL_TFLITE_OP(call, "add", starts, sizes));
    return cut(call, call->in[0], starts, ends);
}

/* STRIDED_SLICE is NumPy's indexing. Each mask has a bit for each entry between the brackets. */
enum { OPEN_BEGIN, OPEN_END, ELLIPSIS, NEW_AXIS, SHRINK, END_IS_OFFSET };
enum { MOST_ENTRIES = 2 * ACL_MAX_RANK };

typedef struct short_list {
    int64_t items[MOST_ENTRIES];
    size_t count;
} short_list;

static void append(short_list *list, int64_t number)
{
    list->items[list->count++] = number;
}

static bool is_marked(acl_tflite_call *call, int mask, size_t entry)
{
    return (uint32_t)acl_flat_int(call->options, mask, 0) >> entry & 1;
}

static acl_tflite_tensor *with_axes(acl_tflite_tensor *y, const short_list *axes)
{
    acl_node_set_ints(y->node, "axes", axes->items, axes->count);
    return y;
}

/* The entries between the brackets that cut an axis. */
typedef struct cuts {
    short_list entries, axes, steps;
} cuts;

static acl_tflite_tensor *vector_of(acl_tflite_call *call, acl_type type, const short_list *list)
{
    return acl_tflite_vector(call, type, list->items, list->count);
}

/* For each cut, one number if it runs forwards and another if backwards. */
static acl_tflite_tensor *by_direction(acl_tflite_call *call, const cuts *taken, int64_t forwards,
                                       int64_t backwards)
{
    short_list numbers = {0};
    for (size_t i = 0; i < taken->steps.count; i++)
        append(&numbers, taken->steps.items[i] > 0 ? forwards : backwards);
    return vector_of(call, ACL_I64, &numbers);
}

/* `marked` for the cuts of a mask, and `others` for the rest. */
static acl_tflite_tensor *by_mask(acl_tflite_call *call, const cuts *taken, int mask,
                                  acl_tflite_tensor *marked, acl_tflite_tensor *others)
{
    short_list flags = {0};
    for (size_t i = 0; i < taken->entries.count; i++)
        append(&flags, is_marked(call, mask, (size_t)taken->entries.items[i]));
    return ACL_TFLITE_OP(call, "where", vector_of(call, ACL_BOOL, &flags), marked, others);
}

static acl_tflite_tensor *pick(acl_tflite_call *call, acl_tflite_tensor *numbers,
                               const short_list *places)
{
    return acl_tflite_cast(
        call, ACL_TFLITE_OP(call, "gather", numbers, vector_of(call, ACL_I32, places)), ACL_I64);
}

/* Running backwards from before an axis gives nothing, where `slice` takes the first element. */
static bool may_start_before_the_axis(acl_tflite_call *call, const cuts *taken)
{
    const acl_tflite_tensor *begins = call->in[1];
    for (size_t i = 0; i < taken->entries.count; i++) {
        const int64_t entry = taken->entries.items[i];
        const bool known = begins->data && acl_desc_is(&begins->desc, ACL_INDEX_TYPES) &&
                           entry < acl_desc_count(&begins->desc);
        if (taken->steps.items[i] < 0 && !is_marked(call, OPEN_BEGIN, (size_t)entry) &&
            (!known || acl_load_integer(begins->desc.type, begins->data, entry) < -1))
            return true;
    }
    return false;
}

static acl_tflite_tensor *if_negative(acl_tflite_call *call, acl_tflite_tensor *numbers,
                                      acl_tflite_tensor *then, acl_tflite_tensor *otherwise)
{
    acl_tflite_tensor *negative =
        ACL_TFLITE_OP(call, "less", numbers, acl_tflite_scalar(call, ACL_I64, 0));
    return ACL_TFLITE_OP(call, "where", negative, then, otherwise);
}

/* Starts, counted from the front and brought back to the axis; or backwards, to -1 just before. */
static acl_tflite_tensor *locate(acl_tflite_call *call, acl_tflite_tensor *x, const cuts *taken,
                                 acl_tflite_tensor *starts)
{
    acl_tflite_tensor *extents = pick(call, ACL_TFLITE_OP(call, "shape", x), &taken->axes);
    acl_tflite_tensor *lowest = by_direction(call, taken, 0, -1);
    starts = if_negative(call, starts, ACL_TFLITE_OP(call, "add", starts, extents), starts);
    starts = ACL_TFLITE_OP(call, "max", starts, lowest);
    return ACL_TFLITE_OP(call, "min", starts, ACL_TFLITE_OP(call, "add", extents, lowest));
}

static acl_tflite_tensor *cut_entries(acl_tflite_call *call, acl_tflite_tensor *x,
                                      const cuts *taken)
{
    const bool offset = acl_flat_byte(call->options, END_IS_OFFSET);
    const bool locates = offset || may_start_before_the_axis(call, taken);
    acl_tflite_tensor *starts = pick(call, call->in[1], &taken->entries);
    acl_tflite_tensor *ends = pick(call, call->in[2], &taken->entries);
    starts = by_mask(call, taken, OPEN_BEGIN, by_direction(call, taken, 0, -1), starts);
    if (locates)
        starts = locate(call, x, taken, starts);
    if (offset) { /* such an end never counts from the back */
        ends = ACL_TFLITE_OP(call, "add", starts, ends);
        ends = if_negative(call, ends, acl_tflite_scalar(call, ACL_I64, INT32_MIN), ends);
    }
    ends = by_mask(call, taken, OPEN_END, by_direction(call, taken, INT32_MAX, INT32_MIN), ends);
    if (acl_flat_int(call->options, SHRINK, 0)) {
        acl_tflite_tensor *next =
            ACL_TFLITE_OP(call, "add", starts, acl_tflite_scalar(call, ACL_I64, 1));
        starts->desc.type = ACL_I64;
        ends = by_mask(call, taken, SHRINK, to_the_end(call, starts, next), ends);
    }
    if (locates) /* a cut that ends where it starts is empty */
        ends = if_negative(call, starts, starts, ends);
    return with_axes(cut(call, x, starts, ends), &taken->axes);
}

acl_tflite_tensor *acl_tflite_strided_slice(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *strides = call->in[3];
    size_t count = (size_t)ACL_MIN(acl_desc_count(&strides->desc), MOST_ENTRIES + 1);
    if (!strides->data || !acl_desc_is(&strides->desc, ACL_INDEX_TYPES) || count > MOST_ENTRIES)
        return acl_tflite_refuse(call, "its strides must be a constant of at most %d integers",
                                 MOST_ENTRIES);
    short_list added = {0}, dropped = {0};
    cuts taken = {0};
    int64_t shift = 0; /* after the ellipsis, axes count from the end */
    bool all_steps_are_one = true;
    for (size_t i = 0; i < count; i++) {
        bool shrinks = is_marked(call, SHRINK, i);
        int64_t step =
            shrinks ? 1 : acl_load_integer(strides->desc.type, strides->data, (int64_t)i);
        int64_t axis = (int64_t)i + shift;
        if (is_marked(call, ELLIPSIS, i)) {
            shift = -(int64_t)count;
        } else if (is_marked(call, NEW_AXIS, i)) {
            append(&added, axis);
        } else if (shrinks || step != 1 || !is_marked(call, OPEN_BEGIN, i) ||
                   !is_marked(call, OPEN_END, i)) {
            append(&taken.entries, (int64_t)i);
            append(&taken.axes, axis);
            append(&taken.steps, step);
            all_steps_are_one &= step == 1;
            if (shrinks)
                append(&dropped, axis);
        }
    }
    if (added.count > 0)
        x = with_axes(ACL_TFLITE_OP(call, "unsqueeze", x), &added);
    if (taken.entries.count > 0)
        x = cut_entries(call, x, &taken);
    if (!all_steps_are_one)
        acl_node_set_ints(x->node, "steps", taken.steps.items, taken.steps.count);
    return dropped.count > 0 ? with_axes(ACL_TFLITE_OP(call, "squeeze", x), &dropped) : x;
}
