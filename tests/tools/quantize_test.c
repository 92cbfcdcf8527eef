/* acl-quantize: what it writes, that this runs as the float model does, and what it refuses. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/tools/tool.h"
#include "tools/quantize/histogram.h"

#define ACL_QUANTIZE(...) RUN_TOOL("tools/acl-quantize", __VA_ARGS__)
#define QUANTIZE(...) succeeds(ACL_QUANTIZE(__VA_ARGS__, "-o", "out.yaml", "--json"))
#define SAMPLE fashion, pictures

static const char fashion[] = FASHION "fashion.yaml";
static const char pictures[] = FASHION "pictures";
static const char sneaker[] = FASHION "pictures/sneaker.png";

static char *written;

static void tear_down(void)
{
    free(written);
    tool_leave_scratch();
}

TestSuite(acl_quantize, .init = tool_enter_scratch, .fini = tear_down);

static const tool_outcome *succeeds(const tool_outcome *outcome)
{
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    free(written);
    written = tool_read("out.yaml");
    return outcome;
}

static double number_at(const tool_outcome *outcome, const char *path)
{
    json_t *number = tool_json(outcome, path);
    cr_assert(json_is_number(number), "%s is no number in %s", path, outcome->out);
    return json_number_value(number);
}

/* Numbers from -1 to 1, as many as the shape needs. */
static void write_sample(const char *path, const char *shape, size_t count)
{
    float numbers[256];
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)((i * 37 + strlen(path)) % 101) / 50 - 1;
    tool_write_npy(path, "<f4", shape, numbers, count * sizeof *numbers);
}

/* Runs both models, and expects the output y to differ by at most that share of its peak. */
static void expect_close(const char *model, const char *sample, double share)
{
    const tool_outcome *outcome = ACL_RUN(model, sample, "--json");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    json_t *exact = json_incref(tool_json(outcome, "0/outputs/y/values"));
    outcome = ACL_RUN("out.yaml", sample, "--json");
    cr_assert_eq(outcome->status, 0, "%s\n%s", outcome->err, written);
    tool_expect_json(outcome, "0/outputs/y/type", "'f32'");
    json_t *rough = tool_json(outcome, "0/outputs/y/values");
    cr_assert(json_array_size(exact) > 0 && json_array_size(exact) == json_array_size(rough));
    double peak = 0, error = 0;
    for (size_t i = 0; i < json_array_size(exact); i++) {
        double wanted = json_number_value(json_array_get(exact, i));
        peak = fmax(peak, fabs(wanted));
        error = fmax(error, fabs(wanted - json_number_value(json_array_get(rough, i))));
    }
    cr_expect(peak > 0 && error <= share * peak, "%g off at %g in\n%s", error, peak, written);
    json_decref(exact);
}

/* x is [batch, 3, 2], and w and v are weights for dense layers on it. */
static void write_dense(const char *nodes)
{
    char text[2048];
    snprintf(text, sizeof text,
             "inputs: {x: {shape: [batch, 3, 2]}}\n"
             "constants:\n"
             "  w: {value: [0.9, -0.3, 0.2, 0.7], shape: [2, 2]}\n"
             "  v: {value: [-0.4, 0.8, 0.6, 0.5], shape: [2, 2]}\n"
             "nodes:\n%soutputs: [y]\n",
             nodes);
    tool_write_graph("in.yaml", text);
    write_sample("x.npy", "(20, 3, 2)", 120);
}

Test(acl_quantize, the_sample_keeps_its_ends_its_names_and_its_answers)
{
    const tool_outcome *outcome = QUANTIZE(SAMPLE);
    tool_expect_json(outcome, "0/samples", "5");
    tool_expect_json(outcome, "0/float_nodes", "[]");
    tool_expect_json(outcome, "0/outputs/clothing/top1_agreement", "1.0");
    cr_expect_gt(number_at(outcome, "0/outputs/clothing/snr_db"), 30);
    cr_expect_leq(number_at(outcome, "0/losses/0/snr_db"), number_at(outcome, "0/losses/1/snr_db"));
    cr_expect_lt(number_at(outcome, "0/weight_bytes_after"),
                 0.27 * number_at(outcome, "0/weight_bytes_before"));
    EXPECT_HOLDS(written, "{name: fine.first.conv, op: conv");
    EXPECT_HOLDS(written, "[48, 24, 3, 3], type: i8, scale: widen.conv.weight.scales, axis: 0}");
    EXPECT_HOLDS(written, "widen.conv.bias: {shape: [48], type: i32}");
    cr_expect(!strstr(written, "batch_norm") && !strstr(written, "op: relu"), "%s", written);

    cr_expect_eq(ACL_CHECK("--strict", "out.yaml")->status, 0);
    outcome = ACL_RUN("out.yaml", sneaker, "--json", "--dim", "batch=3", "--no-fallback");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    tool_expect_json(outcome, "0/outputs/clothing/classes/0/label", "'Sneaker'");
}

Test(acl_quantize, the_rows_of_a_map_are_not_class_scores)
{
    write_dense("  - {op: matmul, in: [x, w]}\n  - {name: y, op: reshape, shape: [-1, 2]}\n");
    tool_expect_json(QUANTIZE("in.yaml", "x.npy"), "0/outputs/y/top1_agreement", "null");
    expect_close("in.yaml", "x.npy", 0.05);
}

Test(acl_quantize, the_report_is_readable)
{
    const tool_outcome *outcome = succeeds(ACL_QUANTIZE(SAMPLE, "-o", "out.yaml"));
    EXPECT_HOLDS(outcome->out, "Wrote out.yaml and out.safetensors.");
    EXPECT_HOLDS(outcome->out, "5 of 5 (100.0%)");
    EXPECT_HOLDS(outcome->out, "nodes that lose most");
}

Test(acl_quantize, the_same_model_comes_of_any_threads)
{
    QUANTIZE(SAMPLE, "--threads", "1");
    char *first = strdup(written);
    QUANTIZE(SAMPLE, "--threads", "3");
    cr_expect_str_eq(first, written);
    free(first);
}

Test(acl_quantize, a_batch_that_is_not_full_counts_only_its_pictures)
{
    const tool_outcome *outcome = succeeds(ACL_QUANTIZE(SAMPLE, "-o", "out.yaml", "--dim=batch=4"));
    EXPECT_HOLDS(outcome->out, "5 of 5");
    EXPECT_HOLDS(written, "[batch, 1, 28, 28]");
}

Test(acl_quantize, nodes_are_kept_by_name_block_or_pattern)
{
    const tool_outcome *outcome =
        QUANTIZE(SAMPLE, "--keep-float", "stem.norm,fine.first", "--keep-float", "class*");
    EXPECT_HOLDS(outcome->out, "\"stem.conv\"");
    EXPECT_HOLDS(outcome->out, "\"classifier\"");
    cr_expect(!strstr(written, "stem.conv.weight.scales") &&
                  !strstr(written, "fine.first.conv.weight.scales") &&
                  !strstr(written, "classifier.weight.scales"),
              "%s", written);
    EXPECT_HOLDS(written, "fine.second.conv.weight.scales");
    cr_expect_gt(number_at(outcome, "0/outputs/clothing/snr_db"), 30);

    EXPECT_FAILURE(ACL_QUANTIZE(SAMPLE, "-o", "no.yaml", "--keep-float", "stem,coarze"), 1,
                   "'coarze'", "did you mean 'coarse'?");
    cr_expect_neq(access("no.yaml", F_OK), 0);
}

Test(acl_quantize, extents_stay_free_through_shape_arithmetic)
{
    write_dense("  - {name: a, op: fully_connected, in: [x, w, ~]}\n"
                "  - {name: dims, op: shape}\n"
                "  - {op: reshape, in: a, shape: [batch, 2, 3]}\n"
                "  - {name: back, op: reshape, shape: {from: dims}}\n"
                "  - {name: y, op: matmul, in: [back, v]}\n");
    tool_expect_json(QUANTIZE("in.yaml", "x.npy"), "0/float_nodes", "[]");
    write_sample("other.npy", "(7, 3, 2)", 42);
    expect_close("in.yaml", "other.npy", 0.03);
}

Test(acl_quantize, a_residual_and_a_curve_become_nodes_of_their_own)
{
    write_dense("  - {name: a, op: fully_connected, in: [x, w, ~, x], activation: leaky_relu,\n"
                "     activation_args: 0.3}\n"
                "  - {name: y, op: fully_connected, in: [a, v, ~]}\n");
    tool_expect_json(QUANTIZE("in.yaml", "x.npy"), "0/converted_count", "4");
    expect_close("in.yaml", "x.npy", 0.03);
}

Test(acl_quantize, an_operator_without_an_integer_form_stays_float)
{
    write_dense("  - {name: a, op: fully_connected, in: [x, w, ~]}\n"
                "  - {name: sums, op: cumsum, axis: 1}\n"
                "  - {name: b, op: fully_connected, in: [a, v, ~]}\n"
                "  - {name: c, op: fully_connected, in: [sums, v, ~]}\n"
                "  - {name: y, op: add, in: [b, c]}\n");
    tool_expect_json(QUANTIZE("in.yaml", "x.npy"), "0/float_nodes", "['sums', 'y']");
    EXPECT_HOLDS(written, "{name: a.f32, op: dequantize");
    EXPECT_HOLDS(written, "{name: sums.i8, op: quantize");
    expect_close("in.yaml", "x.npy", 0.03);
}

/* The text from `scale` to the end of the named node's line. */
static char *encoding_of(const char *node)
{
    const char *scale = strstr(strstr(written, node), "out: {type: i8");
    return strndup(scale, strcspn(scale, "\n"));
}

Test(acl_quantize, a_concat_shares_its_scale_with_operands_of_a_like_range)
{
    write_dense("  - {name: a, op: fully_connected, in: [x, w, ~]}\n"
                "  - {name: b, op: fully_connected, in: [x, w, ~]}\n"
                "  - {name: faint, op: mul, in: [b, {value: 0.01}]}\n"
                "  - {name: all, op: concat, in: [a, faint], axis: 1}\n"
                "  - {name: y, op: fully_connected, in: [all, v, ~]}\n");
    QUANTIZE("in.yaml", "x.npy");
    char *a = encoding_of("{name: a,"), *b = encoding_of("{name: b,");
    char *all = encoding_of("{name: all,");
    cr_expect_str_eq(a, all);
    cr_expect_str_neq(b, all);
    free(a);
    free(b);
    free(all);
    expect_close("in.yaml", "x.npy", 0.03);
}

Test(acl_quantize, the_bias_of_a_dead_channel_does_not_overflow)
{
    write_dense("  - {name: a, op: fully_connected, in: [x, {value: [1e-12, -1e-12, 0.0, 0.0],\n"
                "     shape: [2, 2]}, {value: [3.0, -2.0]}]}\n"
                "  - {name: y, op: fully_connected, in: [a, v, ~]}\n");
    QUANTIZE("in.yaml", "x.npy");
    expect_close("in.yaml", "x.npy", 0.02);
}

/* 0.003 is under half a step of 1/127, so it is rounded away; but its input is always 1. */
Test(acl_quantize, the_bias_makes_up_for_rounded_weights)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 1, 2]}}\n"
                                "nodes: [{name: y, op: fully_connected,\n"
                                "         in: [x, {value: [1.0, 0.003], shape: [1, 2]}, ~]}]\n"
                                "outputs: [y]\n");
    tool_write_npy("x.npy", "<f4", "(1, 1, 2)", (float[]){0, 1}, 8);
    QUANTIZE("in.yaml", "x.npy");
    expect_close("in.yaml", "x.npy", 1e-4);
}

Test(acl_quantize, each_safetensors_file_is_a_sample_for_several_inputs)
{
    tool_write_graph("in.yaml", "inputs: {a: {shape: [2]}, b: {shape: [2]}}\n"
                                "nodes: [{name: sum, op: add, in: [a, b]},\n"
                                "        {name: y, op: fully_connected,\n"
                                "         in: [sum, {value: [1.0, 0.3], shape: [1, 2]}, ~]}]\n"
                                "outputs: [y]\n");
    mkdir("samples", 0700);
    tool_write_pairs("samples/1.safetensors", TOOL_WORDS("a", "b"));
    tool_write_pairs("samples/2.safetensors", TOOL_WORDS("b", "a"));
    tool_expect_json(QUANTIZE("in.yaml", "samples"), "0/samples", "2");
    expect_close("in.yaml", "samples/1.safetensors", 0.02);
}

Test(acl_quantize, f16_needs_no_pictures_and_can_be_quantised_in_turn)
{
    const tool_outcome *outcome = QUANTIZE(fashion, "--type", "f16");
    cr_expect_lt(number_at(outcome, "0/weight_bytes_after"),
                 0.51 * number_at(outcome, "0/weight_bytes_before"));
    outcome = ACL_RUN("out.yaml", sneaker, "--json");
    tool_expect_json(outcome, "0/outputs/clothing/type", "'f32'");
    tool_expect_json(outcome, "0/outputs/clothing/classes/0/label", "'Sneaker'");

    outcome = ACL_QUANTIZE("out.yaml", pictures, "-o", "again.yaml", "--json");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    cr_expect_gt(number_at(outcome, "0/converted_count"), 10);
    cr_expect_gt(number_at(outcome, "0/outputs/clothing/snr_db"), 30);
}

Test(acl_quantize, f16_leaves_a_node_whose_constant_it_cannot_hold)
{
    write_dense("  - {name: a, op: fully_connected, in: [x, w, ~]}\n"
                "  - {name: y, op: div, in: [a, {value: 1e-9}]}\n");
    tool_expect_json(QUANTIZE("in.yaml", "x.npy", "--type", "f16"), "0/float_nodes", "['y']");
    expect_close("in.yaml", "x.npy", 0.002);
}

Test(acl_quantize, a_bad_picture_is_reported_once_and_skipped)
{
    tool_write("bad.png", "\x89PNG and no more");
    const tool_outcome *outcome = ACL_QUANTIZE(SAMPLE, "bad.png", "-o", "out.yaml", "--json");
    EXPECT_FAILURE(outcome, 1, "bad.png");
    cr_expect_null(strstr(strchr(outcome->err, '\n'), "bad.png"), "%s", outcome->err);
    tool_expect_json(outcome, "0/skipped_files", "['bad.png']");
    tool_expect_json(outcome, "0/samples", "5");
    cr_expect_eq(ACL_CHECK("out.yaml")->status, 0);

    outcome = ACL_QUANTIZE(fashion, "bad.png", "-o", "no.yaml");
    EXPECT_FAILURE(outcome, 1, "bad.png");
    EXPECT_HOLDS(outcome->err, "nothing was written");
    cr_expect_neq(access("no.yaml", F_OK), 0);
}

Test(acl_quantize, results_that_are_not_finite_are_refused)
{
    write_dense("  - {name: root, op: sqrt}\n"
                "  - {name: y, op: fully_connected, in: [root, v, ~]}\n");
    EXPECT_FAILURE(ACL_QUANTIZE("in.yaml", "x.npy", "-o", "no.yaml"), 1, "x.npy", "'root'", "NaN");
    write_dense("  - {name: huge, op: div, in: [{value: 1.0}, {value: 0.0}]}\n"
                "  - {name: sum, op: add, in: [x, huge]}\n"
                "  - {name: y, op: fully_connected, in: [sum, v, ~]}\n");
    EXPECT_FAILURE(ACL_QUANTIZE("in.yaml", "x.npy", "-o", "no.yaml"), 1, "'sum'", "infinity");
    cr_expect(access("no.yaml", F_OK) != 0 && access("no.safetensors", F_OK) != 0);
}

Test(acl_quantize, mistakes_get_clear_errors)
{
    mkdir("empty", 0700);
    EXPECT_FAILURE(ACL_QUANTIZE(fashion, "empty", "-o", "no.yaml"), 1, "holds no");
    EXPECT_FAILURE(ACL_QUANTIZE(fashion, "-o", "no.yaml"), 2, "no pictures");
    EXPECT_FAILURE(ACL_QUANTIZE(SAMPLE), 2, "-o net.yaml");
    EXPECT_FAILURE(ACL_QUANTIZE(SAMPLE, "-o", "absent/no.yaml"), 1, "cannot write");

    write_dense("  - {name: y, op: fully_connected, in: [x, v, ~]}\n");
    EXPECT_FAILURE(ACL_QUANTIZE("in.yaml", "x.npy", "-o", "./in.yaml"), 1, "overwrite in.yaml");
    tool_write_pairs("pair.safetensors", TOOL_WORDS("x"));
    EXPECT_FAILURE(ACL_QUANTIZE("in.yaml", "pair.safetensors", "-o", "pair.yaml"), 1,
                   "overwrite pair.safetensors", "a sample");
    QUANTIZE("in.yaml", "x.npy");
    EXPECT_FAILURE(ACL_QUANTIZE("out.yaml", "x.npy", "-o", "no.yaml"), 1, "quantised already");
    cr_expect_neq(access("no.yaml", F_OK), 0);
}

/* More than 8 channels put the scales in a constant, which is named after the weights. */
Test(acl_quantize, names_may_start_as_numbers_do)
{
    write_sample("x.npy", "(1, 16)", 16);
    const char *const names[] = {"495", "-1", ".5", "+x", "(a)", "1e3"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char graph[256];
        snprintf(graph, sizeof graph,
                 "inputs: {x: {shape: [1, 16]}}\n"
                 "nodes: [{name: '%s', op: fully_connected, units: 20}]\noutputs: {y: '%s'}\n",
                 names[i], names[i]);
        tool_write_graph("in.yaml", graph);
        const tool_outcome *outcome = QUANTIZE("in.yaml", "x.npy", "--random-weights");
        cr_expect_gt(number_at(outcome, "0/outputs/y/snr_db"), 30);
        cr_expect_str_eq(json_string_value(tool_json(outcome, "0/losses/0/name")), names[i]);
        cr_expect_eq(ACL_RUN("out.yaml", "x.npy")->status, 0);
    }
}

Test(acl_quantize, a_pipe_in_a_folder_is_passed_over, .timeout = 60)
{
    cr_assert_eq(mkdir("in", 0700) | mkfifo("in/a.png", 0600) | mkfifo("in/b.npy", 0600), 0);
    write_sample("in/c.npy", "(1, 16)", 16);
    tool_write_graph("in.yaml",
                     "inputs: {x: {shape: [1, 16]}}\n"
                     "nodes: [{name: y, op: fully_connected, units: 2}]\noutputs: [y]\n");
    tool_expect_json(QUANTIZE("in.yaml", "in", "--random-weights"), "0/samples", "1");
}

Test(acl_quantize, extents_that_take_a_branch_which_was_dropped_are_refused)
{
    tool_write_graph("in.yaml",
                     "inputs: {x: {shape: [rows, 16]}}\n"
                     "blocks: {flip: {nodes: [{op: neg, in: fc}]}, keep: {outputs: [fc]}}\n"
                     "nodes: [{name: fc, op: fully_connected, units: 4},\n"
                     " {name: count, op: shape, in: x, end: 1},\n"
                     " {name: many, op: greater, in: [count, {value: 2}]},\n"
                     " {name: y, op: if, in: many, then: flip, else: keep}]\n"
                     "outputs: [y]\n");
    const char *const files[] = {"1.npy", "2.npy", "3.npy", "4.npy"};
    const char *const shapes[] = {"(1, 16)", "(2, 16)", "(3, 16)", "(4, 16)"};
    for (size_t i = 0; i < 4; i++)
        write_sample(files[i], shapes[i], 16 * (i + 1));
    for (size_t sample = 0; sample < 4; sample += 2) {
        QUANTIZE("in.yaml", files[sample], "--random-weights");
        cr_expect_eq(ACL_RUN("out.yaml", files[sample + 1])->status, 0);
        EXPECT_FAILURE(ACL_RUN("out.yaml", files[2 - sample]), 1, "other_was_not_quantised");
    }
}

Test(acl_quantize, state_is_kept_and_calibrated_over_the_samples_in_order)
{
    tool_write_graph("in.yaml",
                     "inputs: {x: {shape: [batch, 1, 2]}}\n"
                     "constants: {w: {value: [1.0, 0, 0, 1], shape: [2, 2]}}\n"
                     "state: {total: {shape: [batch, 1, 2], value: 1, next: sum}}\n"
                     "nodes: [{name: sum, op: add, in: [x, total]},\n"
                     " {name: y, op: fully_connected, in: [sum, w], bias: false}]\noutputs: [y]\n");
    tool_write_npy("x.npy", "<f4", "(1, 1, 2)", (float[]){3, -2}, 2 * sizeof(float));
    for (int half = 0; half < 2; half++) {
        QUANTIZE("in.yaml", "x.npy", "x.npy", "x.npy", "--type", half ? "f16" : "i8");
        EXPECT_HOLDS(written, half ? "to: f16" : "op: quantize");
        const tool_outcome *outcome = ACL_RUN("out.yaml", "x.npy", "x.npy", "x.npy", "--json");
        cr_expect_float_eq(number_at(outcome, "0/outputs/y/values/0"), 4, 0.06);
        cr_expect_float_eq(number_at(outcome, "2/outputs/y/values/0"), 10, 0.06);
        cr_expect_float_eq(number_at(outcome, "2/outputs/y/values/1"), -5, 0.06);
    }
}

Test(acl_quantize, layers_are_converted_around_loops_branches_and_sizes_from_data)
{
    static const char *const middles[] = {
        "- {name: middle, op: loop, in: [{value: 2}, ~, first], body: step}\n",
        "- {name: level, op: reduce_mean, in: x}\n"
        "- {name: dark, op: less, in: [level, {value: 0.5}]}\n"
        "- {name: middle, op: if, in: dark, then: flip, else: keep}\n",
        "- {name: flat, op: reshape, in: x, shape: [-1]}\n"
        "- {name: kept, op: greater, in: [flat, {value: 0.5}]}\n"
        "- {name: some, op: compress, in: [flat, kept]}\n"
        "- {name: middle, op: exp, in: first}\n"};
    for (size_t i = 0; i < 3; i++) {
        char text[2048];
        snprintf(text, sizeof text,
                 "inputs: {x: {shape: [batch, 1, 2]}}\n"
                 "constants: {w: {value: [0.9, -0.3, 0.2, 0.7], shape: [2, 2]}}\n"
                 "blocks:\n"
                 "  step: {inputs: [t, h], nodes: [{name: inner, op: fully_connected, in: [h, w], "
                 "bias: false},\n"
                 "    {op: add, in: [inner, {value: 1}]}]}\n"
                 "  flip: {nodes: [{op: neg, in: first}]}\n  keep: {outputs: [first]}\n"
                 "nodes:\n- {name: first, op: fully_connected, in: [x, w], bias: false}\n%s"
                 "- {name: last, op: fully_connected, in: [middle, w], bias: false}\n"
                 "- {name: extents, op: shape, in: middle}\n"
                 "- {name: y, op: reshape, in: last, shape: {from: extents}}\n"
                 "outputs: [y%s]\n",
                 middles[i], i == 2 ? ", some" : "");
        tool_write_graph("in.yaml", text);
        write_sample("x.npy", "(40, 1, 2)", 80);
        write_sample("z.npy", "(7, 1, 2)", 14);
        const tool_outcome *outcome = QUANTIZE("in.yaml", "x.npy");
        cr_expect_geq(number_at(outcome, "0/converted_count"), 2);
        EXPECT_HOLDS(written, "{name: first, op: fully_connected, in: [x.i8,");
        EXPECT_HOLDS(written, "{name: last, op: fully_connected, in: [middle.i8,");
        expect_close("in.yaml", "z.npy", 0.03);
        QUANTIZE("in.yaml", "--type", "f16");
        expect_close("in.yaml", "z.npy", 0.005);
    }
}

Test(acl_quantize, a_layer_in_a_loop_keeps_its_name_and_the_weights_that_it_implies)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 16]}}\n"
                                "blocks: {step: {inputs: [t, h], nodes: [\n"
                                "  {name: inner, op: fully_connected, units: 16}]}}\n"
                                "nodes: [{name: first, op: fully_connected, units: 16},\n"
                                " {name: y, op: loop, in: [{value: 2}, ~, first], body: step}]\n"
                                "outputs: [y]\n");
    write_sample("x.npy", "(1, 16)", 16);
    const tool_outcome *outcome = QUANTIZE("in.yaml", "x.npy", "--random-weights");
    tool_expect_json(outcome, "0/float_nodes", "['y']");
    cr_expect_gt(number_at(outcome, "0/outputs/y/snr_db"), 30);
    tool_expect_json(ACL_RUN("out.yaml", "x.npy", "--dump", "y.body.inner", "--json"),
                     "0/outputs/y.body.inner/shape", "[2, 1, 16]");
}

/* ---- The ranges that it chooses -------------------------------------------------------------- */

static acl_arena *arena;
static quantize_histogram *histogram;

static void create_histogram(void)
{
    arena = acl_arena_create();
    histogram = ACL_NEW(arena, quantize_histogram);
}

static void destroy_histogram(void)
{
    acl_arena_destroy(arena);
}

TestSuite(quantize_histogram, .init = create_histogram, .fini = destroy_histogram);

static void add_evenly(float low, float high, int count)
{
    for (int i = 0; i < count; i++) {
        float number = low + (high - low) * (float)i / (float)(count - 1);
        cr_assert(quantize_histogram_add(histogram, &number, 1));
    }
}

static quantize_range best_range(const acl_activation *curve)
{
    return quantize_best_range(arena, (const quantize_histogram *[]){histogram}, 1, curve);
}

Test(quantize_histogram, an_even_spread_is_not_clipped)
{
    add_evenly(-1, 3, 1000);
    quantize_range range = best_range(NULL);
    cr_expect(range.low < -0.95F && range.high > 2.95F, "%g to %g", range.low, range.high);
}

/* With one 4 among n others, (4 - h)^2 + n h^2 / (12 * 255^2) is least at h = 2 if n is that. */
Test(quantize_histogram, a_rare_outlier_is_clipped)
{
    float *ones = ACL_NEW_ARRAY(arena, float, 255 * 255);
    for (int i = 0; i < 255 * 255; i++)
        ones[i] = 1;
    for (int i = 0; i < 12; i++)
        cr_assert(quantize_histogram_add(histogram, ones, (size_t)255 * 255));
    cr_assert(quantize_histogram_add(histogram, (float[]){4}, 1));
    cr_expect_float_eq(best_range(NULL).high, 2, 0.1);
}

Test(quantize_histogram, what_a_curve_flattens_is_clipped)
{
    add_evenly(-50, 4, 1000);
    const acl_activation hard_swish = acl_activation_of(ACL_ACTIVATION_HARD_SWISH);
    cr_expect_float_eq(best_range(&hard_swish).low, -3, 0.2);
}

Test(quantize_histogram, zero_is_exact_and_no_scale_is_zero)
{
    acl_quantisation quant = quantize_encode_range(arena, (quantize_range){-1, 4});
    cr_expect(quant.scales[0] == (float)(5.0 / 255) && quant.zero_points[0] == -128 + 51);
    cr_expect_gt(quantize_encode_range(arena, (quantize_range){0, 0}).scales[0], 0);
    cr_expect(isnormal(quantize_encode_range(arena, (quantize_range){0, 1e-40F}).scales[0]));
}

Test(quantize_histogram, numbers_that_are_not_finite_are_noticed)
{
    cr_expect(quantize_histogram_add(histogram, (float[]){3.4e38F, -3.4e38F}, 2));
    cr_expect(!quantize_histogram_add(histogram, (float[]){-INFINITY}, 1));
    *histogram = (quantize_histogram){0};
    cr_expect(!quantize_histogram_add(histogram, (float[]){NAN}, 1));
}
