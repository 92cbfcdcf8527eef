/* Which refused nodes count, how they are listed, and the remedies that are offered. */

#include "tests/support/graphs.h"
#include "tests/tools/tool.h"

TestSuite(refusals, .init = graphs_begin, .fini = graphs_end);

#define ODD "op: custom, operator: Odd"

Test(refusals, are_listed_once_for_each_operator_with_a_count)
{
    cr_assert_null(
        graphs_load("inputs: {x: {shape: [2]}}\n"
                    "blocks: {step: {inputs: [i, h], nodes: [{op: custom, operator: Late}]}}\n"
                    "nodes:\n"
                    "  - {name: many, " ODD ", repeat: 300}\n"
                    "  - {name: a, op: custom, operator: Rare, reason: it is cubic}\n"
                    "  - {name: b, op: custom, operator: Rare, reason: it is cubic}\n"
                    "  - {name: c, op: custom, operator: Rare, reason: it has 9 axes}\n"
                    "  - {name: y, op: loop, in: [{value: 2}, ~, c], body: step}\n"
                    "outputs: [y]"));
    cr_expect_eq(acl_report_count(files_report), 3);
    const char *said = files_messages();
    EXPECT_HOLDS(said, "300 nodes (Odd) cannot run, the first of them 'many.0': the engine has no "
                       "such operator; a program can register it");
    EXPECT_HOLDS(said, "3 nodes (Rare) cannot run, the first of them 'a': it is cubic; for 'c': "
                       "it has 9 axes\n");
    EXPECT_HOLDS(said, "(Late) cannot run");
    cr_expect_null(strstr(said, "--cut"), "nothing comes before them");
}

Test(refusals, offer_only_cuts_that_work)
{
    const char graph[] = "inputs: {x: {shape: [2]}}\n"
                         "state: {s: {shape: [2], next: y}}\n"
                         "nodes:\n"
                         "  - {name: a b, op: relu}\n"
                         "  - {name: fed_back, op: add, in: [x, s]}\n"
                         "  - {name: y, " ODD ", in: [x, a b, fed_back, a b]}\n"
                         "  - {name: side, op: neg, in: x}\n"
                         "outputs: [y, fed_back, side]";
    EXPECT_REFUSAL(graphs_load(graph), "operator; --cut 'a b' gives what comes before it; "
                                       "--cut side gives the output that can be had;");
    acl_options_add_cut(graphs_options, "a b");
    acl_options_add_cut(graphs_options, "side");
    cr_expect_eq(acl_executor_output_count(graphs_run(graph)), 2);
}

#define CHOICE(inputs, nodes, otherwise)                                                           \
    "inputs: {x: {shape: [n], defaults: {n: 2}}" inputs "}\n"                                      \
    "blocks: {odd: {nodes: [{" ODD ", in: x}]}, plain: {nodes: [{op: neg, in: x}]}}\n"             \
    "nodes: [" nodes "{name: y, op: if, in: go, then: odd, else: " otherwise "}]\noutputs: [y]"

static const char on_data[] = CHOICE(", go: {shape: [], type: bool}", "", "plain");

static void fix_go(bool holds)
{
    acl_options_fix_input(graphs_options, "go", &(acl_tensor){.type = ACL_BOOL, .data = &holds});
}

Test(refusals, do_not_count_in_a_branch_that_a_constant_rules_out)
{
    fix_go(false);
    graphs_run(on_data);
    cr_expect(graphs_check(on_data));
    cr_expect_null(strstr(files_messages(), "Odd"));
    fix_go(true);
    EXPECT_REFUSAL(graphs_load(on_data), "(Odd) cannot run");
}

Test(refusals, count_once_shapes_choose_their_branch)
{
    acl_executor *executor = graphs_run(CHOICE(
        "", "{name: size, op: size}, {name: go, op: greater, in: [size, {value: 4}]}, ", "plain"));
    acl_options_set_dim(graphs_options, "n", 5);
    EXPECT_REFUSAL(acl_executor_reshape(executor, graphs_options, files_report) != ACL_INVALID,
                   "(Odd) cannot run");
    cr_expect_eq(acl_executor_run(executor, files_report), ACL_OK);
}

Test(refusals, in_a_branch_on_data_fail_only_the_runs_that_take_it)
{
    acl_executor *executor = graphs_prepare(on_data);
    cr_assert(executor, "%s", files_messages());
    for (int run = 0; run < 4; run++) {
        *(bool *)acl_executor_input(executor, 1)->data = run % 2 == 0;
        const acl_status status = acl_executor_run(executor, files_report);
        if (run % 2 == 0)
            EXPECT_REFUSAL(status != ACL_INVALID, "(Odd) cannot run");
        else
            cr_expect_eq(acl_tensor_element(acl_executor_output(executor, 0), 1),
                         -acl_tensor_element(acl_executor_input(executor, 0), 1));
    }
    cr_expect(graphs_check(on_data));
    EXPECT_REFUSAL(false, "a run that takes this branch would fail: node");
    EXPECT_REFUSAL(graphs_load(CHOICE(", go: {shape: [], type: bool}", "", "odd")),
                   "2 nodes (Odd)");
}

Test(refusals, do_not_count_in_a_loop_that_has_no_iteration)
{
    const acl_executor *executor = graphs_run(
        "inputs: {x: {shape: [2]}}\nblocks: {step: {inputs: [i, h], nodes: [{" ODD "}]}}\n"
        "nodes: [{name: y, op: loop, in: [{value: 0}, ~, x], body: step}]\noutputs: [y]");
    cr_expect_arr_eq(acl_executor_output(executor, 0)->data, acl_executor_input(executor, 0)->data,
                     8);
}

Test(refusals, do_not_count_in_a_loop_whose_condition_is_false_at_the_start)
{
    graphs_run("inputs: {x: {shape: [2]}}\nconstants: {go: {value: false, type: bool}}\n"
               "blocks: {step: {inputs: [i, h], nodes: [{name: next, " ODD
               "}], outputs: [go, next]}}\n"
               "nodes: [{name: y, op: loop, in: [~, go, x], body: step}]\noutputs: [y]");
}
