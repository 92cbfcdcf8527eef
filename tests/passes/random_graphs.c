/* Random graphs give the same on the tuned back ends as on the reference, simplified or not. */

#include "tests/support/phrases.h"

TestSuite(random_graphs, .init = graphs_begin, .fini = graphs_end);

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long phrases take several lines */
static const char *const phrases[] = {
    "op: conv, in: X, filters: <1-20>, kernel: <1-3>, stride: <1-2>, pad: (0|1|same|half)",
    "op: conv, in: X, filters: C, kernel: (1|3), pad: half, bias: (true|false); op: batch_norm",
    "op: conv, in: X, filters: C, kernel: 3, pad: 1; op: add, in: [Z, P]; op: (relu|silu|identity)",
    "op: conv, in: X, filters: C, groups: C, kernel: (3|5), stride: <1-2>, pad: same; op: relu6",
    "op: conv, in: X, filters: (8|16), groups: (2|4), kernel: <1-3>, dilation: <1-2>, pad: same",
    "op: conv, in: X, filters: C, kernel: 1; op: (mul|add|sub), in: [P, K]; op: hard_swish",
    "op: conv, in: X, filters: <1-9>, kernel: <1-3>, layout: nhwc, activation: (none|tanh)",
    "op: pad, in: X, axes: [-2, -1], pads: [<0-2>, <0-2>, <0-2>, <0-2>], mode: "
    "(constant|constant|edge);"
    " op: conv, filters: 5, kernel: <1-3>, stride: <1-2>, pad: <0-1>",
    "op: conv_transpose, in: X, filters: <1-9>, kernel: <1-4>, stride: <1-2>, pad: <0-1>;"
    " op: (batch_norm|relu)",
    "op: (max_pool|avg_pool), in: X, kernel: <2-3>, stride: <1-2>, pad: <0-1>, ceil_mode: "
    "(true|false)",
    "op: (global_avg_pool|global_max_pool), in: X; op: hard_sigmoid; op: mul, in: [X, P]",
    "op: fully_connected, in: X, units: <1-20>; op: (batch_norm|gelu|identity)",
    "op: matmul, in: [X, Y]",
    "op: transpose, in: X, perm: O",
    "op: transpose, in: X, perm: O; op: (tanh|layer_norm|softmax)",
    "op: (batch_norm|layer_norm|rms_norm|instance_norm), in: X",
    "op: group_norm, in: X, groups: <1-4>",
    "op: (relu|relu6|leaky_relu|sigmoid|tanh|silu|gelu|hard_swish|elu|mish|abs|neg|erf), in: X",
    "op: clip, in: X, min: -1, max: (0|2)",
    "op: (sigmoid|hard_sigmoid), in: X; op: mul, in: [X, P]",
    "op: (add|sub|mul|min|max|prelu), in: [X, (Y|Z|K)]",
    "op: (add|sub|mul), in: [K, X]; op: (relu|tanh)",
    "op: sigmoid, in: Z; op: add, in: [P, {value: 1}]; op: div, in: [X, P]",
    "op: (softmax|log_softmax|lp_norm|cumsum), in: X, axis: A",
    "op: (reduce_mean|reduce_sum|reduce_max|reduce_l2), in: X, axes: (A|[A, A]), keep_dims: "
    "(true|false)",
    "op: concat, in: [X, (Y|Z), (X|Z)], axis: A",
    "op: slice, in: X, starts: (0|1|-3), ends: (2|-1|100), axes: A, steps: <1-2>",
    "op: slice, in: X, starts: -1, ends: -100, axes: A, steps: -1",
    "op: pad, in: X, axes: A, pads: [<0-2>, <0-2>], mode: (constant|reflect|edge|wrap)",
    "op: gather, in: [X, {value: [0, -1, 0], type: i64}], axis: A",
    "op: resize, in: X, axes: [-2, -1], scales: [(2|1.5|0.5), 2], mode: (nearest|linear|cubic)",
    "op: channel_shuffle, in: X, groups: <2-4>",
    "op: (depth_to_space|space_to_depth), in: X, block: 2, mode: (dcr|crd)",
    "op: reshape, in: X, shape: ([0, 0, -1]|[0, -1, 2, 2]|[0, 2, -1, 1, 2])",
    "op: unsqueeze, in: X, axes: A",
    "op: (flatten|identity|squeeze), in: X",
    "op: shape, in: Z; op: reshape, in: X, shape: {from: P}",
    "op: shape, in: Y, start: -2; op: resize, in: X, axes: [-2, -1], sizes: {from: P}",
    "op: shape, in: Y, start: -1; op: slice, in: X, starts: 0, ends: {from: P}, axes: A",
    "op: shape, in: X, start: -2; op: mod, in: [P, {value: 3}];"
    " op: pad, in: X, axes: -1, pads: {from: P}; op: conv, filters: 4, kernel: <1-3>",
    "op: size, in: Y; op: cast, to: f32; op: sqrt; op: (div|add), in: [X, P]",
    "op: shape, in: X, start: -1; op: range, in: {value: 0.5}, limit: {from: P}; op: cos;"
    " op: (add|mul), in: [X, P]",
    "op: shape, in: X; op: expand, in: K, shape: {from: P}; op: concat, in: [P, X], axis: A",
    "op: greater, in: [X, {value: -100}]; op: non_zero; op: cast, to: f32;"
    " op: reduce_max, keep_dims: false; op: add, in: [X, P]",
    "op: less, in: [X, {value: 1e9}]; op: cast, to: i64; op: reduce_max, keep_dims: false;"
    " op: slice, in: X, starts: {from: P}, ends: 99, axes: A; op: abs;"
    " op: reduce_sum, keep_dims: false; op: add, in: [X, P]",
    "op: attention, in: [X, Z, Z]",
    "op: conv, in: X, filters: C, kernel: 1; op: (sub|div), in: [P, {value: (3|-0.5)}]; op: relu",
    "op: batch_norm, in: X; op: (relu|silu|hard_sigmoid)",
    "op: conv, in: X, filters: <1-40>, kernel: (1|3), pad: half, activation: (none|relu|silu);"
    " op: conv, in: X, filters: (3|16|32), kernel: (1|3|5), pad: half;"
    " op: concat, in: ([Q, P]|[P, X, Q]|[Z, Q, P]), axis: 1",
    "op: tanh, in: X; op: flatten; op: neg, in: Z; op: flatten; op: concat, in: [R, P], axis: "
    "<0-1>",
    "op: conv, in: X, filters: C, kernel: 1; op: concat, in: [(X|Z), P], axis: 1;"
    " op: channel_shuffle, groups: 2; op: slice, starts: (0|1|2), ends: (4|-2|99), axes: 1",
    "op: global_avg_pool, in: X; op: mul, in: [X, P]; op: add, in: [P, X]",
    "op: add, in: [X, {value: 3}]; op: relu6; op: mul, in: [P, (X|Z)]; op: div, in: [P, {value: "
    "6}]",
    "op: transpose, in: Z, perm: ([0, 2, 1]|[0, 1, 3, 2]); op: matmul, in: [X, P];"
    " op: (mul|div|add), in: [P, {value: 0.25}]; op: softmax, axis: (-1|-1|A); op: matmul, in: [P, "
    "Z]",
    "op: transpose, in: X, perm: [0, 2, 1, 3]; op: transpose, in: Z, perm: ([0, 2, 3, 1]|O);"
    " op: matmul, in: [Q, P]; op: softmax, axis: -1; op: matmul, in: [P, S]",
    "op: transpose, in: X, perm: [0, 2, 3, 1]; op: fully_connected, units: C;"
    " op: transpose, perm: [0, 3, 1, 2]; op: mul, in: [P, K]; op: add, in: [P, Z]",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const phrase_book book = {phrases, ACL_COUNT(phrases)};

Test(random_graphs, give_on_the_cpu_what_the_reference_gives)
{
    acl_options_set_backend(graphs_options, "cpu");
    phrases_compare(&book, 150);
}

Test(random_graphs, give_after_any_reshapes_what_a_fresh_executor_gives)
{
    acl_options_set_backend(graphs_options, "cpu");
    phrases_reshape(&book, 150);
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const char *const transformer_phrases[] = {
    "op: fully_connected, in: X, units: (8|16)",
    "op: fully_connected, in: X, units: N, bias: (true|false), activation: (none|silu|gelu|relu);"
    " op: fully_connected, in: X, units: N, bias: (true|false), activation: (none|none|tanh);"
    " op: (mul|mul|add), in: ([Q, P]|[P, Q])",
    "op: fully_connected, in: X, units: <1-9>, transposed: (true|false);"
    " op: fully_connected, in: X, units: <1-9>, transposed: (true|false);"
    " op: concat, in: [P, Q], axis: -1",
    "op: fully_connected, in: X, units: 8; op: fully_connected, in: X, units: (4|8);"
    " op: fully_connected, in: X, units: (4|8);"
    " op: attention, in: ([R, Q, P]|[P, Q, R]|[R, P, P]), heads: 2, causal: (true|false)",
    "op: transpose, in: W[N, L]@, perm: [1, 0]; op: (identity|tanh); op: matmul, in: [X, P]",
    "op: slice, in: X, starts: 0, ends: (2|4|8), axes: -1; op: (silu|sigmoid|leaky_relu);"
    " op: slice, in: X, starts: (2|4|8|-4), ends: (8|999), axes: -1; op: mul, in: [P, Q]",
    "op: slice, in: X, starts: 0, ends: 4, axes: -1; op: slice, in: X, starts: (4|-4), ends: "
    "(8|99), axes: "
    "-1; op: neg; op: concat, in: [P, R], axis: -1; op: mul, in: [P, {value: [1, 2, 3, 4, 1, 2, 3, "
    "(4|4|5)]}]; op: mul, in: [X, {value: [4, 0, 1, 2, 4, 0, 1, 2]}]; op: add, in: [P, Q]",
    "op: concat, in: [X, X, X], axis: 1; op: unsqueeze, in: Z, axes: (1|2|2);"
    " op: tile, repeats: ([1, 1, 3, 1, 1]|[1, 3, 1, 1, 1]); op: shape, in: R;"
    " op: reshape, in: Q, shape: {from: P}; op: attention, in: [(P|P|S), P, P]",
    "op: transpose, in: Z, perm: ([0, 2, 1]|[0, 1, 3, 2]); op: matmul, in: [X, P];"
    " op: softmax, axis: -1; op: not_equal, in: [P, P]; op: where, in: [P, {value: 0.0}, Q];"
    " op: matmul, in: [P, Z]",
    "op: transpose, in: X, perm: ([0, 2, 1, 3]|O); op: shape, in: (P|Z); op: reshape, in: Q, "
    "shape: "
    "{from: P}",
    "op: transpose, in: Z, perm: ([0, 2, 1]|[0, 1, 3, 2]); op: matmul, in: [X, P];"
    " op: greater, in: [K, {value: 1.0}]; op: where, in: ([P, Q, {value: -3e38}]|[P, {value: "
    "-3e38}, Q]);"
    " op: (add|max), in: [P, {value: (-2e30|1.5)}]; op: softmax, axis: -1; op: matmul, in: [P, Z]",
    "op: tanh, in: X; op: tanh, in: Z; op: (add|mul), in: [P, Q]",
    "op: shape, in: Y, start: -2, end: -1; op: slice, in: X, starts: 0, ends: {from: P}, axes: -1;"
    " op: shape, in: Y, start: -2, end: -1; op: slice, in: X, starts: 0, ends: {from: P}, axes: -1;"
    " op: concat, in: [P, R], axis: -1",
    "op: (rms_norm|layer_norm), in: X",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const phrase_book transformers = {transformer_phrases, ACL_COUNT(transformer_phrases)};

Test(random_graphs, of_transformers_give_what_the_reference_gives)
{
    acl_options_set_backend(graphs_options, "cpu");
    phrases_compare(&transformers, 150);
}

Test(random_graphs, of_transformers_give_after_any_reshapes_what_a_fresh_executor_gives)
{
    acl_options_set_backend(graphs_options, "cpu");
    phrases_reshape(&transformers, 150);
}

static void normalise_equal_numbers(void)
{
    graphs_agree("inputs: {x: {shape: [2, 6, 7, 13]}}\n"
                 "nodes:\n"
                 "- {op: sub, in: [x, x], name: zeros}\n"
                 "- {op: add, in: [zeros, {value: 123.456}], name: equal}\n"
                 "- {op: layer_norm, in: equal, name: rows}\n"
                 "- {op: group_norm, in: equal, groups: 2, name: planes}\n"
                 "- {op: group_norm, in: equal, groups: 13, layout: nhwc, name: columns}\n"
                 "outputs: [rows, planes, columns]\n");
}

Test(random_graphs, norms_of_equal_numbers_are_their_biases_on_the_cpu)
{
    acl_options_set_backend(graphs_options, "cpu");
    normalise_equal_numbers();
}

Test(random_graphs, norms_of_equal_numbers_are_their_biases_on_opencl)
{
    graphs_need_opencl();
    normalise_equal_numbers();
}

/* Few, because a driver may take seconds to compile for each. */
Test(random_graphs, give_on_opencl_what_the_reference_gives)
{
    graphs_need_opencl();
    phrases_compare(&book, 2);
}

Test(random_graphs, give_after_reshapes_on_opencl_what_a_fresh_executor_gives)
{
    graphs_need_opencl();
    phrases_reshape(&book, 2);
}
