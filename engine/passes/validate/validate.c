/* Walks a source graph in order, and checks each input, node and output. */

#include "base/diagnostics/report.h"
#include "base/element.h"
#include "graph/check.h"
#include "graph/result_keys.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"
static void check_inputs(acl_checker *checker)
{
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
    acl_reject_at(checker->report, ACL_INVALID, node, node->pin_where,
                  "there is no back end '%s'%s", node->pin,
                  speller.best ? acl_speller_hint(&speller).text
                               : acl_phrase_of("; use %s", acl_phrase_choices(names).text).text);
}

static bool resolve_out(acl_checker *checker, acl_node *node)
{
    acl_declaration *out = acl_duplicate(node->arena, node->out, 1, sizeof *out);
    acl_phrase subject = acl_phrase_of("the result of '%.200s'", node->name);
    bool resolved = acl_resolve_declaration(checker, node->out, subject.text, &out->desc);
    node->out = out;
    return resolved;
}

/* A copy of a source node that reads and writes checked values. */
static acl_node *copy_node(acl_checker *checker, const acl_node *source)
{
    acl_node *node = acl_node_copy(checker->graph, source);
    for (size_t i = 0; i < source->inputs.count; i++) {
        acl_use use = source->inputs.items[i];
        if (use.value)
            use.value = acl_checked_value(checker, use.value);
        ACL_PUSH(node->arena, node->inputs, use);
    }
    for (size_t i = 0; i < source->outputs.count; i++) {
        const acl_value *result = source->outputs.items[i];
        checker->values[result->id] = acl_node_add_result(checker->graph, node, result->name);
    }
    return node;
}

static bool operands_are_known(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && !acl_node_value(node, i)->known)
            return false;
    return true;
}

static void check_nodes(acl_checker *checker, const acl_node_list *nodes);

static bool decide(acl_checker *checker, const acl_node *node, const acl_branch **taken)
{
    if (!acl_node_check_form(node, checker->report) || !operands_are_known(node) ||
        !acl_node_check_types(node, checker->report) || !node->op->validate(node, checker->report))
        return false;
    const acl_use *condition = &node->inputs.items[0];
    if (!acl_evaluate_for(checker, node, "condition", condition->where, condition->value))
        return false;
    bool holds = acl_load_integer(ACL_BOOL, condition->value->data, 0);
    *taken = acl_node_setting(node, holds ? "then" : "else")->branch;
    return true;
}

/* The chosen branch's nodes take the place of the `if`, and an identity names each result. */
static bool inline_branch(acl_checker *checker, const acl_node *node)
{
    const acl_branch *taken;
    checker->skipped_a_branch = true;
    if (!decide(checker, node, &taken))
        return false;
    check_nodes(checker, &taken->nodes);
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *result = node->outputs.items[i];
        acl_node *identity =
            acl_node_create(checker->graph, &acl_op_identity, result->name, node->where);
        acl_node_add_input(identity, acl_checked_value(checker, taken->results.items[i]));
        ACL_PUSH(identity->arena, identity->outputs, result);
        result->producer = identity;
        acl_graph_append(checker->graph, identity);
        if (operands_are_known(identity) && acl_node_check(identity, checker->report))
            acl_evaluate_if_cheap(checker, identity);
    }
    return true;
}

static void check_node(acl_checker *checker, const acl_node *source)
{
    acl_node *node = copy_node(checker, source);
    if (node->pin)
        check_pin(checker, node);
    bool is_choice = node->op == &acl_op_if;
    if (is_choice && !node->broken && inline_branch(checker, node))
        return;
    acl_graph_append(checker->graph, node);
    if (node->broken || is_choice)
        return;

    bool ready = acl_resolve_settings(checker, node);
    ready &= acl_node_check_form(node, checker->report);
    if (node->out)
        ready &= resolve_out(checker, node);
    if (!ready || !operands_are_known(node) || !acl_adapt_literals(checker, node))
        return;
    const size_t given = node->inputs.count, shown = acl_report_count(checker->report);
    if (acl_node_check_types(node, checker->report) && acl_check_with_weights(checker, node))
        acl_evaluate_if_cheap(checker, node);
    else if (acl_report_count(checker->report) > shown)
        acl_suggest_operand_order(node, given, checker->report);
}

static void check_nodes(acl_checker *checker, const acl_node_list *nodes)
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
    }
}

static void check_presentation(acl_checker *checker, size_t index)
{
    const acl_result_spec *spec = checker->graph->outputs.items[index].presentation.spec;
    const acl_value *named = spec ? spec->keys[ACL_KEY_ANCHORS].constant : NULL;
    acl_value *anchors = named ? acl_checked_value(checker, named) : NULL;
    if (anchors && anchors->known)
        acl_constant_data(checker->graph->arena, anchors);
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
        if (!name || acl_map_get(&checker->extents, name) || acl_map_get(&checker->explained, name))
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
    acl_map bound = {0};
    acl_bind_extents(checker->graph->arena, checker->source, &none, &bound,
                     acl_report_in(checker->graph->arena));
    return bound.count < checker->extents.count;
}

acl_graph *acl_validate(acl_arena *arena, const acl_graph *source, const acl_validation *validation,
                        acl_report *report)
{
    acl_checker checker = {
        .validation = validation,
        .source = source,
        .graph = acl_graph_create(arena, source->source),
        .report = report,
        .values = ACL_NEW_ARRAY(arena, acl_value *, source->values.count),
        .weights_used = ACL_NEW_ARRAY(arena, bool, source->weights ? source->weights->count : 0),
    };
    checker.graph->files_arena = validation->allows_lazy ? source->arena : NULL;
    checker.graph->aliases = source->aliases;
    if (validation->bindings)
        checker.explained =
            acl_bind_extents(arena, source, validation->bindings, &checker.extents, report);
    checker.has_news = has_news(&checker);

    check_inputs(&checker);
    check_constants(&checker);
    check_nodes(&checker, &source->nodes);
    check_outputs(&checker);
    for (size_t i = 0; i < source->outputs.count; i++)
        check_presentation(&checker, i);

    acl_report_on_weights(&checker);
    for (size_t i = 0; i < source->inputs.count && validation->purpose != ACL_FOR_LOADING; i++)
        report_unbound(&checker, checker.graph->inputs.items[i].value);
    return checker.graph;
}
