/* Blocks, parameters, repeats and conditions. */

#include <string.h>

#include "tests/formats/yaml_support.h"

TestSuite(yaml_blocks, .init = yaml_set_up, .fini = yaml_tear_down);

static void expect_wiring(const char *text, const char *wiring)
{
    const char *found = yaml_wiring(yaml_sound(text));
    cr_expect_str_eq(found, wiring, "%s", found);
}

Test(yaml_blocks, names_take_the_path_of_their_use_and_resolve_from_the_inside_out)
{
    expect_wiring(HEAD
                  "blocks:\n"
                  "  inner: {nodes: [{name: a, op: relu}, {op: add, in: [a, b]}]}\n"
                  "  outer: {nodes: [{name: b, op: mul, in: [input, a]}, {name: i, op: inner}]}\n"
                  "nodes: [{name: a, op: relu}, {name: o, op: outer, in: x}]\n"
                  "outputs: [o, o.i.a]",
                  "a=relu(x) o.b=mul(x,a) o.i.a=relu(o.b) o.i.add_1=add(o.i.a,o.b) "
                  "-> o.i.add_1 o.i.a");
}

Test(yaml_blocks, parameters_multiply_and_divide)
{
    const acl_graph *graph = yaml_sound(
        HEAD "blocks:\n"
             "  inner:\n"
             "    params: [width, a*b: 7, hidden: $width * 4]\n"
             "    nodes:\n"
             "    - {name: c, op: conv, filters: $hidden, groups: $width / 3 * 0.1,\n"
             "       kernel: [$width*$width, $a*b]}\n"
             "  outer: {params: [width], nodes: [{op: inner, width: $width*3}]}\n"
             "nodes: [{name: u, op: outer, width: 30}, {name: v, op: outer, width: 10}]\n"
             "outputs: [v]");
    const acl_node *node = yaml_node(graph, "u.c");
    cr_expect_eq(acl_node_int(node, "filters"), 360);
    cr_expect_eq(acl_node_int(node, "groups"), 3);
    cr_expect_eq(acl_node_ints(node, "kernel").items[0], 8100);
    cr_expect_eq(acl_node_ints(node, "kernel").items[1], 7);
    cr_expect_eq(acl_node_int(yaml_node(graph, "v.c"), "filters"), 120);
}

Test(yaml_blocks, a_node_may_take_the_name_of_the_use_which_still_stands_for_the_result)
{
#define NORM "blocks: {norm: {nodes: [{name: $name, op: layer_norm}, {op: add, in: [$name, x]}]}}\n"
    const acl_graph *graph = yaml_sound(
        HEAD NORM "nodes: [{name: n, op: norm}, {name: r, op: norm, repeat: 2}]\noutputs: [n]");
    static const char *const names[] = {"n", "r.0", "r.1"};
    for (size_t i = 0; i < ACL_COUNT(names); i++) {
        const acl_node *norm = graph->nodes.items[2 * i], *sum = graph->nodes.items[2 * i + 1];
        cr_expect_str_eq(norm->name, names[i]);
        cr_expect_eq(acl_node_value(sum, 0), norm->outputs.items[0]);
    }
    cr_expect_str_eq(graph->outputs.items[0].value->name, "n.add_1");
    yaml_refused(HEAD NORM "nodes: [{op: norm}]\noutputs: [x]", 3, "that has none");
    expect_wiring(HEAD "nodes: [{name: $name, op: relu}]\noutputs: [$name]",
                  "$name=relu(x) -> $name");
}

Test(yaml_blocks, repeat_chains_the_first_operand_and_may_be_continued)
{
    expect_wiring(HEAD "blocks: {b: {nodes: [{name: r, op: relu}]}}\n"
                       "nodes:\n"
                       "- {name: s, op: add, in: [x, x], repeat: 2}\n"
                       "- {name: s, op: b, repeat: 2, first: 2}\n"
                       "- {name: none, op: b, in: s.0, repeat: 0}\n"
                       "- {op: b, repeat: 1}\n"
                       "outputs: [s, none, s.2]",
                  "s.0=add(x,x) s.1=add(s.0,x) s.2.r=relu(s.1) s.3.r=relu(s.2.r) 0.r=relu(s.0) "
                  "-> s.3.r s.0 s.2.r");
}

Test(yaml_blocks, a_skipped_node_is_absent_and_its_name_passes_its_input_on)
{
    expect_wiring(HEAD "blocks:\n"
                       "  b:\n"
                       "    params: [wide: no, extra: ~]\n"
                       "    nodes:\n"
                       "    - {name: act, op: relu, when: $wide}\n"
                       "    - {name: act, op: tanh, unless: $wide}\n"
                       "    - {name: d0, op: relu, in: input, when: $wide}\n"
                       "    - {name: d1, op: relu, when: $wide}\n"
                       "    - {name: sum, op: add, in: [act, d1]}\n"
                       "    - {op: $extra, in: input, when: false}\n"
                       "nodes: [{name: p, op: b}, {name: q, op: b, wide: True}]\n"
                       "outputs: [q]",
                  "p.act=tanh(x) p.sum=add(p.act,x) q.act=relu(p.sum) q.d0=relu(p.sum) "
                  "q.d1=relu(q.d0) q.sum=add(q.act,q.d1) -> q.sum");
}

Test(yaml_blocks, blocks_take_several_inputs_own_constants_and_give_several_results)
{
    expect_wiring(HEAD "blocks:\n"
                       "  b:\n"
                       "    inputs: [p, q]\n"
                       "    constants: {gamma: {shape: [3]}}\n"
                       "    nodes: [{op: concat, in: [q, p, gamma]}, {name: [l, r], op: split}]\n"
                       "nodes: [{name: [u, v], op: b, in: [x, {value: 1}]}]\n"
                       "outputs: [v, u.gamma]",
                  "u.concat_1=concat(literal_1,x,u.gamma) u.l=split(u.concat_1) -> u.r u.gamma");
}

Test(yaml_blocks, a_block_hides_an_operator_except_from_itself)
{
    expect_wiring(
        HEAD "blocks: {relu: {nodes: [{op: relu}, {op: tanh}]}}\n"
             "nodes: [{op: relu}, {op: relu}]\noutputs: [x]",
        "relu_1=relu(x) tanh_1=tanh(relu_1) relu_2=relu(tanh_1) tanh_2=tanh(relu_2) -> x");
}

Test(yaml_blocks, parameters_stand_for_scalars_lists_and_operators)
{
    const acl_graph *graph = yaml_sound(
        HEAD "blocks:\n"
             "  unit:\n"
             "    params: [size, step: $size, kind: max_pool]\n"
             "    nodes: [{name: p, op: $kind, kernel: $size, stride: $step}]\n"
             "  stage: {params: [n, body], nodes: [{name: u, op: $body, size: [$n, 5]}]}\n"
             "nodes: [{name: s, op: stage, n: 2, body: unit, backend: cpu}]\n"
             "outputs: [s]");
    const acl_node *node = yaml_node(graph, "s.u.p");
    cr_expect_str_eq(node->op->name, "max_pool");
    acl_ints stride = acl_node_ints(node, "stride");
    cr_expect(stride.count == 2 && stride.items[0] == 2 && stride.items[1] == 5);
    cr_expect_str_eq(node->pin, "cpu");

    const acl_block_use *use = node->where.use;
    cr_expect_str_eq(use->block, "unit");
    cr_expect_eq(use->where.line, 7);
    cr_expect_str_eq(use->where.use->block, "stage");
    cr_expect(use->where.use->where.line == 8 && !use->where.use->where.use);
}

#define BLOCK                                                                                      \
    HEAD "blocks:\n"                                                                               \
         "  unit: {params: [width, step: 1], nodes: [\n"                                           \
         "    {name: c, op: conv, filters: $width, stride: $step}]}\n"

Test(yaml_blocks, a_mistake_in_a_use_is_reported_there_and_breaks_what_it_makes)
{
    static const char *const cases[][2] = {
        {"op: unit", "needs a value for 'width'"},
        {"op: unit, widht: 4", "did you mean 'width'"},
        {"op: unit, width: 4, setp: 2", "did you mean 'step'"},
        {"op: unit, width: 1.5", "whole number"},
        {"op: uint, width: 4", "did you mean 'unit'"},
        {"op: unit, width: 4, in: [x, x]", "takes 1 input, but is given 2"},
        {"op: unit, width: 4, out: {type: f16}", "no 'out'"},
        {"op: unit, width: 4, when: perhaps", "true or false"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *text =
            acl_format(yaml_arena, BLOCK "nodes: [{name: u, %s}]\noutputs: [u, u.c]", cases[i][0]);
        const acl_graph *graph = yaml_refused(text, 6, cases[i][1]);
        for (size_t j = 0; j < 2; j++) {
            const acl_value *value = graph->outputs.items[j].value;
            cr_expect(value->broken || value->producer->broken, "%s", text);
        }
    }
}

Test(yaml_blocks, uses_whose_names_collide_are_at_fault_and_not_the_block)
{
    yaml_refused(BLOCK "nodes:\n- {op: unit, width: 1}\n- {op: unit, width: 1}\noutputs: [c]", 8,
                 "a name of its own");
    yaml_refused(BLOCK "nodes:\n- {name: u, op: unit, width: 1}\n- {name: u, op: unit, width: 1}\n"
                       "outputs: [u]",
                 8, "'u' is already defined, on line 7");
}

Test(yaml_blocks, a_mistake_in_a_block_is_reported_once_however_often_it_is_used)
{
    static const char *const cases[][2] = {
        {"{params: [width: 1], nodes: [{op: conv, filters: $wdith}]}", "did you mean 'width'"},
        {"{params: [width: 1], nodes: [{op: conv, filters: width}]}", "did you mean '$width'"},
        {"{params: [width: 1], nodes: [{op: conv, filters: $width+2}]}", "only arithmetic is *"},
        {"{params: [width: 1], nodes: [{op: conv, filters: 2*$width}]}", "starts with a parameter"},
        {"{params: [width: 1], nodes: [{op: conv, filters: $wdith*2}]}", "did you mean 'width'"},
        {"{params: [width: 1], nodes: [{op: conv, filters: $width/2}]}", "number, not '0.5'"},
        {"{params: [width: 1], nodes: [{op: conv, filters: $width/0}]}", "divides by zero"},
        {"{params: [width: 1], nodes: [{op: conv, filters: $width*}]}", "no factor"},
        {"{params: [width: [1, 2]], nodes: [{op: conv, filters: $width*2}]}", "not a list"},
        {"{nodes: [{name: $name, op: relu}, {name: $name, op: relu}]}", "already defined"},
        {"{nodes: [{name: $name, op: c}]}, c: {nodes: []}", "is for an operator"},
        {"{params: [a: $b, b: 1], nodes: []}", "only the parameters before it"},
        {"{nodes: [{op: relu, in: inptu}]}", "did you mean 'input'? (in block 'b', used at line 4"},
        {"{nodes: [{nmae: a, op: relu}, {op: relu, in: a}]}", "did you mean 'name'"},
        {"{nodes: [{name: input, op: relu}]}", "the block's input"},
        {"{nodes: [{name: a, op: relu}, {name: a, op: relu}]}", "already defined"},
        {"{nodes: [{op: b}]}", "uses itself"},
        {"{nodes: [{op: c}]}, c: {nodes: [{op: b}]}", "by way of 'c'"},
        {"{params: [in], nodes: []}", "key of every node"},
        {"{params: [a, a], nodes: []}", "twice"},
        {"{params: [$a], nodes: []}", "no '$'"},
        {"{params: []}", "'nodes' is missing"},
        {"{nodes: []}, b: {nodes: []}", "already defined"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++)
        yaml_refused(acl_format(yaml_arena,
                                HEAD "blocks: {b: %s}\nnodes: [{name: u, op: b, repeat: 3}]\n"
                                     "outputs: [u]",
                                cases[i][0]),
                     3, cases[i][1]);
}

Test(yaml_blocks, only_a_block_that_nothing_mentions_gets_a_warning)
{
    cr_assert(yaml_read(BLOCK "outputs: [x]"));
    cr_assert_eq(acl_report_count(yaml_report), 1);
    const acl_diagnostic *warning = acl_report_diagnostic(yaml_report, 0);
    cr_expect(warning->severity == ACL_SEVERITY_WARNING && strstr(warning->message, "never used"));
    yaml_sound(BLOCK "  stage: {nodes: [{op: unit, width: 1}]}\n"
                     "nodes: [{op: stage, when: false}]\noutputs: [x]");
}
