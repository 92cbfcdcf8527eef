/* How acl-run gives files to a model's inputs. */

#include "tests/tools/tool.h"

#include <sys/stat.h>
#include <unistd.h>

static void set_up(void)
{
    tool_enter_scratch();
    tool_write_graph("grey.yaml", "inputs:\n"
                                  "  x: {shape: [batch, 1, 1, 2], image: {range: [0, 255]}}\n"
                                  "nodes: [{name: y, op: identity}]\n"
                                  "outputs: [y]\n");
    tool_write_graph("join.yaml", "inputs: {left: {shape: [2]}, right: {shape: [2]}}\n"
                                  "nodes: [{name: y, op: concat, in: [left, right], axis: 0}]\n"
                                  "outputs: [y]\n");
    tool_write_npy("a.npy", "<f4", "(2,)", (float[]){5, 6}, 8);
    tool_write_npy("b.npy", "<f4", "(2,)", (float[]){7, 8}, 8);
}

TestSuite(run_inputs, .init = set_up, .fini = tool_leave_scratch);

/* Whether --json gives an output as `values` or as `classes` is the library's judgement. */
static void expect_largest(const tool_outcome *outcome, const char *output, double largest)
{
    json_t *entry = tool_json(outcome, output);
    json_t *first_class = json_array_get(json_object_get(entry, "classes"), 0);
    json_t *values = json_object_get(entry, "values");
    json_t *found = first_class ? json_object_get(first_class, "score")
                                : json_array_get(values, json_array_size(values) - 1);
    cr_expect_float_eq(json_number_value(found), largest, 1e-3, "%s:\n%s", output, outcome->out);
}

Test(run_inputs, a_folder_gives_its_pictures_in_order_told_by_content)
{
    mkdir("in", 0700);
    mkdir("in/inner.png", 0700);
    tool_write_picture("in/c.npy", 4, 4, 30);
    tool_write_picture("in/a.pgm", 9, 3, 10);
    tool_write_picture("in/b", 2, 1, 20);
    tool_write("in/notes.txt", "BMW and P5 are not pictures\n");
    tool_write("in/._a.png", "a resource fork");
    const tool_outcome *outcome = ACL_RUN("--json", "grey.yaml", "in/");
    tool_expect_lines(outcome, 0, 3);
    tool_expect_json(outcome, "0/input", "'in/a.pgm'");
    tool_expect_json(outcome, "1/input", "'in/b'");
    expect_largest(outcome, "2/outputs/y", 30);
    EXPECT_FAILURE(ACL_RUN("grey.yaml", "in/inner.png"), 1, "holds no", "pictures");
}

Test(run_inputs, a_batch_is_filled_and_a_bad_picture_is_skipped)
{
    tool_write_picture("1.pgm", 2, 1, 10);
    tool_write("2.png", "not a picture");
    tool_write_picture("3.pgm", 2, 1, 30);
    tool_write_picture("4.pgm", 2, 1, 40);
    const char *const batches[] = {"batch=1", "batch=2", "batch=8"};
    for (size_t i = 0; i < 3; i++) {
        const tool_outcome *outcome = ACL_RUN("--json", "--dim", batches[i], "grey.yaml", "1.pgm",
                                              "2.png", "3.pgm", "absent.png", "4.pgm");
        tool_expect_lines(outcome, 1, 3);
        EXPECT_FAILURE(outcome, 1, "2.png");
        EXPECT_HOLDS(outcome->err, "skipped 2 of 5");
        tool_expect_json(outcome, "1/input", "'3.pgm'");
        tool_expect_json(outcome, "1/outputs/y/shape", "[1, 1, 1, 2]");
        expect_largest(outcome, "0/outputs/y", 10);
        expect_largest(outcome, "1/outputs/y", 30);
        expect_largest(outcome, "2/outputs/y", 40);
    }
}

Test(run_inputs, free_extents_follow_each_file)
{
    tool_write_graph("free.yaml", "inputs: {x: {shape: [n, 1, h, w]}}\n"
                                  "nodes: [{name: y, op: relu}]\n"
                                  "outputs: [y]\n");
    tool_write_picture("wide.pgm", 6, 2, 0);
    tool_write_picture("tall.pgm", 3, 5, 0);
    tool_write_npy("two.npy", "<f4", "(2, 1, 1, 1)", (float[]){1, 2}, 8);
    const tool_outcome *outcome =
        ACL_RUN("--json", "free.yaml", "wide.pgm", "tall.pgm", "a.npy", "two.npy");
    tool_expect_lines(outcome, 1, 3);
    EXPECT_HOLDS(outcome->err, "a.npy");
    tool_expect_json(outcome, "0/outputs/y/shape", "[1, 1, 2, 6]");
    tool_expect_json(outcome, "1/outputs/y/shape", "[1, 1, 5, 3]");
    tool_expect_json(outcome, "2/outputs/y/shape", "[2, 1, 1, 1]");

    outcome = ACL_RUN("--json", "free.yaml", "--dim=h=4", "--dim=w=4", "wide.pgm", "tall.pgm");
    tool_expect_lines(outcome, 0, 2);
    tool_expect_json(outcome, "1/outputs/y/shape", "[1, 1, 4, 4]");
}

Test(run_inputs, inputs_are_given_by_name)
{
    const tool_outcome *outcome = ACL_RUN("--json", "join.yaml", "right=a.npy", "left=b.npy");
    tool_expect_json(outcome, "0/inputs", "{'left': 'b.npy', 'right': 'a.npy'}");
    tool_expect_json(outcome, "0/outputs/y/values", "[7.0, 8.0, 5.0, 6.0]");

    tool_write_pairs("both.bin", TOOL_WORDS("right", "left"));
    tool_expect_json(ACL_RUN("--json", "join.yaml", "both.bin"), "0/outputs/y/values",
                     "[3.0, 4.0, 1.0, 2.0]");
    tool_expect_json(ACL_RUN("--json", "join.yaml", "left=both.bin", "right=a.npy"),
                     "0/outputs/y/values", "[3.0, 4.0, 5.0, 6.0]");
}

Test(run_inputs, files_without_a_name_stream_through_the_input_that_is_left)
{
    const tool_outcome *outcome = ACL_RUN("--json", "join.yaml", "a.npy", "left=a.npy", "b.npy");
    tool_expect_lines(outcome, 0, 2);
    tool_expect_json(outcome, "0/outputs/y/values", "[5.0, 6.0, 5.0, 6.0]");
    tool_expect_json(outcome, "1/outputs/y/values", "[5.0, 6.0, 7.0, 8.0]");
}

Test(run_inputs, a_file_may_have_an_equals_sign_in_its_name)
{
    tool_write_picture("x=1.pgm", 2, 1, 10);
    tool_write_picture("1.pgm", 2, 1, 20);
    const tool_outcome *outcome = ACL_RUN("--json", "grey.yaml", "x=1.pgm", "x=x=1.pgm");
    tool_expect_lines(outcome, 0, 2);
    expect_largest(outcome, "0/outputs/y", 10);
    expect_largest(outcome, "1/outputs/y", 10);
}

Test(run_inputs, a_missing_or_unknown_input_is_an_error_that_lists_the_inputs)
{
    const char *list = "'left' (f32[2]), 'right' (f32[2])";
    tool_write_pairs("extra.safetensors", TOOL_WORDS("left", "right", "mask"));
    tool_write_pairs("empty.safetensors", TOOL_WORDS(NULL));
    EXPECT_FAILURE(ACL_RUN("join.yaml"), 1, "'left' is missing", list);
    EXPECT_FAILURE(ACL_RUN("join.yaml", "left=a.npy"), 1, "'right' is missing", list);
    EXPECT_FAILURE(ACL_RUN("join.yaml", "rigth=a.npy"), 1, "did you mean 'right'", list);
    EXPECT_FAILURE(ACL_RUN("join.yaml", "extra.safetensors"), 1, "no input 'mask'", list);
    EXPECT_FAILURE(ACL_RUN("join.yaml", "a.npy", "b.npy"), 1, "NAME=FILE", list);
    EXPECT_FAILURE(ACL_RUN("join.yaml", "left=a.npy", "left=b.npy"), 1, "given twice");
    EXPECT_FAILURE(ACL_RUN("grey.yaml", "empty.safetensors"), 1, "'x' (f32[batch,1,1,2])");
}

Test(run_inputs, a_model_without_inputs_just_runs)
{
    tool_write_graph("none.yaml", "constants: {c: {shape: [], value: -3}}\n"
                                  "nodes: [{name: y, op: mul, in: [c, c]}]\n"
                                  "outputs: [y]\n");
    tool_write_pairs("empty.safetensors", TOOL_WORDS(NULL));
    const tool_outcome *outcome = ACL_RUN("--json", "none.yaml");
    tool_expect_json(outcome, "0/input", "null");
    tool_expect_json(outcome, "0/outputs/y",
                     "{'kind': 'tensor', 'type': 'f32', 'shape': [], 'values': [9.0]}");
    tool_expect_lines(ACL_RUN("--json", "none.yaml", "empty.safetensors"), 0, 1);
    EXPECT_FAILURE(ACL_RUN("none.yaml", "a.npy"), 1, "takes no inputs");
}

Test(run_inputs, a_pipe_or_a_device_in_a_folder_is_passed_over, .timeout = 60)
{
    cr_assert_eq(mkdir("in", 0700) | mkdir("in/0", 0700) | mkfifo("in/0/a.jpg", 0600) |
                     symlink("/dev/null", "in/0/c.png"),
                 0);
    tool_write_picture("in/0/b.pgm", 2, 1, 10);
    const tool_outcome *outcome = ACL_RUN("--json", "grey.yaml", "in/0");
    tool_expect_lines(outcome, 0, 1);
    EXPECT_HOLDS(outcome->err, "in/0/a.jpg is passed over");
    EXPECT_HOLDS(outcome->err, "in/0/c.png is passed over");
    tool_expect_json(ACL_RUN("--json", "--eval", "grey.yaml", "in"), "0/pictures", "1");
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

Test(run_inputs, weights_that_no_node_reads_are_named_once_the_extents_are_known)
{
    tool_write_pairs("w.safetensors", TOOL_WORDS("w", "forgotten"));
    tool_write_graph("free.yaml", "weights: w.safetensors\ninputs: {x: {shape: [n]}}\n"
                                  "constants: {w: {shape: [2]}}\n"
                                  "nodes: [{name: y, op: add, in: [x, w]}]\noutputs: [y]\n");
    const tool_outcome *outcome = ACL_RUN("free.yaml", "a.npy", "b.npy");
    cr_expect_eq(outcome->status, 0, "%s", outcome->err);
    cr_expect_eq(count_of(outcome->err, "is unused: 'forgotten'"), 1, "%s", outcome->err);
}

Test(run_inputs, a_branch_that_is_not_taken_reads_its_own_weights_and_no_others)
{
    tool_write_pairs("w.safetensors",
                     TOOL_WORDS("y.else.norm.weight", "y.else.norm.bias", "forgotten"));
    tool_write_graph(
        "if.yaml",
        "weights: w.safetensors\ninputs: {x: {shape: [2]}}\n"
        "blocks: {keep: {outputs: [x]}, scale: {nodes: [{name: norm, op: layer_norm, in: x}]}}\n"
        "nodes: [{name: y, op: if, in: {value: true}, then: keep, else: scale}]\noutputs: [y]\n");
    EXPECT_HOLDS(ACL_RUN("if.yaml", "a.npy")->err,
                 "1 tensor in 'w.safetensors' is unused: 'forgotten'");
}

Test(run_inputs, a_file_that_fails_the_run_is_skipped_but_random_input_fails_none)
{
    tool_write_graph("share.yaml", "inputs: {by: {shape: [2], type: i32}}\n"
                                   "nodes: [{name: less, op: sub, in: [by, {value: 1}]},\n"
                                   "        {name: zero, op: mul, in: [by, less]},\n"
                                   "        {name: y, op: div, in: [{value: 12}, zero]}]\n"
                                   "outputs: [y]\n");
    tool_write_npy("bad.npy", "<i4", "(2,)", (int32_t[]){2, 1}, 8);
    tool_write_npy("good.npy", "<i4", "(2,)", (int32_t[]){2, 3}, 8);
    const tool_outcome *outcome = ACL_RUN("share.yaml", "bad.npy", "good.npy", "--json");
    EXPECT_FAILURE(outcome, 1, "share.yaml:5", "div 'y'", "'zero' holds the divisor 0");
    EXPECT_HOLDS(outcome->err, "bad.npy is skipped");
    tool_expect_lines(outcome, 1, 1);
    tool_expect_json(outcome, "0/outputs/y/values", "[6, 2]");
    cr_expect_eq(ACL_RUN("share.yaml", "--bench", "2")->status, 0);
    cr_expect_eq(ACL_RUN("share.yaml", "--verify")->status, 0);
}
