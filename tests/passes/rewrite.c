/* Simplification, selection and layout: the steps that are left, and that they give the same. */

#include "tests/support/graphs.h"

TestSuite(rewrite, .init = graphs_begin, .fini = graphs_end);

#define CONV "op: conv, filters: 4, kernel: 3, pad: 1"

static const char *graph_of(const char *nodes, const char *outputs)
{
    return acl_format(files_arena,
                      "inputs: {x: {shape: [2, 4, 5, 6]}}\nnodes: [%s]\noutputs: [%s]\n", nodes,
                      outputs);
}

static void expect_steps(const char *nodes, const char *outputs, const char *wanted)
{
    const char *graph = graph_of(nodes, outputs), *steps = graphs_agree(graph);
    cr_expect_str_eq(steps, wanted, "got '%s' for %s", steps, graph);
    cr_expect_str_eq(graphs_steps(graphs_check(graph)), wanted, "checking plans otherwise: %s",
                     graph);
}

static const char residual[] =
    "{name: c, " CONV "}, {name: n, op: batch_norm}, {name: i, op: identity},"
    "{name: s, op: add, in: [x, i]}, {name: r, op: relu}";

Test(rewrite, batch_norm_residual_and_activation_become_one_step)
{
    expect_steps(residual, "r", "~c | c+n+s+r | ~c");
}

Test(rewrite, a_global_pool_moves_no_data_to_channels_last)
{
    expect_steps("{name: p, op: global_avg_pool}, {name: q, op: global_max_pool, in: x}", "p, q",
                 "p | q");
}

Test(rewrite, a_second_residual_joins_the_first)
{
#define BRANCH "{name: t, op: tanh, in: x}, {name: c, " CONV "}, {name: a, op: add, in: [c, x]},"
    const char *steps =
        graphs_agree(graph_of(BRANCH "{name: b, op: add, in: [t, a]}, {name: r, op: relu}", "r"));
    cr_expect(strstr(steps, "c+a+b+r"), "%s", steps);
    steps =
        graphs_agree(graph_of(BRANCH "{name: r, op: relu}, {name: b, op: add, in: [t, r]}", "b"));
    cr_expect(strstr(steps, "c+a+r |"), "%s", steps);
}

Test(rewrite, arithmetic_needs_no_expand_to_the_shape_of_its_other_operand)
{
#define EXPANDED "{name: m, op: reduce_max, axes: [0]}, {name: e, op: expand, shape: [2, 4, 5, 6]},"
    expect_steps(EXPANDED "{name: y, op: sub, in: [x, e]}", "y", "m | e+y");
    expect_steps(EXPANDED "{name: y, op: sub, in: [m, e]}", "y", "m | e | y");
    expect_steps(EXPANDED "{name: y, op: cast, to: f16}", "y", "m | e | y");
}

Test(rewrite, a_transposed_convolution_is_fused_too_and_a_resize_keeps_its_layout)
{
#define GROWS "op: conv_transpose, filters: 6, kernel: 3, stride: 2"
#define REST                                                                                       \
    "{name: n, op: batch_norm}, {name: r, op: relu}, {name: s, op: resize, scales: [1, 1, 2, 3]}"
    expect_steps("{name: c, " GROWS "}," REST, "s", "~c | c+n+r | s | ~s");
    expect_steps("{name: c, " GROWS ", groups: 2}," REST, "s", "~c | c | n+r | s | ~s");
}

Test(rewrite, nothing_is_fused_without_simplifying_or_on_the_reference)
{
    acl_options_set_simplify(graphs_options, false);
    cr_expect(!strchr(graphs_agree(graph_of(residual, "r")), '+'));
    acl_options_set_simplify(graphs_options, true);
    acl_options_set_backend(graphs_options, "reference");
    cr_expect_str_eq(graphs_steps(graphs_check(graph_of(residual, "r"))), "c | n | s | r");
}

Test(rewrite, nothing_is_fused_past_an_output_a_second_reader_or_another_pin)
{
    expect_steps("{name: c, " CONV "}, {name: r, op: relu}", "c, r", "~c | c | r | ~c | ~r");
    expect_steps("{name: c, " CONV "}, {name: r, op: relu}, {name: m, op: mul, in: [c, r]}", "m",
                 "~c | c | r | m | ~m");
    expect_steps("{name: c, " CONV "}, {name: r, op: relu, backend: reference}", "r",
                 "~c | c | r | ~r");
}

Test(rewrite, nothing_is_folded_past_an_activation)
{
    expect_steps("{name: c, " CONV "}, {name: r, op: relu}, {name: n, op: batch_norm},"
                 "{name: s, op: add, in: [n, x]}",
                 "s", "~c | c+r | n | s | ~s");
}

Test(rewrite, only_constants_for_each_channel_are_folded)
{
    expect_steps("{name: c, " CONV
                 "}, {name: m, op: mul, in: [c, {value: [1, 2, 3, 4], shape: [4, 1, 1]}]},"
                 "{name: a, op: add, in: [{value: 3}, m]}",
                 "a", "~c | c+m+a | ~c");
    expect_steps("{name: c, " CONV "}, {name: m, op: mul, in: [c, {value: [1, 2, 3, 4, 5, 6]}]}",
                 "m", "~c | c | m | ~m");
}

Test(rewrite, a_product_with_a_constant_is_a_dense_layer_that_takes_its_bias)
{
    expect_steps("{name: m, op: matmul, in: [x, {value: [1, 2, 3, 4, 5, 6], shape: [6, 1]}]},"
                 "{name: a, op: add, in: [m, {value: [7]}]}, {name: g, op: gelu}",
                 "g", "m+a+g");
}

Test(rewrite, spelt_out_activations_are_recognised_and_fused)
{
    expect_steps("{name: c, " CONV "}, {name: s, op: sigmoid}, {name: m, op: mul, in: [c, s]}", "m",
                 "~c | c+s+m | ~c");
    expect_steps("{name: s, op: hard_sigmoid, alpha: 0.16666667}, {name: m, op: mul, in: [s, x]}",
                 "m", "s+m");
    expect_steps("{name: s, op: hard_sigmoid}, {name: m, op: mul, in: [s, x]}", "m", "s | m");
#define ERF                                                                                        \
    "{name: d, op: div, in: [x, {value: 1.4142135}]}, {name: e, op: erf}, {name: a, op: add, in: " \
    "[e, {value: 1}]},"
    expect_steps(ERF "{name: m, op: mul, in: [x, a]}, {name: h, op: mul, in: [m, {value: 0.5}]}",
                 "h", "d+e+a+m+h");
    expect_steps(ERF "{name: m, op: mul, in: [{value: 0.5}, a]}, {name: h, op: mul, in: [x, m]}",
                 "h", "d+e+a+m+h");
    expect_steps(ERF "{name: m, op: mul, in: [x, a]}, {name: h, op: mul, in: [m, {value: 0.6}]}",
                 "h", "d | e | a | m | h");
}

Test(rewrite, a_spelt_out_layer_norm_is_one_step)
{
    expect_steps("{name: m, op: reduce_mean, axes: -1}, {name: d, op: sub, in: [x, m]},"
                 "{name: p, op: pow, in: [d, {value: 2}]}, {name: v, op: reduce_mean, axes: 3},"
                 "{name: e, op: add, in: [v, {value: 0.1}]}, {name: r, op: sqrt}, {name: q, op: "
                 "div, in: [d, r]},"
                 "{name: g, op: mul, in: [q, {value: [1, 2, 3, 4, 5, 6]}]},"
                 "{name: b, op: add, in: [g, {value: [6, 5, 4, 3, 2, 1]}]}",
                 "b", "m+d+p+v+e+r+q+g+b");
}

Test(rewrite, a_spelt_out_shuffle_stays_channels_last)
{
    expect_steps("{name: c, op: conv, filters: 6, kernel: 1}, {name: a, op: reshape, shape: [2, 2, "
                 "3, 5, 6]},"
                 "{name: t, op: transpose, perm: [0, 2, 1, 3, 4]}, {name: b, op: reshape, shape: "
                 "[2, 6, 5, 6]},"
                 "{name: p, op: global_avg_pool}",
                 "p", "~c | c | a+t+b | p");
}

Test(rewrite, only_zeros_around_the_picture_join_a_convolution_s_padding)
{
    expect_steps("{name: p, op: pad, pads: [0, 0, 1, 0, 0, 0, 2, 3]}, {name: c, " CONV "}", "c",
                 "~p | p+c | ~p");
    cr_expect(!strchr(
        graphs_agree(graph_of("{op: pad, axes: 1, pads: [1, 0]}, {name: c, " CONV "}", "c")), '+'));
    cr_expect(!strchr(
        graphs_agree(graph_of(
            "{op: pad, in: [x, {value: 1}], axes: 2, pads: [1, 0]}, {name: c, " CONV "}", "c")),
        '+'));
}

Test(rewrite, constants_are_folded_and_dead_nodes_dropped)
{
    cr_expect_str_eq(
        graphs_agree("inputs: {x: {shape: [90, 80]}}\nconstants: {w: {shape: [80, 90]}}\n"
                     "nodes: [{name: t, op: transpose, in: w}, {name: dead, op: relu, in: x},"
                     " {name: y, op: add, in: [x, t]}]\noutputs: [y]\n"),
        "y");
}

Test(rewrite, channels_stay_last_through_split_concat_softmax_and_pooling)
{
    expect_steps(
        "{name: c, " CONV "}, {name: [a, b], op: split}, {name: j, op: concat, in: [b, x, a]},"
        "{name: s, op: softmax, axis: 1}, {name: p, op: global_avg_pool}, {name: f, op: flatten}",
        "f", "~c | c | a | j | s | p");
}

Test(rewrite, written_transposes_cancel_against_the_layout)
{
    expect_steps("{name: t, op: transpose, perm: [0, 3, 1, 2]}, {name: c, " CONV "},"
                 "{name: u, op: transpose, perm: [0, 2, 3, 1]}",
                 "u", "c");
    expect_steps("{name: t, op: transpose, perm: [1, 2, 3, 0]}, {name: u, op: transpose, perm: [1, "
                 "0, 2, 3]}",
                 "u", "u");
}

Test(rewrite, what_the_cpu_refuses_falls_back_unless_that_is_forbidden)
{
    const char *unpinned = "inputs: {x: {shape: [2, 2], type: i16}}\n"
                           "nodes: [{name: y, op: matmul, in: [x, x]}]\noutputs: [y]\n";
    const char *pinned = "inputs: {x: {shape: [2, 2], type: i16}}\n"
                         "nodes: [{name: y, op: matmul, in: [x, x], backend: cpu}]\noutputs: [y]\n";
    const acl_node_info *node = acl_plan_node(graphs_check(unpinned), 0);
    cr_expect_str_eq(node->backend, "reference");
    cr_expect(strstr(node->reason, "unsupported on cpu"));
    EXPECT_REFUSAL(graphs_prepare(pinned), "pinned to cpu");
    acl_options_set_fallback(graphs_options, false);
    EXPECT_REFUSAL(graphs_prepare(unpinned), "would fall back to reference");
}

Test(rewrite, neon_is_the_cpu_only_on_arm)
{
    const char *graph = graph_of("{name: r, op: relu, backend: neon}", "r");
    acl_options_set_target(graphs_options, "cortex-a53");
    cr_expect_str_eq(acl_plan_node(graphs_check(graph), 0)->backend, "cpu");
    acl_options_set_target(graphs_options, "x86-64-v3");
    EXPECT_REFUSAL(acl_plan_node(graphs_check(graph), 0)->backend, "no NEON");
}

#define SUMS                                                                                       \
    "{name: [q, step, zero], op: dynamic_quantize},"                                               \
    "{name: g, op: gemm_lowp, in: [q, {value: [1, -2, 3, 4, -5, 6], shape: [6, 1], type: i8}],"    \
    " a_zero_point: zero, out: {type: i32}}, {name: c, op: cast, to: f32},"

Test(rewrite, integer_sums_take_their_scale_bias_residual_and_activation)
{
    expect_steps(SUMS
                 "{name: m, op: mul, in: [step, c]}, {name: b, op: add, in: [m, {value: [7]}]},"
                 "{name: t, op: reduce_max, in: x, axes: 3}, {name: r, op: add, in: [t, b]}, "
                 "{name: a, op: gelu}",
                 "a", "q | t | g+c+m+b+r+a");
}

Test(rewrite, integer_sums_take_no_factor_for_each_row_and_no_term_that_widens_them)
{
    expect_steps(SUMS "{name: m, op: mul, in: [c, {value: [1, 2, 3, 4, 5], shape: [5, 1]}]}", "m",
                 "q | g | c | m");
    expect_steps(SUMS "{name: m, op: mul, in: [c, step]}, {name: r, op: add, in: [m, x]}", "r",
                 "q | g+c+m | r");
}

Test(rewrite, bytes_that_are_read_as_wider_elements_are_aligned_for_them)
{
    static const char graph[] =
        "inputs: {x: {shape: [12], type: u8}}\n"
        "nodes: [{name: s, op: slice, starts: %d, ends: %d}, {op: bitcast, to: i32},"
        " {name: y, op: neg}]\noutputs: [y]\n";
    cr_expect_str_eq(graphs_agree(acl_format(files_arena, graph, 1, 5)), "s | y");
    cr_expect_str_eq(graphs_agree(acl_format(files_arena, graph, 4, 8)), "y");
}
