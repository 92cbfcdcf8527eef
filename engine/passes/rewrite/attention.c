/* The rule that recognises attention: softmax(query * key' * scale + mask) * value.
 *
 * The heads are traced back to where they lie side by side, or packed in one tensor, so that the
 * nodes which dealt them out die. The result is then transposed to the shape that was written, and
 * the layout pass cancels that against the transpose which usually follows. */

#include "ops/nn/attention.h"

#include "ops/nn/norm.h"
#include "passes/rewrite/match.h"
#include "passes/rewrite/trace.h"

enum { BATCH, HEAD, TOKEN, ELEMENT };
enum { ROLES = ACL_ATTENTION_VALUE + 1, LONGEST_TRACE = 24 };

/* How the heads may lie, from the least to the most wanted. */
typedef enum form { ON_AN_AXIS, SIDE_BY_SIDE, PACKED, FORMS } form;

/* The query, the key or the value: the earliest tensor that holds it in each form, and the factor
 * by which it is multiplied on the way from there. */
typedef struct holders {
    int64_t shape[ACL_TRACE_RANK];
    acl_value *values[FORMS];
    double factors[FORMS];
} holders;

typedef struct match {
    const acl_node *product; /* of the query and the key */
    double scale;
    acl_value *mask;
    holders roles[ROLES];
} match;

static bool has_form(const acl_trace *trace, form wanted, int role)
{
    const int64_t *shape = trace->shape, size = shape[ELEMENT], width = shape[HEAD] * size;
    const int64_t token = wanted == PACKED ? ROLES * width : width, item = shape[TOKEN] * token;
    const acl_value *value = acl_traced_value(trace);
    if (acl_value_is_constant(value) || acl_desc_count(&value->desc) != shape[BATCH] * item)
        return false;
    if (wanted == ON_AN_AXIS)
        return acl_trace_is(trace, 0, (int64_t[]){item, shape[TOKEN] * size, size, 1});
    return acl_trace_is(trace, wanted == PACKED ? role * width : 0,
                        (int64_t[]){item, size, token, 1});
}

/* A matrix product of rank 3 has its heads on the first axis. The key comes transposed. */
static holders find_holders(const acl_node *reader, size_t operand, int role)
{
    const acl_desc *desc = acl_node_input(reader, operand);
    const int64_t *last = &desc->shape[desc->rank - 3], matrix = last[1] * last[2];
    const bool is_key = role == ACL_ATTENTION_KEY;
    acl_trace trace = {
        .reader = reader,
        .operand = operand,
        .shape = {desc->rank == 4 ? desc->shape[0] : 1, last[0], last[1 + is_key],
                  last[2 - is_key]},
        .strides = {last[0] * matrix, matrix, is_key ? 1 : last[2], is_key ? last[2] : 1},
    };
    holders found = {
        {trace.shape[BATCH], trace.shape[HEAD], trace.shape[TOKEN], trace.shape[ELEMENT]}};
    double factor = 1;
    for (int step = 0; step < LONGEST_TRACE; step++) {
        for (form each = ON_AN_AXIS; each < FORMS; each++) {
            if (has_form(&trace, each, role)) {
                found.values[each] = acl_traced_value(&trace);
                found.factors[each] = factor;
            }
        }
        const acl_node *source = acl_editor_source(trace.reader, trace.operand);
        const int scaled = role == ACL_ATTENTION_VALUE ? -1 : acl_scaled_operand(source, &factor);
        if (scaled >= 0) {
            trace.reader = source;
            trace.operand = (size_t)scaled;
        } else if (!acl_trace_back(&trace)) {
            break;
        }
    }
    return found;
}

static bool has_heads(const acl_node *product)
{
    const acl_desc *a = acl_node_input(product, 0), *b = acl_node_input(product, 1);
    if (a->rank != b->rank || a->rank < 3 || a->rank > 4 || a->type != b->type ||
        acl_desc_count(a) == 0 || acl_desc_count(b) == 0)
        return false;
    return a->shape[0] == b->shape[0] && a->shape[a->rank - 3] == b->shape[a->rank - 3] &&
           a->shape[a->rank - 3] <= INT32_MAX;
}

/* The matrix product that gives an operand, by way of a scale or not. */
static bool match_product(const acl_editor *editor, const acl_node *reader, size_t operand,
                          match *found)
{
    const acl_node *source = acl_editor_sole_source(editor, reader, operand);
    found->scale = 1;
    const int scaled = acl_scaled_operand(source, &found->scale);
    if (scaled >= 0)
        source = acl_editor_sole_source(editor, source, (size_t)scaled);
    found->product = source;
    return acl_is_plain(source, &acl_op_matmul) && has_heads(source) &&
           acl_same_shape(acl_node_output(source, 0), acl_node_output(reader, 0));
}

/* A mask is added, or chooses between the scores and minus infinity. */
static bool match_scores(const acl_editor *editor, const acl_node *softmax, match *found)
{
    const acl_node *sum = acl_sole_source_of(editor, softmax, 0, &acl_op_add);
    for (size_t side = 0; side < 2 && sum; side++) {
        found->mask = acl_node_value(sum, 1 - side);
        if (match_product(editor, sum, side, found))
            return true;
    }
    const acl_node *choice = acl_sole_source_of(editor, softmax, 0, &acl_op_where);
    if (choice) {
        const acl_value *hidden = acl_node_value(choice, 2);
        found->mask = acl_node_value(choice, 0);
        return acl_value_is_constant(hidden) && hidden->data &&
               acl_desc_count(&hidden->desc) == 1 &&
               acl_load(&hidden->desc, hidden->data, 0) == -INFINITY &&
               match_product(editor, choice, 1, found);
    }
    found->mask = NULL;
    return match_product(editor, softmax, 0, found);
}

static form best_form(const holders roles[ROLES])
{
    const holders *query = &roles[ACL_ATTENTION_QUERY];
    bool is_packed = query->values[PACKED], side_by_side = true;
    for (int role = 0; role < ROLES; role++) {
        is_packed &= roles[role].values[PACKED] == query->values[PACKED] &&
                     roles[role].shape[TOKEN] == query->shape[TOKEN] &&
                     roles[role].shape[ELEMENT] == query->shape[ELEMENT];
        side_by_side &= roles[role].values[SIDE_BY_SIDE] != NULL;
    }
    return is_packed ? PACKED : side_by_side ? SIDE_BY_SIDE : ON_AN_AXIS;
}

/* For a key that was never anything but transposed. */
static void transpose_key(acl_editor *editor, acl_node *node, match *found)
{
    acl_value *key = acl_node_value(found->product, 1);
    const int64_t *perm = key->desc.rank == 4 ? (int64_t[]){0, 1, 3, 2} : (int64_t[]){0, 2, 1};
    holders *role = &found->roles[ACL_ATTENTION_KEY];
    role->values[ON_AN_AXIS] = acl_editor_transposed(editor, node, key, perm);
    role->factors[ON_AN_AXIS] = 1;
}

static acl_node *insert_attention(acl_editor *editor, acl_node *node, const match *found,
                                  form chosen)
{
    acl_value *operands[ROLES + 1] = {[ACL_ATTENTION_MASK] = found->mask};
    double scale = found->scale;
    for (int role = 0; role < ROLES; role++) {
        const int64_t *shape = found->roles[role].shape;
        const int64_t width = shape[HEAD] * shape[ELEMENT] * (chosen == PACKED ? ROLES : 1);
        const int64_t flat[] = {shape[BATCH], shape[TOKEN], width};
        acl_value *holder = found->roles[role].values[chosen];
        scale *= found->roles[role].factors[chosen];
        if (chosen == ON_AN_AXIS)
            operands[role] = acl_editor_reshaped(editor, node, holder, shape, ACL_TRACE_RANK);
        else if (chosen == SIDE_BY_SIDE || role == ACL_ATTENTION_QUERY)
            operands[role] = acl_editor_reshaped(editor, node, holder, flat, ACL_COUNT(flat));
    }
    acl_node *attention =
        acl_editor_insert(editor, node, &acl_op_attention, operands, ACL_COUNT(operands));
    acl_node_set_int(attention, "heads", found->roles[ACL_ATTENTION_QUERY].shape[HEAD]);
    acl_node_set_float(attention, "scale", scale);
    acl_node_set_flag(attention, "safe_softmax", false);
    acl_editor_check(editor, attention);
    return attention;
}

/* `node`, the second product, becomes what gives the attention's result its shape. */
static void restore_shape(acl_editor *editor, acl_node *node, acl_node *attention)
{
    const acl_desc written = *acl_node_output(node, 0);
    const size_t rank = (size_t)written.rank;
    acl_value *result = attention->outputs.items[0];
    acl_value *needless[] = {acl_node_value(node, 0), acl_node_value(node, 1)};
    const bool swaps = result->desc.rank == 3;
    int64_t perm[ACL_TRACE_RANK], shape[ACL_TRACE_RANK];
    for (size_t axis = 0; axis < rank; axis++) {
        perm[axis] = (int64_t)(axis + 3 == rank ? axis + 1 : axis + 2 == rank ? axis - 1 : axis);
        shape[axis] = written.shape[swaps ? (size_t)perm[axis] : axis];
    }
    result = acl_editor_reshaped(editor, node, result, shape, rank);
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
    const acl_node *softmax = acl_is_plain(node, &acl_op_matmul) && has_heads(node)
                                  ? acl_sole_source_of(editor, node, 0, &acl_op_softmax)
                                  : NULL;
    match found = {0};
    if (!softmax || !match_scores(editor, softmax, &found))
        return false;
    const acl_softmax_params *lines = softmax->params;
    const acl_desc *scores = acl_node_output(softmax, 0);
    if (lines->inner != 1 || lines->extent != scores->shape[scores->rank - 1])
        return false;

    found.roles[ACL_ATTENTION_QUERY] = find_holders(found.product, 0, ACL_ATTENTION_QUERY);
    found.roles[ACL_ATTENTION_KEY] = find_holders(found.product, 1, ACL_ATTENTION_KEY);
    found.roles[ACL_ATTENTION_VALUE] = find_holders(node, 1, ACL_ATTENTION_VALUE);
    if (!found.roles[ACL_ATTENTION_QUERY].values[ON_AN_AXIS] ||
        !found.roles[ACL_ATTENTION_VALUE].values[ON_AN_AXIS] ||
        acl_value_is_constant(acl_node_value(found.product, 1)))
        return false;
    const form chosen = best_form(found.roles);
    if (!found.roles[ACL_ATTENTION_KEY].values[chosen])
        transpose_key(editor, node, &found);
    restore_shape(editor, node, insert_attention(editor, node, &found, chosen));
    return true;
}
