/* Models that are written in f16, and f32 models under half precision, on the cpu. */

#include <math.h>

#include "tests/support/graphs.h"

static void begin(void)
{
    graphs_begin();
    acl_options_set_backend(graphs_options, "cpu");
    acl_options_set_fallback(graphs_options, false);
}

TestSuite(precision, .init = begin, .fini = graphs_end);

#define NETWORK(type)                                                                              \
    "inputs: {x: {shape: [1, 8, 1, 1], type: " type "}}\n"                                         \
    "nodes:\n"                                                                                     \
    "- {name: a, op: conv, filters: 8, kernel: 1}\n"                                               \
    "- {name: n, op: batch_norm}\n"                                                                \
    "- {name: r, op: relu}\n"                                                                      \
    "- {name: p, op: max_pool, kernel: 1}\n"                                                       \
    "- {name: b, op: conv, filters: 8, kernel: 1}\n"                                               \
    "- {name: y, op: softmax, axis: 1}\n"                                                          \
    "outputs: [y]\n"

static const char *steps_on(const char *target, const char *graph)
{
    acl_options_set_target(graphs_options, target);
    const acl_plan *plan = graphs_check(graph);
    cr_assert_not_null(plan);
    return graphs_steps(plan);
}

Test(precision, an_f16_model_fuses_as_f32_does_and_is_cast_only_at_its_ends)
{
    const char *steps = "~a | a+n+r | p | b | y | ~y";
    cr_expect_str_eq(steps_on("x86-64-v3", NETWORK("f16")), steps);
    cr_expect_str_eq(steps_on("cortex-a76", NETWORK("f16")), steps);
}

Test(precision, an_f16_model_agrees_with_the_reference_and_keeps_its_types)
{
    const acl_tensor *got = acl_executor_output(graphs_run(NETWORK("f16")), 0);
    acl_options_set_backend(graphs_options, "reference");
    const acl_tensor *wanted = acl_executor_output(graphs_run(NETWORK("f16")), 0);
    cr_assert_eq(got->type, ACL_F16);
    for (size_t i = 0; i < got->count; i++)
        cr_expect(fabs(acl_tensor_element(got, i) / acl_tensor_element(wanted, i) - 1) < 5e-3);
}

Test(precision, a_written_cast_to_f16_still_rounds)
{
    const acl_tensor *y = acl_executor_output(graphs_run("inputs: {x: {shape: [4]}}\n"
                                                         "nodes:\n"
                                                         "- {op: mul, in: [x, {value: 0}]}\n"
                                                         "- {name: zero, op: abs}\n"
                                                         "- {op: add, in: [zero, {value: 2049}]}\n"
                                                         "- {name: h, op: cast, to: f16}\n"
                                                         "- {op: sub, in: [h, {value: 2000}]}\n"
                                                         "- {name: y, op: cast, to: i32}\n"
                                                         "outputs: [y]\n"),
                                              0);
    cr_expect_eq(acl_tensor_element(y, 0), 48);
}

Test(precision, halves_last_from_product_to_product_where_the_cpu_has_them)
{
    acl_options_set_precision(graphs_options, "f16");
    cr_expect_str_eq(steps_on("cortex-a76", NETWORK("f32")), "~a | a+n+r | p | b | ~y | y");
    cr_expect_str_eq(steps_on("cortex-a76", NETWORK("f16")), "a+n+r | p | b | ~y | y | ~y");
    cr_expect_str_eq(steps_on("cortex-a53", NETWORK("f32")), "a+n+r | p | b | y");
    cr_expect_str_eq(steps_on("x86-64-v4", NETWORK("f32")), "a+n+r | p | b | y");
}

Test(precision, what_is_quantised_further_on_stays_in_f32)
{
    acl_options_set_precision(graphs_options, "f16");
    acl_options_set_fallback(graphs_options, true);
    cr_expect_str_eq(steps_on("cortex-a76",
                              "inputs: {x: {shape: [1, 8]}}\n"
                              "nodes:\n"
                              "- {name: a, op: fully_connected, units: 8}\n"
                              "- {name: y, op: quantize, out: {type: i8, scale: 0.1}}\n"
                              "outputs: [y]\n"),
                     "a | y");
}

Test(precision, an_f16_model_stays_in_halves_on_a_device)
{
    acl_options_set_backend(graphs_options, "opencl");
    /* The two steps that serve are the transfers. */
    cr_expect_str_eq(steps_on("adreno-650", NETWORK("f16")), "~a | a+n+r | p | b | y | ~y");
}

Test(precision, a_shape_that_depends_on_the_type_is_kept)
{
    acl_options_set_fallback(graphs_options, true);
    const acl_executor *executor =
        graphs_run("inputs: {x: {shape: [7, 8], type: f16}}\n"
                   "nodes: [{op: tanh}, {name: y, op: transpose_1xw}]\noutputs: [y]\n");
    cr_expect_eq(acl_executor_output(executor, 0)->shape[0], 1); /* 8 f16 numbers are 16 bytes */
}

Test(precision, a_shape_that_depends_on_the_type_is_kept_on_a_device)
{
    graphs_need_opencl();
    acl_options_set_precision(graphs_options, "f16");
    const acl_executor *executor =
        graphs_run("inputs: {x: {shape: [7, 8]}}\n"
                   "nodes: [{op: tanh}, {name: y, op: transpose_1xw}]\noutputs: [y]\n");
    cr_expect_eq(acl_executor_output(executor, 0)->shape[0], 2); /* 4 floats are 16 bytes */
}

Test(precision, an_f16_node_that_is_pinned_to_the_cpu_runs_beside_the_reference)
{
    graphs_agree("inputs: {x: {shape: [2, 2], type: f16}}\n"
                 "nodes: [{op: matmul, in: [x, x], backend: cpu}, {name: y, op: tanh}]\n"
                 "outputs: [y]\n");
}
