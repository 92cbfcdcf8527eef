/* Boxes: each coding, suppression, and the way back to the picture. Expected values are by hand. */

#include "tests/support/graphs.h"
#include "vision/image.h"

TestSuite(boxes, .init = graphs_begin, .fini = graphs_end);

/* The input is 32 wide and 16 high. */
static const char *graph_of(const char *image, const char *constants, const char *keys)
{
    return acl_format(files_arena,
                      "inputs: {x: {shape: [1, 3, 16, 32], image: {%s}}}\nconstants: {%s}\n"
                      "outputs: {y: {from: b, %s}}\n",
                      image, constants, keys);
}

/* As "CLASS LABEL SCORE LEFT TOP RIGHT BOTTOM; ...". */
static const char *found(const char *graph, size_t item, const acl_image *image)
{
    acl_executor *executor = graphs_run(graph);
    for (size_t i = 0; i < acl_executor_output_count(executor); i++)
        cr_expect_eq(acl_executor_output_kind(executor, i),
                     i ? ACL_OUTPUT_TENSOR : ACL_OUTPUT_BOXES);
    acl_result *result;
    cr_assert_eq(acl_result_decode(executor, 0, item, image, graphs_options, &result, NULL),
                 ACL_OK);
    const char *text = "";
    const acl_detection *box;
    for (size_t i = 0; (box = acl_result_detection(result, i)); i++)
        text = acl_format(files_arena, "%s%s%zu %s %.2f %.1f %.1f %.1f %.1f", text, i ? "; " : "",
                          box->index, box->label ? box->label : "-", box->score, box->left,
                          box->top, box->right, box->bottom);
    acl_result_destroy(result);
    return text;
}

#define EXPECT_FOUND(graph, item, image, expected)                                                 \
    do {                                                                                           \
        const char *text = found(graph, item, image);                                              \
        cr_expect_str_eq(text, expected, "'%s' from %s", text, graph);                             \
    } while (0)

Test(boxes, each_coding_gives_the_same_box)
{
    static const char *const cases[][2] = {
        {"b: {value: [[8, 4, 24, 12, 0.5, 1]]}", "true"},
        {"b: {type: f16, value: [[[0.25, 0.25, 0.75, 0.75, 0.5, 1]]]}", "true"},
        {"b: {value: [[[4, 8, 12, 24], [0, 0, 9, 9]]]}, s: {value: [[0.5, 0.9]]},"
         " c: {value: [[1, 0]]}, n: {value: [1]}",
         "{order: yx, scores: s, classes: c, count: n}"},
        {"b: {value: [[[0.5, 0.5, 0.5, 0.5]]]}, s: {value: [[[-99, 3, 3]]]}",
         "{decode: centers, scores: s, activation: softmax, background: -1}"},
        {"b: {value: [[[16, 8, 16, 8, 0.8, 0.1, 0.625]]]}", "{decode: yolov5}"},
        {"b: {type: u8, scale: 0.25, zero_point: 2, value: [[[66], [34], [66], [34], [2], [4], "
         "[9]]]}",
         "{decode: yolov8, extras: 1}"},
        {"b: {value: [[[0, 0, 0, 0, 0, 1, 1], [0, 0.5, 0, -0.6931472, 1, 0, 0.5]]]}",
         "{decode: yolox, strides: 16}"},
        {"b: {value: [[[5, 0, 3.465736, 0]]]}, s: {value: [[[9, 0]]]},"
         " a: {value: [[0.375, 0.5, 0.25, 0.5]]}",
         "{decode: ssd, scores: s, anchors: a, background: 0, activation: sigmoid}"},
        {"b: {value: [[[0, 0, 0, 0], [0, 0, -3.465736, -3.465736], [0, 0, 0, 0]]]},"
         " s: {value: [[[0, 0], [0, 0.5], [0, 0]]]}",
         "{decode: ssd, scores: s, strides: 32, anchor_sizes: [1.4142136, 2]}"},
        {"b: {value: [[[1, 1, 1, 1, 7], [-8, 0, 16, 8, 7]]]}, s: {value: [[[0, 0], [0, 0.5]]]}",
         "{decode: mediapipe, scores: s, strides: 16}"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *keys = acl_format(files_arena, "boxes: %s", cases[i][1]);
        EXPECT_FOUND(graph_of("", cases[i][0], keys), 0, NULL, "1 - 0.50 8.0 4.0 24.0 12.0");
    }
}

Test(boxes, only_a_better_box_of_its_class_drops_one)
{
    const char *rows = "b: {value: [[0, 0, 10, 8, 0.8, 0], [0, 0, 10, 10, 0.9, 0],"
                       " [0, 0, 10, 10, 0.7, 1], [20, 0, 30, 9, .nan, 0], [20, 0, 30, 9, 0.2, 0]]}";
    const char *best = "0 - 0.90 0.0 0.0 10.0 10.0";
    EXPECT_FOUND(graph_of("", rows, "boxes: true, labels: [a, b]"), 0, NULL,
                 "0 a 0.90 0.0 0.0 10.0 10.0; 1 b 0.70 0.0 0.0 10.0 10.0");
    EXPECT_FOUND(graph_of("", rows, "boxes: {per_class: false}"), 0, NULL, best);
    EXPECT_FOUND(graph_of("", rows, "boxes: {max_detections: 1}"), 0, NULL, best);
    acl_options_set_iou(graphs_options, 0.9);
    acl_options_set_threshold(graphs_options, 0.75);
    EXPECT_FOUND(graph_of("", rows, "boxes: true"), 0, NULL,
                 "0 - 0.90 0.0 0.0 10.0 10.0; 0 - 0.80 0.0 0.0 10.0 8.0");
}

Test(boxes, they_lie_on_the_picture_as_it_is_shown)
{
    static const struct {
        const char *image;
        int orientation;
        const char *expected;
    } cases[] = {
        {"", 1, "0 a 1.00 16.0 8.0 32.0 32.0"},
        {"fit: letterbox", 1, "0 a 1.00 0.0 8.0 32.0 32.0"},
        {"fit: letterbox, align: top_left", 1, "0 a 1.00 32.0 8.0 64.0 32.0"},
        {"fit: crop", 1, "0 a 1.00 16.0 20.0 32.0 32.0"},
        {"", 6, "0 a 1.00 16.0 8.0 32.0 32.0"},
        {"exif: false", 6, "0 a 1.00 32.0 16.0 56.0 32.0"},
        {"exif: false", 8, "0 a 1.00 8.0 32.0 32.0 48.0"},
    };
    const char *batch = "b: {value: [[[0, 0, 9, 9]], [[8, 2, 16, 8]]]},"
                        " s: {value: [[[1, 0]], [[1, 0]]]}";
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        acl_image image = {.width = 64, .height = 64, .orientation = cases[i].orientation};
        EXPECT_FOUND(
            graph_of(cases[i].image, batch, "boxes: {scores: s, background: 1}, labels: [a]"), 1,
            &image, cases[i].expected);
    }
}

Test(boxes, a_declaration_that_does_not_fit_is_refused)
{
    static const char *const cases[][3] = {
        {"[1, 9, 4]", "true", "f32[1,9,4] has 4 numbers for each box"},
        {"[1, 84, 840]", "{decode: yolov5}", "try `decode: yolov8`"},
        {"[1, 9, 7]", "{decode: yolox}", "strides of [8,16,32] make 11"},
        {"[1, 9, 4]", "{scores: s}", "'s' is f32[1,8,2], but the boxes are f32[1,9,4]"},
        {"[1, 8, 4]", "{scores: s, background: 2}", "there are 2 classes"},
        {"[1, 8, 4]", "{scores: s, count: s}", "`count` needs 1 number"},
        {"[1, 8, 4]", "{decode: ssd, scores: s, anchors: s}", "as [8,4]"},
        {"[1, 8, 6]", "{strides: 8}", "has no use for `strides`"},
        {"[1, 8, 6]", "{iou: 45}", "outside its limits of 0 to 1"},
        {"[1, 8, 6]", "true, mask: true", "both 'boxes' and 'mask'"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        const char *constants = acl_format(
            files_arena, "b: {shape: %s, value: 0}, s: {shape: [1, 8, 2], value: 0}", cases[i][0]);
        const char *keys = acl_format(files_arena, "boxes: %s", cases[i][1]);
        EXPECT_REFUSAL(graphs_load(graph_of("", constants, keys)), cases[i][2]);
    }
}
