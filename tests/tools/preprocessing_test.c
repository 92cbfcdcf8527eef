/* The options for pictures and results in acl-run and acl-quantize, and what needs them. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/skip.h"
#include "tests/tools/tool.h"

#define ACL_IMPORT(...) RUN_TOOL("tools/acl-import", __VA_ARGS__)
#define ACL_QUANTIZE(...) RUN_TOOL("tools/acl-quantize", __VA_ARGS__)

enum { ONNX_F32 = 1, ONNX_U8 = 2, ONNX_F16 = 10 };

/* y = Identity(x), of shape [1,1,1,2]. */
static void write_onnx(const char *path, int type)
{
    char bytes[64];
    snprintf(bytes, sizeof bytes,
             "\x08\x09\x3a\x34"
             "\x0a\x10\x0a\x01x\x12\x01y\x22\x08Identity"
             "\x5a\x1b\x0a\x01x\x12\x16\x0a\x14\x08%c\x12\x10"
             "\x0a\x02\x08\x01\x0a\x02\x08\x01\x0a\x02\x08\x01\x0a\x02\x08\x02"
             "\x62\x03\x0a\x01y\x42\x02\x10\x11",
             type);
    tool_write(path, bytes);
}

static void enter(void)
{
    tool_enter_scratch();
    write_onnx("m.onnx", ONNX_F32);
    tool_write_picture("white.pgm", 2, 1, 255);
    tool_write_npy("pair.npy", "<f4", "(1, 1, 1, 2)", (float[]){3, 4}, 8);
}

TestSuite(preprocessing, .init = enter, .fini = tool_leave_scratch);

static void expect_largest(const tool_outcome *outcome, double expected)
{
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    cr_expect_eq(json_number_value(tool_json(outcome, "0/outputs/y/classes/0/score")), expected,
                 "%s", outcome->out);
}

#define EXPECT_WHITE_IS(expected, ...)                                                             \
    expect_largest(ACL_RUN(__VA_ARGS__, "white.pgm", "--json"), expected)
#define EXPECT_NO_GUESS(outcome) EXPECT_FAILURE(outcome, 1, "'x'", "--preset", "--range")

static void expect_file_holds(const char *path, const char *part)
{
    char *text = tool_read(path);
    EXPECT_HOLDS(text, part);
    free(text);
}

Test(preprocessing, the_range_of_an_imported_float_input_is_not_guessed)
{
    need_importers();
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm"));
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--fit=crop"));
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--mean=127.5"));
    write_onnx("half.onnx", ONNX_F16);
    EXPECT_NO_GUESS(ACL_RUN("half.onnx", "white.pgm"));

    const char *messages = ACL_RUN("m.onnx", "white.pgm", "white.pgm")->err;
    cr_expect_str_eq(strchr(messages, '\n'), "\n", "%s", messages);
}

Test(preprocessing, nor_is_it_where_only_an_option_makes_a_vector_a_picture)
{
    need_importers();
    tool_write("row.onnx", "\x08\x09\x3a\x2c" /* y = Identity(x), of shape [1,2] */
                           "\x0a\x10\x0a\x01x\x12\x01y\x22\x08Identity"
                           "\x5a\x13\x0a\x01x\x12\x0e\x0a\x0c\x08\x01\x12\x08"
                           "\x0a\x02\x08\x01\x0a\x02\x08\x02"
                           "\x62\x03\x0a\x01y\x42\x02\x10\x11");
    cr_assert_eq(ACL_IMPORT("row.onnx", "-o", "row.yaml")->status, 0);
    expect_file_holds("row.yaml", "\n    image: {range: unknown}\n");
    const char *const models[] = {"row.onnx", "row.yaml"};
    for (size_t i = 0; i < 2; i++) {
        EXPECT_NO_GUESS(ACL_RUN(models[i], "white.pgm", "--fit=stretch"));
        EXPECT_NO_GUESS(ACL_RUN(models[i], "white.pgm", "--input=x"));
        EXPECT_WHITE_IS(7, models[i], "--range=0,7");
    }
}

Test(preprocessing, a_mean_and_a_deviation_that_suit_other_ranges_too_give_none)
{
    need_importers();
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--mean=0", "--std=1"));
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--std=1"));
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--mean=0.5"));
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--mean=-0.5", "--std=0.5"));
    EXPECT_NO_GUESS(ACL_RUN("m.onnx", "white.pgm", "--mean=2", "--std=0.5"));
    EXPECT_WHITE_IS(2, "m.onnx", "--std=0.5");
}

Test(preprocessing, options_give_the_range)
{
    need_importers();
    EXPECT_WHITE_IS(255, "m.onnx", "--range=0,255");
    EXPECT_WHITE_IS(2, "m.onnx", "--mean=0.5", "--std=0.25");
    EXPECT_WHITE_IS(127, "m.onnx", "--range=0,255", "--mean=128");
    EXPECT_FAILURE(ACL_RUN("m.onnx", "white.pgm", "--range=1"), 2, "--range", "2 numbers");
}

Test(preprocessing, tensors_timing_and_bytes_need_no_option)
{
    need_importers();
    expect_largest(ACL_RUN("m.onnx", "pair.npy", "--json"), 4);
    cr_expect_eq(ACL_RUN("m.onnx", "--bench=1")->status, 0);
    write_onnx("bytes.onnx", ONNX_U8);
    EXPECT_WHITE_IS(255, "bytes.onnx");
}

Test(preprocessing, a_written_graph_knows_what_its_model_did)
{
    need_importers();
    cr_assert_eq(ACL_IMPORT("m.onnx", "-o", "imported.yaml")->status, 0);
    cr_assert_eq(ACL_QUANTIZE("m.onnx", "pair.npy", "-o", "i8.yaml")->status, 0);
    cr_assert_eq(ACL_IMPORT("imported.yaml", "-o", "twice.yaml")->status, 0);
    const char *const graphs[] = {"imported.yaml", "i8.yaml", "twice.yaml"};
    for (size_t i = 0; i < 3; i++) {
        expect_file_holds(graphs[i], "\n    image: {range: unknown}\n");
        EXPECT_NO_GUESS(ACL_RUN(graphs[i], "white.pgm"));
        EXPECT_WHITE_IS(7, graphs[i], "--range=0,7");
    }

    EXPECT_NO_GUESS(ACL_QUANTIZE("m.onnx", "white.pgm", "-o", "known.yaml"));
    cr_expect_neq(access("known.yaml", F_OK), 0);
    cr_assert_eq(ACL_QUANTIZE("m.onnx", "white.pgm", "--range=0,9", "-o", "known.yaml")->status, 0);
    EXPECT_WHITE_IS(9, "known.yaml");
}

Test(preprocessing, a_graph_keeps_its_default_and_the_keys_that_no_option_replaces)
{
    tool_write_graph("plain.yaml", "inputs: {x: {shape: [1, 1, 1, 2]}}\noutputs: {y: x}\n");
    EXPECT_WHITE_IS(1, "plain.yaml");
    cr_assert_eq(ACL_IMPORT("plain.yaml", "-o", "again.yaml")->status, 0);
    EXPECT_WHITE_IS(1, "again.yaml");
    tool_write_graph("keys.yaml",
                     "inputs: {x: {shape: [1, 1, 1, 2], image: {std: 2}}}\noutputs: {y: x}\n");
    EXPECT_WHITE_IS(4, "keys.yaml", "--range=0,8");
}

Test(preprocessing, an_unknown_range_alone_does_not_make_an_input_a_picture)
{
    tool_write_graph("m.yaml",
                     "inputs: {past: {shape: [1, n, 4], image: {range: unknown}},\n"
                     "  x: {shape: [1, 1, 1, 2]}}\noutputs: {y: {from: x, picture: true}}\n");
    tool_write_npy("empty.npy", "<f4", "(1, 0, 4)", "", 0);
    const tool_outcome *outcome =
        ACL_RUN("m.yaml", "past=empty.npy", "white.pgm", "--range=0,1", "--json");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    tool_expect_json(outcome, "0/outputs/y/width", "2");
}

Test(preprocessing, several_inputs_may_take_pictures)
{
    tool_write_graph("m.yaml", "inputs: {a: {shape: [1, 1, 1, 2]}, b: {shape: [1, 1, 1, 2]}}\n"
                               "nodes: [{name: y, op: add, in: [a, b]}]\noutputs: [y]\n");
    EXPECT_FAILURE(ACL_RUN("m.yaml", "--range=0,5"), 1, "--input", "'a', 'b'");
    EXPECT_WHITE_IS(6, "m.yaml", "a=white.pgm", "--range=0,5", "--input=b");
    EXPECT_WHITE_IS(10, "m.yaml", "a=white.pgm", "--range=0,5", "--input=a", "--input=b");
}

/* White is 2.2489, 2.4286 and 2.64 under torchvision's mean and deviation. */
Test(preprocessing, a_preset_and_labels_give_classes)
{
    tool_write_graph("m.yaml",
                     "inputs: {x: {shape: [1, 3, h, w]}}\n"
                     "nodes: [{op: global_avg_pool}, {name: y, op: flatten}]\noutputs: [y]\n");
    tool_write("names.txt", "red\ngreen\nblue\n");
    const tool_outcome *outcome =
        ACL_RUN("m.yaml", "white.pgm", "--preset=imagenet", "--labels=names.txt", "--json",
                "--dim=h=300", "--iou=0.5");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    tool_expect_json(outcome, "0/outputs/y/classes/0/label", "'blue'");
    cr_expect_float_eq(json_number_value(tool_json(outcome, "0/outputs/y/classes/0/score")), 0.4023,
                       1e-3);
    EXPECT_HOLDS(outcome->err, "--iou does nothing");
    EXPECT_FAILURE(ACL_RUN("m.yaml", "white.pgm", "--labels=names.txt", "--trace=names.txt"), 1,
                   "overwrite");
}
