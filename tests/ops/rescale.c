/* The quantised operators other than the GEMMs, on numbers that can be worked out on paper. */

#include "tests/support/graphs.h"

TestSuite(op_rescale, .init = graphs_begin, .fini = graphs_end);

/* a stands for -1.5 0 0.5 1.5 2.5 126, b for -1 0.25 2, and m for 1 2 4 6. */
static const char *graph_of(const char *node)
{
    return acl_format(
        files_arena,
        "inputs: {x: {shape: [1]}}\n"
        "constants:\n"
        "  a: {shape: [2, 3], type: u8, scale: 0.5, zero_point: 3, value: [0, 3, 4, 6, 8, 255]}\n"
        "  b: {shape: [1, 3], type: i8, scale: 0.25, zero_point: -2, value: [-6, -1, 6]}\n"
        "  m: {shape: [1, 1, 4], type: i8, scale: 1, zero_point: -9, value: [-8, -7, -5, -3]}\n"
        "  logs: {shape: [3], type: i16, scale: 0.6931472, value: [7, 7, 8]}\n"
        "  each: {shape: [2], type: i8, scale: [1, 2], axis: 0, value: [1, 1]}\n"
        "  plain: {shape: [1], type: u8, value: [200]}\n"
        "nodes: [{name: y, op: %s}]\noutputs: [y]\n",
        node);
}

/* `wanted` is the type, and the real numbers that the elements stand for. */
static void gives(const char *node, const char *wanted)
{
    const acl_tensor *y = acl_executor_output(graphs_run(graph_of(node)), 0);
    const char *got = acl_type_name(y->type);
    for (size_t i = 0; i < y->count; i++)
        got = acl_format(files_arena, "%s %g", got, acl_tensor_element(y, i));
    cr_expect_str_eq(got, wanted, "%s gives %s, not %s", node, got, wanted);
}

static void refuses(const char *node, const char *words)
{
    EXPECT_REFUSAL(graphs_prepare(graph_of(node)), words);
}

#define FINE ", out: {type: i16, scale: 0.125}"
#define WHOLE ", out: {type: i8, scale: 1, zero_point: 5}"

Test(op_rescale, arithmetic_broadcasts_and_takes_the_encoding_in_out)
{
    gives("add, in: [a, b]" FINE, "i16 -2.5 0.25 2.5 0.5 2.75 128");
    gives("sub, in: [b, a]" FINE, "i16 0.5 0.25 1.5 -2.5 -2.25 -124");
    gives("mul, in: [a, b]" FINE, "i16 1.5 0 1 -1.5 0.625 252");
    gives("min, in: [a, b]" FINE, "i16 -1.5 0 0.5 -1 0.25 2");
    gives("max, in: [a, b]" FINE, "i16 -1 0.25 2 1.5 2.5 126");
}

Test(op_rescale, arithmetic_rounds_ties_to_even_and_clamps)
{
    gives("add, in: [a, b]", "u8 -1.5 0 2.5 0.5 3 126");
    gives("add, in: [a, b]" WHOLE, "i8 -2 0 2 0 3 122");
    gives("add, in: [a, b], activation: relu6" WHOLE, "i8 0 0 2 0 3 6");
}

Test(op_rescale, a_literal_is_the_real_number_that_it_says)
{
    gives("mul, in: [a, {value: 0.25}]" FINE, "i16 -0.375 0 0.125 0.375 0.625 31.5");
    gives("sub, in: [{value: 1}, b]", "i8 2 0.75 -1");
    gives("clip, in: [a, {value: 0.5}, {value: 2}]", "u8 0.5 0.5 0.5 1.5 2 2");
    gives("pad, in: [b, {value: 1.5}], pads: [0, 1, 0, 0]", "i8 1.5 -1 0.25 2");
    gives("pad, in: b, pads: [0, 1, 0, 0]", "i8 0 -1 0.25 2");
}

Test(op_rescale, functions_apply_to_the_real_numbers)
{
    gives("relu, in: b", "i8 0 0.25 2");
    gives("neg, in: b" FINE, "i16 1 -0.25 -2");
    gives("floor, in: b", "i8 -1 0 2");
    gives("sigmoid, in: b" FINE, "i16 0.25 0.5 0.875");
    gives("sqrt, in: b", "i8 0 0.5 1.5");
}

Test(op_rescale, concat_requantises_its_parts)
{
    gives("concat, in: [b, a], axis: 0", "i8 -1 0.25 2 -1.5 0 0.5 1.5 2.5 32.25");
    gives("concat, in: [b, b]" WHOLE, "i8 -1 0 2 -1 0 2");
}

Test(op_rescale, pools_take_padding_as_zero_and_not_as_a_stored_zero)
{
    gives("avg_pool, in: m, kernel: 2", "i8 2 5");
    gives("avg_pool, in: m, kernel: 2, pad: 1" FINE, "i16 1 3 6");
    gives("avg_pool, in: m, kernel: 2, pad: 1, count_include_pad: true" FINE, "i16 0.5 3 3");
    gives("global_avg_pool, in: m" FINE, "i16 3.25");
    gives("max_pool, in: m, kernel: 2" FINE, "i16 2 6");
    gives("global_max_pool, in: m", "i8 6");
}

Test(op_rescale, reductions_and_searches)
{
    gives("reduce_sum, in: a, axes: 1" FINE, "i16 -1 130");
    gives("reduce_mean, in: a, axes: 0" FINE, "i16 0 1.25 63.25");
    gives("reduce_min, in: a, axes: 1" WHOLE, "i8 -2 2");
    gives("reduce_max, in: a", "u8 126");
    gives("arg_max, in: b, axis: 1", "i64 2");
}

Test(op_rescale, resize_interpolates_before_it_rounds)
{
    gives("resize, in: m, axes: 2, sizes: 7, mode: linear, coordinates: align_corners" FINE,
          "i16 1 1.5 2 3 4 5 6");
    gives("resize, in: b, axes: 1, sizes: 6" WHOLE, "i8 -1 -1 0 0 2 2");
}

Test(op_rescale, softmax_shares_out_one)
{
    gives("softmax, in: logs, out: {type: u8, scale: 0.00390625}", "u8 0.25 0.25 0.5");
}

Test(op_rescale, what_cannot_be_done_names_the_remedy)
{
    refuses("add, in: [a, x]", "`dequantize` the one, or `quantize` the other");
    refuses("add, in: [plain, a]", "is quantised, but 'plain'");
    refuses("add, in: [a, b], activation: tanh", "make `tanh` a node of its own");
    refuses("relu, in: each", "put a `requantize` before it");
    refuses("clip, in: [a, plain]", "give `min` as a number");
    refuses("relu, in: a, out: {type: i32, scale: 1}", "8 or 16 bits");
    refuses("div, in: [a, a]", "is quantised u8");
}

Test(op_rescale, a_chain_of_them_runs_tuned_and_is_not_fused_as_floats_are)
{
    const char *steps =
        graphs_agree("inputs: {x: {shape: [1, 5, 6, 6], type: u8, scale: 0.05, zero_point: 120}}\n"
                     "nodes:\n"
                     "- {name: big, op: resize, in: x, axes: [2, 3], sizes: [9, 9], mode: linear}\n"
                     "- {name: mean, op: global_avg_pool, in: big, out: {type: i8, scale: 0.01}}\n"
                     "- {name: gated, op: mul, in: [big, mean], out: {type: i8, scale: 0.02}}\n"
                     "- {name: squashed, op: tanh, in: gated, out: {type: i8, scale: 0.01}}\n"
                     "- {name: y, op: max_pool, in: squashed, kernel: 2, out: {type: u8, scale: "
                     "0.005, shape: [1, 5, 4, 4]}}\n"
                     "outputs: [y]\n");
    cr_expect(strstr(steps, "gated | squashed"), "%s", steps);
}
