/* TFLite's operators that make tensors from shapes, and that read or write by index. */

#include <float.h>
#include <math.h>

#include "formats/tflite/reader.h"

static acl_tflite_tensor *in_output_type(acl_tflite_call *call, acl_tflite_tensor *extents)
{
    acl_type type = call->out[0]->desc.type;
    return type == ACL_I64 ? extents : acl_tflite_cast(call, extents, type);
}

acl_tflite_tensor *acl_tflite_shape(acl_tflite_call *call)
{
    return in_output_type(call, ACL_TFLITE_OP(call, "shape", call->in[0]));
}

acl_tflite_tensor *acl_tflite_rank(acl_tflite_call *call)
{
    return in_output_type(call,
                          ACL_TFLITE_OP(call, "size", ACL_TFLITE_OP(call, "shape", call->in[0])));
}

acl_tflite_tensor *acl_tflite_broadcast_args(acl_tflite_call *call)
{
    acl_tflite_tensor *a = acl_tflite_expand(call, acl_tflite_scalar(call, ACL_U8, 0), call->in[0]);
    return in_output_type(call,
                          ACL_TFLITE_OP(call, "shape", acl_tflite_expand(call, a, call->in[1])));
}

acl_tflite_tensor *acl_tflite_fill(acl_tflite_call *call)
{
    return acl_tflite_expand(call, call->in[1], call->in[0]);
}

static acl_tflite_tensor *zero_like(acl_tflite_call *call, const acl_tflite_tensor *x)
{
    return acl_tflite_scalar(call, x->desc.type, 0);
}

acl_tflite_tensor *acl_tflite_zeros_like(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0];
    return acl_tflite_expand(call, zero_like(call, x), ACL_TFLITE_OP(call, "shape", x));
}

acl_tflite_tensor *acl_tflite_range(acl_tflite_call *call)
{
    static const char *const keys[] = {"start", "limit", "delta"};
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "range", zero_like(call, call->in[0]));
    for (size_t i = 0; i < ACL_COUNT(keys); i++)
        acl_tflite_with_from(call, y, keys[i], call->in[i]);
    return y;
}

acl_tflite_tensor *acl_tflite_one_hot(acl_tflite_call *call)
{
    enum { INDICES, DEPTH, ON, OFF };
    const acl_desc *indices = &call->in[INDICES]->desc;
    int32_t axis = acl_flat_int(call->options, 0, 0);
    acl_tflite_tensor *classes =
        acl_tflite_count(call, indices->type, call->in[DEPTH], axis < 0 ? 0 : indices->rank - axis);
    acl_tflite_tensor *hot =
        ACL_TFLITE_OP(call, "equal", acl_tflite_unsqueeze(call, call->in[INDICES], axis), classes);
    return ACL_TFLITE_OP(call, "where", hot, call->in[ON], call->in[OFF]);
}

/* Axes from `first` up to `end` turn, so that the one at `middle` comes first among them. */
static acl_tflite_tensor *rotate(acl_tflite_call *call, acl_tflite_tensor *x, int rank, int first,
                                 int middle, int end)
{
    if (middle == first || middle == end)
        return x;
    int64_t perm[ACL_MAX_RANK];
    for (int i = 0; i < rank; i++)
        perm[i] = i < first || i >= end ? i : first + (i + middle - 2 * first) % (end - first);
    return acl_tflite_transpose(call, x, perm, (size_t)rank);
}

/* In TFLite no index of the model's counts from the end. */
static acl_tflite_tensor *from_zero(acl_tflite_tensor *result)
{
    return acl_tflite_with(result, "negative_indices", false);
}

acl_tflite_tensor *acl_tflite_gather_nd(acl_tflite_call *call)
{
    return from_zero(acl_tflite_plain(call));
}

acl_tflite_tensor *acl_tflite_gather(acl_tflite_call *call)
{
    enum { AXIS, BATCH_AXES };
    acl_tflite_tensor *x = call->in[0], *indices = call->in[1];
    int axis = acl_flat_int(call->options, AXIS, 0);
    int shared = acl_flat_int(call->options, BATCH_AXES, 0);
    int rank = x->desc.rank, index_rank = indices->desc.rank;
    if (indices->desc.type == ACL_I16)
        indices = acl_tflite_cast(call, indices, ACL_I32);
    shared += shared < 0 ? index_rank : 0;
    if (shared == 0)
        return acl_tflite_with(from_zero(ACL_TFLITE_OP(call, "gather", x, indices)), "axis", axis);

    axis += axis < 0 ? rank : 0;
    if (shared < 0 || shared > index_rank || axis < shared || axis >= rank ||
        rank - 1 + index_rank - shared > ACL_MAX_RANK)
        return acl_tflite_refuse(call, "its axis %d and its %d batch axes do not suit %s", axis,
                                 shared, acl_desc_phrase(&x->desc).text);
    x = rotate(call, x, rank, shared, axis, axis + 1);
    acl_tflite_tensor *y =
        ACL_TFLITE_OP(call, "gather_nd", x, acl_tflite_unsqueeze(call, indices, -1));
    acl_tflite_with(from_zero(y), "batch_dims", shared);
    return rotate(call, y, rank - 1 + index_rank - shared, shared, index_rank,
                  index_rank + axis - shared);
}

acl_tflite_tensor *acl_tflite_embedding(acl_tflite_call *call)
{
    acl_tflite_tensor *table = call->in[1];
    if (!table->blocks)
        return from_zero(ACL_TFLITE_OP(call, "gather", table, call->in[0]));
    if (table->desc.rank < 2 || call->in[0]->desc.rank != 1)
        return acl_tflite_refuse(call, "it must take a vector of rows from a matrix");
    return acl_tflite_unblock(call, table, call->in[0]);
}

/* A vector with an item for each row of x, as it broadcasts with x. */
static acl_tflite_tensor *for_rows(acl_tflite_call *call, acl_tflite_tensor *vector,
                                   const acl_tflite_tensor *x)
{
    for (int axis = 1; axis < x->desc.rank; axis++)
        vector = acl_tflite_unsqueeze(call, vector, -1);
    return vector;
}

/* HASHTABLE_LOOKUP. A key that is not found gives zeros, and a 0 in the second output. */
acl_tflite_tensor *acl_tflite_look_up(acl_tflite_call *call)
{
    enum { WANTED, KEYS, VALUES };
    acl_tflite_tensor *values = call->in[VALUES];
    acl_tflite_tensor *same = ACL_TFLITE_OP(
        call, "equal", acl_tflite_unsqueeze(call, call->in[WANTED], -1), call->in[KEYS]);
    acl_tflite_tensor *found = acl_tflite_along(call, "reduce_max", same, -1, false);
    acl_tflite_tensor *places = ACL_TFLITE_OP(call, "arg_max", acl_tflite_cast(call, same, ACL_U8));
    acl_tflite_with(acl_tflite_with(places, "axis", -1), "keep_dims", false);
    acl_tflite_give(call, 1, acl_tflite_cast(call, found, ACL_U8));
    acl_tflite_tensor *rows = ACL_TFLITE_OP(call, "gather", values, places);
    return ACL_TFLITE_OP(call, "where", for_rows(call, found, values), rows,
                         zero_like(call, values));
}

static acl_tflite_tensor *scatter(acl_tflite_call *call, acl_tflite_tensor *x,
                                  acl_tflite_tensor *indices, acl_tflite_tensor *updates,
                                  const char *reduction)
{
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "scatter_nd", x, indices, updates);
    acl_import_word(y->node, "reduction", reduction);
    return from_zero(y);
}

acl_tflite_tensor *acl_tflite_scatter_nd(acl_tflite_call *call)
{
    acl_tflite_tensor *updates = call->in[1];
    acl_tflite_tensor *zeros = acl_tflite_expand(call, zero_like(call, updates), call->in[2]);
    return scatter(call, zeros, call->in[0], updates,
                   updates->desc.type == ACL_BOOL ? "none" : "add");
}

/* Weighted rows of a table, combined along the last axis of a sparse tensor of their indices. */
acl_tflite_tensor *acl_tflite_sparse_embedding(acl_tflite_call *call)
{
    enum { IDS, PLACES, SHAPE, WEIGHTS, TABLE };
    enum { SUM, MEAN, ROOT_OF_SQUARES };
    const int combiner = acl_flat_byte(call->options, 0);
    acl_tflite_tensor *table = call->in[TABLE], *weights = call->in[WEIGHTS];
    acl_tflite_tensor *zero = zero_like(call, table);
    acl_tflite_tensor *places = acl_tflite_cut(call, call->in[PLACES], 1, 0, -1);
    acl_tflite_tensor *shape =
        acl_tflite_cast(call, acl_tflite_cut(call, call->in[SHAPE], 0, 0, -1), ACL_I64);
    if (combiner == MEAN || combiner == ROOT_OF_SQUARES) {
        acl_tflite_tensor *terms =
            combiner == MEAN ? weights : ACL_TFLITE_OP(call, "mul", weights, weights);
        acl_tflite_tensor *totals =
            scatter(call, acl_tflite_expand(call, zero, shape), places, terms, "add");
        totals = ACL_TFLITE_OP(call, "gather_nd", totals, places);
        weights = ACL_TFLITE_OP(call, "div", weights,
                                combiner == MEAN ? totals : ACL_TFLITE_OP(call, "sqrt", totals));
    }
    acl_tflite_tensor *rows = from_zero(ACL_TFLITE_OP(call, "gather", table, call->in[IDS]));
    rows = ACL_TFLITE_OP(call, "mul", rows, for_rows(call, weights, table));
    shape = acl_tflite_join(call, shape,
                            acl_tflite_with(ACL_TFLITE_OP(call, "shape", table), "start", 1), 0);
    return scatter(call, acl_tflite_expand(call, zero, shape), places, rows, "add");
}

acl_tflite_tensor *acl_tflite_sparse_to_dense(acl_tflite_call *call)
{
    enum { INDICES, SHAPE, VALUES, OTHERWISE };
    acl_tflite_tensor *indices = call->in[INDICES];
    if (indices->desc.rank < 2)
        indices = acl_tflite_reshape(call, indices, (int64_t[]){-1, 1}, 2);
    acl_tflite_tensor *values =
        acl_tflite_expand(call, call->in[VALUES], acl_tflite_extent(call, indices, 0));
    return scatter(call, acl_tflite_expand(call, call->in[OTHERWISE], call->in[SHAPE]), indices,
                   values, "none");
}

/* What a segment holds while it is empty. The scalar saturates where its type is narrower. */
static double neutral(const char *reduction, acl_type type)
{
    double largest = type == ACL_F32 ? FLT_MAX : INFINITY;
    if (acl_same_word(reduction, "max") || acl_same_word(reduction, "min"))
        return acl_same_word(reduction, "max") ? -largest : largest;
    return acl_same_word(reduction, "mul");
}

/* The row's `op` is the reduction. What has a negative id joins segment 0 as the neutral number.
 * Without a count, it is one more than the largest id. */
acl_tflite_tensor *acl_tflite_segments(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *ids = call->in[1], *count = call->in[2];
    acl_tflite_tensor *one = acl_tflite_scalar(call, ACL_I64, 1);
    int id_rank = ids->desc.rank;
    ids = acl_tflite_cast(call, ids, ACL_I64);
    if (count)
        count = acl_tflite_cast(call, count, ACL_I64);
    else
        count = ACL_TFLITE_OP(call, "add", ACL_TFLITE_OP(call, "reduce_max", ids), one);
    count = acl_tflite_reshape(call, count, (int64_t[]){1}, 1);
    acl_tflite_tensor *rest = acl_tflite_with(ACL_TFLITE_OP(call, "shape", x), "start", id_rank);
    acl_tflite_tensor *shape = acl_tflite_join(call, count, rest, 0);
    acl_tflite_tensor *nothing =
        acl_tflite_scalar(call, x->desc.type, neutral(call->row->op, x->desc.type));
    acl_tflite_tensor *is_left_out =
        ACL_TFLITE_OP(call, "less", ids, acl_tflite_scalar(call, ACL_I64, 0));
    for (int axis = id_rank; axis < x->desc.rank; axis++)
        is_left_out = acl_tflite_unsqueeze(call, is_left_out, -1);
    return scatter(call, acl_tflite_expand(call, nothing, shape),
                   acl_tflite_unsqueeze(call, ACL_TFLITE_OP(call, "relu", ids), -1),
                   ACL_TFLITE_OP(call, "where", is_left_out, nothing, x), call->row->op);
}

/* The indices along an axis, counted from the end, as they broadcast with x. */
static acl_tflite_tensor *positions(acl_tflite_call *call, acl_tflite_tensor *x, int axis)
{
    return acl_tflite_count(call, ACL_I64, acl_tflite_extent(call, x, axis), -1 - axis);
}

acl_tflite_tensor *acl_tflite_diagonal(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *columns = positions(call, x, -1);
    acl_tflite_tensor *on =
        ACL_TFLITE_OP(call, "equal", acl_tflite_unsqueeze(call, columns, -1), columns);
    return ACL_TFLITE_OP(call, "where", on, acl_tflite_unsqueeze(call, x, -1), zero_like(call, x));
}

acl_tflite_tensor *acl_tflite_set_diagonal(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *diagonal = call->in[1];
    acl_tflite_tensor *rows = positions(call, x, -2);
    acl_tflite_tensor *on = ACL_TFLITE_OP(call, "equal", rows, positions(call, x, -1));
    acl_tflite_tensor *within =
        ACL_TFLITE_OP(call, "mod", rows, acl_tflite_extent(call, diagonal, -1));
    acl_tflite_tensor *spread =
        acl_tflite_with(ACL_TFLITE_OP(call, "gather", diagonal, within), "axis", -1);
    return ACL_TFLITE_OP(call, "where", on, spread, x);
}

acl_tflite_tensor *acl_tflite_reverse_sequence(acl_tflite_call *call)
{
    enum { STEP_AXIS, BATCH_AXIS };
    acl_tflite_tensor *x = call->in[0];
    int rank = x->desc.rank, axis = acl_flat_int(call->options, STEP_AXIS, 0);
    int batch = acl_flat_int(call->options, BATCH_AXIS, 0);
    if (axis < 0 || axis >= rank || batch < 0 || batch >= rank || axis == batch)
        return acl_tflite_refuse(call, "its axes %d and %d do not suit %s", axis, batch,
                                 acl_desc_phrase(&x->desc).text);
    acl_tflite_tensor *last =
        ACL_TFLITE_OP(call, "sub", acl_tflite_cast(call, call->in[1], ACL_I64),
                      acl_tflite_scalar(call, ACL_I64, 1));
    for (int i = batch + 1; i < rank; i++)
        last = acl_tflite_unsqueeze(call, last, -1);
    acl_tflite_tensor *steps = positions(call, x, axis - rank);
    acl_tflite_tensor *beyond = ACL_TFLITE_OP(call, "greater", steps, last);
    acl_tflite_tensor *sources =
        ACL_TFLITE_OP(call, "where", beyond, steps, ACL_TFLITE_OP(call, "sub", last, steps));
    sources = acl_tflite_expand(call, sources, ACL_TFLITE_OP(call, "shape", x));
    return acl_tflite_with(ACL_TFLITE_OP(call, "gather_elements", x, sources), "axis", axis);
}

/* Axis by axis, the update is stretched to x's extent, and the places that it covers are marked.
 * Starts are brought back so that it fits. */
acl_tflite_tensor *acl_tflite_update_slice(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *update = call->in[1];
    acl_tflite_tensor *starts = acl_tflite_cast(call, call->in[2], ACL_I64);
    acl_tflite_tensor *covered = acl_tflite_scalar(call, ACL_BOOL, true);
    for (int axis = -x->desc.rank; axis < 0; axis++) {
        acl_tflite_tensor *size = acl_tflite_extent(call, call->in[1], axis);
        acl_tflite_tensor *extent = acl_tflite_extent(call, x, axis);
        acl_tflite_tensor *start =
            ACL_TFLITE_OP(call, "relu", acl_tflite_item(call, starts, 0, axis));
        start = ACL_TFLITE_OP(call, "min", start, ACL_TFLITE_OP(call, "sub", extent, size));
        acl_tflite_tensor *at =
            ACL_TFLITE_OP(call, "sub", acl_tflite_count(call, ACL_I64, extent, 0), start);
        acl_tflite_tensor *within = ACL_TFLITE_OP(call, "mod", at, size);
        update = acl_tflite_with(ACL_TFLITE_OP(call, "gather", update, within), "axis", axis);
        covered = acl_tflite_unsqueeze(call, covered, -1);
        covered = ACL_TFLITE_OP(call, "and", covered, ACL_TFLITE_OP(call, "equal", at, within));
    }
    return ACL_TFLITE_OP(call, "where", covered, update, x);
}
