/* Walks a source graph in order, and checks each input, node and output. */

#include "base/diagnostics/report.h"
#include "graph/check.h"
#include "graph/custom.h"
#include "graph/result_keys.h"
#include "graph/setting.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"

/* A value of an earlier segment may be anything, as far as this one knows. */
static void take_given(acl_checker *checker, size_t index)
{
    const acl_graph *graph = checker->source;
    const acl_value *source = acl_graph_entry(graph, index);
    const acl_given_value *given = &checker->validation->given[index];
    acl_value *value = acl_graph_add_value(checker->graph, ACL_INPUT, source->name, source->where);
    checker->values[source->id] = value;
    value->written = source;
    value->known = true;
    value->desc = acl_desc_copy(checker->graph->arena, given->desc);
    value->shape_varies = source->kind != ACL_INPUT || acl_names_an_extent(source->declared);
    if (index >= graph->inputs.count || !graph->inputs.items[index].gives_shapes || !given->data)
        return;
    value->fixed = value->varies = value->is_evaluated = true;
    value->data =
        acl_duplicate(checker->graph->arena, given->data, (size_t)acl_desc_bytes(given->desc), 1);
}

static void check_inputs(acl_checker *checker)
{
    const bool is_given = checker->validation->given;
    for (size_t i = 0; is_given && i < acl_graph_entry_count(checker->source); i++)
        take_given(checker, i);
    for (size_t i = 0; i < checker->source->inputs.count; i++) {
        acl_input input = checker->source->inputs.items[i];
        input.value = acl_checked_value(checker, input.value);
        ACL_PUSH(checker->graph->arena, checker->graph->inputs, input);
        if (input.image && input.value->declared)
            checker->validation->hooks->check_image(
                &input, checker->validation->purpose != ACL_FOR_RUNNING, checker->report);
    }
}

static void check_constants(acl_checker *checker)
{
    for (size_t i = 0; i < checker->source->values.count; i++)
        if (checker->source->values.items[i]->kind == ACL_CONSTANT)
            acl_checked_value(checker, checker->source->values.items[i]);
}

static void check_pin(const acl_checker *checker, const acl_node *node)
{
    const char *const *names = checker->validation->hooks->backend_names;
    acl_speller speller = {node->pin};
    for (size_t i = 0; names[i]; i++) {
        if (acl_same_word(names[i], node->pin))
            return;
        acl_speller_offer(&speller, names[i]);
    }
    if (acl_same_word(node->pin, "gpu")) /* one letter from "cpu", which is not what is meant */
        speller.best = "opencl";
    acl_reject_at(checker->certain, ACL_INVALID, node, node->pin_where,
                  "there is no back end '%s'%s", node->pin,
                  speller.best ? acl_speller_hint(&speller).text
                               : acl_phrase_of("; use %s", acl_phrase_choices(names).text).text);
}

static bool resolve_out(acl_checker *checker, acl_node *node)
{
    acl_declaration *out = acl_duplicate(node->arena, node->out, 1, sizeof *out);
    acl_phrase subject = acl_phrase_of("the result of '%.200s'", node->name);
    bool resolved = acl_resolve_declaration(checker, node->out, NULL, subject.text, &out->desc);
    node->out = out;
    return resolved;
}

/* A copy of a source node that reads and writes checked values. */
static acl_node *copy_node(acl_checker *checker, const acl_node *source)
{
    acl_node *node = acl_node_copy(checker->graph, source);
    node->written = node->follows = NULL; /* a tool may have made the source from a checked graph */
    for (size_t i = 0; i < source->inputs.count; i++) {
        acl_use use = source->inputs.items[i];
        if (use.value)
            use.value = acl_checked_value(checker, use.value);
        ACL_PUSH(node->arena, node->inputs, use);
    }
    for (size_t i = 0; i < source->outputs.count; i++) {
        const acl_value *result = source->outputs.items[i];
        checker->values[result->id] = acl_node_add_result(checker->graph, node, result->name);
        checker->values[result->id]->written = result;
    }
    return node;
}

bool acl_operands_are_known(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && !acl_node_value(node, i)->known)
            return false;
    return true;
}

static void check_shapes(acl_checker *checker, acl_node *node)
{
    const size_t given = node->inputs.count, shown = acl_report_count(checker->report);
    if (acl_node_check_types(node, checker->report) && acl_check_with_weights(checker, node))
        acl_evaluate_if_cheap(checker, node);
    else if (acl_report_count(checker->report) > shown)
        acl_suggest_operand_order(node, given, checker->report);
}

/* What is wrong at a trial's extents may be right at a run's, so it is only a doubt. */
static void try_shapes(acl_checker *checker, acl_node *node)
{
    acl_report *report = checker->report;
    if (!acl_node_check_types(node, report))
        return;
    acl_arena *brief = acl_arena_child(node->arena);
    checker->report = acl_report_in(brief);
    for (size_t i = 0; i < node->outputs.count; i++)
        node->outputs.items[i]->is_trial = true;
    check_shapes(checker, node);
    const acl_diagnostic *first = acl_report_diagnostic(checker->report, 0);
    if (first && node->outputs.items[0]->known) /* it is about weights, and not about shapes */
        acl_report_merge(report, checker->report);
    else if (first)
        node->doubt = acl_format(node->arena, "%s", first->message);
    checker->report = report;
    acl_arena_destroy(brief);
}

static void check_node(acl_checker *checker, const acl_node *source)
{
    acl_node *node = copy_node(checker, source);
    if (node->pin)
        check_pin(checker, node);
    if (!node->broken && !node->op->infer) {
        acl_check_control(checker, node);
        return;
    }
    acl_graph_append(checker->graph, node);
    if (node->broken)
        return;
    if (acl_node_is_refused(node)) {
        ACL_PUSH(node->arena, checker->refused, source);
        return;
    }

    bool ready = acl_resolve_settings(checker, node, source);
    ready &= acl_node_check_form(node, checker->certain);
    if (node->out)
        ready &= resolve_out(checker, node);
    if (!ready || !acl_operands_are_known(node) || !acl_adapt_literals(checker, node) ||
        !acl_resolve_sizing_operands(checker, node))
        return;
    for (size_t i = 0; i < node->inputs.count; i++)
        acl_inherit_trial(node, acl_node_value(node, i));
    if (node->op->flags & ACL_OP_CONTROL)
        node->trial_extent = checker->trial_extent;
    if (node->outputs.items[0]->is_trial || node->trial_extent)
        try_shapes(checker, node);
    else
        check_shapes(checker, node);
}

void acl_check_nodes(acl_checker *checker, const acl_node_list *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        check_node(checker, nodes->items[i]);
}

static void check_outputs(acl_checker *checker)
{
    for (size_t i = 0; i < checker->source->outputs.count; i++) {
        acl_output output = checker->source->outputs.items[i];
        output.value = acl_checked_value(checker, output.value);
        ACL_PUSH(checker->graph->arena, checker->graph->outputs, output);
        if (output.value->is_sequence)
            acl_report_error(checker->report, output.where,
                             "output '%s' is a sequence; join it with `concat_sequence`",
                             output.name);
    }
}

static void check_presentation(acl_checker *checker, size_t index)
{
    const acl_result_spec *spec = checker->graph->outputs.items[index].presentation.spec;
    const acl_value *named = spec ? spec->keys[ACL_KEY_ANCHORS].constant : NULL;
    acl_value *anchors = named ? acl_checked_value(checker, named) : NULL;
    if (anchors && anchors->known)
        acl_constant_data(checker->graph->arena, anchors);
    checker->graph->outputs.items[index].anchors = anchors;
    if (!checker->validation->given && !checker->graph->outputs.items[index].value->is_trial)
        checker->validation->hooks->check_presentation(checker->graph, index, anchors,
                                                       checker->has_news, checker->report);
}

static size_t count_unchecked(const acl_graph *graph)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        count += node->outputs.count == 0 || !node->outputs.items[0]->known;
    }
    return count;
}

static void report_unbound(acl_checker *checker, const acl_value *input)
{
    acl_phrase names = {""};
    const char *first = NULL;
    for (int axis = 0; input->declared && axis < input->desc.rank; axis++) {
        const char *name = input->declared->extent_names[axis];
        if (!name || acl_map_get(&checker->extents.named, name) ||
            acl_map_get(&checker->explained, name))
            continue;
        acl_map_put(checker->graph->arena, &checker->explained, name, checker);
        acl_phrase_append(&names, "%s'%s'", first ? ", " : "", name);
        first = first ? first : name;
    }
    if (!first)
        return;
    const char *words =
        acl_format(checker->graph->arena, "nothing gives a size to %s of input '%s' (%s)",
                   names.text, input->name, acl_declaration_phrase(input->declared).text);
    if (checker->validation->purpose == ACL_FOR_RUNNING)
        acl_report_error(checker->report, input->where, "%s; give --dim %s=N, or add `defaults`",
                         words, first);
    else
        acl_report_warning(checker->report, input->where,
                           "%s, so %zu of %zu nodes were not checked; give --dim %s=N, or add "
                           "`defaults`",
                           words, count_unchecked(checker->graph), checker->graph->nodes.count,
                           first);
}

bool acl_graph_is_known(const acl_graph *checked)
{
    for (size_t i = 0; i < checked->values.count; i++)
        if (!checked->values.items[i]->known)
            return false;
    return true;
}

/* For a run, only if loading could not see every node, as some extent has a size from the caller
 * alone. */
static bool has_news(const acl_checker *checker)
{
    if (checker->validation->purpose != ACL_FOR_RUNNING)
        return true;
    static const acl_bindings none;
    acl_extents bound = {0};
    acl_bind_extents(checker->graph->arena, checker->source, &none, &bound,
                     acl_report_in(checker->graph->arena));
    return bound.named.count < checker->extents.named.count;
}

static void bind_extents(acl_checker *checker, int64_t state_extent)
{
    acl_arena *arena = checker->graph->arena;
    const acl_bindings *bindings = checker->validation->bindings;
    if (bindings)
        checker->explained =
            acl_bind_extents(arena, checker->source, bindings, &checker->extents, checker->report);
    checker->has_news = has_news(checker);
    if (bindings)
        acl_bind_state_extents(arena, checker->source, &checker->extents, state_extent);
}

acl_graph *acl_validate_once(acl_arena *arena, const acl_graph *source,
                             const acl_validation *validation, int64_t trial_extent,
                             int64_t state_extent, acl_report *report)
{
    acl_checker checker = {
        .validation = validation,
        .source = source,
        .graph = acl_graph_create(arena, source->source),
        .report = report,
        .certain = report,
        .values = ACL_NEW_ARRAY(arena, acl_value *, source->values.count),
        .weights_used = ACL_NEW_ARRAY(arena, bool, source->weights ? source->weights->count : 0),
        .trial_extent = ACL_MAX(trial_extent, 1),
        .finds_nothing = trial_extent == 0,
    };
    if (validation->allows_lazy)
        checker.graph->files_arena = source->files_arena ? source->files_arena : source->arena;
    checker.graph->aliases = source->aliases;
    checker.graph->signatures = source->signatures;
    if (validation->given)
        checker.extents.named = *validation->extents;
    else
        bind_extents(&checker, state_extent);

    acl_begin_reading(&checker);
    check_inputs(&checker);
    if (!validation->given)
        check_constants(&checker);
    acl_check_nodes(&checker, &source->nodes);
    acl_report_refusals(&checker, 0);
    check_outputs(&checker);
    acl_check_states(&checker);
    for (size_t i = 0; i < source->outputs.count; i++)
        check_presentation(&checker, i);
    acl_plan_shape_program(&checker);
    if (validation->given)
        return checker.graph;

    acl_report_on_weights(&checker);
    for (size_t i = 0; i < source->inputs.count && validation->purpose != ACL_FOR_LOADING; i++)
        report_unbound(&checker, checker.graph->inputs.items[i].value);
    checker.graph->extents = checker.extents.named;
    return checker.graph;
}
