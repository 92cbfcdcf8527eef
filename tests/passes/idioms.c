/* Operators that exporters spell out are recognised, and their near misses are not. */

#include <math.h>

#include "tests/support/graphs.h"

TestSuite(idioms, .init = graphs_begin, .fini = graphs_end);

/* The steps of nodes that read x and end in y, which must give what the reference does. */
static const char *steps_of(const char *shape, const char *nodes)
{
    return graphs_agree(acl_format(files_arena,
                                   "inputs: {x: {shape: [%s]}}\n"
                                   "constants: {w: {shape: [6]}, b: {shape: [6]}, "
                                   "mask: {shape: [5, 5]}}\nnodes: [%s]\noutputs: [y]\n",
                                   shape, nodes));
}

static void expect_one_step(const char *shape, const char *nodes)
{
    const char *steps = steps_of(shape, nodes);
    cr_expect(!strchr(steps, '|'), "got '%s' for %s", steps, nodes);
}

static void expect_several_steps(const char *shape, const char *nodes)
{
    cr_expect(strchr(steps_of(shape, nodes), '|'), "one step for %s", nodes);
}

#define GATE(shift) "{name: a, op: add, in: [x, {value: " shift "}]}, {name: r, op: relu6},"
#define SIXTH "{name: m, op: mul, in: [x, r]}, {name: y, op: div, in: [m, {value: 6}]}"

Test(idioms, hard_swish_is_found_whichever_factor_comes_last)
{
    expect_one_step("3, 20", GATE("3") SIXTH);
    expect_one_step("3, 20", GATE("3") "{name: m, op: mul, in: [r, {value: 0.16666667}]},"
                                       "{name: y, op: mul, in: [m, x]}");
    expect_several_steps("3, 20", GATE("2") SIXTH);
}

#define CUBIC(number)                                                                              \
    "{name: c, op: mul, in: [p, {value: " number "}]}, {name: s, op: add, in: [x, c]},"            \
    "{op: mul, in: [s, {value: 0.7978846}]}, {name: t, op: tanh},"                                 \
    "{name: a, op: add, in: [t, {value: 1}]}, {name: h, op: mul, in: [x, {value: 0.5}]},"          \
    "{name: y, op: mul, in: [h, a]}"
#define CUBE "{name: p, op: pow, in: [x, {value: 3}]},"

Test(idioms, the_gelu_of_tanh_is_found_however_x_is_cubed)
{
    expect_one_step("3, 20", CUBE CUBIC("0.044715"));
    expect_one_step(
        "3, 20",
        "{name: q, op: mul, in: [x, x]}, {name: p, op: mul, in: [x, q]}," CUBIC("0.044715"));
    expect_several_steps("3, 20", CUBE CUBIC("0.05"));
}

#define DEVIATION(axis)                                                                            \
    "{name: m, op: reduce_mean, axes: -1}, {name: d, op: sub, in: [x, m]},"                        \
    "{name: c, op: cast, to: f32}, {op: mul, in: [c, c]}, {name: v, op: reduce_mean, axes: " axis  \
    "}, {op: add, in: [{value: 0.1}, v]}, {op: sqrt}, {name: r, op: reciprocal},"

Test(idioms, layer_norm_is_found_past_casts_and_as_tensorflow_spells_it)
{
    expect_one_step("4, 6", DEVIATION("1") "{name: y, op: mul, in: [r, d]}");
    expect_one_step(
        "4, 6", DEVIATION("1") "{name: g, op: mul, in: [r, w]},"
                               "{name: s, op: mul, in: [x, g]}, {name: t, op: mul, in: [m, g]},"
                               "{name: o, op: sub, in: [b, t]}, {name: y, op: add, in: [s, o]}");
    expect_several_steps("4, 6", DEVIATION("0") "{name: y, op: mul, in: [r, d]}");
}

Test(idioms, rms_norm_is_found_with_its_weight)
{
#define ROOT(of)                                                                                   \
    "{op: pow, in: [" of ", {value: 2}]}, {name: m, op: reduce_mean, axes: -1},"                   \
    "{op: add, in: [m, {value: 0.1}]}, {name: r, op: sqrt},"
    expect_one_step("4, 6", ROOT("x") "{name: y, op: div, in: [x, r]}");
    expect_one_step("4, 6", ROOT("x") "{name: i, op: reciprocal}, {name: n, op: mul, in: [x, i]},"
                                      "{name: y, op: mul, in: [w, n]}");
    expect_several_steps("4, 6", ROOT("x") "{name: y, op: div, in: [w, r]}");
}

/* From [2, 5, 3 * 2 * 4] to [3, 2, 2, 5, 4]. */
#define DEAL                                                                                       \
    "{op: reshape, shape: [2, 5, 3, 2, 4]}, {name: d, op: transpose, perm: [2, 0, 3, 1, 4]},"
#define PICK(name, index) "{name: " name ", op: gather, in: [d, {value: " index ", type: i64}]},"
#define SCORES                                                                                     \
    "{name: t, op: transpose, in: k, perm: [0, 1, 3, 2]}, {name: s, op: matmul, in: [q, t]},"
#define ATTEND(axis)                                                                               \
    "{name: p, op: softmax, axis: " axis "}, {op: matmul, in: [p, v]},"                            \
    "{op: transpose, perm: [0, 2, 1, 3]}, {name: y, op: reshape, shape: [2, 5, 8]}"
#define HEADS(name, from)                                                                          \
    "{op: reshape, in: " from ", shape: [2, 5, 2, 4]}, {name: " name                               \
    ", op: transpose, perm: [0, 2, 1, 3]},"

static const char *const packed[] = {
    DEAL PICK("q", "0") PICK("k", "1") PICK("v", "-1") SCORES ATTEND("-1"),
    DEAL "{name: [e, f, g], op: split, axis: 0}, {name: u, op: squeeze, in: e, axes: 0},"
         "{name: k, op: squeeze, in: f, axes: 0}, {name: v, op: squeeze, in: g, axes: 0},"
         "{name: q, op: mul, in: [u, {value: 0.3}]}," SCORES
         "{name: z, op: div, in: [s, {value: 2}]}, {op: add, in: [mask, z]}," ATTEND("3"),
    "{name: [e, f, g], op: split, axis: 2}," HEADS("q", "e") HEADS("k", "f") HEADS("v", "g")
        SCORES ATTEND("-1"),
};

Test(idioms, attention_reads_packed_heads_where_they_lie)
{
    for (size_t i = 0; i < ACL_COUNT(packed); i++)
        expect_one_step("2, 5, 24", packed[i]);
    expect_one_step("2, 5, 8", HEADS("q", "x") HEADS("k", "x") HEADS("v", "x") SCORES ATTEND("-1"));
}

Test(idioms, attention_packed_in_another_order_or_along_another_axis_is_still_right)
{
    cr_expect(strstr(
        steps_of("2, 5, 24", DEAL PICK("q", "1") PICK("k", "0") PICK("v", "2") SCORES ATTEND("-1")),
        "t+s+p+"));
    cr_expect(!strstr(
        steps_of("2, 5, 24", DEAL PICK("q", "0") PICK("k", "1") PICK("v", "2") SCORES ATTEND("2")),
        "s+p"));
}

Test(idioms, attention_takes_a_key_that_comes_transposed_and_a_mask_of_bools)
{
    cr_expect(strstr(
        steps_of("3, 5, 5", "{name: seen, op: less, in: [{value: [1, 0, 0, 1, 0]}, {value: 0.5}]},"
                            "{name: s, op: matmul, in: [x, x]}, {name: h, op: where, in: [seen, s, "
                            "{value: -.inf}]},"
                            "{name: p, op: softmax, axis: -1}, {name: y, op: matmul, in: [p, x]}"),
        "s+h+p+y"));
}

Test(idioms, attention_that_was_spelt_out_gives_nan_where_all_keys_are_masked)
{
    acl_executor *executor =
        graphs_run("inputs: {x: {shape: [1, 2, 2]}}\n"
                   "nodes: [{name: s, op: matmul, in: [x, x]},"
                   "{name: h, op: add, in: [s, {value: [[0], [-.inf]]}]},"
                   "{name: p, op: softmax, axis: -1}, {name: y, op: matmul, in: [p, x]}]\n"
                   "outputs: [y]\n");
    cr_expect(strstr(graphs_steps(acl_executor_plan(executor)), "s+h+p+y"));
    for (int i = 0; i < 4; i++)
        cr_expect_eq(isnan(acl_tensor_element(acl_executor_output(executor, 0), i)) != 0, i >= 2);
}

Test(idioms, attention_is_found_for_opencl_too)
{
    graphs_need_opencl();
    cr_expect(strstr(steps_of("2, 5, 24", packed[1]), "+p+"));
}

/* The exported atan2 of points that are given, or that a transform of length 1 leaves as they are.
 */
static const acl_tensor *angles_after(const char *op)
{
    acl_executor *executor =
        graphs_run(acl_format(files_arena,
                              "inputs: {p: {shape: [6, 1, 2]}}\n"
                              "nodes: [{op: %s}, {name: [x, y], op: split, axis: 2}, {op: div, in: "
                              "[y, x]}, {name: t, op: atan},"
                              "{name: up, op: greater, in: [y, {value: 0.0}]},"
                              "{name: left, op: less, in: [x, {value: 0.0}]},"
                              "{name: more, op: add, in: [t, {value: 3.1415927}]},"
                              "{name: fewer, op: sub, in: [t, {value: 3.1415927}]},"
                              "{name: turned, op: where, in: [up, more, fewer]},"
                              "{name: angle, op: where, in: [left, turned, t]}]\n"
                              "outputs: [angle]\n",
                              op));
    static const float points[] = {1, 1, -1, 1, -1, -1, -1, -0.0F, 0, 0, -0.0F, 0};
    memcpy(acl_executor_input(executor, 0)->data, points, sizeof points);
    cr_assert_eq(acl_executor_run(executor, files_report), ACL_OK);
    return acl_executor_output(executor, 0);
}

Test(idioms, the_phase_of_a_spectrum_is_a_true_atan2_and_other_angles_are_as_written)
{
    static const double quarters[] = {1, 3, -3, 4, 0, 0};
    const acl_tensor *phases = angles_after("fft"), *angles = angles_after("identity");
    for (size_t i = 0; i < ACL_COUNT(quarters); i++)
        cr_expect(fabs(acl_tensor_element(phases, i) - quarters[i] * M_PI_4) < 1e-6, "%zu", i);
    cr_expect(fabs(acl_tensor_element(angles, 3) + M_PI) < 1e-6);
    cr_expect(isnan(acl_tensor_element(angles, 4)));
}
