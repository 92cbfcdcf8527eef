/* What model.yaml gives, as its comments work it out; and pictures. */

#include "caller.h"

static const struct {
    const char *name;
    acl_type type;
    size_t count;
    double numbers[8];
} expected[] = {
    {"scores", ACL_F32, 3, {28, 10, 18}},
    {"painting", ACL_F32, 4, {10, 14, 0, 0}},
    {"inner", ACL_F32, 8, {20, 36, 0, 0, -9, -9, 1, 1}},
    {"halfway", ACL_F32, 8, {20, 36, 0, 0, 0, 0, 10, 10}},
    {"crossed", ACL_F32, 2, {38, 38}},
    {"total", ACL_F32, 1, {146}},
    {"steps", ACL_I8, 3, {28, 8, 16}},
    {"real_rows", ACL_F32, 4, {0.5, 1, 6, -8}},
    {"products", ACL_I32, 4, {20, 23, 32, 39}},
    {"spread", ACL_F32, 2, {10, 10}},
};

static const acl_tensor *output_named(const acl_executor *executor, const char *name)
{
    size_t i = 0;
    while (i < OUTPUT_COUNT && !same(acl_executor_output(executor, i)->name, name))
        i++;
    check(i < OUTPUT_COUNT, __FILE__, __LINE__, name);
    return acl_executor_output(executor, i);
}

/* Every sum is of small integers, and so exact in any order. */
void check_numbers(const acl_executor *executor)
{
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        const acl_tensor *output = output_named(executor, expected[i].name);
        bool is_right = output->type == expected[i].type && output->count == expected[i].count;
        for (size_t k = 0; k < expected[i].count; k++)
            is_right &= acl_tensor_element(output, k) == expected[i].numbers[k];
        check(is_right, __FILE__, __LINE__, expected[i].name);
    }
    const acl_tensor *steps = output_named(executor, "steps");
    CHECK(steps->scale_count == 1 && steps->scales[0] == 4 && steps->zero_points[0] == -3);
}

static bool shows(const acl_image *image, int width, int height, const char *grays)
{
    char pixels[8];
    CHECK(acl_image_width(image) == width && acl_image_height(image) == height);
    OK(acl_image_copy_pixels(image, ACL_PIXELS_GRAY, pixels, 0, report));
    return memcmp(pixels, grays, (size_t)width * (size_t)height) == 0;
}

void call_pictures(const acl_image *picture)
{
    const char grays[] = "\1\2\3\4\5\6\7\10", file[] = "P2 2 1 255 7 9\n";
    acl_image *images[4];
    OK(acl_image_save(picture, "picture.png", report));
    OK(acl_image_load("picture.png", &images[0], report));
    OK(acl_image_wrap(ACL_PIXELS_GRAY, 2, 2, grays, 4, &images[1], report));
    OK(acl_image_wrap_nv12(ACL_YUV_BT601_FULL, 4, 2, grays, 0, "\200\200\200\200", 0, &images[2],
                           report));
    OK(acl_image_load_memory(file, strlen(file), &images[3], report));
    CHECK(shows(images[0], 4, 2, grays));
    CHECK(shows(images[1], 2, 2, "\1\2\5\6"));
    CHECK(shows(images[2], 4, 2, grays));
    CHECK(shows(images[3], 2, 1, "\7\11"));
    for (size_t i = 0; i < 4; i++)
        acl_image_destroy(images[i]);
}

static void call_classes(const acl_executor *executor)
{
    CHECK(acl_executor_output_kind(executor, SCORES) == ACL_OUTPUT_CLASSES);
    CHECK(acl_executor_output_item_count(executor, SCORES) == 1);
    CHECK(same(acl_executor_output_label(executor, SCORES, 1), "dog"));
    acl_class best[2];
    CHECK(acl_executor_top_classes(executor, SCORES, 0, best, 2) == 2);
    CHECK(same(best[0].label, "cat") && best[1].index == 2);
    CHECK(best[1].score > 4.53e-5 && best[1].score < 4.55e-5); /* e to the power of -10 */
}

static void call_boxes(const acl_executor *executor, const acl_image *picture)
{
    acl_result *result;
    OK(acl_result_decode(executor, OBJECTS, 0, picture, NULL, &result, report));
    CHECK(acl_result_kind(result) == ACL_OUTPUT_BOXES && acl_result_detection_count(result) == 2);
    const acl_detection *plate = acl_result_detection(result, 1);
    CHECK(plate->index == 2 && same(plate->label, "plate") && plate->score == 0.5);
    CHECK(plate->left == 1 && plate->top == 0 && plate->right == 4 && plate->bottom == 2);
    acl_image *drawn;
    OK(acl_result_draw(result, picture, &drawn, report));
    CHECK(acl_image_width(drawn) == 4);
    acl_image_destroy(drawn);
    acl_result_destroy(result);

    acl_options *options = acl_options_create();
    OK(acl_options_set_threshold(options, 0.6));
    OK(acl_options_set_iou(options, 1));
    OK(acl_result_decode(executor, OBJECTS, 0, picture, options, &result, report));
    CHECK(acl_result_detection_count(result) == 2);
    CHECK(acl_result_detection(result, 1)->score == 0.625);
    acl_result_destroy(result);
    acl_options_destroy(options);
}

void call_results(const acl_executor *executor, const acl_image *picture)
{
    call_classes(executor);
    call_boxes(executor, picture);

    acl_result *result;
    OK(acl_result_decode(executor, PARTS, 0, picture, NULL, &result, report));
    CHECK(acl_result_width(result) == 4 && acl_result_height(result) == 2);
    const int32_t above_5[] = {0, 0, 0, 1, 1, 1, 1, 1};
    CHECK(memcmp(acl_result_mask(result)->data, above_5, sizeof above_5) == 0);
    CHECK(acl_result_segment_count(result) == 2 && acl_result_segment(result, 0)->pixels == 5);
    acl_result_destroy(result);

    OK(acl_result_decode(executor, PAINTING, 0, picture, NULL, &result, report));
    CHECK(shows(acl_result_picture(result), 2, 1, "\12\16"));
    acl_result_destroy(result);
}
