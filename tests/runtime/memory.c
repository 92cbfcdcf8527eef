/* The memory plan, and what a run leaves in it. */

#include "tests/support/graphs.h"

TestSuite(memory, .init = graphs_begin, .fini = graphs_end);

Test(memory, a_chain_needs_its_input_and_two_values)
{
    const acl_plan *plan =
        graphs_check("inputs: {x: {shape: [256]}}\n"
                     "blocks: {b: {nodes: [{op: softmax}, {op: reshape, shape: [256]}]}}\n"
                     "nodes: [{name: y, op: b, repeat: 20}]\noutputs: [y]\n");
    cr_expect_eq(acl_plan_step_count(plan), 20);
    cr_expect_eq(acl_plan_peak_bytes(plan), 3 * 1024);
}

Test(memory, a_value_lives_as_long_as_a_view_of_it)
{
    graphs_agree("inputs: {x: {shape: [4, 4]}}\n"
                 "nodes: [{name: a, op: tanh}, {name: v, op: reshape, shape: [16]},"
                 " {op: softmax, in: x}, {op: softmax}, {name: b, op: reshape, shape: [16]},"
                 " {name: y, op: mul, in: [v, b]}]\noutputs: [y]\n");
    acl_executor *executor = graphs_run(
        "inputs: {x: {shape: [4]}}\n"
        "nodes: [{op: mul, in: [x, {value: 2}]}, {name: v, op: flatten, axis: 0},"
        " {op: softmax, in: x}, {op: softmax}, {name: y, op: softmax}]\noutputs: [v, y]\n");
    cr_expect_eq(acl_tensor_element(acl_executor_output(executor, 0), 3),
                 2 * acl_tensor_element(acl_executor_input(executor, 0), 3));
}

Test(memory, outputs_have_bytes_of_their_own)
{
    acl_executor *executor =
        graphs_run("inputs: {x: {shape: [2]}}\nconstants: {c: {value: [5.0, 6.0]}}\n"
                   "nodes: [{name: r, op: mul, in: [x, c]}]\n"
                   "outputs: {input: x, constant: c, first: r, second: r}\n");
    float *x = acl_executor_input(executor, 0)->data;
    float before = x[1];
    x[1] = 100;
    const float wanted[] = {before, 6, before * 6, before * 6};
    for (size_t i = 0; i < ACL_COUNT(wanted); i++)
        cr_expect_eq(acl_tensor_element(acl_executor_output(executor, i), 1), wanted[i]);
    cr_expect_neq(acl_executor_output(executor, 2)->data, acl_executor_output(executor, 3)->data);
}

Test(memory, empty_tensors_need_no_step)
{
    cr_expect_str_eq(
        graphs_agree("inputs: {x: {shape: [0, 3, 4, 4]}}\n"
                     "nodes: [{name: y, op: conv, filters: 2, kernel: 3}]\noutputs: [y]\n"),
        "");
}

/* Forwards, each value is too large for the hole that the earlier ones left. */
Test(memory, values_that_grow_leave_no_holes)
{
    const acl_plan *plan =
        graphs_check("inputs: {x: {shape: [1048576]}}\n"
                     "nodes: [{op: softmax}, {op: tile, repeats: [2]}, {op: tile, repeats: [2]},"
                     " {name: y, op: tile, repeats: [2]}]\noutputs: [y]\n");
    cr_expect_eq(acl_plan_peak_bytes(plan), (1 + 4 + 8) * (4 << 20));
}

Test(memory, a_large_scratch_overwrites_no_live_value)
{
    graphs_agree("inputs: {x: {shape: [1, 4, 40000]}}\n"
                 "nodes: [{name: kept, op: tanh}, {op: tile, repeats: [1, 16, 1]},"
                 " {op: conv, filters: 4, kernel: 1},"
                 " {name: y, op: conv_transpose, filters: 8, kernel: 4, stride: 2},"
                 " {name: z, op: neg, in: kept}]\noutputs: [y, z]\n");
}
