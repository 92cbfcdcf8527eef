/* quantize, dequantize, requantize, dynamic_quantize and reinterpret, and the rules that fuse them.
 */

#include "tests/support/graphs.h"

TestSuite(op_quantize, .init = graphs_begin, .fini = graphs_end);

static const char *graph_of(const char *nodes)
{
    return acl_format(files_arena,
                      "inputs: {x: {shape: [1, 2, 3, 4]}}\n"
                      "constants:\n"
                      "  f: {shape: [2, 3], value: [0.25, 0.75, -1.25, 1000, -1000, .nan]}\n"
                      "  q: {shape: [2, 3], type: u8, scale: 0.5, zero_point: 3,\n"
                      "      value: [0, 3, 4, 6, 8, 255]}\n"
                      "  n: {shape: [2, 3], type: i8, value: [1, 2, 3, 4, 5, 6]}\n"
                      "  two: {shape: [2], value: [1, 10]}\n"
                      "  blocks: {shape: [2, 2], value: [1, 2, 3, 4]}\n"
                      "  zeros: {shape: [2], type: i8, value: [1, -1]}\n"
                      "  w: {shape: [4, 4, 3, 3], type: i8, scale: 0.002}\n"
                      "nodes: [%s]\noutputs: [y]\n",
                      nodes);
}

/* `wanted` is the type, and the real numbers that the elements stand for. */
static void gives(const char *nodes, const char *wanted)
{
    const acl_tensor *y = acl_executor_output(graphs_run(graph_of(nodes)), 0);
    const char *got = acl_type_name(y->type);
    for (size_t i = 0; i < y->count; i++)
        got = acl_format(files_arena, "%s %g", got, acl_tensor_element(y, i));
    cr_expect_str_eq(got, wanted, "%s gives %s, not %s", nodes, got, wanted);
}

static void refuses(const char *nodes, const char *words)
{
    EXPECT_REFUSAL(graphs_prepare(graph_of(nodes)), words);
}

#define Y "{name: y, op: "

Test(op_quantize, rounds_ties_to_even_saturates_and_takes_nan_as_zero)
{
    gives(Y "quantize, in: f, out: {type: i8, scale: 0.5, zero_point: 1}}", "i8 0 1 -1 63 -64.5 0");
    gives(Y "quantize, in: f, out: {type: i16, scale: [0.25, 10], axis: 0}}",
          "i16 0.25 0.75 -1.25 1000 -1000 0");
}

Test(op_quantize, scales_that_are_operands_go_with_plain_integers)
{
    gives(Y "quantize, in: [f, two, zeros], axis: 0}", "i8 1 2 0 99 -101 -1");
    gives(Y "quantize, in: [f, {value: 0.25}]}", "u8 1 3 0 255 0 0");
    gives(Y "dequantize, in: [n, two, zeros], axis: 0}", "f32 0 1 2 50 60 70");
    gives(Y "dequantize, in: [n, blocks], block_size: 2}", "f32 1 2 6 12 15 24");
}

Test(op_quantize, requantize_rounds_again_and_reinterpret_keeps_the_integers)
{
    gives(Y "dequantize, in: q, out: {type: f16}}", "f16 -1.5 0 0.5 1.5 2.5 126");
    gives(Y "requantize, in: q, out: {type: i8, scale: 1, zero_point: 7}}", "i8 -2 0 0 2 2 120");
    gives(Y "reinterpret, in: q, out: {type: u8}}", "u8 0 3 4 6 8 255");
    gives(Y "reinterpret, in: n, out: {type: i8, scale: 2, zero_point: 1}}", "i8 0 2 4 6 8 10");
}

Test(op_quantize, a_dynamic_range_always_holds_zero)
{
#define DYNAMIC "op: dynamic_quantize, in: [{value: "
    gives("{name: [y, s, z], " DYNAMIC "[-10.0, 0.0, 500.0]}]}", "u8 0 5 255");
    gives("{name: [a, y, z], " DYNAMIC "[10.0, 510.0]}]}", "f32 2");
    gives("{name: [a, s, y], " DYNAMIC "[-510.0, -1.0]}]}", "u8 255");
    gives("{name: [a, y], " DYNAMIC "[0.0, 0.0]}]}", "f32 1");
}

Test(op_quantize, mistakes_name_their_remedy)
{
    refuses(Y "quantize, in: f}", "`out: {type: i8, scale: 0.05, zero_point: 0}`");
    refuses(Y "quantize, in: f, out: {type: i8, scale: [1, 2], axis: 1}}", "2 scales for axis 1");
    refuses(Y "quantize, in: f, out: {type: i8, scale: [1, 2], axis: 5}}", "axis 5");
    refuses(Y "quantize, in: [f, two]}", "have the shape [3] for axis 1");
    refuses(Y "quantize, in: [f, ~, zeros]}", "needs a scale before it");
    refuses(Y "dequantize, in: n}", "has no scale");
    refuses(Y "dequantize, in: [q, two]}", "has a scale of its own");
    refuses(Y "reinterpret, in: q, out: {type: i8}}", "`out: {type: u8, scale: 0.05}`");
}

static void expect_steps(const char *nodes, const char *wanted)
{
    const char *steps = graphs_agree(graph_of(nodes));
    cr_expect_str_eq(steps, wanted, "got '%s' for %s", steps, nodes);
}

#define FINE "out: {type: i8, scale: 0.01, zero_point: 5}"
#define ENTER "{name: a, op: quantize, " FINE "}, "

Test(op_quantize, a_pair_cancels_or_becomes_one_step)
{
    expect_steps(ENTER "{name: d, op: dequantize}, " Y "quantize, " FINE "}", "a");
    expect_steps(ENTER "{name: d, op: dequantize}, " Y "quantize, out: {type: u8, scale: 0.03}}",
                 "a | d+y");
}

Test(op_quantize, a_clamp_is_fused_only_under_the_same_scale)
{
#define SUM ENTER "{name: s, op: add, in: [a, a]}, "
    expect_steps(SUM Y "clip, min: -0.123, max: 0.5}", "a | s+y");
    expect_steps(SUM Y "relu, out: {type: u8, scale: 0.03}}", "a | s | y");
}

Test(op_quantize, a_dequantised_convolution_takes_in_padding_and_a_clamp_but_no_curve)
{
#define CONV                                                                                       \
    ENTER "{name: p, op: pad, pads: [0, 1, 1, 0, 0, 1, 1, 0]}, "                                   \
          "{name: c, op: conv, in: [p, w], layout: nhwc, out: {type: f32}}, "
    expect_steps(CONV Y "relu}", "a | p+c+y");
    expect_steps(CONV Y "tanh}", "a | p+c | y");
    expect_steps(CONV Y "add, in: [c, x]}", "a | p+c | y");
}

Test(op_quantize, scales_per_channel_follow_a_change_of_layout)
{
    expect_steps("{name: c, op: conv, filters: 2, kernel: 1}, "
                 "{name: a, op: quantize, out: {type: i16, scale: [0.25, 0.5], axis: 1}}, " Y
                 "dequantize}",
                 "~c | c | a | y | ~y");
}
