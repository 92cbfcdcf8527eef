/* Checks branches, loops and states. A choice that shapes decide is inlined. The blocks of any
 * other are checked where they stand, and the results take a trial's extents wherever they may
 * differ. */

#include "base/element.h"
#include "formats/edits.h"
#include "graph/check.h"
#include "graph/custom.h"
#include "ops/control/loop.h"
#include "ops/nn/attention.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"

/* ---- Branches -------------------------------------------------------------------------------- */

static const acl_branch *arm_of(const acl_node *node, bool holds)
{
    return acl_node_setting(node, holds ? "then" : "else")->branch;
}

/* The chosen branch's nodes take the place of the `if`, and an identity names each result. */
static void inline_branch(acl_checker *checker, const acl_node *node)
{
    const acl_value *condition = acl_node_value(node, 0);
    const acl_branch *taken = arm_of(node, acl_load_integer(ACL_BOOL, condition->data, 0));
    if (condition->varies)
        ACL_PUSH(node->arena, checker->graph->conditions, condition);
    acl_check_nodes(checker, &taken->nodes);
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *result = node->outputs.items[i];
        acl_value *given = acl_checked_value(checker, taken->results.items[i]);
        acl_node *identity =
            acl_node_create(checker->graph, &acl_op_identity, result->name, node->where);
        acl_node_add_input(identity, given);
        ACL_PUSH(identity->arena, identity->outputs, result);
        result->producer = identity;
        acl_inherit_trial(identity, given);
        acl_graph_append(checker->graph, identity);
        if (given->is_sequence) {
            result->known = result->is_sequence = true;
            result->is_empty_sequence = given->is_empty_sequence;
            result->desc = given->desc;
        } else if (given->known && acl_node_check(identity, checker->report)) {
            acl_evaluate_if_cheap(checker, identity);
        }
    }
}

/* Nothing may count the elements of one that does not. */
static void know_if_it_fits(acl_value *result)
{
    result->known = acl_desc_fits(&result->desc);
    if (!result->known)
        result->desc = (acl_desc){0};
}

/* A result that is one or the other of two values, either of which may be NULL. */
static void join(const acl_checker *checker, acl_value *result, const acl_value *a,
                 const acl_value *b)
{
    a = a && a->known && !a->is_empty_sequence ? a : b;
    b = b && b->known && !b->is_empty_sequence ? b : a;
    if (!a || !a->known || a->desc.rank != b->desc.rank || a->is_sequence != b->is_sequence ||
        !acl_same_encoding(&a->desc, &b->desc))
        return;
    result->known = true;
    result->is_sequence = a->is_sequence;
    result->is_empty_sequence = a->is_empty_sequence;
    result->is_trial = a->is_trial || b->is_trial || !acl_same_shape(&a->desc, &b->desc);
    result->is_guess = a->is_guess || b->is_guess;
    result->desc = a->desc;
    for (int axis = 0; axis < a->desc.rank; axis++)
        if (a->desc.shape[axis] != b->desc.shape[axis])
            result->desc.shape[axis] = checker->trial_extent;
    know_if_it_fits(result);
}

/* One branch may not fit the shapes at hand, if it is only taken with others; or it may have a node
 * that is refused. It then fails the runs that take it. */
static void check_both_branches(acl_checker *checker, acl_node *node)
{
    acl_report *report = checker->report, *found[2];
    acl_arena *brief = acl_arena_child(node->arena);
    const size_t refused_before = checker->refused.count;
    bool fails[2];
    for (int arm = 0; arm < 2; arm++) {
        const size_t refused = checker->refused.count;
        checker->report = found[arm] = acl_report_in(brief);
        acl_check_nodes(checker, &arm_of(node, arm == 0)->nodes);
        fails[arm] = acl_report_errors(found[arm]) > 0 || checker->refused.count > refused;
    }
    if (fails[0] != fails[1]) {
        checker->report = found[fails[1]];
        acl_report_refusals(checker, refused_before);
    }
    checker->report = report;
    for (int arm = 0; arm < 2; arm++) {
        if (fails[arm] && !fails[1 - arm] && checker->validation->purpose == ACL_FOR_CHECKING)
            acl_report_recovery(report, "a run that takes this branch would fail", found[arm]);
        else if (fails[arm] == fails[1 - arm])
            acl_report_merge(report, found[arm]);
    }
    acl_arena_destroy(brief);
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_value *a = acl_checked_value(checker, arm_of(node, true)->results.items[i]);
        const acl_value *b = acl_checked_value(checker, arm_of(node, false)->results.items[i]);
        join(checker, node->outputs.items[i], fails[0] ? NULL : a, fails[1] ? NULL : b);
        if (!a->known || !b->known)
            node->outputs.items[i]->is_trial = node->outputs.items[i]->is_guess = true;
    }
}

/* ---- Loops ----------------------------------------------------------------------------------- */

static void begin_body(acl_checker *checker, const acl_node *loop)
{
    const acl_branch *body = acl_loop_body(loop);
    for (size_t i = 0; i < body->parameters.count; i++) {
        acl_value *parameter = acl_checked_value(checker, body->parameters.items[i]);
        if (i > 0)
            join(checker, parameter, acl_node_value(loop, ACL_LOOP_CARRIED + i - 1), NULL);
        else
            parameter->desc.type = ACL_I64;
        parameter->known |= i == 0;
    }
}

static bool check_next_condition(const acl_checker *checker, const acl_node *loop,
                                 const acl_value *next)
{
    if (!next->known || (next->desc.type == ACL_BOOL && !next->is_sequence && acl_may_be_one(next)))
        return true;
    return acl_reject(checker->report, loop, "body",
                      "the loop has a condition, so the first output of `body` must be one bool, "
                      "but it is %s",
                      acl_value_phrase(next).text);
}

static void stack(const acl_checker *checker, const acl_node *loop, acl_value *result,
                  const acl_value *each)
{
    if (!each->known)
        return;
    if (each->is_sequence || each->desc.rank == ACL_MAX_RANK || each->desc.quant.count > 1) {
        acl_reject(checker->report, loop, "body", "'%s' cannot be stacked, as it %s", each->name,
                   each->is_sequence            ? "is a sequence"
                   : each->desc.quant.count > 1 ? "has a scale for each channel"
                                                : "has the highest rank already");
        return;
    }
    const acl_value *count = acl_node_value(loop, ACL_LOOP_COUNT);
    const bool is_counted =
        count && count->data && !count->is_trial && !acl_node_value(loop, ACL_LOOP_CONDITION);
    result->desc = each->desc;
    result->desc.rank++;
    result->desc.shape[0] = is_counted
                                ? ACL_MAX(acl_load_integer(count->desc.type, count->data, 0), 0)
                                : checker->trial_extent;
    for (int axis = 0; axis < each->desc.rank; axis++)
        result->desc.shape[axis + 1] = each->desc.shape[axis];
    result->is_trial = each->is_trial || !is_counted;
    result->is_guess = each->is_guess;
    know_if_it_fits(result);
}

/* Whether a loop's count or condition is known to allow no iteration. It may be NULL. */
static bool allows_none(const acl_value *value)
{
    return value && value->data && !value->is_trial && acl_desc_count(&value->desc) == 1 &&
           acl_load_integer(value->desc.type, value->data, 0) <= 0;
}

/* A body need not fit shapes at which it has no iteration, as those of an empty sequence. */
static void check_body(acl_checker *checker, const acl_node *loop)
{
    const bool is_skipped = allows_none(acl_node_value(loop, ACL_LOOP_COUNT)) ||
                            allows_none(acl_node_value(loop, ACL_LOOP_CONDITION));
    acl_report *report = checker->report;
    const size_t refused = checker->refused.count;
    if (is_skipped)
        checker->report = acl_report_in(loop->arena);
    begin_body(checker, loop);
    acl_check_nodes(checker, &acl_loop_body(loop)->nodes);
    if (is_skipped)
        checker->refused.count = refused;
    checker->report = report;
}

/* The body is checked for its first iteration. */
static void check_loop(acl_checker *checker, const acl_node *loop)
{
    const acl_branch *body = acl_loop_body(loop);
    const size_t first = acl_loop_first_result(loop), carried = acl_loop_carried_count(loop);
    check_body(checker, loop);
    if (first > 0 &&
        !check_next_condition(checker, loop, acl_checked_value(checker, body->results.items[0])))
        return;
    for (size_t i = 0; i < ACL_MAX(loop->outputs.count, carried); i++) {
        const acl_value *next = acl_checked_value(checker, body->results.items[first + i]);
        const acl_value *given = i < carried ? acl_node_value(loop, ACL_LOOP_CARRIED + i) : NULL;
        if (given && next->known && !given->is_sequence &&
            (next->is_sequence || !acl_same_encoding(&given->desc, &next->desc)))
            acl_reject(checker->report, loop, "body",
                       "%s is carried, but `body` gives %s of another type in its place",
                       acl_value_phrase(given).text, acl_value_phrase(next).text);
        else if (!given)
            stack(checker, loop, loop->outputs.items[i], next);
        else if (i < loop->outputs.count && next->known)
            join(checker, loop->outputs.items[i], given, next);
    }
}

/* For a body that cannot be checked past an earlier refusal, which should not hide these. */
static void list_refused(acl_checker *checker, const acl_node_list *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (acl_node_is_refused(nodes->items[i]) && !nodes->items[i]->broken)
            ACL_PUSH(checker->graph->arena, checker->refused, nodes->items[i]);
}

void acl_check_control(acl_checker *checker, acl_node *node)
{
    checker->skipped_a_branch = true;
    const bool is_valid =
        acl_node_check_form(node, checker->certain) &&
        (!acl_operands_are_known(node) || acl_node_check_types(node, checker->report)) &&
        node->op->validate(node, checker->report) && acl_operands_are_known(node);
    const acl_use *condition = node->inputs.items;
    if (is_valid && node->op == &acl_op_if && condition->value->fixed &&
        !condition->value->is_trial) {
        if (acl_evaluate_for(checker, node, "condition", condition->where, condition->value)) {
            inline_branch(checker, node);
            return;
        }
    } else if (is_valid) {
        node->trial_extent = checker->trial_extent;
        if (node->op == &acl_op_if)
            check_both_branches(checker, node);
        else
            check_loop(checker, node);
    } else if (checker->refused.count > 0 && node->op == &acl_op_loop && acl_loop_body(node)) {
        list_refused(checker, &acl_loop_body(node)->nodes);
    }
    acl_graph_append(checker->graph, node);
}

/* ---- States ---------------------------------------------------------------------------------- */

bool acl_check_next_state(const acl_graph *source, size_t state, const acl_desc *now,
                          const acl_desc *next, acl_report *report)
{
    const acl_state *written = &source->states.items[state];
    const acl_declaration *declared = written->value->declared;
    bool fits = next->rank == now->rank && acl_same_encoding(next, now);
    for (int axis = 0; fits && axis < now->rank; axis++) {
        const char *name = declared->extent_names[axis];
        fits = next->shape[axis] == now->shape[axis] || (name && !acl_inputs_name(source, name));
    }
    if (fits)
        return true;
    if (now->type == next->type && !acl_same_encoding(next, now))
        return acl_report_error(report, written->where,
                                "state '%s' is %s, but its next value, '%s', is %s",
                                written->value->name, acl_encoding_phrase(now).text,
                                written->next->name, acl_encoding_phrase(next).text);
    return acl_report_error(report, written->where,
                            "state '%s' is %s, but its next value, '%s', is %s; only an extent "
                            "that no input names may change",
                            written->value->name, acl_declaration_phrase(declared).text,
                            written->next->name, acl_desc_phrase(next).text);
}

static void check_first_value(const acl_checker *checker, const acl_state *state)
{
    const acl_desc *first = &state->initial->desc, *desc = &state->value->desc;
    if (first->type != desc->type ||
        (acl_desc_count(first) != 1 && acl_desc_count(first) != acl_desc_count(desc)))
        acl_report_error(checker->report, state->value->where,
                         "state '%s' is %s, but it starts as %s", state->value->name,
                         acl_desc_phrase(desc).text, acl_desc_phrase(first).text);
    else
        acl_constant_data(checker->graph->arena, state->initial);
}

/* Whether it is a state that has been added to, and then perhaps moved. */
static bool is_cache(const acl_graph *graph, const acl_value *value)
{
    enum { MOST_MOVES = 16 };
    bool has_grown = false;
    for (int i = 0; value && value->producer && i < MOST_MOVES; i++) {
        const acl_op *op = value->producer->op;
        const bool adds = op == &acl_op_concat || op == &acl_op_update_cache;
        if (!op || (!adds && !(op->flags & (ACL_OP_VIEW | ACL_OP_SELECTS))))
            return false;
        has_grown |= adds;
        value = acl_node_value(value->producer, 0);
    }
    for (size_t i = 0; has_grown && i < graph->states.count; i++)
        if (graph->states.items[i].value == value)
            return true;
    return false;
}

/* By default one query over a cache would see only its first key. A cache starts empty, so this
 * cannot wait for the lengths to differ. */
static void check_alignment(const acl_checker *checker, const acl_node *node)
{
    const acl_attention_params *params = node->params;
    if (node->op != &acl_op_attention || !params || (!params->causal && !params->window) ||
        acl_node_has(node, "align"))
        return;
    if (params->queries != params->keys ||
        is_cache(checker->graph, acl_node_value(node, ACL_ATTENTION_KEY)))
        acl_reject(checker->report, node, params->causal ? "causal" : "window",
                   "the keys may outnumber the queries in a graph with state, so say where the "
                   "queries stand: `align: bottom_right` after a cache, or `align: top_left`");
}

void acl_check_states(acl_checker *checker)
{
    for (size_t i = 0; i < checker->source->states.count; i++) {
        acl_state state = checker->source->states.items[i];
        state.value = acl_checked_value(checker, state.value);
        state.next = acl_checked_value(checker, state.next);
        state.initial = state.initial ? acl_checked_value(checker, state.initial) : NULL;
        ACL_PUSH(checker->graph->arena, checker->graph->states, state);
        if (checker->validation->given || !state.value->known)
            continue;
        if (state.initial && state.initial->known)
            check_first_value(checker, &state);
        if (state.next->is_sequence)
            acl_report_error(checker->report, state.where,
                             "a sequence cannot be the next value of a state");
        else if (state.next->known && !state.next->is_trial)
            acl_check_next_state(checker->source, i, &state.value->desc, &state.next->desc,
                                 checker->report);
    }
    const bool may_have_cache = checker->source->states.count > 0 && !checker->validation->given;
    for (size_t i = 0; may_have_cache && i < checker->graph->nodes.count; i++)
        check_alignment(checker, checker->graph->nodes.items[i]);
}
