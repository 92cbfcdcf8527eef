/* acl-import's presets and flags, and the warnings about a graph's ends. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/tools/tool.h"

#define ACL_IMPORT(...) RUN_TOOL("tools/acl-import", "in.yaml", "-o", "out.yaml", __VA_ARGS__)

TestSuite(import_ends, .init = tool_enter_scratch, .fini = tool_leave_scratch);

static void expect_written(const tool_outcome *outcome, const char *const *parts)
{
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    char *written = tool_read("out.yaml");
    for (; *parts; parts++)
        EXPECT_HOLDS(written, *parts);
    free(written);
}

#define EXPECT_WRITTEN(outcome, ...) expect_written(outcome, TOOL_WORDS(__VA_ARGS__))

static const char classifier[] = "inputs: {x: {shape: [1, 3, h, w]}}\n"
                                 "nodes: [{op: global_avg_pool}, {name: y, op: flatten}]\n"
                                 "outputs: [y]\n";

Test(import_ends, flags_override_a_preset)
{
    tool_write_graph("in.yaml", classifier);
    tool_write("names.txt", "red\ngreen\nblue\n");
    EXPECT_WRITTEN(ACL_IMPORT("--preset", "imagenet", "--labels", "names.txt"), "{w: 224, h: 224}",
                   "{fit: crop, resize: 256, range: [0, 1], mean: [0.485,",
                   "softmax: true, labels: [red, green, blue]");
    EXPECT_WRITTEN(ACL_IMPORT("--preset", "inception", "--size", "299"),
                   "{fit: crop, resize: 342, range: [-1, 1]}");
    EXPECT_WRITTEN(ACL_IMPORT("--preset", "imagenet", "--fit", "stretch", "--mean", "0.5"),
                   "{range: [0, 1], mean: 0.5, std: [0.229,");
}

Test(import_ends, a_preset_leaves_bytes_and_probabilities_alone)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 3, 7, 7], type: u8, scale: 0.0078125,"
                                " zero_point: 128}}\nnodes: [{op: dequantize}, {op: flatten},"
                                " {name: y, op: softmax}]\noutputs: [y]\n");
    EXPECT_WRITTEN(ACL_IMPORT("--preset", "imagenet"), "{fit: crop, resize: 8}", "outputs: [y]");
}

Test(import_ends, boxes_find_their_scores_and_anchors_survive_quantising)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 3, 2, 2]}}\n"
                                "constants: {a: {shape: [3, 4], value: 0.5}}\n"
                                "nodes: [{name: b, op: reshape, shape: [1, 3, 4]},"
                                " {name: s, op: matmul, in: [b, {shape: [4, 2], value: 1}]}]\n"
                                "outputs: [s, b]\n");
    const char *expected = "boxes: {decode: ssd, scores: s, activation: sigmoid, background: 0, "
                           "anchors: a, threshold: 0.4, iou: 0.6}";
    EXPECT_WRITTEN(ACL_IMPORT("--preset", "ssd", "--with", "anchors=a", "--threshold", "0.4"),
                   expected);
    cr_assert_eq(rename("out.yaml", "float.yaml") | rename("out.safetensors", "float.weights"), 0);
    tool_write_picture("p.pgm", 2, 2, 200);
    EXPECT_WRITTEN(RUN_TOOL("tools/acl-quantize", "float.yaml", "--weights", "float.weights",
                            "p.pgm", "-o", "out.yaml"),
                   expected);
}

Test(import_ends, a_mistake_writes_nothing)
{
    tool_write_graph("in.yaml", classifier);
    EXPECT_FAILURE(ACL_IMPORT("--fit", "corp"), 2, "--fit", "did you mean 'crop'");
    EXPECT_FAILURE(ACL_IMPORT("--threshold", "0.5"), 2, "--kind");
    EXPECT_FAILURE(ACL_IMPORT("--preset", "yolov5"), 1, "f32[1,3]", "objectness");
    EXPECT_FAILURE(ACL_IMPORT("--from", "z"), 1, "no output 'z'", "'y'");
    EXPECT_FAILURE(ACL_IMPORT("--labels", "absent.txt"), 1, "absent.txt");
    cr_expect_neq(access("out.yaml", F_OK), 0);
}

/* 16 x 16, 8 x 8 and 4 x 4 cells make 336 boxes. */
static const char yolox[] = "inputs: {x: {shape: [1, 3, 128, 128]}}\n"
                            "nodes: [{name: m, op: global_avg_pool}, {name: row, op: reshape,"
                            " shape: [1, 1, 3]}, {name: six, op: concat, in: [row, row], axis: 2},"
                            " {name: y, op: add, in: [six, {shape: [1, 336, 1], value: 0}]}]\n";

static void write_yolox(const char *outputs)
{
    char graph[512];
    snprintf(graph, sizeof graph, "%soutputs: %s\n", yolox, outputs);
    tool_write_graph("in.yaml", graph);
}

Test(import_ends, classes_need_an_output_that_can_hold_them)
{
    write_yolox("[y]");
    const char *const flags[] = {"--kind=classes", "--preset=imagenet", "--softmax"};
    for (size_t i = 0; i < 3; i++)
        EXPECT_FAILURE(ACL_IMPORT(flags[i]), 1, "f32[1,336,6]", "cannot hold classes");
    cr_expect_neq(access("out.yaml", F_OK), 0);
    write_yolox("[y, m]");
    EXPECT_WRITTEN(ACL_IMPORT("--preset=imagenet"), "m: {from: m, softmax: true}");
}

Test(import_ends, a_box_for_each_cell_points_to_yolox)
{
    write_yolox("[y]");
    EXPECT_FAILURE(ACL_IMPORT("--preset=yolov8"), 1, "try `decode: yolox`");
    EXPECT_HOLDS(ACL_IMPORT("--preset=yolov5")->err, "use --preset yolox");
    cr_assert_eq(unlink("out.yaml") | unlink("out.safetensors"), 0);
    cr_expect_str_empty(ACL_IMPORT("--preset=yolox")->err);
}

Test(import_ends, a_kind_alone_gives_a_graph_that_runs)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 1, 64, 64]}}\n"
                                "nodes: [{name: y, op: relu}]\noutputs: [y]\n");
    EXPECT_HOLDS(ACL_IMPORT("--kind=picture")->out, "Next: acl-run out.yaml PICTURE");
    tool_write_picture("p.pgm", 2, 2, 200);
    EXPECT_HOLDS(ACL_RUN("out.yaml", "p.pgm")->out, "a picture of 64 x 64 pixels");
}

Test(import_ends, mixed_units_and_miscounted_labels_get_a_warning)
{
    static const char *const cases[][3] = {
        {"mean: 123.7", "[a, b, c]", "say `range: [0, 255]`"},
        {"range: [0, 255], mean: 0.485", "[a, b, c]", "say `range: [0, 1]`"},
        {"mean: 0.485, std: 58", "[a, b, c]", "`std` holds 58"},
        {"", "[a, b]", "2 labels for 3 classes"},
        {"range: [0, 255], mean: 123.7, std: 1", "[a, b, c]", NULL},
        {"mean: 0.485, std: 0.229", "[a, b, c]", NULL},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char graph[256];
        snprintf(graph, sizeof graph,
                 "inputs: {x: {shape: [1, 3, 1, 1], image: {%s}}}\noutputs: {x: {labels: %s}}\n",
                 cases[i][0], cases[i][1]);
        tool_write_graph("in.yaml", graph);
        const tool_outcome *outcome = ACL_CHECK("--strict", "in.yaml");
        cr_expect_eq(outcome->status, cases[i][2] != NULL, "%s", outcome->err);
        if (cases[i][2])
            EXPECT_HOLDS(outcome->err, cases[i][2]);
    }
}

Test(import_ends, miscounted_labels_name_no_class_but_are_kept)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, n]}}\noutputs: {x: {labels: [a, b]}}\n");
    tool_write_npy("two.npy", "<f4", "(1, 2)", (float[]){0, 1}, 8);
    tool_write_npy("three.npy", "<f4", "(1, 3)", (float[]){0, 1, 0}, 12);
    cr_assert_eq(ACL_IMPORT("--softmax")->status, 0);
    tool_expect_json(ACL_RUN("out.yaml", "two.npy", "--json"), "0/outputs/x/classes/0/label",
                     "'b'");
    const tool_outcome *outcome = ACL_RUN("out.yaml", "three.npy", "--json");
    tool_expect_json(outcome, "0/outputs/x/classes/0/label", "null");
    EXPECT_HOLDS(outcome->err, "2 labels for 3 classes, so none is used");
}

Test(import_ends, a_mean_in_other_units_than_the_default_range_refuses_pictures)
{
    tool_write_graph("in.yaml", "inputs: {x: {shape: [1, 1, 1, 1], image: {mean: 100, std: 50}}}\n"
                                "outputs: [x]\n");
    tool_write_picture("p.pgm", 1, 1, 200);
    EXPECT_FAILURE(ACL_RUN("in.yaml", "p.pgm"), 1, "in.yaml:2", "say `range: [0, 255]`");
    tool_expect_json(ACL_RUN("in.yaml", "p.pgm", "--range", "0,255", "--json"),
                     "0/outputs/x/values", "[2.0]");
}
