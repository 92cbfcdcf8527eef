/* Masks and pictures as results. Expected values are by hand. */

#include "tests/support/graphs.h"
#include "vision/image.h"

TestSuite(masks, .init = graphs_begin, .fini = graphs_end);

/* The input is 4 wide and 2 high. */
static const char *graph_of(const char *image, const char *constant, const char *keys)
{
    return acl_format(files_arena,
                      "inputs: {x: {shape: [1, 3, 2, 4], image: {%s}}}\nconstants: {y: {%s}}\n"
                      "outputs: {y: {%s}}\n",
                      image, constant, keys);
}

static acl_result *decode(const char *graph, int width, int height)
{
    acl_image image = {.width = width, .height = height, .orientation = 1};
    acl_result *result;
    cr_assert_eq(acl_result_decode(graphs_run(graph), 0, 0, &image, NULL, &result, NULL), ACL_OK);
    return result;
}

Test(masks, each_pixel_of_the_picture_gets_its_class)
{
    const char *indices = "type: i64, value: [[[0, 1, 2, 3], [4, 5, 6, 7]]]";
    const struct {
        const char *image, *constant, *keys;
        int width, height;
        const char *expected; /* '/' is the digit before '0', so it stands for -1 */
    } cases[] = {
        {"", indices, "mask: true", 8, 1, "44556677"},
        {"fit: letterbox", indices, "mask: true", 2, 2, "1256"},
        {"fit: crop", indices, "mask: true", 6, 2, "/0123//4567/"},
        {"", "value: [[[[3, 0], [3, 0]], [[0, 1], [0, 1]], [[0, 0], [0, 0]]]]",
         "mask: {layout: nchw}", 8, 1, "00000111"},
        {"",
         "value: [[[[0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 1]], [[0, 0, 1], [0, 1, 0],"
         " [1, 0, 0], [1, 0, 0]]]]",
         "mask: true", 4, 2, "21022100"},
        {"", "value: [[[[0, 1]]]]", "mask: {threshold: 0.3}", 8, 1, "00011111"},
        {"", "value: [[[[-1, 0.4]]]]", "mask: {activation: sigmoid}", 2, 1, "01"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        acl_result *result = decode(graph_of(cases[i].image, cases[i].constant, cases[i].keys),
                                    cases[i].width, cases[i].height);
        const acl_tensor *mask = acl_result_mask(result);
        char text[16] = "";
        for (size_t at = 0; at < mask->count; at++)
            text[at] = (char)('0' + (int)acl_tensor_element(mask, at));
        cr_expect_str_eq(text, cases[i].expected, "case %zu gave %s", i, text);
        acl_result_destroy(result);
    }
}

Test(masks, segments_come_largest_first)
{
    acl_result *result =
        decode(graph_of("", "value: [[[[0, 1, 1, 1]]]]", "mask: true, labels: [text]"), 4, 2);
    cr_assert_eq(acl_result_segment_count(result), 2);
    const acl_segment *first = acl_result_segment(result, 0), *last = acl_result_segment(result, 1);
    cr_expect(first->index == 1 && first->pixels == 6 && last->pixels == 2 && !last->label);
    cr_expect_str_eq(first->label, "text");
    acl_result_destroy(result);
}

Test(masks, a_picture_has_the_units_and_colours_of_the_input_unless_it_says)
{
    static const char *const cases[][3] = {
        {"", "value: [[[[0]], [[0.2]], [[2]]]]", "picture: true"},
        {"color: bgr, range: [-1, 1]", "value: [[[[1, -0.6, -1]]]]", "picture: {layout: nhwc}"},
        {"", "type: i8, scale: 3, value: [[[[-128]], [[-77]], [[127]]]]", "picture: true"},
        {"", "value: [[[[10]], [[11]], [[15]]]]", "picture: {range: auto}"},
        {"", "value: [[[[-1]], [[0]], [[1]]]]", "picture: {mean: [0.5, 0.2, 0.5], std: 0.5}"},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        acl_result *result = decode(graph_of(cases[i][0], cases[i][1], cases[i][2]), 4, 2);
        const acl_image *picture = acl_result_picture(result);
        cr_assert(picture->width == 1 && picture->height == 1 && picture->channels == 3);
        cr_expect_arr_eq(picture->pixels, ((uint8_t[]){0, 51, 255}), 3, "case %zu", i);
        acl_result_destroy(result);
    }
}

Test(masks, a_picture_loses_the_border_of_a_letterbox)
{
    acl_result *result =
        decode(graph_of("fit: letterbox", "type: u8, value: [[1, 2, 3, 4], [5, 6, 7, 8]]",
                        "picture: true"),
               9, 9);
    cr_assert(acl_result_width(result) == 2 && acl_result_height(result) == 2);
    cr_expect_arr_eq(acl_result_picture(result)->pixels, ((uint8_t[]){2, 3, 6, 7}), 4);
    acl_result_destroy(result);
}

Test(masks, a_declaration_that_does_not_fit_is_refused)
{
    const char *scores = "shape: [1, 5, 6, 12], value: 0";
    EXPECT_REFUSAL(graphs_load(graph_of("", "shape: [1, 10], value: 0", "mask: true")),
                   "f32[1,10] cannot hold a mask");
    EXPECT_REFUSAL(graphs_load(graph_of("", scores, "mask: {threshold: 0.5}")), "for 1 channel");
    EXPECT_REFUSAL(graphs_load(graph_of("", scores, "mask: {decode: indices}")), "has 5 channels");
    EXPECT_REFUSAL(graphs_load(graph_of("", scores, "picture: true")), "cannot hold a picture");
}
