/* Results drawn on pictures. */

#include "tests/support/graphs.h"
#include "vision/drawing/caption.h"
#include "vision/drawing/draw.h"

TestSuite(drawing, .init = graphs_begin, .fini = graphs_end);

enum { GROUND = 0x505050 };

static acl_canvas canvas_of(int width, int height)
{
    size_t size = (size_t)width * (size_t)height * 3;
    return (acl_canvas){files_arena, width, height,
                        memset(acl_allocate(files_arena, size, 1), GROUND & 0xff, size)};
}

static acl_rgb color_at(const acl_canvas *canvas, int x, int y)
{
    const uint8_t *pixel = canvas->pixels + 3 * ((size_t)y * (size_t)canvas->width + (size_t)x);
    return (acl_rgb)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]);
}

static int count_color(const acl_canvas *canvas, acl_rectangle area, acl_rgb color)
{
    int count = 0;
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++)
            count += color_at(canvas, x, y) == color;
    return count;
}

static int count_ink(const acl_canvas *canvas)
{
    acl_rectangle all = {0, 0, canvas->width, canvas->height};
    return count_color(canvas, all, ACL_BLACK) + count_color(canvas, all, ACL_WHITE);
}

Test(drawing, every_printable_character_has_a_glyph_of_its_own)
{
    acl_canvas glyphs['~' + 1];
    for (int character = ' '; character <= '~'; character++) {
        glyphs[character] = canvas_of(5, ACL_FONT_HEIGHT);
        acl_font_write(&glyphs[character], 0, 0, 1, (char[]){(char)character, 0}, ACL_WHITE);
        for (int other = ' '; other < character; other++)
            cr_expect_arr_neq(glyphs[character].pixels, glyphs[other].pixels,
                              (size_t)5 * ACL_FONT_HEIGHT * 3, "%c is like %c", character, other);
    }
}

Test(drawing, a_caption_is_spelt_in_ascii_and_keeps_its_figure)
{
    const struct {
        int width;
        const char *label, *text;
    } cases[] = {
        {300, NULL, "class 7  0.50"},
        {300, " ", "class 7  0.50"},
        {300, "Straße Łódź", "Strasse Lodz  0.50"},
        {300, "cafe\xcc\x81\tau lait", "cafe au lait  0.50"},
        {300, "собака", "class 7  0.50"},
        {300, "dog 狗", "dog ?  0.50"},
        {300, "dog\xf0\x9f", "dog?  0.50"},
        {300, "a label of more than twenty-eight letters", "a label of more than twenty-...  0.50"},
        {52, "aeroplane", "aer...  0.50"},
        {28, "aeroplane", "0.50"},
        {8, "aeroplane", ""},
    };
    for (size_t i = 0; i < ACL_COUNT(cases); i++) {
        acl_canvas canvas = canvas_of(cases[i].width, 50);
        acl_caption caption = acl_caption_of(&canvas, 7, cases[i].label, "0.50");
        cr_expect_str_eq(caption.text, cases[i].text);
        cr_expect_leq(caption.width, cases[i].width);
    }
}

Test(drawing, classes_in_one_picture_have_different_colours)
{
    acl_palette palette = {0};
    acl_rgb colors[ACL_PALETTE_SIZE];
    for (size_t i = 0; i < ACL_PALETTE_SIZE; i++) { /* all of which would have the same */
        colors[i] = acl_palette_color(&palette, i * ACL_PALETTE_SIZE);
        for (size_t other = 0; other < i; other++)
            cr_expect_neq(colors[i], colors[other]);
    }
    cr_expect_eq(acl_palette_color(&palette, (size_t)3 * ACL_PALETTE_SIZE), colors[3]);
    cr_expect(acl_ink_on(0xffff00) == ACL_BLACK && acl_ink_on(0x0000ff) == ACL_WHITE);
}

Test(drawing, a_box_is_outlined_inside_its_edges_and_more_thickly_on_a_large_picture)
{
    const int sides[] = {200, 600, 2000}, thicknesses[] = {1, 2, 5};
    for (size_t i = 0; i < ACL_COUNT(sides); i++) {
        acl_canvas canvas = canvas_of(sides[i], sides[i]);
        acl_draw_boxes(&canvas, &(acl_detection){0, "dog", 0.9F, 20, 100, 120, 180}, 1);
        acl_rgb line = color_at(&canvas, 20, 140);
        cr_expect_neq(line, GROUND);
        cr_expect_eq(count_color(&canvas, (acl_rectangle){20, 140, 120, 141}, line),
                     2 * thicknesses[i]);
        cr_expect(color_at(&canvas, 119, 179) == line && color_at(&canvas, 120, 179) == GROUND &&
                  color_at(&canvas, 119, 180) == GROUND);
    }
}

/* A caption that was cut off or covered would have less ink. */
Test(drawing, captions_stay_whole_at_the_edges_and_beside_each_other)
{
    const acl_detection boxes[] = {
        {0, "dog", 0.5F, 50, 50, 150, 150}, {0, "dog", 0.5F, 52, 51, 150, 150},
        {0, "dog", 0.5F, 54, 49, 150, 150}, {0, "dog", 0.5F, 0, 0, 200, 200},
        {0, "dog", 0.5F, 195, 0, 200, 4},   {0, "dog", 0.5F, 200, 200, 200, 200},
    };
    int one = 0;
    for (size_t count = 1; count <= ACL_COUNT(boxes); count++) {
        acl_canvas canvas = canvas_of(200, 200);
        acl_draw_boxes(&canvas, boxes, count);
        one = one ? one : count_ink(&canvas);
        cr_assert_gt(one, 50);
        cr_expect_eq(count_ink(&canvas), one * (int)count, "with %zu boxes", count);
    }
    acl_canvas dot = canvas_of(1, 1);
    acl_draw_boxes(&dot, boxes, ACL_COUNT(boxes));
    cr_expect_neq(color_at(&dot, 0, 0), GROUND);
}

Test(drawing, a_mask_tints_all_but_its_background_and_its_legend_keeps_off_it)
{
    enum { SIDE = 200 };
    static int32_t classes[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            classes[y][x] = y >= 190 ? -1 : x < 100 && y < 100 ? 3 : 0;

    const char *const names[] = {NULL, "Background", "road"};
    for (size_t i = 0; i < ACL_COUNT(names); i++) {
        acl_canvas canvas = canvas_of(SIDE, SIDE);
        acl_segment segments[] = {{0, names[i], 28000}, {3, "bird", 10000}};
        acl_draw_mask(&canvas, classes[0], segments, 2);
        cr_expect_eq(color_at(&canvas, 150, 150) == GROUND, i < 2);
        if (i == 2)
            continue;
        acl_rgb inside = color_at(&canvas, 50, 50), border = color_at(&canvas, 99, 50);
        cr_expect(inside != GROUND && inside != border);
        cr_expect_eq(count_color(&canvas, (acl_rectangle){0, 0, 99, 99}, inside), 99 * 99);
        cr_expect_gt(count_color(&canvas, (acl_rectangle){100, 0, SIDE, 20}, border), 100);
        cr_expect_lt(color_at(&canvas, 100, 195), GROUND, "what a crop hid is not shaded");
    }
}

Test(drawing, a_saved_picture_is_read_back_the_same)
{
    const uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8, 0, 9, 10, 11, 12, 13, 14, 15, 16, 0};
    for (acl_pixel_format format = ACL_PIXELS_GRAY; format <= ACL_PIXELS_BGRA; format++) {
        acl_image *images[2];
        uint8_t copies[2][2 * 2 * 4];
        cr_assert_eq(acl_image_wrap(format, 2, 2, pixels, 9, &images[0], NULL), ACL_OK);
        cr_assert_eq(acl_image_save(images[0], files_path(), NULL), ACL_OK);
        cr_assert_eq(acl_image_load(files_path(), &images[1], NULL), ACL_OK);
        cr_expect_eq(acl_image_save(images[0], "/absent/out.png", NULL), ACL_FILE_ERROR);
        for (size_t i = 0; i < 2; i++) {
            cr_assert_eq(acl_image_copy_pixels(images[i], ACL_PIXELS_RGBA, copies[i], 0, NULL), 0);
            acl_image_destroy(images[i]);
        }
        cr_expect_arr_eq(copies[0], copies[1], sizeof copies[0]);
    }
    cr_expect_eq(acl_image_save(NULL, files_path(), NULL), ACL_BAD_ARGUMENT);
}

static acl_result *decode_first(const char *graph, const acl_image *image)
{
    acl_result *result;
    cr_assert_eq(acl_result_decode(graphs_run(graph), 0, 0, image, NULL, &result, NULL), ACL_OK);
    return result;
}

static acl_canvas pixels_of(acl_image *image)
{
    acl_canvas canvas = canvas_of(acl_image_width(image), acl_image_height(image));
    cr_assert_eq(acl_image_copy_pixels(image, ACL_PIXELS_RGB, canvas.pixels, 0, NULL), ACL_OK);
    acl_image_destroy(image);
    return canvas;
}

Test(drawing, a_result_is_drawn_on_a_copy_of_its_picture_or_on_black)
{
    acl_canvas original = canvas_of(200, 100);
    acl_image *image, *other, *drawn;
    acl_image_wrap(ACL_PIXELS_RGB, 200, 100, original.pixels, 0, &image, NULL);
    acl_image_wrap(ACL_PIXELS_RGB, 100, 200, original.pixels, 0, &other, NULL);
    acl_result *result =
        decode_first("inputs: {x: {shape: [1, 3, 10, 10], image: {}}}\n"
                     "constants: {b: {shape: [1, 1, 5], value: [1, 5, 9, 9, 0.5]}}\n"
                     "nodes: [{name: y, op: identity, in: b}]\n"
                     "outputs: {y: {from: y, boxes: {decode: corners, units: pixels}}}\n",
                     image);
    for (int on_black = 0; on_black < 2; on_black++) {
        cr_assert_eq(acl_result_draw(result, on_black ? NULL : image, &drawn, NULL), ACL_OK);
        acl_canvas canvas = pixels_of(drawn);
        acl_rgb ground = on_black ? ACL_BLACK : GROUND;
        cr_assert(canvas.width == 200 && canvas.height == 100);
        cr_expect(color_at(&canvas, 19, 70) == ground && color_at(&canvas, 20, 70) != ground);
    }
    cr_expect_eq(count_color(&original, (acl_rectangle){0, 0, 200, 100}, GROUND), 200 * 100);

    EXPECT_REFUSAL(acl_result_draw(result, other, &drawn, files_report) == ACL_OK, "100 x 200");
    cr_expect_null(drawn);
    cr_expect_eq(acl_result_draw(NULL, image, &drawn, NULL), ACL_BAD_ARGUMENT);
    acl_result_destroy(result);
    acl_image_destroy(image);
    acl_image_destroy(other);
}
