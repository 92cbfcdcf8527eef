/* The reductions: sums, means, extremes, products and norms over any set of axes. */

#include "ops/math/reduce.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/common/strided.h"
#include "ops/math/binary.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

static const acl_operand numbers[] = {
    {"x", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The numbers. The result has their type."},
    {0},
};

static const acl_operand summands[] = {
    {"x", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT,
     "The numbers. The result has their type."},
    {0},
};

static const acl_operand numbers_or_bools[] = {
    {"x", ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL) | ACL_QUANTISED_TYPES, ACL_LAID_OUT,
     "Numbers, or bools, of which true is the larger."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axes", ACL_INTS, 0, NULL, "The axes to reduce; -1 is the last. Without any, all are."},
    {"keep_dims", ACL_FLAG, 0, "true", "Whether the reduced axes stay, with extent 1."},
    {"noop_if_no_axes", ACL_FLAG, 0, "false",
     "Whether, without `axes`, no axis is reduced and each element stands alone."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    int rank = acl_node_input(node, 0)->rank;
    acl_ints axes = acl_node_ints(node, "axes");
    for (size_t i = 0; i < axes.count; i++) {
        if (axes.items[i] >= -rank && axes.items[i] < rank)
            continue;
        acl_phrase remedy = rank ? acl_phrase_of("each of `axes` may be %d to %d", -rank, rank - 1)
                                 : acl_phrase_of("leave `axes` out for a scalar");
        return acl_reject(report, node, "axes", "%s has no axis %" PRId64 "; %s",
                          acl_operand_phrase(node, 0).text, axes.items[i], remedy.text);
    }
    return true;
}

/* A bit for each axis that is reduced. To name one twice is to name it once. */
static unsigned reduced_axes(const acl_node *node)
{
    int rank = acl_node_input(node, 0)->rank;
    acl_ints axes = acl_node_ints(node, "axes");
    if (axes.count == 0)
        return acl_node_flag(node, "noop_if_no_axes") ? 0 : (1U << rank) - 1;
    unsigned set = 0;
    for (size_t i = 0; i < axes.count; i++)
        set |= 1U << (axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i]);
    return set;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    unsigned set = reduced_axes(node);
    acl_reduce_params params = {
        .kind = *(const acl_reduce_kind *)node->op->variant,
        .kept.count = 1,
        .reduced.count = 1,
    };
    acl_desc result = {.type = x->type};
    for (int axis = 0; axis < x->rank; axis++) {
        bool reduced = set >> axis & 1;
        acl_reduce_axes *axes = reduced ? &params.reduced : &params.kept;
        axes->rank = acl_append_axis(axes->rank, axes->shape, axes->strides, x->shape[axis],
                                     acl_desc_span(x, axis + 1, x->rank));
        axes->count *= x->shape[axis];
        if (!reduced || acl_node_flag(node, "keep_dims"))
            result.shape[result.rank++] = reduced ? 1 : x->shape[axis];
    }
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = result;
    return acl_infer_encoding(node, report);
}

/* What takes a term into the result so far. */
static acl_binary_kind combiner(acl_reduce_kind kind)
{
    return kind == ACL_REDUCE_MAX    ? ACL_BINARY_MAX
           : kind == ACL_REDUCE_MIN  ? ACL_BINARY_MIN
           : kind == ACL_REDUCE_PROD ? ACL_BINARY_MUL
                                     : ACL_BINARY_ADD;
}

static double reduce_reals(const acl_reduce_params *params, const acl_desc *desc, const void *x,
                           int64_t first)
{
    acl_reduce_kind kind = params->kind;
    double result = kind == ACL_REDUCE_MAX   ? -INFINITY
                    : kind == ACL_REDUCE_MIN ? INFINITY
                                             : (double)(kind == ACL_REDUCE_PROD);
    for (int64_t i = 0; i < params->reduced.count; i++) {
        double term = acl_load(desc, x, first + acl_reduce_offset(&params->reduced, i));
        if (kind == ACL_REDUCE_L1 || kind == ACL_REDUCE_L2 || kind == ACL_REDUCE_SUM_SQUARE)
            term = kind == ACL_REDUCE_L1 ? fabs(term) : term * term;
        result = acl_binary_on_floats(combiner(kind), term, result);
    }
    if (kind == ACL_REDUCE_MEAN)
        return result / (double)params->reduced.count;
    return kind == ACL_REDUCE_L2 ? sqrt(result) : result;
}

static int64_t reduce_integers(const acl_reduce_params *params, acl_type type, const void *x,
                               int64_t first)
{
    acl_reduce_kind kind = params->kind;
    int64_t count = params->reduced.count;
    int64_t result = kind == ACL_REDUCE_MAX   ? acl_type_lowest(type)
                     : kind == ACL_REDUCE_MIN ? acl_type_highest(type)
                                              : kind == ACL_REDUCE_PROD;
    for (int64_t i = 0; i < count; i++) {
        int64_t term = acl_load_integer(type, x, first + acl_reduce_offset(&params->reduced, i));
        if (kind == ACL_REDUCE_SUM_SQUARE || (kind == ACL_REDUCE_L1 && term < 0))
            term = acl_binary_on_integers(ACL_BINARY_MUL, term, kind == ACL_REDUCE_L1 ? -1 : term);
        result = acl_binary_on_integers(combiner(kind), term, result);
    }
    return kind == ACL_REDUCE_MEAN && count > 0 ? result / count : result;
}

static void reduce_quantised(const acl_node *node, const acl_data *data, int64_t first,
                             int64_t index)
{
    const acl_reduce_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    if (params->kind == ACL_REDUCE_MAX || params->kind == ACL_REDUCE_MIN) {
        acl_store_recoded(x, reduce_integers(params, x->type, data->inputs[0], first), result,
                          data->outputs[0], index);
        return;
    }
    int64_t sum = 0;
    for (int64_t i = 0; i < params->reduced.count; i++)
        sum += acl_load_steps(x, data->inputs[0], first + acl_reduce_offset(&params->reduced, i));
    const double count = params->kind == ACL_REDUCE_MEAN ? (double)params->reduced.count : 1;
    acl_store_steps(result, data->outputs[0], index,
                    (float)sum * acl_mean_multiplier(x, result, count));
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_reduce_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const void *x = data->inputs[0];
    for (int64_t i = 0; i < params->kept.count; i++) {
        int64_t first = acl_reduce_offset(&params->kept, i);
        if (acl_is_quantised(desc))
            reduce_quantised(node, data, first, i);
        else if (acl_type_is_float(desc->type) || params->kind == ACL_REDUCE_L2)
            acl_store(desc, data->outputs[0], i, reduce_reals(params, desc, x, first));
        else
            acl_store_integer(desc->type, data->outputs[0], i,
                              reduce_integers(params, desc->type, x, first));
    }
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    if (rank != acl_node_input(node, 0)->rank || rank != acl_node_output(node, 0)->rank)
        return false;
    unsigned set = reduced_axes(node);
    int64_t axes[ACL_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (set >> perm[axis] & 1)
            axes[count++] = axis;
    if (count > 0)
        acl_node_set_ints(node, "axes", axes, count);
    return true;
}

/* Not ACL_OP_SELECTS: the extremum of no elements is none of them. */
#define EXTREMUM (ACL_OP_KEEPS_SCALE | ACL_OP_REQUANTISES)

#define REDUCTION(id, kind, takes, traits, text)                                                   \
    const acl_op acl_op_##id = {                                                                   \
        .name = #id,                                                                               \
        .doc = (text),                                                                             \
        .operands = (takes),                                                                       \
        .attributes = attributes,                                                                  \
        .flags = (traits),                                                                         \
        .variant = &(const acl_reduce_kind){kind},                                                 \
        .validate = validate,                                                                      \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        .permute = permute,                                                                        \
    }

REDUCTION(reduce_sum, ACL_REDUCE_SUM, summands, ACL_OP_REQUANTISES,
          "The sum over some axes. Integers wrap around.");
REDUCTION(reduce_mean, ACL_REDUCE_MEAN, summands, ACL_OP_REQUANTISES,
          "The mean over some axes. That of integers is rounded toward zero.");
REDUCTION(reduce_max, ACL_REDUCE_MAX, numbers_or_bools, EXTREMUM,
          "The maximum over some axes, or NaN if there is one. That of nothing is the type's "
          "lowest value.");
REDUCTION(reduce_min, ACL_REDUCE_MIN, numbers_or_bools, EXTREMUM,
          "The minimum over some axes, or NaN if there is one. That of nothing is the type's "
          "highest value.");
REDUCTION(reduce_prod, ACL_REDUCE_PROD, numbers, 0,
          "The product over some axes. Integers wrap around.");
REDUCTION(reduce_l1, ACL_REDUCE_L1, numbers, 0, "The sum of the magnitudes over some axes.");
REDUCTION(reduce_l2, ACL_REDUCE_L2, numbers, 0,
          "The root of the sum of the squares over some axes.");
REDUCTION(reduce_sum_square, ACL_REDUCE_SUM_SQUARE, numbers, 0,
          "The sum of the squares over some axes.");
