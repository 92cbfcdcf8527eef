/* Dilation, padding and the reduction of windows, as StableHLO defines them on any axes. */

#include <inttypes.h>

#include "base/element.h"
#include "formats/tflite/reader.h"

/* A number for each axis. */
typedef struct per_axis {
    int64_t at[ACL_MAX_RANK];
} per_axis;

static bool is_within(acl_tflite_call *call, const char *what, int64_t number, int64_t least)
{
    if (number < least || number > INT32_MAX)
        acl_tflite_refuse(call, "its %s cannot have %" PRId64, what, number);
    return !call->refused;
}

/* One column of an option that has a row for each axis. An absent one is all `usual`. */
static per_axis option(acl_tflite_call *call, int field, const char *what, int64_t usual,
                       int64_t least, size_t column, size_t columns)
{
    const acl_flat_vector given = acl_flat_list(call->options, field, sizeof(int64_t));
    const size_t rank = (size_t)call->in[0]->desc.rank;
    per_axis numbers = {0};
    if (given.count > 0 && given.count != rank * columns)
        acl_tflite_refuse(call, "it has %zu %s for rank %zu", given.count, what, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        const int64_t number =
            given.count ? acl_flat_int_at(given, axis * columns + column) : usual;
        numbers.at[axis] = is_within(call, what, number, least) ? number : usual;
    }
    return numbers;
}

static per_axis counts_in_option(acl_tflite_call *call, int field, const char *what)
{
    return option(call, field, what, 1, 1, 0, 1);
}

static bool has_one_for_each_axis(acl_tflite_call *call, const acl_tflite_tensor *numbers,
                                  const char *what)
{
    const int rank = call->in[0]->desc.rank;
    if (!acl_desc_is(&numbers->desc, ACL_INDEX_TYPES) || acl_desc_count(&numbers->desc) != rank)
        acl_tflite_refuse(call, "its %s are %s, but must be %d integers", what,
                          acl_desc_phrase(&numbers->desc).text, rank);
    return !call->refused;
}

static per_axis counts_in_input(acl_tflite_call *call, size_t input, const char *what)
{
    const acl_tflite_tensor *given = call->in[input];
    per_axis numbers = {0};
    if (!given->data)
        acl_tflite_refuse(call, "its %s must be a constant", what);
    for (int axis = 0; has_one_for_each_axis(call, given, what) && axis < call->in[0]->desc.rank;
         axis++) {
        numbers.at[axis] = acl_load_integer(given->desc.type, given->data, axis);
        is_within(call, what, numbers.at[axis], 1);
    }
    return numbers;
}

/* ---- Dilation and padding -------------------------------------------------------------------- */

static acl_tflite_tensor *pad_end(acl_tflite_call *call, acl_tflite_tensor *x, int axis,
                                  acl_tflite_tensor *amount, int sign, acl_tflite_tensor *value)
{
    acl_tflite_tensor *pads = ACL_TFLITE_OP(
        call, "mul", amount, acl_tflite_vector(call, ACL_I64, (int64_t[]){0, sign}, 2));
    acl_tflite_tensor *y = acl_tflite_with(ACL_TFLITE_OP(call, "pad", x, value), "axes", axis);
    return acl_tflite_with_from(call, y, "pads", pads);
}

/* Puts `gap` copies of `value` after each element along an axis, but for the last. */
static acl_tflite_tensor *spread(acl_tflite_call *call, acl_tflite_tensor *x, int axis,
                                 acl_tflite_tensor *gap, acl_tflite_tensor *value)
{
    acl_tflite_settle(call, gap);
    if (gap->data && acl_load_integer(ACL_I64, gap->data, 0) == 0)
        return x;
    per_axis chosen = {0};
    chosen.at[axis] = 1;
    acl_tflite_tensor *shape = ACL_TFLITE_OP(call, "shape", x);
    acl_tflite_tensor *added =
        ACL_TFLITE_OP(call, "mul", gap,
                      acl_tflite_vector(call, ACL_I64, chosen.at, (size_t)call->in[0]->desc.rank));
    shape = ACL_TFLITE_OP(call, "add", shape, ACL_TFLITE_OP(call, "mul", shape, added));
    x = pad_end(call, acl_tflite_unsqueeze(call, x, axis + 1), axis + 1, gap, 1, value);
    return pad_end(call, acl_tflite_reshape_to(call, x, shape), axis, gap, -1, NULL);
}

acl_tflite_tensor *acl_tflite_dilate(acl_tflite_call *call)
{
    enum { X, DILATIONS, VALUE };
    acl_tflite_tensor *x = call->in[X];
    if (call->in[DILATIONS]->data)
        counts_in_input(call, DILATIONS, "dilations");
    if (!has_one_for_each_axis(call, call->in[DILATIONS], "dilations"))
        return NULL;
    acl_tflite_tensor *gaps =
        ACL_TFLITE_OP(call, "sub", acl_tflite_cast(call, call->in[DILATIONS], ACL_I64),
                      acl_tflite_scalar(call, ACL_I64, 1));
    for (int axis = 0; axis < call->in[X]->desc.rank; axis++)
        x = spread(call, x, axis, acl_tflite_item(call, gaps, 0, axis), call->in[VALUE]);
    return x;
}

/* The edges are cut only once all are added, since one cut may reach into the other's padding. */
static acl_tflite_tensor *pad(acl_tflite_call *call, per_axis low, per_axis high, per_axis gaps)
{
    acl_tflite_tensor *x = call->in[0], *value = call->in[1];
    const int rank = x->desc.rank;
    for (int axis = 0; axis < rank; axis++)
        x = spread(call, x, axis, acl_tflite_scalar(call, ACL_I64, (double)gaps.at[axis]), value);
    for (int cuts = 0; cuts <= 1; cuts++) {
        int64_t pads[2 * ACL_MAX_RANK];
        bool any = false;
        for (int i = 0; i < 2 * rank; i++) {
            const int64_t amount = i < rank ? low.at[i] : high.at[i - rank];
            pads[i] = (amount < 0) == cuts ? amount : 0;
            any |= pads[i] != 0;
        }
        if (!any)
            continue;
        x = ACL_TFLITE_OP(call, "pad", x, cuts ? NULL : value);
        acl_node_set_ints(x->node, "pads", pads, 2 * (size_t)rank);
    }
    return x;
}

acl_tflite_tensor *acl_tflite_stablehlo_pad(acl_tflite_call *call)
{
    enum { LOW, HIGH, INTERIOR };
    const per_axis low = option(call, LOW, "low pads", 0, INT32_MIN, 0, 1);
    const per_axis high = option(call, HIGH, "high pads", 0, INT32_MIN, 0, 1);
    const per_axis gaps = option(call, INTERIOR, "interior pads", 0, 0, 0, 1);
    return call->refused ? NULL : pad(call, low, high, gaps);
}

/* ---- Reducing windows ------------------------------------------------------------------------ */

/* The windows along one axis: `size` elements that are `dilation` apart, from every `stride`th.
 * A window is two shorter ones combined, so the passes go as the logarithm of its size. */
static acl_tflite_tensor *slide(acl_tflite_call *call, const char *op, acl_tflite_tensor *x,
                                int axis, int64_t size, int64_t dilation, int64_t stride)
{
    if (size == 1)
        return stride == 1 ? x : acl_tflite_cut_every(call, x, axis, 0, INT64_MAX, stride);
    const int64_t tail = size % 2 ? 1 : size / 2, head = size - tail;
    acl_tflite_tensor *heads = slide(call, op, x, axis, head, dilation, 1);
    acl_tflite_tensor *tails = tail == head ? heads : x;
    heads = acl_tflite_cut_every(call, heads, axis, 0, -tail * dilation, stride);
    tails = acl_tflite_cut_every(call, tails, axis, head * dilation, INT64_MAX, stride);
    return ACL_TFLITE_OP(call, op, heads, tails);
}

static acl_tflite_tensor *reduce(acl_tflite_call *call, const char *op, acl_tflite_tensor *x,
                                 per_axis sizes, per_axis strides, per_axis dilations)
{
    for (int axis = 0; axis < call->in[0]->desc.rank; axis++)
        x = slide(call, op, x, axis, sizes.at[axis], dilations.at[axis], strides.at[axis]);
    return ACL_TFLITE_OP(
        call, op, x,
        acl_tflite_reshape_to(call, call->in[1], acl_tflite_vector(call, ACL_I64, NULL, 0)));
}

acl_tflite_tensor *acl_tflite_reduce_window(acl_tflite_call *call)
{
    enum { SIZES = 2, STRIDES, DILATIONS };
    static const char *const ops[] = {NULL, "add", "mul", "min", "max", "and", "or"};
    const uint32_t function = (uint32_t)acl_flat_int(call->options, 0, 0);
    if (function == 0 || function >= ACL_COUNT(ops))
        return acl_tflite_refuse(call, "it has the unknown function %" PRIu32, function);
    const per_axis sizes = counts_in_input(call, SIZES, "window's extents");
    const per_axis strides = counts_in_input(call, STRIDES, "strides");
    const per_axis dilations = counts_in_input(call, DILATIONS, "dilations");
    return call->refused ? NULL
                         : reduce(call, ops[function], call->in[0], sizes, strides, dilations);
}

acl_tflite_tensor *acl_tflite_stablehlo_reduce_window(acl_tflite_call *call)
{
    enum { SIZES, STRIDES, BASE_DILATIONS, DILATIONS, PADS, BODY };
    const per_axis sizes = counts_in_option(call, SIZES, "window's extents");
    const per_axis strides = counts_in_option(call, STRIDES, "strides");
    const per_axis dilations = counts_in_option(call, DILATIONS, "dilations");
    const per_axis low = option(call, PADS, "pads", 0, INT32_MIN, 0, 2);
    const per_axis high = option(call, PADS, "pads", 0, INT32_MIN, 1, 2);
    per_axis gaps = counts_in_option(call, BASE_DILATIONS, "base dilations");
    for (int axis = 0; axis < call->in[0]->desc.rank; axis++)
        gaps.at[axis]--;
    const char *op = acl_tflite_reducer(call, BODY, false);
    return op ? reduce(call, op, pad(call, low, high, gaps), sizes, strides, dilations) : NULL;
}
