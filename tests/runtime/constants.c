/* Weights that are made only while they are packed, and the memory that an executor reports. */

#include "tests/support/graphs.h"

TestSuite(constants, .init = graphs_begin, .fini = graphs_end);

/* 64 filters of 3 x 3 x 37, which end in the middle of every piece and task. */
#define CONV "inputs: {x: {shape: [1, 37, 20, 20]}}\nnodes: [{op: conv, filters: 64, kernel: 3}"

Test(constants, gains_reach_lazy_weights_however_many_are_folded)
{
    acl_options_set_threads(graphs_options, 3);
    const char *graph = CONV;
    for (int folds = 1; folds <= 6; folds++) {
        const char *steps = graphs_agree(
            acl_format(files_arena, "%s, {op: batch_norm, name: y}]\noutputs: [y]\n", graph));
        cr_expect(strchr(steps, '+'), "%s", steps);
        graph = acl_format(files_arena, "%s, {op: batch_norm}", graph);
    }
}

Test(constants, a_constant_may_be_packed_by_one_step_and_read_by_others)
{
    graphs_agree("inputs: {x: {shape: [90, 90]}}\n"
                 "constants: {w: {shape: [90, 90]}}\n"
                 "nodes: [{op: matmul, in: [x, w], name: a}, {op: add, in: [a, w], name: b},"
                 " {op: transpose, in: [w], name: t}, {op: matmul, in: [b, t], name: y}]\n"
                 "outputs: [y, t]\n");
}

Test(constants, low_memory_keeps_packed_weights_as_small_as_the_originals)
{
    static const char graph[] = "inputs: {x: {shape: [1, 64, 28, 28]}}\n"
                                "nodes: [{op: conv, filters: 64, kernel: 3, name: y}]\n"
                                "outputs: [y]\n";
    const uint64_t original = (64 * 64 * 9 + 64) * sizeof(float);
    acl_options_set_backend(graphs_options, "cpu");
    cr_expect_gt(acl_executor_packed_weight_bytes(graphs_run(graph)), original * 3 / 2);

    acl_options_set_low_memory(graphs_options, true);
    const acl_executor *executor = graphs_run(graph);
    cr_expect_geq(acl_executor_packed_weight_bytes(executor), original);
    cr_expect_leq(acl_executor_packed_weight_bytes(executor), original * 11 / 10);
    cr_expect_gt(acl_executor_arena_bytes(executor),
                 acl_plan_peak_bytes(acl_executor_plan(executor)));
    graphs_agree(graph);
}

Test(constants, low_memory_keeps_8_bit_weights_in_bytes)
{
    static const char graph[] =
        "inputs: {x: {shape: [16, 512], type: i8, scale: 0.02, zero_point: 3}}\n"
        "constants: {w: {shape: [128, 512], type: i8, scale: 0.001, zero_point: 0}}\n"
        "nodes: [{op: fully_connected, in: [x, w], bias: false, name: y,"
        " out: {type: i8, scale: 0.1, zero_point: 0}}]\noutputs: [y]\n";
    acl_options_set_low_memory(graphs_options, true);
    for (int portable = 0; portable <= 1; portable++) {
        acl_options_set_backend(graphs_options, "cpu");
        if (portable)
            acl_options_set_isa(graphs_options, "portable");
        cr_expect_leq(acl_executor_packed_weight_bytes(graphs_run(graph)), 128 * 512 * 11 / 10);
        graphs_agree(graph);
    }
}

Test(constants, a_second_executor_finds_the_weights_that_the_first_dropped)
{
    acl_model *model;
    cr_assert_eq(
        acl_model_load(TEST_SOURCE_DIR "/samples/fashion/fashion.yaml", NULL, &model, NULL),
        ACL_OK);
    acl_executor *executors[2];
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(acl_executor_create(model, NULL, &executors[i], NULL), ACL_OK);
        const acl_tensor *input = acl_executor_input(executors[i], 0);
        memset(input->data, 0x3F, input->bytes);
        cr_assert_eq(acl_executor_run(executors[i], NULL), ACL_OK);
    }
    const acl_tensor *first = acl_executor_output(executors[0], 0);
    cr_expect_neq(acl_tensor_element(first, 0), acl_tensor_element(first, 1));
    cr_expect_arr_eq(first->data, acl_executor_output(executors[1], 0)->data, first->bytes);
    acl_executor_destroy(executors[0]);
    acl_executor_destroy(executors[1]);
    acl_model_destroy(model);
}
