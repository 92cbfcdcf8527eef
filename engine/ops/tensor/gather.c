/* The operators that read or write by index: the gathers and the scatters. */

#include "ops/tensor/gather.h"

#include <inttypes.h>

#include "base/element.h"
#include "graph/domain.h"
#include "ops/common/movement.h"
#include "ops/common/rules.h"
#include "ops/math/binary.h"
#include "ops/registry.h"

#define NEGATIVE_INDICES_ATTRIBUTE                                                                 \
    {                                                                                              \
        "negative_indices", ACL_FLAG, 0, "true",                                                   \
            "Whether a negative index counts from the end. Otherwise it is out of range."          \
    }

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, ACL_LAID_OUT, "The result keeps its type and its quantisation."},
    {"indices", ACL_INDEX_TYPES, 0, "One that is out of range is an error."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "0", "The axis that the indices are for; -1 is the last."},
    NEGATIVE_INDICES_ATTRIBUTE,
    {0},
};

/* Sets the domain of the indices, which are for `depth` axes of x from `axis` on in turn, and
 * checks it as far as can be told before running. */
static bool require_indices(acl_node *node, int axis, int depth, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_value *indices = acl_node_value(node, ACL_GATHER_INDICES);
    int64_t count = acl_desc_count(&indices->desc);
    for (int i = axis; i < axis + depth && count > 0; i++)
        if (x->shape[i] == 0)
            return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                      "axis %d of %s is empty, so no index is in range", i,
                                      acl_operand_phrase(node, ACL_GATHER_X).text);

    acl_domain domain = {ACL_GATHER_INDICES, "index", depth, axis};
    for (int i = 0; i < depth; i++) {
        domain.lowest[i] = acl_node_flag(node, "negative_indices") ? -x->shape[axis + i] : 0;
        domain.highest[i] = x->shape[axis + i] - 1;
    }
    acl_node_set_domain(node, &domain);
    const bool is_settled = indices->fixed || indices->kind == ACL_CONSTANT;
    return !is_settled || node->unchecked || acl_require_domain(node, report);
}

/* The shape of x, with the first `taken` extents of the indices in place of its axes from `first`
 * up to `end`. */
static bool gathered_desc(const acl_node *node, int first, int end, int taken, acl_desc *result,
                          acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    int added_axes = taken - (end - first);
    *result = *x;
    result->rank += added_axes;
    if (result->rank > ACL_MAX_RANK)
        return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                  "what %s picks from %s has rank %d, over the limit of %d",
                                  acl_operand_phrase(node, ACL_GATHER_INDICES).text,
                                  acl_operand_phrase(node, ACL_GATHER_X).text, result->rank,
                                  ACL_MAX_RANK);

    for (int axis = first; axis < end; axis++)
        if (!acl_require_scales_stay(node, axis, report))
            return false;
    if (x->quant.count > 1 && x->quant.axis >= end)
        result->quant.axis += added_axes;
    for (int axis = 0; axis < taken; axis++)
        result->shape[first + axis] = indices->shape[axis];
    for (int axis = end; axis < x->rank; axis++)
        result->shape[axis + added_axes] = x->shape[axis];
    return true;
}

static bool infer_gather(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    int axis = acl_node_axis(node);
    acl_gather_params params = {
        .axis = axis,
        .outer = acl_desc_span(x, 0, axis),
        .extent = x->shape[axis],
        .picks = acl_desc_count(indices),
        .inner = acl_desc_span(x, axis + 1, x->rank),
    };
    ACL_SET_PARAMS(node, params);
    return gathered_desc(node, axis, axis + 1, indices->rank, acl_node_output(node, 0), report) &&
           require_indices(node, axis, 1, report);
}

static inline int64_t index_at(const void *indices, bool wide, int64_t i)
{
    return wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

static bool has_wide_indices(const acl_node *node)
{
    return acl_node_input(node, ACL_GATHER_INDICES)->type == ACL_I64;
}

static void gather(const acl_node *node, const acl_data *data)
{
    const acl_gather_params params = *(const acl_gather_params *)node->params;
    const size_t bytes = (size_t)params.inner * acl_type_size(acl_node_output(node, 0)->type);
    const void *x = data->inputs[ACL_GATHER_X], *indices = data->inputs[ACL_GATHER_INDICES];
    const bool wide = has_wide_indices(node);
    void *y = data->outputs[0];
    for (int64_t outer = 0; outer < params.outer; outer++)
        for (int64_t pick = 0; pick < params.picks; pick++)
            acl_move_cell(y, outer * params.picks + pick, x,
                          outer * params.extent +
                              acl_index_place(index_at(indices, wide, pick), params.extent),
                          bytes);
}

static bool permute_gather(acl_node *node, const int *perm, int rank)
{
    return acl_node_input(node, ACL_GATHER_INDICES)->rank == 1 &&
           acl_permute_axis(node, perm, rank);
}

/* Sets the params, and `picked` to the descriptor of the elements that the indices name. */
static bool infer_elements(acl_node *node, acl_desc *picked, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    const int along = acl_node_axis(node);
    if (indices->rank != x->rank)
        return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                  "%s and %s must have the same rank",
                                  acl_operand_phrase(node, ACL_GATHER_X).text,
                                  acl_operand_phrase(node, ACL_GATHER_INDICES).text);

    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(x, strides);
    acl_element_params params = {.extent = x->shape[along], .stride = strides[along]};
    acl_strided_params *walk = &params.walk;
    *picked = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        picked->shape[axis] = indices->shape[axis];
        if (axis != along && indices->shape[axis] > x->shape[axis])
            return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                      "%s may be longer than %s only on axis %d, but is on axis %d",
                                      acl_operand_phrase(node, ACL_GATHER_INDICES).text,
                                      acl_operand_phrase(node, ACL_GATHER_X).text, along, axis);
        bool moves = axis == along || indices->shape[axis] != x->shape[axis];
        if (moves && !acl_require_scales_stay(node, axis, report))
            return false;
        walk->rank = acl_append_axis(walk->rank, walk->shape, walk->strides, indices->shape[axis],
                                     axis == along ? 0 : strides[axis]);
    }
    if (walk->rank == 0)
        acl_strided_add(walk, 1, 0);
    ACL_SET_PARAMS(node, params);
    return require_indices(node, along, 1, report);
}

static bool infer_gather_elements(acl_node *node, acl_report *report)
{
    return infer_elements(node, acl_node_output(node, 0), report);
}

/* Where in x the walk is at its element `position`. */
static int64_t walk_to(const acl_strided_params *walk, int64_t position)
{
    int64_t offset = 0;
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        offset += position % walk->shape[axis] * walk->strides[axis];
        position /= walk->shape[axis];
    }
    return offset;
}

static void gather_elements(const acl_node *node, const acl_data *data)
{
    const acl_element_params params = *(const acl_element_params *)node->params;
    const int64_t count = acl_desc_count(acl_node_output(node, 0));
    const int64_t length = params.walk.shape[params.walk.rank - 1];
    const int64_t step = params.walk.strides[params.walk.rank - 1];
    const size_t size = acl_type_size(acl_node_output(node, 0)->type);
    const void *x = data->inputs[ACL_GATHER_X], *indices = data->inputs[ACL_GATHER_INDICES];
    const bool wide = has_wide_indices(node);
    void *y = data->outputs[0];
    for (int64_t row = 0; row < count; row += length)
        for (int64_t i = row, at = walk_to(&params.walk, row); i < row + length; i++, at += step)
            acl_move_cell(y, i, x,
                          at + acl_index_place(index_at(indices, wide, i), params.extent) *
                                   params.stride,
                          size);
}

const acl_op acl_op_gather = {
    .name = "gather",
    .doc = "The slices that indices pick along an axis, whose place the indices' axes take.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA,
    .validate = acl_require_axis,
    .infer = infer_gather,
    .reference = gather,
    .permute = permute_gather,
};

const acl_op acl_op_gather_elements = {
    .name = "gather_elements",
    .doc = "For each index, the element of x at the same place, but at that index along an axis.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA,
    .validate = acl_require_axis,
    .infer = infer_gather_elements,
    .reference = gather_elements,
};

/* ---- gather_nd: the slices that tuples of indices name --------------------------------------- */

static const acl_operand gather_nd_operands[] = {
    {"x", ACL_ALL_TYPES, 0, "The result keeps its type and its quantisation."},
    {"indices", ACL_INDEX_TYPES, 0,
     "Tuples, along the last axis. An index out of range is an error."},
    {0},
};

static const acl_attribute gather_nd_attributes[] = {
    {"batch_dims", ACL_INT, ACL_NOT_NEGATIVE, "0",
     "How many leading axes x and the indices share. A tuple is for the axes after them."},
    NEGATIVE_INDICES_ATTRIBUTE,
    {0},
};

static bool validate_tuples(const acl_node *node, int64_t batch_axes, acl_report *report)
{
    if (!acl_require_rank(node, ACL_GATHER_X, 1, ACL_MAX_RANK, report) ||
        !acl_require_rank(node, ACL_GATHER_INDICES, 1, ACL_MAX_RANK, report))
        return false;
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);

    if (batch_axes >= ACL_MIN(x->rank, indices->rank))
        return acl_reject(report, node, "batch_dims",
                          "`batch_dims` is %" PRId64 ", but must be below the ranks of %s and %s",
                          batch_axes, acl_operand_phrase(node, ACL_GATHER_X).text,
                          acl_operand_phrase(node, ACL_GATHER_INDICES).text);
    for (int axis = 0; axis < batch_axes; axis++)
        if (x->shape[axis] != indices->shape[axis])
            return acl_reject(report, node, "batch_dims",
                              "%s and %s must agree on axis %d, which is a batch axis",
                              acl_operand_phrase(node, ACL_GATHER_X).text,
                              acl_operand_phrase(node, ACL_GATHER_INDICES).text, axis);
    int64_t depth = indices->shape[indices->rank - 1];
    if (depth > x->rank - batch_axes)
        return acl_reject_operand(
            report, node, ACL_GATHER_INDICES,
            "%s holds tuples of %" PRId64 ", but those for %s may have at most %" PRId64,
            acl_operand_phrase(node, ACL_GATHER_INDICES).text, depth,
            acl_operand_phrase(node, ACL_GATHER_X).text, x->rank - batch_axes);
    return true;
}

/* Sets the params, and `slices` to the descriptor of all that the tuples name. */
static bool infer_tuples(acl_node *node, int batch_axes, acl_desc *slices, acl_report *report)
{
    if (!validate_tuples(node, batch_axes, report))
        return false;
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    int depth = (int)indices->shape[indices->rank - 1];
    acl_tuple_params params = {
        .batches = acl_desc_span(x, 0, batch_axes),
        .picks = acl_desc_span(indices, batch_axes, indices->rank - 1),
        .inner = acl_desc_span(x, batch_axes + depth, x->rank),
        .depth = depth,
    };
    for (int i = 0; i < depth; i++)
        params.extents[i] = x->shape[batch_axes + i];
    ACL_SET_PARAMS(node, params);
    return gathered_desc(node, 0, batch_axes + depth, indices->rank - 1, slices, report) &&
           require_indices(node, batch_axes, depth, report);
}

static bool infer_gather_nd(acl_node *node, acl_report *report)
{
    return infer_tuples(node, (int)acl_node_int(node, "batch_dims"), acl_node_output(node, 0),
                        report);
}

typedef struct place {
    int64_t slice; /* counted through all of x */
    bool in_range;
} place;

static inline place place_of_tuple(const acl_tuple_params *params, const void *indices, bool wide,
                                   int64_t batch, int64_t pick)
{
    place found = {batch, true};
    for (int i = 0; i < params->depth; i++) {
        int64_t extent = params->extents[i];
        int64_t index = index_at(indices, wide, (batch * params->picks + pick) * params->depth + i);
        found.slice = found.slice * extent + acl_index_place(index, extent);
        found.in_range &= index >= -extent && index < extent;
    }
    return found;
}

static void gather_nd(const acl_node *node, const acl_data *data)
{
    const acl_tuple_params params = *(const acl_tuple_params *)node->params;
    const size_t bytes = (size_t)params.inner * acl_type_size(acl_node_output(node, 0)->type);
    const void *x = data->inputs[ACL_GATHER_X], *indices = data->inputs[ACL_GATHER_INDICES];
    const bool wide = has_wide_indices(node);
    void *y = data->outputs[0];
    for (int64_t batch = 0; batch < params.batches; batch++)
        for (int64_t pick = 0; pick < params.picks; pick++)
            acl_move_cell(y, batch * params.picks + pick, x,
                          place_of_tuple(&params, indices, wide, batch, pick).slice, bytes);
}

const acl_op acl_op_gather_nd = {
    .name = "gather_nd",
    .doc = "The slices that tuples of indices name.",
    .operands = gather_nd_operands,
    .attributes = gather_nd_attributes,
    .flags = ACL_OP_MOVES_DATA,
    .infer = infer_gather_nd,
    .reference = gather_nd,
};

/* ---- scatter_elements and scatter_nd --------------------------------------------------------- */

static const char *const reduction_words[] = {"none", "add", "mul", "max", "min", "mean", NULL};

#define REDUCTION_ATTRIBUTE                                                                        \
    {                                                                                              \
        "reduction", ACL_CHOICE, 0, "none",                                                        \
            "How an update joins what is there; `none` replaces it. Updates are made in order. "   \
            "`mean` counts what was there, and rounds integers down.",                             \
            reduction_words                                                                        \
    }

static const acl_operand scatter_elements_operands[] = {
    {"x", ACL_ALL_TYPES, 0, "The result keeps its shape, its type and its quantisation."},
    {"indices", ACL_INDEX_TYPES, 0, "Of x's rank. One that is out of range is an error."},
    {"updates", ACL_ALL_TYPES, 0, "One for each index, of x's type and quantisation."},
    {0},
};

static const acl_attribute scatter_elements_attributes[] = {
    {"axis", ACL_INT, 0, "0", "The axis that the indices are for; -1 is the last."},
    REDUCTION_ATTRIBUTE,
    NEGATIVE_INDICES_ATTRIBUTE,
    {0},
};

static const acl_operand scatter_nd_operands[] = {
    {"x", ACL_ALL_TYPES, 0, "The result keeps its shape, its type and its quantisation."},
    {"indices", ACL_INDEX_TYPES, 0,
     "Tuples, along the last axis. An index out of range is an error."},
    {"updates", ACL_ALL_TYPES, 0, "A slice for each tuple, of x's type and quantisation."},
    {0},
};

static const acl_attribute scatter_nd_attributes[] = {
    REDUCTION_ATTRIBUTE,
    NEGATIVE_INDICES_ATTRIBUTE,
    {0},
};

/* The terms of one element's mean. Integers are divided term by term, so no sum overflows. */
typedef struct tally {
    int64_t updates;
    double sum;
    uint64_t quotients, remainders;
} tally;

static bool infer_scatter(acl_node *node, acl_report *report)
{
    acl_desc slices = {0};
    if (node->op == &acl_op_scatter_nd ? !infer_tuples(node, 0, &slices, report)
                                       : !infer_elements(node, &slices, report))
        return false;
    const acl_desc *updates = acl_node_input(node, ACL_SCATTER_UPDATES);
    if (!acl_same_shape(updates, &slices) || updates->type != slices.type)
        return acl_reject_operand(
            report, node, ACL_SCATTER_UPDATES, "`updates` must be %s, for %s and %s, but is %s",
            acl_desc_phrase(&slices).text, acl_operand_phrase(node, ACL_GATHER_X).text,
            acl_operand_phrase(node, ACL_GATHER_INDICES).text,
            acl_operand_phrase(node, ACL_SCATTER_UPDATES).text);
    if (!acl_same_encoding(updates, &slices))
        return acl_reject_operand(report, node, ACL_SCATTER_UPDATES,
                                  "`updates` must be quantised as x is, but they are %s and %s",
                                  acl_encoding_phrase(updates).text,
                                  acl_encoding_phrase(&slices).text);
    *acl_node_output(node, 0) = *acl_node_input(node, ACL_GATHER_X);
    if (acl_node_choice(node, "reduction") == ACL_SCATTER_MEAN)
        node->scratch_bytes = acl_desc_count(acl_node_output(node, 0)) * (int64_t)sizeof(tally);
    return true;
}

/* What the updates of one run share. */
typedef struct scattering {
    const acl_desc *desc, *updates_desc;
    const void *updates;
    void *y;
    size_t size;
    acl_binary_kind kind;
    tally *tallies;
} scattering;

/* Makes `count` updates in a row, from update `from` on, to the elements from `to` on. */
typedef void visitor(const scattering *self, int64_t to, int64_t from, int64_t count);

/* It is inlined, and its visitor with it. */
__attribute__((always_inline)) static inline void
for_each_update(const acl_node *node, const acl_data *data, scattering self, visitor *visit)
{
    const void *indices = data->inputs[ACL_GATHER_INDICES];
    const bool wide = has_wide_indices(node);
    if (node->op == &acl_op_scatter_nd) {
        const acl_tuple_params params = *(const acl_tuple_params *)node->params;
        for (int64_t pick = 0; pick < params.picks; pick++) {
            const place target = place_of_tuple(&params, indices, wide, 0, pick);
            if (target.in_range)
                visit(&self, target.slice * params.inner, pick * params.inner, params.inner);
        }
        return;
    }
    const acl_element_params params = *(const acl_element_params *)node->params;
    const int64_t count = acl_desc_count(self.updates_desc), extent = params.extent;
    const int64_t length = params.walk.shape[params.walk.rank - 1];
    const int64_t step = params.walk.strides[params.walk.rank - 1];
    for (int64_t row = 0; row < count; row += length) {
        for (int64_t i = row, at = walk_to(&params.walk, row); i < row + length; i++, at += step) {
            const int64_t index = index_at(indices, wide, i);
            if (index >= -extent && index < extent)
                visit(&self, at + (index < 0 ? index + extent : index) * params.stride, i, 1);
        }
    }
}

static inline void replace(const scattering *self, int64_t to, int64_t from, int64_t count)
{
    acl_move_cell((char *)self->y + (size_t)to * self->size, 0,
                  (const char *)self->updates + (size_t)from * self->size, 0,
                  (size_t)count * self->size);
}

static void combine(const scattering *self, int64_t to, int64_t from, int64_t count)
{
    const acl_desc *desc = self->desc;
    for (const int64_t end = to + count; to < end; to++, from++) {
        if (acl_desc_is(desc, ACL_INTEGER_TYPES))
            acl_store_integer(
                desc->type, self->y, to,
                acl_binary_on_integers(self->kind, acl_load_integer(desc->type, self->y, to),
                                       acl_load_integer(desc->type, self->updates, from)));
        else
            acl_store(desc, self->y, to,
                      acl_binary_on_floats(self->kind, acl_load(desc, self->y, to),
                                           acl_load(self->updates_desc, self->updates, from)));
    }
}

static void add_term(tally *total, const acl_desc *desc, const void *terms, int64_t index)
{
    if (!acl_desc_is(desc, ACL_INTEGER_TYPES)) {
        total->sum += acl_load(desc, terms, index);
        return;
    }
    int64_t term = acl_load_integer(desc->type, terms, index);
    int64_t count = total->updates + 1;
    int64_t remainder = term % count;
    total->quotients += (uint64_t)(term / count - (remainder < 0));
    total->remainders += (uint64_t)(remainder < 0 ? remainder + count : remainder);
}

static void count_updates(const scattering *self, int64_t to, int64_t from, int64_t count)
{
    (void)from;
    for (int64_t i = 0; i < count; i++)
        self->tallies[to + i].updates++;
}

static void tally_updates(const scattering *self, int64_t to, int64_t from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        add_term(&self->tallies[to + i], self->updates_desc, self->updates, from + i);
}

static void visit_updates(const acl_node *node, const acl_data *data, const scattering *self,
                          visitor *visit)
{
    for_each_update(node, data, *self, visit);
}

static void scatter_means(const acl_node *node, const acl_data *data, const scattering *self)
{
    const acl_desc *desc = acl_node_output(node, 0);
    memset(data->scratch, 0, (size_t)node->scratch_bytes);
    visit_updates(node, data, self, count_updates);
    visit_updates(node, data, self, tally_updates);
    for (int64_t i = 0; i < acl_desc_count(desc); i++) {
        tally *total = &self->tallies[i];
        uint64_t count = (uint64_t)total->updates + 1;
        add_term(total, desc, data->inputs[ACL_GATHER_X], i);
        if (acl_desc_is(desc, ACL_INTEGER_TYPES))
            acl_store_integer(desc->type, data->outputs[0], i,
                              (int64_t)(total->quotients + total->remainders / count));
        else
            acl_store(desc, data->outputs[0], i, total->sum / (double)count);
    }
}

static void scatter(const acl_node *node, const acl_data *data)
{
    const int reduction = acl_node_choice(node, "reduction");
    const scattering self = {
        .desc = acl_node_output(node, 0),
        .updates_desc = acl_node_input(node, ACL_SCATTER_UPDATES),
        .updates = data->inputs[ACL_SCATTER_UPDATES],
        .y = data->outputs[0],
        .size = acl_type_size(acl_node_output(node, 0)->type),
        .kind = acl_scatter_step((acl_scatter_reduction)reduction),
        .tallies = data->scratch,
    };
    if (reduction == ACL_SCATTER_MEAN) {
        scatter_means(node, data, &self);
        return;
    }
    memcpy(self.y, data->inputs[ACL_GATHER_X], (size_t)acl_desc_bytes(self.desc));
    if (reduction == ACL_SCATTER_NONE)
        for_each_update(node, data, self, replace);
    else
        visit_updates(node, data, &self, combine);
}

const acl_op acl_op_scatter_elements = {
    .name = "scatter_elements",
    .doc = "The operand, with each update at its own place, but at its index along an axis.",
    .operands = scatter_elements_operands,
    .attributes = scatter_elements_attributes,
    .validate = acl_require_axis,
    .infer = infer_scatter,
    .reference = scatter,
};

const acl_op acl_op_scatter_nd = {
    .name = "scatter_nd",
    .doc = "The operand, with updates in the slices that tuples of indices name.",
    .operands = scatter_nd_operands,
    .attributes = scatter_nd_attributes,
    .infer = infer_scatter,
    .reference = scatter,
};
