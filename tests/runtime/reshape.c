/* One executor takes new shapes without compiling, packing or growing, and stays usable. */

#include "api/handles.h"
#include "api/options.h"
#include "tests/support/allocations.h"
#include "tests/support/graphs.h"

TestSuite(reshape, .init = graphs_begin, .fini = graphs_end);

static const char network[] = "inputs: {x: {shape: [n, 32, side, side]}}\n"
                              "nodes:\n"
                              "- {name: a, op: conv, filters: 64, kernel: 3, pad: 1}\n"
                              "- {op: conv, filters: 192, kernel: 1, activation: relu6}\n"
                              "- {op: conv, filters: 192, groups: 192, kernel: 3, pad: same}\n"
                              "- {op: conv, filters: 64, kernel: 1}\n"
                              "- {op: conv_transpose, filters: 8, kernel: 4, stride: 2, pad: 1}\n"
                              "- {op: global_avg_pool}\n"
                              "- {op: flatten}\n"
                              "- {name: y, op: fully_connected, units: 10}\n"
                              "outputs: [y]\n";

/* As an exporter writes it: heads by way of shapes, and a scale from their size. */
static const char encoder[] =
    "inputs: {x: {shape: [n, side, 64]}}\n"
    "blocks:\n"
    "  heads:\n"
    "    params: [perm]\n"
    "    nodes:\n"
    "    - {name: p, op: fully_connected, units: 64}\n"
    "    - {name: outer, op: shape, end: 2}\n"
    "    - {name: s, op: concat, in: [outer, {value: [4, 16]}], axis: 0}\n"
    "    - {op: reshape, in: p, shape: {from: s}}\n"
    "    - {op: transpose, perm: $perm}\n"
    "nodes:\n"
    "- {name: q, op: heads, in: x, perm: [0, 2, 1, 3]}\n"
    "- {name: k, op: heads, in: x, perm: [0, 2, 3, 1]}\n"
    "- {name: v, op: heads, in: x, perm: [0, 2, 1, 3]}\n"
    "- {op: shape, in: q, start: -1}\n"
    "- {op: cast, to: f32}\n"
    "- {name: root, op: sqrt}\n"
    "- {name: scores, op: matmul, in: [q, k]}\n"
    "- {op: div, in: [scores, root]}\n"
    "- {name: weights, op: softmax}\n"
    "- {op: matmul, in: [weights, v]}\n"
    "- {op: transpose, perm: [0, 2, 1, 3]}\n"
    "- {name: y, op: reshape, shape: [n, side, 64]}\n"
    "outputs: [y]\n";

static void set_sizes(int n, int side)
{
    acl_options_set_dim(graphs_options, "n", n);
    acl_options_set_dim(graphs_options, "side", side);
}

static const acl_program *program_of(const acl_executor *executor)
{
    return executor->flow->segments.items[0].variants[0]->program;
}

static void expect_as_reference(acl_executor *executor, const char *graph, int n, int side)
{
    set_sizes(n, side);
    cr_assert_eq(acl_executor_reshape(executor, graphs_options, files_report), ACL_OK, "%s",
                 files_messages());
    graphs_fill(executor);
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
    const char *backend = graphs_options->backend;
    acl_options_set_backend(graphs_options, "reference");
    graphs_expect_same_outputs(executor, graphs_run(graph), false, graph);
    graphs_options->backend = backend;
}

Test(reshape, keeps_the_program_and_its_packed_weights)
{
    const char *const graphs[] = {network, encoder};
    static const int sizes[][2] = {{1, 1}, {3, 5}, {1, 21}, {2, 2}};
    acl_options_set_backend(graphs_options, "cpu");
    for (size_t i = 0; i < 2 * ACL_COUNT(graphs); i++) {
        acl_options_set_threads(graphs_options, 1 + 2 * (int)(i / 2));
        set_sizes(1, 14);
        acl_executor *executor = graphs_run(graphs[i % 2]);
        const acl_program *program = program_of(executor);
        for (size_t k = 0; k < ACL_COUNT(sizes); k++) {
            expect_as_reference(executor, graphs[i % 2], sizes[k][0], sizes[k][1]);
            cr_expect_eq(program_of(executor), program, "graph %zu, sizes %zu", i, k);
        }
    }
}

Test(reshape, attention_stays_fused)
{
    set_sizes(1, 7);
    acl_executor *executor = graphs_run(encoder);
    expect_as_reference(executor, encoder, 2, 9);
    cr_expect_eq(acl_plan_step_count(acl_executor_plan(executor)), 2, "%s",
                 graphs_steps(acl_executor_plan(executor)));
}

Test(reshape, a_rewrite_that_held_only_at_one_size_is_undone)
{
    static const char graph[] =
        "inputs: {x: {shape: [n, 8, 4, 4]}, r: {shape: [side, 8, 4, 4]}}\n"
        "nodes: [{name: c, op: conv, filters: 8, kernel: 1}, {name: y, op: add, in: [c, r]}]\n"
        "outputs: [y]\n";
    set_sizes(2, 2);
    acl_executor *executor = graphs_run(graph);
    cr_expect(strstr(graphs_steps(acl_executor_plan(executor)), "c+y"));
    expect_as_reference(executor, graph, 3, 1);
    cr_expect_not(strstr(graphs_steps(acl_executor_plan(executor)), "c+y"));
    cr_expect_gt(acl_flow_reused_bytes(executor->flow), 0, "the variant packs nothing anew");
}

Test(reshape, a_number_that_was_taken_for_a_constant_compiles_again_only_once)
{
    static const char graph[] = "inputs: {x: {shape: [n, side]}}\n"
                                "nodes: [{op: size}, {name: count, op: cast, to: f32},"
                                " {name: y, op: div, in: [x, count]}]\noutputs: [y]\n";
    set_sizes(1, 2);
    acl_executor *executor = graphs_run(graph);
    expect_as_reference(executor, graph, 1, 3);
    const acl_program *program = program_of(executor);
    for (int side = 4; side < 8; side++)
        expect_as_reference(executor, graph, 2, side);
    cr_expect_eq(program_of(executor), program);
    cr_expect_eq(executor->flow->segments.items[0].variant_count, 1);
}

Test(reshape, a_branch_that_shapes_choose_has_a_variant_for_each_arm)
{
    static const char graph[] =
        "inputs: {x: {shape: [n, side]}}\n"
        "blocks: {up: {nodes: [{op: exp, in: x}]}, down: {nodes: [{op: neg, in: x}]}}\n"
        "nodes: [{name: s, op: size}, {op: greater, in: [s, {value: 4}]},"
        " {name: y, op: if, then: up, else: down}]\noutputs: [y]\n";
    set_sizes(1, 2);
    acl_executor *executor = graphs_run(graph);
    for (int turn = 0; turn < 6; turn++)
        expect_as_reference(executor, graph, 1, turn % 2 ? 3 : 5 + turn);
    cr_expect_eq(executor->flow->segments.items[0].variant_count, 2);
}

Test(reshape, shapes_that_do_not_fit_get_validations_message_and_change_nothing)
{
    static const char graph[] = "inputs: {x: {shape: [n, side]}}\n"
                                "nodes:\n"
                                "- {op: relu}\n"
                                "- {name: y, op: reshape, shape: [-1, 4]}\n"
                                "outputs: [y]\n";
    set_sizes(2, 4);
    acl_executor *executor = graphs_run(graph), *twin = graphs_run(graph);
    set_sizes(3, 5);
    cr_expect_eq(acl_executor_reshape(executor, graphs_options, files_report), ACL_INVALID);
    cr_expect_eq(acl_report_diagnostic(files_report, 0)->line, 5);
    EXPECT_REFUSAL(false, "holds a multiple of 4 elements, but 'relu_1' (f32[3,5]) has 15");
    cr_expect_eq(acl_executor_reshape(executor, NULL, files_report), ACL_INVALID);
    EXPECT_REFUSAL(false, "nothing gives a size to 'side' of input 'x'");
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
    graphs_expect_same_outputs(executor, twin, false, graph);
}

Test(reshape, an_input_whose_shape_stays_keeps_its_contents_and_its_buffer)
{
    set_sizes(1, 2);
    acl_executor *executor =
        graphs_run("inputs: {x: {shape: [n, side]}, a: {shape: [1]}, b: {shape: [1]}}\n"
                   "nodes: [{name: p, op: mul, in: [x, a]}, {name: y, op: add, in: [p, b]}]\n"
                   "outputs: [y]\n");
    float lent = 5, small[2];
    *(float *)acl_executor_input(executor, 1)->data = 3;
    acl_executor_set_input_buffer(executor, 2, &lent, sizeof lent, NULL);
    acl_executor_set_input_buffer(executor, 0, small, sizeof small, NULL);
    acl_executor_set_output_buffer(executor, 0, small, sizeof small, NULL);
    set_sizes(100, 100);
    cr_assert_eq(acl_executor_reshape(executor, graphs_options, NULL), ACL_OK);
    cr_assert(acl_executor_input(executor, 0)->data != small &&
              acl_executor_output(executor, 0)->data != small);
    for (int i = 0; i < 10000; i++)
        ((float *)acl_executor_input(executor, 0)->data)[i] = 2;
    cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
    cr_expect_eq(acl_tensor_element(acl_executor_output(executor, 0), 9999), 11);
}

Test(reshape, a_thousand_shapes_take_a_tenth_more_than_the_largest_at_most)
{
    set_sizes(1, 40);
    acl_executor *executor = graphs_prepare(network);
    set_sizes(1, 100);
    const uint64_t largest = acl_executor_arena_bytes(graphs_prepare(network));
    for (int turn = 0; turn < 1000; turn++) {
        set_sizes(1, turn < 100 ? turn + 1 : 1 + turn * 37 % 100);
        cr_assert_eq(acl_executor_reshape(executor, graphs_options, NULL), ACL_OK);
    }
    cr_expect_leq(acl_executor_arena_bytes(executor), largest + largest / 10);
}

Test(reshape, the_runs_after_one_allocate_nothing)
{
    set_sizes(1, 8);
    acl_executor *executor = graphs_run(encoder);
    set_sizes(2, 30);
    cr_assert_eq(acl_executor_reshape(executor, graphs_options, NULL), ACL_OK);
    graphs_fill(executor);
    const size_t before = allocations_so_far();
    for (int turn = 0; turn < 3; turn++)
        cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
    cr_expect_eq(allocations_so_far(), before);
}

Test(reshape, a_clone_has_the_new_shapes_and_then_its_own)
{
    set_sizes(1, 8);
    acl_executor *executor = graphs_run(encoder), *clone;
    expect_as_reference(executor, encoder, 2, 5);
    cr_assert_eq(acl_executor_clone(executor, &clone, files_report), ACL_OK);
    cr_expect_eq(acl_executor_output(clone, 0)->count, 2 * 5 * 64);
    cr_expect_eq(program_of(clone), program_of(executor));
    expect_as_reference(clone, encoder, 1, 11);
    cr_expect_eq(acl_executor_output(executor, 0)->count, 2 * 5 * 64);
    acl_executor_destroy(clone);
}

Test(reshape, executors_of_one_model_share_their_packed_weights)
{
    set_sizes(1, 14);
    const acl_model *model = graphs_load(network);
    acl_executor *first, *second;
    cr_assert_eq(acl_executor_create(model, graphs_options, &first, NULL), ACL_OK);
    cr_assert_eq(acl_executor_create(model, graphs_options, &second, NULL), ACL_OK);
    cr_expect_eq(acl_flow_reused_bytes(first->flow), 0);
    cr_expect_gt(acl_flow_reused_bytes(second->flow), acl_flow_weight_bytes(second->flow) / 10 * 9);
    acl_executor_destroy(first);
    expect_as_reference(second, network, 2, 6);
    acl_executor_destroy(second);
}

Test(reshape, random_tensors_follow_their_operand_and_differ_from_each_other)
{
    static const char graph[] = "inputs: {x: {shape: [n, side]}}\n"
                                "nodes:\n"
                                "- {name: a, op: random_normal, in: x}\n"
                                "- {name: b, op: random_normal, in: x}\n"
                                "- {name: y, op: sub, in: [a, b]}\n"
                                "- {name: extents, op: shape}\n"
                                "outputs: [y, extents]\n";
    set_sizes(2, 3);
    acl_executor *executor = graphs_run(graph);
    const acl_program *program = program_of(executor);
    acl_executor_reset(executor, NULL);
    expect_as_reference(executor, graph, 4, 5);
    cr_expect_neq(acl_tensor_element(acl_executor_output(executor, 0), 0), 0);
    cr_expect_eq(acl_tensor_element(acl_executor_output(executor, 1), 1), 5);
    cr_expect_eq(program_of(executor), program);
}

Test(reshape, a_slice_reverses_an_axis_whose_extent_was_one)
{
    static const char graph[] =
        "inputs: {x: {shape: [n, 4, side, 5]}}\n"
        "nodes:\n"
        "- {name: a, op: conv, filters: 4, kernel: 1}\n"
        "- {op: concat, in: [a, a], axis: 1}\n"
        "- {op: channel_shuffle, groups: 2}\n"
        "- {op: slice, starts: [0, -1], ends: [4, -99], axes: [1, 2], steps: [1, -1]}\n"
        "- {name: y, op: conv, filters: 2, kernel: 1}\n"
        "outputs: [y]\n";
    set_sizes(1, 1);
    expect_as_reference(graphs_run(graph), graph, 1, 3);
}

Test(reshape, a_loop_of_no_iterations_stacks_nothing_of_the_shapes_at_hand)
{
    static const char graph[] =
        "inputs: {x: {shape: [n, side]}}\n"
        "blocks: {row: {inputs: [i], nodes: [{op: gather, in: [x, i]}, {op: relu}]}}\n"
        "nodes:\n"
        "- {name: count, op: shape, end: 1}\n"
        "- {name: rows, op: loop, in: [count], body: row}\n"
        "- {name: y, op: concat, in: [rows, x], axis: 0}\n"
        "outputs: [y]\n";
    set_sizes(2, 3);
    acl_executor *executor = graphs_run(graph);
    for (int side = 4; side < 6; side++) {
        expect_as_reference(executor, graph, 0, side);
        cr_expect_eq(acl_executor_output(executor, 0)->shape[1], side);
    }
    expect_as_reference(executor, graph, 3, 2);
}

Test(reshape, a_layer_whose_residual_is_one_row_stays_in_its_loop)
{
    static const char graph[] =
        "inputs: {x: {shape: [n, side]}}\n"
        "constants: {w: {shape: [2, 2], value: [1, 2, 3, 4]}, r: {shape: [2], value: [5, 6]}}\n"
        "blocks:\n"
        "  row:\n"
        "    inputs: [i]\n"
        "    nodes: [{name: g, op: gather, in: [x, i]}, {op: fully_connected, in: [g, w, r, r]}]\n"
        "nodes: [{name: count, op: shape, end: 1}, {name: y, op: loop, in: [count], body: row}]\n"
        "outputs: [y]\n";
    set_sizes(3, 2);
    expect_as_reference(graphs_run(graph), graph, 4, 2);
}

Test(reshape, a_clone_keeps_the_shapes_unless_only_a_grown_state_takes_them)
{
    static const char graph[] = "inputs: {x: {shape: [n, 1]}, mask: {shape: [side]}}\n"
                                "state: {keys: {shape: [n, past], next: all}}\n"
                                "nodes:\n"
                                "- {name: all, op: concat, in: [keys, x], axis: 1}\n"
                                "- {name: y, op: matmul, in: [all, mask]}\n"
                                "outputs: [y]\n";
    set_sizes(1, 1);
    acl_executor *executor = graphs_prepare(graph);
    for (int side = 1; side <= 2; side++) {
        acl_executor *clone;
        set_sizes(3, side);
        cr_assert_eq(acl_executor_reshape(executor, graphs_options, NULL), ACL_OK);
        graphs_fill(executor);
        cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
        cr_assert_eq(acl_executor_clone(executor, &clone, files_report), ACL_OK);
        cr_expect_eq(acl_report_count(files_report), 0);
        cr_assert_eq(acl_executor_run(clone, NULL), ACL_OK);
        cr_expect_eq(acl_executor_output(clone, 0)->count, side == 1 ? 3 : 1);
        acl_executor_destroy(clone);
    }
}

Test(reshape, a_fused_group_is_not_taken_for_its_last_member_by_a_concat)
{
    static const char graph[] =
        "inputs: {x: {shape: [n, 32, side, side]}}\n"
        "nodes:\n"
        "- {name: deep, op: conv, filters: 32, groups: 32, kernel: 3, pad: 1}\n"
        "- {name: made, op: conv, filters: 32, kernel: 1}\n"
        "- {name: other, op: conv, in: x, filters: 32, kernel: 1}\n"
        "- {op: concat, in: [other, made], axis: 1}\n"
        "- {name: y, op: conv, filters: 4, kernel: 1}\n"
        "outputs: [y]\n";
    acl_options_set_backend(graphs_options, "cpu");
    set_sizes(1, 28);
    acl_executor *executor = graphs_run(graph);
    cr_assert(strstr(graphs_steps(acl_executor_plan(executor)), "deep+made"));
    expect_as_reference(executor, graph, 2, 20);
}
