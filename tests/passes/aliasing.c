/* Data that does not move: parts that lie inside a whole, steps in place, and fused movers. */

#include "tests/support/graphs.h"

TestSuite(aliasing, .init = graphs_begin, .fini = graphs_end);

static const char *graph_of(const char *shape, const char *nodes, const char *outputs)
{
    return acl_format(files_arena, "inputs: {x: {shape: [%s]}}\nnodes: [%s]\noutputs: [%s]\n",
                      shape, nodes, outputs);
}

static void expect_steps(const char *shape, const char *nodes, const char *outputs,
                         const char *wanted)
{
    const char *graph = graph_of(shape, nodes, outputs), *steps = graphs_agree(graph);
    cr_expect_str_eq(steps, wanted, "got '%s' for %s", steps, graph);
    cr_expect_str_eq(graphs_steps(graphs_check(graph)), wanted, "checking plans otherwise: %s",
                     graph);
}

#define POOL "{name: p, op: avg_pool, kernel: 2}"

Test(aliasing, every_algorithm_of_convolution_writes_into_a_concat)
{
    static const char *const shapes[] = {"2, 3, 21, 20", "1, 32, 24, 25", "1, 64, 7, 7",
                                         "1, 300, 4, 5"};
    for (size_t i = 0; i < ACL_COUNT(shapes); i++)
        expect_steps(shapes[i],
                     "{name: a, op: conv, in: x, filters: 19, kernel: 1, activation: silu},"
                     "{name: b, op: conv, in: x, filters: 64, kernel: 3, pad: 1, activation: tanh},"
                     "{name: c, op: conv, in: x, filters: 8, kernel: 5, pad: 2},"
                     "{name: j, op: concat, in: [a, b, c], axis: 1}",
                     "j", "~a | a | b | c | ~j");
}

Test(aliasing, a_part_that_something_else_reads_is_copied)
{
#define TWO                                                                                        \
    "{name: a, op: conv, filters: 5, kernel: 1}, {name: b, op: conv, filters: 3, kernel: 1},"
    expect_steps("1, 4, 5, 6", TWO "{name: j, op: concat, in: [a, b], axis: 1}", "j",
                 "~a | a | b | j | ~j");
}

static const char cut_and_joined[] =
    "{name: t, op: tanh}, {name: [a, b], op: split, axis: 0}, {name: c, op: relu, in: a},"
    "{name: s, op: slice, in: b, starts: 1, ends: 2, axes: 1}, {name: d, op: sigmoid},"
    "{name: j, op: concat, in: [d, c], axis: 1}";

Test(aliasing, contiguous_parts_need_no_step)
{
    expect_steps("2, 3, 7", cut_and_joined, "j", "t | c | d");
    expect_steps("2, 3, 7", cut_and_joined, "j, b, t, a", "t | c | d");
    expect_steps("2, 3, 7", cut_and_joined, "j, c", "t | c | d | j");
}

Test(aliasing, parts_on_a_device_alias_only_if_they_are_aligned)
{
    graphs_need_opencl();
    const char *aligned = graphs_agree(graph_of("2, 3, 64", cut_and_joined, "j"));
    cr_expect(strstr(aligned, "| t | c | d | ~j"), "%s", aligned);
    const char *odd = graphs_agree(graph_of("2, 3, 7", cut_and_joined, "j"));
    cr_expect(strstr(odd, "| t | a | c | s | d | j |"), "%s", odd);
}

Test(aliasing, a_batch_norm_takes_its_activation_on_a_device_too)
{
    graphs_need_opencl();
    cr_expect(strstr(
        graphs_agree(graph_of("2, 3, 7", "{name: n, op: batch_norm}, {name: r, op: relu}", "r")),
        "n+r"));
}

Test(aliasing, a_step_overwrites_an_operand_only_if_that_dies)
{
    const char *chain =
        "{name: a, op: tanh}, {name: b, op: sigmoid}, {name: c, op: add, in: [b, x]}";
    const uint64_t each = 1024 * sizeof(float);
    graphs_agree(graph_of("1024", chain, "a, c"));
    cr_expect_eq(acl_plan_peak_bytes(graphs_check(graph_of("1024", chain, "c"))), 2 * each);
    cr_expect_eq(acl_plan_peak_bytes(graphs_check(graph_of("1024", chain, "a, c"))), 3 * each);
}

Test(aliasing, a_concat_its_shuffle_and_the_cuts_of_that_are_one_step)
{
#define SHUFFLED                                                                                   \
    "{name: c, op: conv, filters: 14, kernel: 1}, {name: j, op: concat, in: [x, c], axis: 1},"     \
    "{name: s, op: channel_shuffle, groups: 2},"
#define CUT(name, start, end)                                                                      \
    "{name: " name ", op: slice, in: s, axes: 1, starts: " start ", ends: " end "},"
#define PRODUCT "{name: m, op: mul, in: [a, b]}"
    expect_steps("2, 14, 3, 5", SHUFFLED POOL, "p", "~c | c | j+s | p | ~p");
    expect_steps("2, 14, 3, 5", SHUFFLED "{name: [a, b], op: split, axis: 1}," PRODUCT, "m",
                 "~c | c | j+s+a | m | ~m");
    expect_steps("2, 14, 3, 5", SHUFFLED CUT("a", "22", "28") CUT("b", "2", "8") PRODUCT, "m",
                 "~c | c | j+s+a+b | m | ~m");
    expect_steps("2, 14, 3, 5", SHUFFLED CUT("a", "0", "6") CUT("b", "1", "7") PRODUCT, "m",
                 "~c | c | j+s | a | b | m | ~m");
}

Test(aliasing, a_zip_moves_elements_of_every_size)
{
    static const char *const types[] = {"u8", "i16", "i32"};
    for (size_t i = 0; i < ACL_COUNT(types); i++)
        cr_expect_str_eq(
            graphs_agree(acl_format(
                files_arena,
                "inputs: {x: {shape: [1, 2, 3, 19], type: %s}, z: {shape: [1, 2, 3, 19], type: "
                "%s}}\n"
                "nodes: [{name: j, op: concat, in: [x, z], axis: 3},"
                " {name: s, op: channel_shuffle, groups: 2, layout: nhwc}]\noutputs: [s]\n",
                types[i], types[i])),
            "j+s");
}

Test(aliasing, a_reduction_that_drops_axes_needs_no_transpose)
{
    expect_steps("2, 4, 5, 6",
                 "{name: c, op: conv, filters: 7, kernel: 1},"
                 "{name: m, op: reduce_mean, axes: [2, 3], keep_dims: false}",
                 "m", "~c | c | m");
}

Test(aliasing, a_layer_takes_in_what_follows_a_transpose_that_cancels)
{
    expect_steps(
        "2, 4, 5, 6",
        "{name: c, op: conv, filters: 3, kernel: 1}, {op: transpose, perm: [0, 2, 3, 1]},"
        "{name: f, op: fully_connected, units: 3}, {name: t, op: transpose, perm: [0, 3, 1, 2]},"
        "{name: m, op: mul, in: [t, {value: [1, 2, 3], shape: [3, 1, 1]}]},"
        "{name: a, op: add, in: [m, c]}",
        "a", "~c | c | f+m+a | ~a");
}

Test(aliasing, a_layer_takes_in_a_difference_and_a_quotient)
{
    expect_steps(
        "2, 4, 5, 6",
        "{name: c, op: conv, filters: 3, kernel: 1}, {name: s, op: sub, in: [c, {value: 2}]},"
        "{name: d, op: div, in: [s, {value: [1, 2, 3], shape: [3, 1, 1]}]}",
        "d", "~c | c+s+d | ~c");
}
