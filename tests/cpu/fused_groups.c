/* Which nodes the cpu runs as one step, and that they give what the reference does. */

#include <math.h>

#include "runtime/plan.h"
#include "tests/cpu/generate.h"
#include "tests/support/graphs.h"

static void begin(void)
{
    graphs_begin();
    acl_options_set_backend(graphs_options, "cpu");
}

TestSuite(fused_groups, .init = begin, .fini = graphs_end);

#define WIDE "- {name: wide, op: conv, filters: 96, kernel: 1, activation: relu6"
#define DEEP "- {name: deep, op: conv, filters: 96, groups: 96, kernel: 3, pad: 1"
#define THIN "- {name: thin, op: conv, filters: 8, kernel: 1"
#define BLOCK WIDE "}\n" DEEP "}\n" THIN "}\n"

/* The wide tensors are larger than any L2. */
static const acl_plan *plan_of(const char *nodes, const char *outputs)
{
    const acl_plan *plan = graphs_check(
        acl_format(files_arena, "inputs: {x: {shape: [1, 8, 256, 256]}}\nnodes:\n%soutputs: [%s]\n",
                   nodes, outputs));
    cr_assert(plan, "%s", files_messages());
    return plan;
}

static void expect_step(const acl_plan *plan, const char *step)
{
    const char *steps = acl_format(files_arena, "| %s |", graphs_steps(plan));
    cr_expect(strstr(steps, acl_format(files_arena, "| %s |", step)), "%s in %s", step, steps);
}

Test(fused_groups, name_all_their_nodes_and_keep_no_wide_tensor)
{
    const acl_plan *plan = plan_of(BLOCK "- {name: sum, op: add, in: [thin, x]}\n", "sum");
    expect_step(plan, "wide+deep+thin+sum");
    cr_expect_lt(plan->memory.host_bytes, sizeof(float) * 96 * 256 * 256 / 2);
}

Test(fused_groups, end_at_outputs_other_readers_and_pins)
{
    expect_step(plan_of(BLOCK, "thin, wide"), "deep+thin");
    expect_step(plan_of(BLOCK, "thin, deep"), "wide+deep");
    expect_step(plan_of(BLOCK "- {name: other, op: tanh, in: deep}\n", "thin, other"), "wide+deep");
    expect_step(plan_of(WIDE "}\n" DEEP "}\n" THIN ", backend: cpu}\n", "thin"), "wide+deep");
}

Test(fused_groups, are_not_made_without_simplifying)
{
    acl_options_set_simplify(graphs_options, false);
    expect_step(plan_of(BLOCK, "thin"), "deep");
}

Test(fused_groups, take_in_the_mean_and_the_gate_of_a_squeeze_and_excite)
{
    const acl_plan *plan = plan_of(
        WIDE "}\n" DEEP "}\n- {name: mean, op: reduce_mean, axes: [2, 3], keep_dims: true}\n"
             "- {name: gate, op: conv, filters: 96, kernel: 1, activation: sigmoid}\n"
             "- {name: gated, op: mul, in: [gate, deep]}\n" THIN "}\n",
        "thin");
    expect_step(plan, "wide+deep+mean");
    expect_step(plan, "gated+thin");
}

Test(fused_groups, keep_an_activation_between_the_gate_and_the_projection)
{
    graphs_agree("inputs: {x: {shape: [1, 16, 9, 9]}, gate: {shape: [1, 16, 1, 1]}}\n"
                 "nodes:\n- {op: mul, in: [x, gate]}\n- {op: relu}\n"
                 "- {name: y, op: conv, filters: 4, kernel: 1}\noutputs: [y]\n");
}

static const char *random_activation(acl_random *random)
{
    return WORD("none", "relu", "relu6", "hard_swish", "silu", "tanh");
}

static const char *random_depthwise(acl_random *random, int channels)
{
    const int kernel = NUMBER(3, 3, 3, 5, 5, 7), stride = BETWEEN(1, 2);
    int pad[4];
    for (int i = 0; i < 4; i++)
        pad[i] = NUMBER(0, kernel / 2, kernel / 2, kernel / 2, kernel + 1);
    acl_phrase text =
        acl_phrase_of("- {name: deep, op: conv, filters: %d, groups: %d, kernel: %d, stride: %d",
                      channels, channels, kernel, stride);
    add_list(&text, ", pad: [", pad, 4, "]");
    acl_phrase_append(&text, ", bias: %s", WORD("true", "false"));
    return acl_format(files_arena, "%s, activation: %s}\n", text.text, random_activation(random));
}

static const char *random_block(acl_random *random)
{
    const bool expands = !ONE_IN(4), is_large = ONE_IN(12);
    const int channels = 15 + awkward(random, is_large ? 130 : 70);
    const int filters = awkward(random, 40), least = is_large ? 50 : 7;
    int shape[4] = {0, expands ? awkward(random, 12) : channels};
    shape[0] = is_large ? 1 : NUMBER(1, 1, 2, 3);
    for (int axis = 2; axis < 4; axis++)
        shape[axis] = least + BETWEEN(0, 24);
    acl_phrase text = {0};
    add_list(&text, "inputs: {x: {shape: [", shape, 4, "]}}\nnodes:\n");
    if (expands) {
        acl_phrase_append(&text, "- {name: wide, op: conv, filters: %d, pad: half, kernel: %d",
                          channels, NUMBER(1, 1, 1, 3));
        acl_phrase_append(&text, ", activation: %s}\n", random_activation(random));
    }
    const char *graph =
        acl_format(files_arena, "%s%s", text.text, random_depthwise(random, channels));
    if (ONE_IN(3))
        graph = acl_format(files_arena,
                           "%s- {op: global_avg_pool}\n- {name: gate, op: hard_sigmoid}\n"
                           "- {op: mul, in: [%s], activation: %s}\n",
                           graph, WORD("deep, gate", "gate, deep"), WORD("none", "none", "tanh"));
    return acl_format(files_arena,
                      "%s- {name: thin, op: conv, filters: %d, kernel: 1, activation: %s}\n"
                      "outputs: [thin]\n",
                      graph, filters, random_activation(random));
}

/* It adds its input to the result of the depthwise convolution, or of the projection. */
static const char *random_residual_block(acl_random *random)
{
    const int channels = 15 + awkward(random, 70), kernel = NUMBER(3, 5);
    const int batch = BETWEEN(1, 2), height = BETWEEN(1, 30), width = BETWEEN(1, 30);
    const char *sum =
        acl_format(files_arena, "- {op: add, in: [x, summed]}\n- {op: %s}\n", WORD("relu", "silu"));
    const char *deep =
        acl_format(files_arena, "op: conv, filters: %d, groups: %d, kernel: %d, pad: half}\n",
                   channels, channels, kernel);
    const char *point = acl_format(files_arena, "op: conv, filters: %d, kernel: 1}\n", channels);
    const char *gate = "- {op: global_avg_pool}\n- {name: gate, op: sigmoid}\n"
                       "- {op: mul, in: [deep, gate]}\n";
    const char *nodes = ONE_IN(3)
                            ? acl_format(files_arena, "- {%s- {name: summed, %s", point, deep)
                            : acl_format(files_arena, "- {name: deep, %s%s- {name: summed, %s",
                                         deep, WORD("", gate), point);
    return acl_format(files_arena,
                      "inputs: {x: {shape: [%d, %d, %d, %d]}}\nnodes:\n%s%s"
                      "- {name: y, op: identity}\noutputs: [y]\n",
                      batch, channels, height, width, nodes, sum);
}

/* Returns the steps on one thread. */
static const char *agree_on_any_threads(const char *graph, int threads)
{
    acl_options_set_threads(graphs_options, 1);
    const char *steps = graphs_agree(graph);
    const acl_tensor *alone = acl_executor_output(graphs_run(graph), 0);
    acl_options_set_threads(graphs_options, threads);
    const acl_tensor *shared = acl_executor_output(graphs_run(graph), 0);
    cr_expect(memcmp(alone->data, shared->data, alone->bytes) == 0, "%d threads differ on\n%s",
              threads, graph);
    return steps;
}

Test(fused_groups, give_what_the_reference_gives_on_any_number_of_threads)
{
    static const char *const groups[] = {"wide+deep", "deep+thin", "deep+global", "+summed"};
    int reached[ACL_COUNT(groups)] = {0};
    acl_random *random = &(acl_random){1};
    for (int i = 0; i < 60; i++) {
        const char *graph = i % 4 ? random_block(random) : random_residual_block(random);
        const char *steps = agree_on_any_threads(graph, BETWEEN(2, 5));
        for (size_t k = 0; k < ACL_COUNT(groups); k++)
            reached[k] += strstr(steps, groups[k]) != NULL;
    }
    for (size_t k = 0; k < ACL_COUNT(groups); k++)
        cr_expect_gt(reached[k], 0, "never fused: %s", groups[k]);
}

Test(fused_groups, give_it_through_many_bands_of_a_whole_block)
{
    const char *steps = agree_on_any_threads("inputs: {x: {shape: [1, 8, 101, 95]}}\nnodes:\n" BLOCK
                                             "- {name: sum, op: add, in: [thin, x]}\n"
                                             "outputs: [sum]\n",
                                             3);
    cr_expect(strstr(steps, "wide+deep+thin+sum"), "%s", steps);
}

static int count_f16_groups(const acl_plan *plan)
{
    int count = 0;
    for (size_t i = 0; i < acl_plan_step_count(plan); i++) {
        const char *algorithm = acl_plan_step(plan, i)->algorithm;
        count +=
            strstr(algorithm, "f16 ") && (strchr(algorithm, '+') || strstr(algorithm, "gated"));
    }
    return count;
}

/* A processor without half arithmetic stays in f32. */
Test(fused_groups, in_half_precision_stay_near_single_precision)
{
    int f16_groups = 0;
    acl_random *random = &(acl_random){2};
    acl_options_set_threads(graphs_options, 2);
    for (int i = 0; i < 16; i++) {
        const char *graph = i % 4 ? random_block(random) : random_residual_block(random);
        acl_options_set_precision(graphs_options, "f32");
        const acl_tensor *wanted = acl_executor_output(graphs_run(graph), 0);
        acl_options_set_precision(graphs_options, "f16");
        const acl_executor *halved = graphs_run(graph);
        f16_groups += count_f16_groups(acl_executor_plan(halved));
        const float *expected = wanted->data, *actual = acl_executor_output(halved, 0)->data;
        size_t far = 0;
        for (size_t k = 0; k < wanted->count; k++)
            far += !(fabsf(actual[k] - expected[k]) <= 0.02F * (1 + fabsf(expected[k])));
        cr_expect_eq(far, 0, "%zu elements are off in\n%s", far, graph);
    }
    cr_expect_eq(f16_groups > 0, (acl_host_features() & ACL_FEATURE_FP16) != 0);
}

#define SNAKE                                                                                      \
    "- {name: a, op: mul, in: [x, {value: 0.7}]}\n- {name: s, op: sin}\n"                          \
    "- {name: p, op: pow, in: [s, {value: 2}]}\n- {name: y, op: add, in: [x, p]}\n"

Test(fused_groups, chain_elementwise_nodes_until_a_result_is_read_outside)
{
    expect_step(plan_of(SNAKE, "y"), "a+s+p+y");
    expect_step(plan_of(SNAKE, "y, s"), "a+s");
    expect_step(plan_of(SNAKE, "y, s"), "p+y");
    expect_step(plan_of(SNAKE "- {name: z, op: sub, in: [y, s]}\n", "z"), "a+s+p+y+z");
    expect_step(
        plan_of(SNAKE "- {name: e, op: exp, in: x}\n- {name: z, op: sub, in: [y, e]}\n", "z"),
        "a+s+p+y+e+z");
}

Test(fused_groups, give_in_a_chain_of_several_types_what_the_reference_does)
{
    static const char graph[] =
        "inputs: {x: {shape: [3, 131, 97]}}\nconstants: {row: {shape: [97]}, column: {shape: [131, "
        "1]}}\n"
        "nodes:\n" SNAKE
        "- {name: big, op: greater, in: [x, row]}\n- {name: n, op: cast, to: i64}\n"
        "- {name: m, op: mul, in: [n, n]}\n- {name: d, op: cast, to: f64}\n- {name: f, op: cast, "
        "to: f32}\n"
        "- {name: w, op: where, in: [big, y, column]}\n- {name: z, op: sub, in: [w, f]}\noutputs: "
        "[z]\n";
    for (int threads = 1; threads <= 3; threads += 2) {
        acl_options_set_threads(graphs_options, threads);
        const char *steps = graphs_agree(graph);
        cr_expect(strstr(steps, "a+s+p+y+"), "%s", steps);
    }
}

Test(fused_groups, take_the_slices_of_a_gated_unit_into_its_chain)
{
    const char *steps = graphs_agree(
        "inputs: {x: {shape: [3, 11, 50, 70]}}\n"
        "nodes:\n- {name: e, op: exp}\n- {name: s, op: softmax}\n"
        "- {name: a, op: slice, in: s, starts: [9, 1, 0], ends: [0, 50, 35], steps: [-1, 1, 1], "
        "axes: [1, 2, 3]}\n"
        "- {name: t, op: tanh}\n"
        "- {name: b, op: slice, in: s, starts: [2, 0, 35], ends: [11, 49, 70], axes: [1, 2, 3]}\n"
        "- {name: g, op: sigmoid}\n- {name: y, op: mul, in: [t, g]}\noutputs: [y]\n");
    cr_expect_str_eq(steps, "e | s | a+t+b+g+y");
    cr_expect_str_eq(
        graphs_agree("inputs: {x: {shape: [700, 3, 17]}}\n"
                     "nodes: [{name: a, op: slice, starts: -1, ends: -9, steps: -1, axes: 1},"
                     " {name: y, op: sub, in: [a, x]}]\noutputs: [y]\n"),
        "a+y");
}
