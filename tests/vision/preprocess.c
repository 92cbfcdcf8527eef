/* From pictures to inputs. tests/peers holds the same against Pillow and OpenCV. */

#include <math.h>

#include "base/random.h"
#include "tests/support/files.h"
#include "tests/support/node.h"
#include "vision/preprocess.h"
#include "vision/resize.h"

TestSuite(preprocess, .init = files_begin, .fini = files_end);

static acl_image image_of(int width, int channels, acl_bytes pixels)
{
    size_t stride = (size_t)width * (size_t)channels;
    return (acl_image){files_arena, width, (int)(pixels.size / stride), channels, channels, stride,
                       pixels.data, 1};
}

/* The whole input, with the picture as its last item and zeros before. */
static const void *prepare(acl_image image, acl_image_spec spec, acl_desc desc)
{
    acl_value input = {.name = "x", .desc = desc};
    void *data = acl_allocate(files_arena, (size_t)acl_desc_bytes(&desc), 1);
    size_t item = desc.rank == 4 ? (size_t)desc.shape[0] - 1 : 0;
    cr_assert(acl_preprocess(files_arena, &image, &spec, &input, item, data, files_report), "%s",
              files_messages());
    return data;
}

#define EXPECT_BYTES(image, type, want, ...)                                                       \
    cr_expect_arr_eq(prepare(image, (acl_image_spec){__VA_ARGS__}, test_desc(type)), want,         \
                     sizeof(want) - 1)

Test(preprocess, follows_layout_colour_and_batch)
{
    acl_image rgb = image_of(2, 3, BYTES("abcdef"));
    EXPECT_BYTES(rgb, "u8[1,3,1,2]", "adbecf", 0);
    EXPECT_BYTES(rgb, "u8[1,1,2,3]", "cbafed", .color = ACL_COLOR_BGR);
    EXPECT_BYTES(rgb, "u8[2,3,1,2]", "\0\0\0\0\0\0adbecf", 0);
    EXPECT_BYTES(rgb, "u8[1,2,4]", "abc\377def\377", .color = ACL_COLOR_RGB,
                 .alpha = ACL_ALPHA_KEEP);
    EXPECT_BYTES(image_of(2, 1, BYTES("ab")), "u8[3,1,2]", "ababab", 0);
    /* 0.299, 0.587 and 0.114 of 255 */
    EXPECT_BYTES(image_of(3, 3, BYTES("\377\0\0\0\377\0\0\0\377")), "u8[1,3]", "\x4c\x96\x1d", 0);
}

Test(preprocess, drops_keeps_or_blends_alpha)
{
    acl_image fifth = image_of(1, 4, BYTES("\144\0\62\63"));
    EXPECT_BYTES(fifth, "u8[3,1,1]", "\144\0\62", 0);
    EXPECT_BYTES(fifth, "u8[4,1,1]", "\144\0\62\63", .alpha = ACL_ALPHA_KEEP);
    EXPECT_BYTES(fifth, "u8[3,1,1]", "\22\0\34", .alpha = ACL_ALPHA_BLEND, .color = ACL_COLOR_BGR,
                 .fill = {3, {10, 0, 10}});
    /* What is transparent lends no colour to its neighbour. */
    EXPECT_BYTES(image_of(2, 2, BYTES("\377\377\0\0")), "u8[2,1,1]", "\377\200",
                 .alpha = ACL_ALPHA_KEEP);
}

Test(preprocess, applies_each_orientation_unless_told_not_to)
{
    const char *const shown[] = {"abcdef", "cbafed", "fedcba", "defabc",
                                 "adbecf", "daebfc", "fcebda", "cfbead"};
    acl_image image = image_of(3, 1, BYTES("abcdef"));
    for (int i = 0; i < 8; i++) {
        image.orientation = i + 1;
        acl_desc desc = test_desc(i < 4 ? "u8[2,3]" : "u8[3,2]");
        cr_expect_arr_eq(prepare(image, (acl_image_spec){0}, desc), shown[i], 6, "%d", i + 1);
        EXPECT_BYTES(image, "u8[2,3]", "abcdef", .ignore_orientation = true);
    }
}

Test(preprocess, gives_each_type_its_levels)
{
    acl_image ramp = image_of(3, 1, BYTES("\0\63\377"));
    acl_image_spec plain = {0}, centred = {.mean = {1, {0.5}}, .std = {1, {0.25}}};
    cr_expect_arr_eq(prepare(ramp, plain, test_desc("f32[1,3]")), ((float[]){0, 0.2F, 1}), 12);
    cr_expect_arr_eq(prepare(ramp, centred, test_desc("f32[1,3]")), ((float[]){-2, -1.2F, 2}), 12);
    cr_expect_arr_eq(prepare(ramp, plain, test_desc("f16[1,3]")), ((uint16_t[]){0, 0x3266, 0x3c00}),
                     6);
    cr_expect_arr_eq(prepare(ramp, plain, test_desc("i64[1,3]")), ((int64_t[]){0, 51, 255}), 24);

    acl_desc quantised = test_desc("i8[1,3]");
    quantised.quant = (acl_quantisation){1, (float[]){0.1F}, (int32_t[]){5}};
    cr_expect_arr_eq(prepare(ramp, plain, quantised), ((int8_t[]){-128, -77, 127}), 3);
    cr_expect_arr_eq(prepare(ramp, centred, quantised), ((int8_t[]){-15, -7, 25}), 3);
}

Test(preprocess, crops_as_torchvision_and_letterboxes_as_yolo)
{
    acl_placement crop = acl_place_picture(&(acl_image_spec){.fit = ACL_FIT_CROP, .resize = 256},
                                           640, 480, 224, 224);
    cr_expect(crop.x.scaled == 341 && crop.x.first == 58 && crop.y.scaled == 256 &&
              crop.y.first == 16);
    EXPECT_BYTES(image_of(5, 1, BYTES("abcdefghij")), "u8[2,2]", "cdhi", .fit = ACL_FIT_CROP);

    acl_image pair = image_of(2, 1, BYTES("ab"));
    EXPECT_BYTES(pair, "u8[4,2]", "..ab....", .fit = ACL_FIT_LETTERBOX, .fill = {1, {'.'}});
    EXPECT_BYTES(pair, "u8[1,5]", ".ab..", .fit = ACL_FIT_LETTERBOX, .fill = {1, {'.'}});
    EXPECT_BYTES(pair, "u8[2,2]", "ab..", .fit = ACL_FIT_LETTERBOX, .align = ACL_ALIGN_TOP_LEFT,
                 .fill = {1, {'.'}});
}

Test(preprocess, nearest_takes_centres_or_corners)
{
    acl_image row = image_of(6, 1, BYTES("abcdef"));
    EXPECT_BYTES(row, "u8[1,2]", "be", .filter = ACL_FILTER_NEAREST);
    EXPECT_BYTES(row, "u8[1,2]", "ad", .filter = ACL_FILTER_NEAREST, .like = ACL_LIKE_OPENCV);
}

static double filter_at(acl_image_spec spec, double x)
{
    double a = spec.like == ACL_LIKE_PILLOW ? -0.5 : -0.75;
    if (spec.filter == ACL_FILTER_BILINEAR)
        return fmax(1 - x, 0);
    return x < 1   ? (a + 2) * x * x * x - (a + 3) * x * x + 1
           : x < 2 ? a * (x - 1) * (x - 2) * (x - 2)
                   : 0;
}

/* Pixel `at` of a line of `size` that is resized to `count`, by the definition. */
static double resample(acl_image_spec spec, const double *line, int size, int count, int at)
{
    bool pillow = spec.like == ACL_LIKE_PILLOW;
    double scale = (double)size / count, sum = 0, total = 0;
    for (int i = pillow ? 0 : -2; i < (pillow ? size : size + 2); i++) {
        double distance = fabs(i + 0.5 - (at + 0.5) * scale);
        double weight = filter_at(spec, pillow ? distance / fmax(scale, 1) : distance);
        sum += weight * line[ACL_MAX(ACL_MIN(i, size - 1), 0)];
        total += weight;
    }
    return sum / total;
}

enum { MOST_SIDE = 24 };

static double worst_error(acl_image image, acl_image_spec spec, int width, int height)
{
    int channels = image.channels < 3 ? 1 : 3;
    acl_desc desc = {.type = ACL_U8, .rank = 3, .shape = {channels, height, width}};
    const uint8_t *got = prepare(image, spec, desc);
    double worst = 0, row[MOST_SIDE] = {0}, column[MOST_SIDE] = {0};
    for (int channel = 0; channel < channels; channel++)
        for (int x = 0; x < width; x++) {
            for (int y = 0; y < image.height; y++) {
                for (int i = 0; i < image.width; i++)
                    row[i] = image.pixels[(y * image.width + i) * image.channels + channel];
                column[y] = resample(spec, row, image.width, width, x);
            }
            for (int y = 0; y < height; y++) {
                double want = resample(spec, column, image.height, height, y);
                worst = fmax(worst, fabs(got[(channel * height + y) * width + x] - want));
            }
        }
    return worst;
}

Test(preprocess, filters_agree_with_their_definitions_over_awkward_sizes)
{
    acl_random random = {1};
    for (int i = 0; i < 160; i++) {
        int sides[4], channels = 1 + i / 4 % 4;
        for (int side = 0; side < 4; side++)
            sides[side] = (int)acl_random_int(&random, 1, MOST_SIDE);
        /* Middling levels, so that no overshoot is clamped and the filters commute. */
        uint8_t noise[MOST_SIDE * MOST_SIDE * 4];
        for (size_t at = 0; at < sizeof noise; at++)
            noise[at] = (uint8_t)acl_random_int(&random, 50, 205);
        acl_bytes pixels = files_copy(noise, (size_t)sides[0] * sides[1] * channels);
        acl_image_spec spec = {.filter = (acl_filter)(i % 2), .like = (acl_like)(i / 2 % 2)};
        /* Two roundings, of which the second filter may enlarge the first by a quarter. */
        cr_expect_leq(worst_error(image_of(sides[0], channels, pixels), spec, sides[2], sides[3]),
                      1.125, "case %d", i);
    }
}

Test(preprocess, a_cubic_filter_clamps_its_overshoot)
{
    acl_image edge = image_of(4, 1, BYTES("\0\0\377\377"));
    for (acl_like like = ACL_LIKE_PILLOW; like <= ACL_LIKE_OPENCV; like++) {
        acl_image_spec spec = {.filter = ACL_FILTER_BICUBIC, .like = like};
        const uint8_t *levels = prepare(edge, spec, test_desc("u8[1,8]"));
        cr_expect(levels[2] == 0 && levels[3] > 0 && levels[4] < 255 && levels[5] == 255);
    }
}

static int channel_axis_of(acl_desc desc)
{
    acl_image_axes axes;
    return acl_image_find_axes(NULL, &desc, &axes) ? axes.channel_axis : -2;
}

Test(preprocess, finds_the_channels)
{
    cr_expect_eq(channel_axis_of(test_desc("f32[1,3,8,3]")), 1);
    cr_expect_eq(channel_axis_of((acl_desc){.rank = 4, .shape = {-1, -1, -1, 3}}), 3);
    cr_expect_eq(channel_axis_of((acl_desc){.rank = 3, .shape = {-1, 28, 28}}), -1);
    cr_expect_eq(channel_axis_of(test_desc("f32[1,784]")), -2);

    acl_declaration free_batch = {.has_shape = true, .desc = {.rank = 3, .shape = {-1, 28, 28}}};
    acl_value bound = {.declared = &free_batch, .desc = test_desc("f32[3,28,28]")};
    acl_image_axes axes;
    cr_expect(acl_image_input_axes(NULL, &bound, &axes) && axes.batch_axis == 0);
}

static bool validate(const char *type, acl_image_spec spec)
{
    return acl_image_spec_validate(&spec, &(acl_value){.name = "x", .desc = test_desc(type)},
                                   files_report);
}

#define EXPECT_INVALID(type, words, ...)                                                           \
    EXPECT_REFUSAL(validate(type, (acl_image_spec){__VA_ARGS__}), words)

Test(preprocess, mistakes_in_the_image_key_are_named)
{
    EXPECT_INVALID("f32[10]", "f32[10] cannot hold a picture", 0);
    EXPECT_INVALID("f32[1,4,8,8]", "say `alpha: keep`", 0);
    EXPECT_INVALID("f32[1,3,8,8]", "`color: gray` needs a channel axis of 1",
                   .color = ACL_COLOR_GRAY);
    EXPECT_INVALID("f32[1,3,8,8]", "change `layout`", .layout = ACL_PLANES_NHWC);
    EXPECT_INVALID("f32[1,3,0,8]", "sides", 0);
    EXPECT_INVALID("bool[1,3,8,8]", "bool", 0);
    EXPECT_INVALID("f32[1,3,8,8]", "add `fit: crop`", .resize = 9);
    EXPECT_INVALID("f32[1,3,8,8]", "at least 8", .fit = ACL_FIT_CROP, .resize = 7);
    EXPECT_INVALID("f32[1,3,8,8]", "2 numbers for 3 channels", .mean = {2});
    EXPECT_INVALID("f32[1,3,8,8]", "finite", .mean = {1, {NAN}});
    EXPECT_INVALID("f32[1,3,8,8]", "`range` needs 2", .range = {1});
    EXPECT_INVALID("f32[1,3,8,8]", "in bytes", .fill = {1, {0.5}});
}

Test(preprocess, independent_mistakes_come_together_and_no_others)
{
    cr_expect_not(validate("f32[1,5,8,8]", (acl_image_spec){.resize = 4, .mean = {3}, .std = {3}}));
    cr_expect_eq(acl_report_count(files_report), 3, "%s", files_messages());
}

Test(preprocess, an_item_past_the_batch_is_refused)
{
    acl_image image = image_of(1, 1, BYTES("a"));
    acl_value input = {.name = "x", .desc = test_desc("u8[2,1,1,1]")};
    EXPECT_REFUSAL(acl_preprocess(files_arena, &image, NULL, &input, 2, NULL, files_report),
                   "no item 2");
}
