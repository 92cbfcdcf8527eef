/* The rule that recognises attention: softmax(query * key' * scale + mask) * value.
 *
 * The heads are traced back to where they lie side by side, or packed in one tensor, so that the
 * nodes which split them up become dead. The result is then transposed to the shape that was
 * written, and the layout pass cancels that against the transpose which usually follows. */

#include <string.h>

#include "backend/backend.h"
#include "base/element.h"
#include "ops/common/strided.h"
#include "ops/nn/attention.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/transpose.h"
#include "passes/rewrite/editor.h"
#include "passes/rewrite/masks.h"
#include "passes/rewrite/match.h"

/* ---- Tracing elements ------------------------------------------------------------------------ */

/* A trace follows the elements of a tensor back through the nodes that only move them, so that the
 * rule need not know which reshapes, transposes, splits and slices an exporter chose. It sees each
 * such node as a strided copy, and composes strides with it. */

#define TRACE_RANK 4

/* Element (i, j, ...) is element start + i * strides[0] + j * strides[1] + ... of an operand. */
typedef struct element_trace {
    const acl_node *reader;
    size_t operand;
    int64_t start, shape[TRACE_RANK], strides[TRACE_RANK];
} element_trace;

static acl_value *traced_value(const element_trace *trace)
{
    return acl_node_value(trace->reader, trace->operand);
}

static void copy_of_split(const acl_node *node, const acl_value *result, acl_strided_params *copy)
{
    const acl_concat_params *params = node->params;
    const int64_t size = (int64_t)acl_type_size(result->desc.type);
    size_t part = 0;
    for (; node->outputs.items[part] != result; part++)
        copy->start += params->part_bytes[part] / size;
    acl_strided_add(copy, params->rows, params->row_bytes / size);
    acl_strided_add(copy, params->part_bytes[part] / size, 1);
}

static bool copy_of_gather(const acl_node *node, acl_strided_params *copy)
{
    const acl_gather_params *params = node->params;
    const acl_value *indices = acl_node_value(node, ACL_GATHER_INDICES);
    if (params->picks != 1 || !acl_value_is_constant(indices) || !indices->data)
        return false;
    const int64_t index = acl_load_integer(indices->desc.type, indices->data, 0);
    copy->start = acl_index_place(index, params->extent) * params->inner;
    acl_strided_add(copy, params->outer, params->extent * params->inner);
    acl_strided_add(copy, params->inner, 1);
    return true;
}

static bool copy_of(const acl_node *node, const acl_value *result, acl_strided_params *copy)
{
    const acl_transpose_params *transpose = node->params;
    if (node->op == &acl_op_transpose)
        for (int axis = 0; axis < transpose->rank; axis++)
            acl_strided_add(copy, transpose->shape[axis], transpose->strides[axis]);
    else if (node->op == &acl_op_slice)
        *copy = *(const acl_strided_params *)node->params;
    else if (node->op == &acl_op_split)
        copy_of_split(node, result, copy);
    else
        return node->op == &acl_op_gather && copy_of_gather(node, copy);
    return true;
}

/* Writes an offset within the copy's result as a place on each of its axes, and returns the same
 * offset within its operand. `reach` grows by so many times those places. */
static int64_t carry_over(const acl_strided_params *copy, int64_t offset, int64_t times,
                          int64_t *reach)
{
    int64_t result = 0;
    for (int axis = copy->rank - 1; axis >= 0; offset /= copy->shape[axis--]) {
        reach[axis] += offset % copy->shape[axis] * times;
        result += offset % copy->shape[axis] * copy->strides[axis];
    }
    return result;
}

/* Goes back by one node, if that only moves elements and strides can still find them. No extent may
 * be 0. */
static bool trace_back(element_trace *trace, const acl_node *source)
{
    const acl_value *value = traced_value(trace);
    if (source && (source->op->flags & ACL_OP_VIEW) &&
        acl_same_encoding(acl_node_input(source, 0), &value->desc)) {
        trace->reader = source;
        trace->operand = 0;
        return true;
    }
    acl_strided_params copy = {0};
    if (!source || !copy_of(source, value, &copy) ||
        !acl_same_encoding(acl_node_input(source, 0), &value->desc))
        return false;

    int64_t reach[ACL_STRIDED_RANK] = {0};
    element_trace earlier = {source, 0, copy.start + carry_over(&copy, trace->start, 1, reach)};
    memcpy(earlier.shape, trace->shape, sizeof earlier.shape);
    for (int axis = 0; axis < TRACE_RANK; axis++)
        if (trace->shape[axis] > 1)
            earlier.strides[axis] =
                carry_over(&copy, trace->strides[axis], trace->shape[axis] - 1, reach);
    /* Strides add up only while no axis of the copy overflows into the next. */
    for (int axis = 0; axis < copy.rank; axis++)
        if (reach[axis] >= copy.shape[axis] || copy.strides[axis] < 0)
            return false;
    *trace = earlier;
    return true;
}

/* Axes of extent 1 may have any stride. */
static bool trace_is(const element_trace *trace, int64_t start, const int64_t strides[TRACE_RANK])
{
    for (int axis = 0; axis < TRACE_RANK; axis++)
        if (trace->shape[axis] > 1 && trace->strides[axis] != strides[axis])
            return false;
    return trace->start == start;
}

/* ---- The rule -------------------------------------------------------------------------------- */

enum { BATCH, HEAD, TOKEN, ELEMENT };
enum { ROLES = ACL_ATTENTION_VALUE + 1, LONGEST_TRACE = 24 };

/* How the heads may lie, from the least to the most wanted. */
typedef enum head_layout { ON_AN_AXIS, SIDE_BY_SIDE, PACKED, HEAD_LAYOUTS } head_layout;

/* The query, the key or the value: the earliest tensor that holds it in each layout, and the factor
 * by which it is multiplied on the way from there. */
typedef struct role_sources {
    int64_t shape[TRACE_RANK];
    acl_value *values[HEAD_LAYOUTS];
    double factors[HEAD_LAYOUTS];
} role_sources;

typedef struct match {
    acl_masking scores;
    bool is_safe; /* the softmax's NaNs are replaced by 0 */
    role_sources roles[ROLES];
    const acl_node *readers[ROLES]; /* of each role, in the checked graph, if shapes may change */
} match;

static bool has_layout(const element_trace *trace, head_layout wanted, int role)
{
    const int64_t *shape = trace->shape, size = shape[ELEMENT], width = shape[HEAD] * size;
    const int64_t token = wanted == PACKED ? ROLES * width : width, item = shape[TOKEN] * token;
    const acl_value *value = traced_value(trace);
    if (acl_value_is_constant(value) || acl_desc_count(&value->desc) != shape[BATCH] * item)
        return false;
    if (wanted == ON_AN_AXIS)
        return trace_is(trace, 0, (int64_t[]){item, shape[TOKEN] * size, size, 1});
    return trace_is(trace, wanted == PACKED ? role * width : 0, (int64_t[]){item, size, token, 1});
}

/* Whether a value that has a layout also has the shape in which attention takes that. It then needs
 * no view, which would make it keep the written order of its axes. */
static bool has_own_shape(const acl_value *value, const int64_t *shape, head_layout layout)
{
    const acl_desc *desc = &value->desc;
    if (layout == ON_AN_AXIS)
        return desc->rank == TRACE_RANK &&
               memcmp(desc->shape, shape, TRACE_RANK * sizeof *shape) == 0;
    return desc->rank == 3 && desc->shape[0] == shape[BATCH] && desc->shape[1] == shape[TOKEN];
}

/* The heads of a lone token lie side by side in any tensor, but those of the next run may not. */
static bool is_chance(const acl_value *value, const int64_t *shape, head_layout layout)
{
    const int rank = value->desc.rank;
    return layout != ON_AN_AXIS && value->shape_varies && shape[TOKEN] == 1 && rank >= 2 &&
           acl_width_of(value) % (shape[HEAD] * shape[ELEMENT]) != 0 &&
           value->desc.shape[rank - 2] != shape[HEAD];
}

/* A matrix product of rank 3 has its heads on the first axis. The key comes transposed. */
static element_trace begin_trace(const acl_node *reader, size_t operand, int role)
{
    const acl_desc *desc = acl_node_input(reader, operand);
    const int64_t *last = &desc->shape[desc->rank - 3], matrix = last[1] * last[2];
    const bool is_key = role == ACL_ATTENTION_KEY;
    return (element_trace){
        .reader = reader,
        .operand = operand,
        .shape = {desc->rank == 4 ? desc->shape[0] : 1, last[0], last[1 + is_key],
                  last[2 - is_key]},
        .strides = {last[0] * matrix, matrix, is_key ? 1 : last[2], is_key ? last[2] : 1},
    };
}

static role_sources find_sources(const acl_node *reader, size_t operand, int role)
{
    element_trace trace = begin_trace(reader, operand, role);
    role_sources found = {
        {trace.shape[BATCH], trace.shape[HEAD], trace.shape[TOKEN], trace.shape[ELEMENT]}};
    double factor = 1;
    for (int step = 0; step < LONGEST_TRACE; step++) {
        for (head_layout each = ON_AN_AXIS; each < HEAD_LAYOUTS; each++) {
            acl_value *value = traced_value(&trace);
            const bool has_better = each == ON_AN_AXIS && found.values[each] &&
                                    has_own_shape(found.values[each], found.shape, each) &&
                                    !has_own_shape(value, found.shape, each);
            if (has_layout(&trace, each, role) && !has_better &&
                !is_chance(value, found.shape, each)) {
                found.values[each] = value;
                found.factors[each] = factor;
            }
        }
        const acl_node *source = acl_editor_source(trace.reader, trace.operand);
        const int scaled = role == ACL_ATTENTION_VALUE ? -1 : acl_scaled_operand(source, &factor);
        if (scaled >= 0) {
            trace.reader = source;
            trace.operand = (size_t)scaled;
        } else if (!trace_back(&trace, source)) {
            break;
        }
    }
    return found;
}

static bool has_heads(const acl_node *matmul)
{
    const acl_desc *a = acl_node_input(matmul, 0), *b = acl_node_input(matmul, 1);
    if (a->rank != b->rank || a->rank < 3 || a->rank > 4 || a->type != b->type ||
        acl_desc_count(a) == 0 || acl_desc_count(b) == 0)
        return false;
    return a->shape[0] == b->shape[0] && a->shape[a->rank - 3] == b->shape[a->rank - 3] &&
           a->shape[a->rank - 3] <= INT32_MAX;
}

/* The softmax that gives the first operand: directly, or as where(p != p, 0, p). */
static const acl_node *match_softmax(const acl_editor *editor, const acl_node *node, match *found)
{
    const acl_node *choice = acl_sole_source_of(editor, node, 0, &acl_op_where);
    if (!choice)
        return acl_sole_source_of(editor, node, 0, &acl_op_softmax);
    const acl_node *test = acl_editor_sole_source(editor, choice, 0);
    const acl_value *weights = acl_node_value(choice, 2);
    found->is_safe = test && test->op == &acl_op_not_equal && acl_node_value(test, 0) == weights &&
                     acl_node_value(test, 1) == weights && acl_scalar_of(choice, 1) == 0 &&
                     acl_editor_uses(editor, weights) == 3;
    return found->is_safe ? acl_source_of(choice, 2, &acl_op_softmax) : NULL;
}

static head_layout best_layout(const role_sources roles[ROLES])
{
    const role_sources *query = &roles[ACL_ATTENTION_QUERY];
    bool is_packed = query->values[PACKED], side_by_side = true;
    for (int role = 0; role < ROLES; role++) {
        is_packed &= roles[role].values[PACKED] == query->values[PACKED] &&
                     roles[role].shape[TOKEN] == query->shape[TOKEN] &&
                     roles[role].shape[ELEMENT] == query->shape[ELEMENT];
        side_by_side &= roles[role].values[SIDE_BY_SIDE] != NULL;
    }
    return is_packed ? PACKED : side_by_side ? SIDE_BY_SIDE : ON_AN_AXIS;
}

/* ---- At other shapes --------------------------------------------------------------------------
 */

/* What the rule found, by the ids of checked values. A key that is transposed has no source. */
typedef struct finding {
    size_t scores, weights, result, sources[ROLES];
    head_layout layout;
    bool has_own_shape[ROLES];
    size_t by_item[2];
} finding;

#define NO_SOURCE SIZE_MAX

static bool normalises_rows(const acl_node *softmax)
{
    const acl_softmax_params *lines = softmax->params;
    const acl_desc *scores = acl_node_output(softmax, 0);
    return lines->inner == 1 && lines->extent == scores->shape[scores->rank - 1];
}

static bool still_traces(element_trace trace, const finding *found, int role)
{
    for (int step = 0; step < 2 * LONGEST_TRACE; step++) {
        const acl_node *source = traced_value(&trace)->producer;
        if (traced_value(&trace)->id == found->sources[role])
            return has_layout(&trace, found->layout, role) &&
                   (!found->has_own_shape[role] ||
                    has_own_shape(traced_value(&trace), trace.shape, found->layout));
        if (source && (source->op->flags & ACL_OP_ELEMENTWISE)) { /* a scale, or an idle cast */
            trace.reader = source;
            trace.operand = source->inputs.count > 1 && acl_node_value(source, 0)->fixed;
        } else if (!trace_back(&trace, source)) {
            break;
        }
    }
    return false;
}

static const acl_node *producer_of(const acl_graph *checked, size_t id, const acl_op *op)
{
    const acl_node *node = id < checked->values.count ? checked->values.items[id]->producer : NULL;
    return node && node->op == op ? node : NULL;
}

static bool still_attends(const void *context, const acl_graph *checked)
{
    const finding *found = context;
    const acl_node *first = producer_of(checked, found->scores, &acl_op_matmul);
    const acl_node *softmax = producer_of(checked, found->weights, &acl_op_softmax);
    const acl_node *second = producer_of(checked, found->result, &acl_op_matmul);
    bool holds = first && softmax && second && has_heads(first) && has_heads(second) &&
                 acl_same_shape(acl_node_output(first, 0), acl_node_output(softmax, 0)) &&
                 normalises_rows(softmax);
    if (holds && found->by_item[0] != NO_SOURCE)
        holds = ACL_MAX(found->by_item[0], found->by_item[1]) < checked->values.count &&
                acl_are_by_item(acl_node_output(first, 0),
                                &checked->values.items[found->by_item[0]]->desc,
                                &checked->values.items[found->by_item[1]]->desc);
    for (int role = 0; holds && role < ROLES; role++)
        holds = (found->sources[role] == NO_SOURCE) ||
                still_traces(begin_trace(role == ACL_ATTENTION_VALUE ? second : first,
                                         role != ACL_ATTENTION_QUERY, role),
                             found, role);
    return holds;
}

static bool guard(acl_editor *editor, const acl_node *node, const acl_node *softmax, match *found,
                  head_layout chosen)
{
    finding ids = {found->scores.matmul->outputs.items[0]->id, softmax->outputs.items[0]->id,
                   node->outputs.items[0]->id, .layout = chosen};
    for (size_t i = 0; i < ACL_COUNT(ids.by_item); i++)
        ids.by_item[i] = found->scores.by_item[i] ? found->scores.by_item[i]->id : NO_SOURCE;
    for (int role = 0; role < ROLES; role++) {
        const acl_value *source = found->roles[role].values[chosen];
        ids.sources[role] = source ? source->id : NO_SOURCE;
        ids.has_own_shape[role] = source && has_own_shape(source, found->roles[role].shape, chosen);
    }
    if (!acl_editor_rely_on(editor, still_attends, &ids, sizeof ids))
        return false;
    for (int role = 0; role < ROLES; role++)
        found->readers[role] = producer_of(
            editor->checked, role == ACL_ATTENTION_VALUE ? ids.result : ids.scores, &acl_op_matmul);
    return true;
}

/* Each number is the product of some of a role's BATCH, HEAD, TOKEN and ELEMENT, which have a bit
 * each in `parts`. NULL if shapes cannot change. */
static const acl_extent_rule *rule_of(const acl_editor *editor, const match *found, int role,
                                      acl_extent_rule parts)
{
    if (!found->readers[role])
        return NULL;
    const acl_value *operand = acl_node_value(found->readers[role], role != ACL_ATTENTION_QUERY);
    const unsigned token = 1U << TOKEN, element = 1U << ELEMENT;
    parts.value = operand->id;
    for (unsigned *axes = parts.axes; axes < parts.axes + parts.count; axes++) {
        if (role == ACL_ATTENTION_KEY)
            *axes = (*axes & ~(token | element)) | (*axes & token) << 1 | (*axes & element) >> 1;
        *axes >>= TRACE_RANK - operand->desc.rank;
    }
    return acl_duplicate(editor->graph->arena, &parts, 1, sizeof parts);
}

/* ---- The rewrite ----------------------------------------------------------------------------- */

/* For a key that was never anything but transposed. */
static void transpose_key(acl_editor *editor, acl_node *node, match *found)
{
    acl_value *key = acl_node_value(found->scores.matmul, 1);
    const int64_t *perm = key->desc.rank == 4 ? (int64_t[]){0, 1, 3, 2} : (int64_t[]){0, 2, 1};
    role_sources *role = &found->roles[ACL_ATTENTION_KEY];
    role->values[ON_AN_AXIS] = acl_editor_transposed(editor, node, key, perm);
    role->factors[ON_AN_AXIS] = 1;
}

/* A role's heads, with the axis for the items that the masks have. */
static acl_value *viewed_by_item(acl_editor *editor, acl_node *node, const match *found, int role)
{
    const acl_value *scores = found->scores.by_item[0];
    const int tokens = role == ACL_ATTENTION_QUERY ? 2 : 3;
    const int64_t *shape = scores->desc.shape;
    const acl_extent_rule rule = {"shape", scores->id, TRACE_RANK, {1, 2, 1U << tokens}, -1};
    return acl_editor_reshaped(
        editor, node, found->roles[role].values[ON_AN_AXIS],
        (int64_t[]){shape[0], shape[1], shape[tokens], -1}, TRACE_RANK,
        found->readers[role] ? acl_duplicate(node->arena, &rule, 1, sizeof rule) : NULL);
}

static acl_node *insert_attention(acl_editor *editor, acl_node *node, const match *found,
                                  head_layout chosen)
{
    acl_value *operands[ROLES + 1] = {[ACL_ATTENTION_MASK] =
                                          acl_join_masks(editor, node, &found->scores)};
    double scale = found->scores.scale;
    for (int role = 0; role < ROLES; role++) {
        const int64_t *shape = found->roles[role].shape;
        const int64_t width = shape[HEAD] * shape[ELEMENT] * (chosen == PACKED ? ROLES : 1);
        const int64_t flat[] = {shape[BATCH], shape[TOKEN], width};
        acl_value *source = found->roles[role].values[chosen];
        scale *= found->roles[role].factors[chosen];
        const acl_extent_rule parts =
            chosen == ON_AN_AXIS
                ? (acl_extent_rule){"shape",
                                    0,
                                    TRACE_RANK,
                                    {1 << BATCH, 1 << HEAD, 1 << TOKEN, 1 << ELEMENT},
                                    1}
                : (acl_extent_rule){"shape",
                                    0,
                                    ACL_COUNT(flat),
                                    {1 << BATCH, 1 << TOKEN, 1 << HEAD | 1 << ELEMENT},
                                    chosen == PACKED ? ROLES : 1};
        if (chosen == PACKED && role != ACL_ATTENTION_QUERY)
            continue;
        if (found->scores.by_item[0])
            operands[role] = viewed_by_item(editor, node, found, role);
        else if (has_own_shape(source, shape, chosen))
            operands[role] = source;
        else
            operands[role] =
                acl_editor_reshaped(editor, node, source, chosen == ON_AN_AXIS ? shape : flat,
                                    parts.count, rule_of(editor, found, role, parts));
    }
    acl_node *attention =
        acl_editor_insert(editor, node, &acl_op_attention, operands, ACL_COUNT(operands));
    if (chosen != ON_AN_AXIS) {
        acl_node_set_int(attention, "heads", found->roles[ACL_ATTENTION_QUERY].shape[HEAD]);
        attention->extent_rule = rule_of(editor, found, ACL_ATTENTION_QUERY,
                                         (acl_extent_rule){"heads", 0, 1, {1 << HEAD}, 1});
    }
    acl_node_set_float(attention, "scale", scale);
    acl_node_set_flag(attention, "safe_softmax", found->is_safe);
    acl_editor_check(editor, attention);
    return attention;
}

/* `node`, the second matmul, becomes what gives the attention's result its shape. */
static void restore_shape(acl_editor *editor, acl_node *node, acl_node *attention)
{
    const acl_desc written = *acl_node_output(node, 0);
    const size_t rank = (size_t)written.rank;
    acl_value *result = attention->outputs.items[0];
    acl_value *needless[] = {acl_node_value(node, 0), acl_node_value(node, 1)};
    const bool swaps = result->desc.rank == 3;
    int64_t perm[TRACE_RANK], shape[TRACE_RANK];
    acl_extent_rule rule = {"shape", node->outputs.items[0]->id, rank, .last_factor = 1};
    for (size_t axis = 0; axis < rank; axis++) {
        const bool is_second = axis > 0 && axis + 2 == rank;
        perm[axis] = (int64_t)(axis + 3 == rank ? axis + 1 : is_second ? axis - 1 : axis);
        shape[axis] = written.shape[swaps ? (size_t)perm[axis] : axis];
        rule.axes[axis] = 1U << (swaps ? (size_t)perm[axis] : axis);
    }
    if (swaps || rank != TRACE_RANK)
        result = acl_editor_reshaped(editor, node, result, shape, rank,
                                     node->outputs.items[0]->shape_varies
                                         ? acl_duplicate(node->arena, &rule, 1, sizeof rule)
                                         : NULL);
    acl_node *last = acl_editor_replace(editor, node, swaps ? &acl_op_transpose : &acl_op_identity);
    acl_editor_set_operand(editor, last, 0, result);
    if (swaps)
        acl_node_set_ints(last, "perm", perm, rank);
    acl_editor_check(editor, last);
    for (size_t i = 0; i < ACL_COUNT(needless); i++)
        acl_editor_release(editor, needless[i], attention);
}

bool acl_recognise_attention(acl_editor *editor, acl_node *node)
{
    match found = {0};
    const acl_node *softmax = acl_is_plain(node, &acl_op_matmul) && has_heads(node)
                                  ? match_softmax(editor, node, &found)
                                  : NULL;
    if (!softmax || !acl_match_masking(editor, softmax, &found.scores) ||
        !has_heads(found.scores.matmul) || !normalises_rows(softmax))
        return false;

    found.roles[ACL_ATTENTION_QUERY] = find_sources(found.scores.matmul, 0, ACL_ATTENTION_QUERY);
    found.roles[ACL_ATTENTION_KEY] = find_sources(found.scores.matmul, 1, ACL_ATTENTION_KEY);
    found.roles[ACL_ATTENTION_VALUE] = find_sources(node, 1, ACL_ATTENTION_VALUE);
    if (!found.roles[ACL_ATTENTION_QUERY].values[ON_AN_AXIS] ||
        !found.roles[ACL_ATTENTION_VALUE].values[ON_AN_AXIS] ||
        acl_value_is_constant(acl_node_value(found.scores.matmul, 1)))
        return false;
    const head_layout chosen = found.scores.by_item[0] ? ON_AN_AXIS : best_layout(found.roles);
    if (node->outputs.items[0]->shape_varies && !guard(editor, node, softmax, &found, chosen))
        return false;
    if (!found.roles[ACL_ATTENTION_KEY].values[chosen])
        transpose_key(editor, node, &found);
    restore_shape(editor, node, insert_attention(editor, node, &found, chosen));
    return true;
}
