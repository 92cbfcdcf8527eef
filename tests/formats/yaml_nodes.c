/* Nodes: their names, operands, attributes and mistakes. */

#include <string.h>

#include "tests/formats/yaml_support.h"

TestSuite(yaml_nodes, .init = yaml_set_up, .fini = yaml_tear_down);

Test(yaml_nodes, operands_default_to_the_previous_result_and_made_names_avoid_the_users)
{
    const acl_graph *graph = yaml_sound(HEAD "nodes:\n"
                                             "- {op: relu}\n"
                                             "- {name: relu_1, op: relu}\n"
                                             "- {name: [~, no], op: split, axis: 2}\n"
                                             "- {op: relu}\n"
                                             "- {name: 1e3, op: conv, in: [no, ~, x]}\n"
                                             "outputs: {relu_3: 1e3}");
    cr_expect_str_eq(yaml_wiring(graph), "relu_2=relu(x) relu_1=relu(relu_2) no=split(relu_1) "
                                         "relu_4=relu(no) 1e3=conv(no,~,x) -> 1e3");
    cr_expect_str_eq(yaml_node(graph, "no")->outputs.items[0]->name, "split_1");
}

Test(yaml_nodes, attributes_are_typed_by_the_operators_table)
{
    const acl_graph *graph = yaml_sound(
        HEAD "nodes:\n"
             "- {name: a, op: conv, filters: '8', kernel: [3, 5], pad: SAME, bias: False,\n"
             "   layout: NHWC, stride: ~, backend: cpu, out: {type: F16, shape: [batch, 8]}}\n"
             "- {name: b, op: batch_norm, epsilon: 1e-3}\n"
             "- {name: c, op: reshape, shape: [batch, -1]}\n"
             "- {name: d, op: reshape, shape: {from: c}}\n"
             "outputs: [d]");
    const acl_node *a = yaml_node(graph, "a");
    cr_expect_eq(acl_node_int(a, "filters"), 8);
    cr_expect_eq(acl_node_ints(a, "kernel").count, 2);
    cr_expect_eq(acl_node_ints(a, "kernel").items[1], 5);
    cr_expect_eq(acl_node_choice(a, "pad"), 0);
    cr_expect_eq(acl_node_choice(a, "layout"), 1);
    cr_expect(!acl_node_flag(a, "bias") && !acl_node_has(a, "stride"));
    cr_expect_str_eq(a->pin, "cpu");
    cr_expect(a->out->has_type && a->out->desc.type == ACL_F16);
    cr_expect_str_eq(a->out->extent_names[0], "batch");
    cr_expect_eq(acl_node_float(yaml_node(graph, "b"), "epsilon"), 1e-3);

    const acl_setting *shape = acl_node_setting(yaml_node(graph, "c"), "shape");
    cr_expect_str_eq(shape->extent_names[0], "batch");
    cr_expect(!shape->extent_names[1] && shape->ints[1] == -1);
    cr_expect_eq(acl_node_setting(yaml_node(graph, "d"), "shape")->from, yaml_value(graph, "c"));
}

Test(yaml_nodes, locations_count_characters_and_cover_key_and_value)
{
    const acl_graph *graph = yaml_sound(
        HEAD "nodes:\n- {name: \xC3\xA9, op: conv, in: x, kernel: [3, 3]}\noutputs: [x]");
    const acl_node *node = graph->nodes.items[0];
    cr_expect(node->where.line == 4 && node->where.column == 13 && node->where.length == 8);
    cr_expect_eq(node->inputs.items[0].where.column, 27);
    acl_location kernel = acl_node_setting(node, "kernel")->where;
    cr_expect(kernel.column == 30 && kernel.length == 14);
}

Test(yaml_nodes, a_node_with_a_mistake_is_kept_broken_and_nothing_follows_from_it)
{
    static const char *const cases[][2] = {
        {"name: a, op: max_pol, kernel: 2", "did you mean 'max_pool'"},
        {"name: a, op: Conv2d", "did you mean 'conv'"},
        {"name: a, op: BatchNorm2d", "did you mean 'batch_norm'"},
        {"name: a, op: linear", "did you mean 'fully_connected'"},
        {"name: a, op: conv, strde: 2", "conv 'a': unknown key 'strde'; did you mean 'stride'"},
        {"name: a, op: conv, padding: 2", "did you mean 'pad'"},
        {"name: a, op: conv, kernel_size: 2", "did you mean 'kernel'"},
        {"name: a, op: conv, out_channels: 2", "did you mean 'filters'"},
        {"name: a, op: conv, in_channels: 2", "leave it out"},
        {"nmae: a, op: relu", "did you mean 'name'"},
        {"name: a, type: relu", "did you mean 'op'"},
        {"name: a, op:relu", "space after the colon"},
        {"name: a, op: conv, stride:2", "write 'stride: 2'"},
        {"name: a, op: conv, kernel: 3,3", "square brackets"},
        {"name: a, op: conv, stride: 1, stride: 2", "given twice"},
        {"name: a, op: conv, stride: ", "has no value"},
        {"name: a, op: conv, filters: 2.5", "whole number, not '2.5'"},
        {"name: a, op: conv, filters: [2]", "not a list"},
        {"name: a, op: conv, filters: 99999999999999999999", "limit"},
        {"name: a, op: conv, filters: $width", "only a block has parameters"},
        {"name: a, op: conv, bias: maybe", "true or false"},
        {"name: a, op: conv, pad: saem", "did you mean 'same'"},
        {"name: a, op: conv, layout: channels_last", "did you mean 'nhwc'"},
        {"name: a, op: reshape, shape: [bacth, -1]", "did you mean 'batch'"},
        {"name: a, op: reshape, shape: {form: x}", "did you mean 'from'"},
        {"name: a, op: relu, out: {type: float16}", "did you mean 'f16'"},
        {"name: a, op: relu, out: b", "'name'"},
        {"name: a, op: relu, backend: [cpu]", "takes a name"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *text = acl_format(
            yaml_arena, HEAD "nodes:\n- {%s}\n- {name: b, op: relu, in: a}\noutputs: [b]",
            cases[i][0]);
        const acl_graph *graph = yaml_refused(text, 4, cases[i][1]);
        cr_assert(graph);
        cr_expect(yaml_node(graph, "a")->broken && !yaml_node(graph, "b")->broken, "%s", text);
    }
}

Test(yaml_nodes, an_operand_that_cannot_be_had_is_a_broken_value)
{
    static const char *const cases[][2] = {
        {"stme", "did you mean 'stem'"},
        {"last", "used before it is defined, on line 6"},
        {"0.5", "{value: 0.5}"},
        {"{vaule: 1}", "did you mean 'value'"},
        {"{type: f32}", "needs a 'value'"},
        {"[[1, 2]]", "{value: [1, 2]}"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *text = acl_format(yaml_arena,
                                      HEAD "nodes:\n- {name: stem, op: relu}\n"
                                           "- {name: a, op: relu, in: %s}\n"
                                           "- {name: last, op: relu}\noutputs: [last]",
                                      cases[i][0]);
        cr_expect(acl_node_value(yaml_node(yaml_refused(text, 5, cases[i][1]), "a"), 0)->broken);
    }
}

Test(yaml_nodes, a_name_that_is_defined_twice_stands_for_neither)
{
    const acl_graph *graph =
        yaml_refused(HEAD "nodes:\n- {name: a, op: relu}\n- {name: a, op: relu}\noutputs: [a]", 5,
                     "already defined, on line 4");
    cr_expect(graph->outputs.items[0].value->broken);
    cr_expect_str_neq(graph->nodes.items[0]->name, graph->nodes.items[1]->name);
}

Test(yaml_nodes, malformed_entries_say_how_to_write_them)
{
    yaml_refused(HEAD "nodes: [relu]\noutputs: [x]", 3, "write {op: relu}");
    yaml_refused(HEAD "nodes: [conv: {kernel: 3}]\noutputs: [x]", 3, "write 'op: conv'");
    yaml_refused("format: 1\nnodes: [{name: a, op: relu}]\noutputs: [a]", 2, "no 'in'");
    yaml_refused(HEAD "nodes: [{name: a, op: relu, repeat: -1}]\noutputs: [a.0]", 3, "'repeat'");
    yaml_refused(HEAD "nodes: [{name: a, op: relu, first: 1}]\noutputs: [a]", 3, "'repeat'");
}

Test(yaml_nodes, independent_mistakes_all_come_in_one_pass)
{
    cr_assert(
        yaml_read(HEAD "nodes:\n- {op: rleu}\n- {op: conv, strde: 1, bias: 7}\noutputs: [z]"));
    static const int lines[] = {4, 5, 5, 6};
    cr_assert_eq(acl_report_count(yaml_report), ACL_COUNT(lines));
    for (size_t i = 0; i < ACL_COUNT(lines); i++)
        cr_expect_eq(acl_report_diagnostic(yaml_report, i)->line, lines[i]);
}
