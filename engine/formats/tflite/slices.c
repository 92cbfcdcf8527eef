/* StableHLO's gather and scatter, which read and write slices at starts that a tensor lists.
 *
 * Both become an operator on tuples of indices. The operand's axes are put in an order in which the
 * indexed ones come first: those that the starts are for, and any other that a slice may not cover.
 * The slices are then laid out as [the starts' axes..., the window's axes in that order...]. */

#include <inttypes.h>

#include "formats/tflite/reader.h"

typedef struct axis_list {
    int64_t at[ACL_MAX_RANK];
    int count;
} axis_list;

typedef struct plan {
    int rank, batch_rank;   /* of the operand; of the starts, without the axis of their tuples */
    axis_list order;        /* of the operand's axes */
    int started, indexed;   /* how many of those have a start, and an index */
    int slot[ACL_MAX_RANK]; /* for each, the slices' axis in the file; -1 if it is collapsed */
    axis_list layout;       /* the slices' axes in the file, in our order */
    acl_tflite_tensor *starts;
} plan;

static void append(axis_list *list, int64_t axis)
{
    list->at[list->count++] = axis;
}

static bool has(const axis_list *list, int64_t axis)
{
    for (int i = 0; i < list->count; i++)
        if (list->at[i] == axis)
            return true;
    return false;
}

static axis_list axes_in(acl_tflite_call *call, int field, int rank)
{
    const acl_flat_vector given = acl_flat_list(call->options, field, sizeof(int64_t));
    axis_list list = {0};
    for (size_t i = 0; i < given.count && !call->refused; i++) {
        const int64_t axis = acl_flat_int_at(given, i);
        if (axis < 0 || axis >= rank || has(&list, axis))
            acl_tflite_refuse(call, "it names axis %" PRId64 " twice, or of a rank of %d", axis,
                              rank);
        else
            append(&list, axis);
    }
    return list;
}

static acl_tflite_tensor *permute(acl_tflite_call *call, acl_tflite_tensor *x,
                                  const axis_list *order, bool back)
{
    int64_t perm[ACL_MAX_RANK];
    bool moves = false;
    for (int i = 0; i < order->count; i++) {
        perm[back ? order->at[i] : i] = back ? i : order->at[i];
        moves |= order->at[i] != i;
    }
    return moves ? acl_tflite_transpose(call, x, perm, (size_t)order->count) : x;
}

/* The starts as i64, with their tuples on the last axis. */
static void read_starts(acl_tflite_call *call, int field, plan *self)
{
    acl_tflite_tensor *starts = call->in[1];
    const int rank = starts->desc.rank;
    const uint64_t tuples = acl_flat_unsigned(call->options, field, sizeof(int64_t), 0);
    if (tuples > (uint64_t)rank || !acl_desc_is(&starts->desc, ACL_INTEGER_TYPES) ||
        (tuples < (uint64_t)rank ? starts->desc.shape[tuples] : 1) != self->started) {
        acl_tflite_refuse(call, "its indices, %s, must have %d integers along axis %" PRIu64,
                          acl_desc_phrase(&starts->desc).text, self->started, tuples);
        return;
    }
    axis_list order = {0};
    for (int axis = 0; axis < rank; axis++)
        if (axis != (int)tuples)
            append(&order, axis);
    self->batch_rank = order.count;
    starts = acl_tflite_cast(call, starts, ACL_I64);
    if (order.count < rank)
        append(&order, (int64_t)tuples);
    self->starts = self->batch_rank < rank ? permute(call, starts, &order, false)
                                           : acl_tflite_unsqueeze(call, starts, -1);
}

/* Both operators have these four options in a row, from `field` on. */
static plan read_plan(acl_tflite_call *call, int field)
{
    enum { WINDOW_AXES, COLLAPSED, STARTED, TUPLE_AXIS };
    plan self = {call->in[0]->desc.rank};
    const axis_list collapsed = axes_in(call, field + COLLAPSED, self.rank);
    self.order = axes_in(call, field + STARTED, self.rank);
    self.started = self.order.count;
    read_starts(call, field + TUPLE_AXIS, &self);
    const int window_rank = self.rank - collapsed.count, rank = self.batch_rank + window_rank;
    const axis_list window = axes_in(call, field + WINDOW_AXES, ACL_MIN(rank, ACL_MAX_RANK));
    if (rank > ACL_MAX_RANK || window.count != window_rank || self.started == 0)
        acl_tflite_refuse(call, "its axes do not suit %s",
                          acl_desc_phrase(&call->in[0]->desc).text);
    for (int axis = 0, taken = 0; axis < self.rank; axis++)
        self.slot[axis] = has(&collapsed, axis) ? -1 : (int)window.at[taken++];
    for (int axis = 0; axis < rank && !call->refused; axis++)
        if (!has(&window, axis))
            append(&self.layout, axis);
    return self;
}

/* `sizes` has the slices' extent on each axis, or -1 where the file leaves that free. */
static void order_axes(const acl_tflite_tensor *x, const int64_t *sizes, plan *self)
{
    for (int axis = 0; axis < self->rank; axis++) {
        const bool is_covered = self->slot[axis] >= 0 && !(x->free_axes >> axis & 1) &&
                                sizes[axis] == x->desc.shape[axis];
        if (!is_covered && !has(&self->order, axis))
            append(&self->order, axis);
    }
    self->indexed = self->order.count;
    for (int axis = 0; axis < self->rank; axis++)
        if (!has(&self->order, axis))
            append(&self->order, axis);
    for (int i = 0; i < self->rank; i++)
        if (self->slot[self->order.at[i]] >= 0)
            append(&self->layout, self->slot[self->order.at[i]]);
}

/* A tuple with 1 in one place. */
static acl_tflite_tensor *unit(acl_tflite_call *call, const plan *self, int place)
{
    int64_t numbers[ACL_MAX_RANK] = {0};
    numbers[place] = 1;
    return acl_tflite_vector(call, ACL_I64, numbers, (size_t)self->indexed);
}

/* From each start, all the tuples of its slice. `sizes` is an i64 for each of the operand's axes.
 */
static acl_tflite_tensor *tuples_from(acl_tflite_call *call, const plan *self,
                                      acl_tflite_tensor *starts, acl_tflite_tensor *const *sizes)
{
    if (self->indexed > self->started)
        starts = acl_tflite_lengthen(call, starts, -1, self->indexed - self->started);
    for (int i = 0; i < self->indexed; i++) {
        if (self->slot[self->order.at[i]] < 0)
            continue;
        acl_tflite_tensor *steps =
            ACL_TFLITE_OP(call, "mul", acl_tflite_count(call, ACL_I64, sizes[self->order.at[i]], 1),
                          unit(call, self, i));
        starts = ACL_TFLITE_OP(call, "add", acl_tflite_unsqueeze(call, starts, -2), steps);
    }
    return starts;
}

static acl_tflite_tensor *first_extents(acl_tflite_call *call, acl_tflite_tensor *x, int count)
{
    return acl_tflite_with(ACL_TFLITE_OP(call, "shape", x), "end", count);
}

/* A start is brought back so that its slice fits. */
acl_tflite_tensor *acl_tflite_stablehlo_gather(acl_tflite_call *call)
{
    enum { SLICE_SIZES = 4 };
    plan self = read_plan(call, 0);
    const acl_flat_vector given = acl_flat_list(call->options, SLICE_SIZES, sizeof(int64_t));
    int64_t sizes[ACL_MAX_RANK] = {0}, started[ACL_MAX_RANK];
    acl_tflite_tensor *counts[ACL_MAX_RANK] = {0};
    bool fit = given.count == (size_t)self.rank;
    for (int axis = 0; fit && axis < self.rank; axis++) {
        sizes[axis] = acl_flat_int_at(given, (size_t)axis);
        fit = sizes[axis] >= 0 && sizes[axis] <= (self.slot[axis] < 0 ? 1 : INT32_MAX);
        counts[axis] = acl_tflite_scalar(call, ACL_I64, (double)sizes[axis]);
    }
    if (!fit || call->refused)
        return acl_tflite_refuse(call, "the sizes of its slices do not suit %s",
                                 acl_desc_phrase(&call->in[0]->desc).text);
    order_axes(call->in[0], sizes, &self);
    for (int i = 0; i < self.started; i++)
        started[i] = sizes[self.order.at[i]];

    acl_tflite_tensor *x = permute(call, call->in[0], &self.order, false);
    acl_tflite_tensor *last =
        ACL_TFLITE_OP(call, "sub", first_extents(call, x, self.started),
                      acl_tflite_vector(call, ACL_I64, started, (size_t)self.started));
    acl_tflite_tensor *starts =
        ACL_TFLITE_OP(call, "relu", ACL_TFLITE_OP(call, "min", self.starts, last));
    acl_tflite_tensor *y =
        ACL_TFLITE_OP(call, "gather_nd", x, tuples_from(call, &self, starts, counts));
    return permute(call, y, &self.layout, true);
}

/* An update that falls outside the operand is left out: it goes to a spare row, which is cut off.
 */
acl_tflite_tensor *acl_tflite_stablehlo_scatter(acl_tflite_call *call)
{
    enum { BODY = 6 };
    acl_tflite_tensor *updates = call->in[2], *counts[ACL_MAX_RANK] = {0};
    plan self = read_plan(call, 1);
    const char *op = acl_tflite_reducer(call, BODY, true);
    if (call->refused)
        return NULL;
    int64_t sizes[ACL_MAX_RANK] = {0};
    for (int axis = 0; axis < self.rank; axis++) {
        const int slot = self.slot[axis];
        sizes[axis] = slot < 0 || updates->free_axes >> slot & 1 ? -1 : updates->desc.shape[slot];
    }
    order_axes(call->in[0], sizes, &self);
    for (int axis = 0; axis < self.rank; axis++)
        counts[axis] =
            self.slot[axis] < 0 ? NULL : acl_tflite_extent(call, updates, self.slot[axis]);

    acl_tflite_tensor *x = permute(call, call->in[0], &self.order, false);
    acl_tflite_tensor *extents = first_extents(call, x, self.indexed);
    acl_tflite_tensor *tuples = tuples_from(call, &self, self.starts, counts);
    acl_tflite_tensor *is_inside =
        ACL_TFLITE_OP(call, "greater_equal", tuples, acl_tflite_scalar(call, ACL_I64, 0));
    is_inside = ACL_TFLITE_OP(call, "and", is_inside, ACL_TFLITE_OP(call, "less", tuples, extents));
    if (self.indexed > 1)
        is_inside = acl_tflite_along(call, "reduce_min", is_inside, -1, true);
    tuples = ACL_TFLITE_OP(call, "where", is_inside, tuples,
                           ACL_TFLITE_OP(call, "mul", extents, unit(call, &self, 0)));
    x = acl_tflite_lengthen(call, x, 0, 1);
    acl_tflite_tensor *y =
        ACL_TFLITE_OP(call, "scatter_nd", x, tuples, permute(call, updates, &self.layout, false));
    const char *reduction = acl_same_word(op, "and") ? "min" : acl_same_word(op, "or") ? "max" : op;
    if (reduction != op && updates->desc.type != ACL_BOOL)
        return acl_tflite_refuse(call, "it may combine only bools by `%s`", op);
    acl_import_word(y->node, "reduction", reduction);
    return permute(call, acl_tflite_cut(call, y, 0, 0, -1), &self.order, true);
}
