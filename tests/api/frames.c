/* Pictures in the caller's memory. */

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/graphs.h"

TestSuite(frames, .init = graphs_begin, .fini = graphs_end);

static const struct {
    int width, height;
} sizes[] = {{1, 1}, {17, 3}, {32, 18}, {301, 7}, {15, 203}};

static acl_random generator = {1};

/* Random rows whose last byte is the last that can be read. */
static uint8_t *random_plane(int row_bytes, int rows, size_t stride)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE),
           bytes = stride * (size_t)(rows - 1) + (size_t)row_bytes;
    size_t room = (bytes / page + 1) * page;
    uint8_t *pages =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(pages != MAP_FAILED && mprotect(pages + room, page, PROT_NONE) == 0);
    for (size_t i = 0; i < room; i++)
        pages[i] = (uint8_t)(int)acl_random_float(&generator, 0, 256);
    return pages + room - bytes;
}

static acl_image *decoded(const uint8_t *rgb, int width, int height)
{
    size_t bytes = 3 * (size_t)width * (size_t)height;
    char *file = acl_allocate(files_arena, bytes + 32, 1);
    size_t header = (size_t)snprintf(file, 32, "P6 %d %d 255\n", width, height);
    memcpy(file + header, rgb, bytes);
    acl_image *image;
    cr_assert_eq(acl_image_load_memory(file, header + bytes, &image, NULL), ACL_OK);
    return image;
}

static void expect_same_inputs(acl_image *frame, acl_image *other, int channels)
{
    static const char *const specs[] = {
        "{}",
        "{like: opencv}",
        "{filter: nearest}",
        "{fit: letterbox, filter: bicubic}",
        "{fit: crop, resize: 17}",
    };
    for (size_t i = 0; i < ACL_COUNT(specs); i++) {
        acl_executor *executor =
            graphs_prepare(acl_format(files_arena,
                                      "inputs: {x: {shape: [2, %d, 11, 13], image: %s}}\n"
                                      "nodes: [{name: y, op: relu}]\noutputs: [y]",
                                      channels, specs[i]));
        cr_assert(executor, "%s", files_messages());
        cr_assert_eq(acl_executor_set_input_image(executor, 0, 0, frame, NULL), ACL_OK);
        cr_assert_eq(acl_executor_set_input_image(executor, 0, 1, other, NULL), ACL_OK);
        const acl_tensor *x = acl_executor_input(executor, 0);
        cr_expect(memcmp(x->data, (char *)x->data + x->bytes / 2, x->bytes / 2) == 0,
                  "%d wide, to %d channels by %s", acl_image_width(frame), channels, specs[i]);
    }
}

static void expect_like_decoded(acl_image *frame, const uint8_t *rgb, int width, int height)
{
    acl_image *picture = decoded(rgb, width, height);
    expect_same_inputs(frame, picture, 1);
    expect_same_inputs(frame, picture, 3);
    acl_image_destroy(picture);
}

static const struct {
    int size, red, green, blue;
} layouts[] = {
    [ACL_PIXELS_GRAY] = {1, 0, 0, 0}, [ACL_PIXELS_RGB] = {3, 0, 1, 2},
    [ACL_PIXELS_BGR] = {3, 2, 1, 0},  [ACL_PIXELS_RGBA] = {4, 0, 1, 2},
    [ACL_PIXELS_BGRA] = {4, 2, 1, 0},
};

/* In every format, with padding that must be left alone. */
static void expect_copies(const acl_image *frame, const uint8_t *rgba, int width, int height)
{
    for (acl_pixel_format format = 0; format < ACL_COUNT(layouts); format++) {
        size_t size = (size_t)layouts[format].size, stride = size * (size_t)width + 3;
        uint8_t *got = acl_allocate(files_arena, (size_t)height, stride);
        uint8_t *wanted = acl_allocate(files_arena, (size_t)height, stride);
        for (int i = 0; i < width * height; i++) {
            const uint8_t *from = rgba + 4 * i;
            uint8_t *to = wanted + (size_t)(i / width) * stride + (size_t)(i % width) * size;
            to[size - 1] = from[3];
            to[layouts[format].red] = from[0];
            to[layouts[format].green] = from[1];
            to[layouts[format].blue] = from[2];
            if (size == 1) /* as Pillow makes it */
                to[0] =
                    (uint8_t)((19595 * from[0] + 38470 * from[1] + 7471 * from[2] + 32768) >> 16);
        }
        cr_assert_eq(acl_image_copy_pixels(frame, format, got, stride, NULL), ACL_OK);
        cr_expect(memcmp(got, wanted, (size_t)height * stride) == 0, "to format %d", format);
    }
}

Test(frames, each_format_gives_what_its_decoded_pixels_do)
{
    for (acl_pixel_format format = 0; format < ACL_COUNT(layouts); format++)
        for (size_t k = 0; k < ACL_COUNT(sizes); k++) {
            int width = sizes[k].width, height = sizes[k].height, size = layouts[format].size;
            size_t stride = (size_t)width * size + k % 2 * 5, count = (size_t)width * height;
            const uint8_t *pixels = random_plane(width * size, height, stride);
            uint8_t *rgb = acl_allocate(files_arena, count, 3);
            uint8_t *rgba = acl_allocate(files_arena, count, 4);
            for (int i = 0; i < width * height; i++) {
                const uint8_t *from = pixels + (size_t)(i / width) * stride + i % width * size;
                const uint8_t pixel[] = {from[layouts[format].red], from[layouts[format].green],
                                         from[layouts[format].blue], size == 4 ? from[3] : 255};
                memcpy(rgb + 3 * i, pixel, 3);
                memcpy(rgba + 4 * i, pixel, 4);
            }
            acl_image *frame;
            cr_assert_eq(
                acl_image_wrap(format, width, height, pixels, k % 2 * stride, &frame, NULL),
                ACL_OK);
            expect_like_decoded(frame, rgb, width, height);
            expect_copies(frame, rgba, width, height);
            acl_image_destroy(frame);
        }
}

/* How far a pixel is from what the standards give. */
static double nv12_error(acl_yuv_space space, int luma, const uint8_t *chroma, const uint8_t *rgb)
{
    bool full = space == ACL_YUV_BT601_FULL || space == ACL_YUV_BT709_FULL;
    double kr = space < ACL_YUV_BT709 ? 0.299 : 0.2126, kb = space < ACL_YUV_BT709 ? 0.114 : 0.0722;
    double y = full ? luma : fmax(luma - 16, 0) * 255 / 219, gain = full ? 2 : 2 * 255.0 / 224;
    double red = y + gain * (1 - kr) * (chroma[1] - 128),
           blue = y + gain * (1 - kb) * (chroma[0] - 128);
    const double exact[] = {red, (y - kr * red - kb * blue) / (1 - kr - kb), blue};
    double error = 0;
    for (int i = 0; i < 3; i++)
        error = fmax(error, fabs(fmin(fmax(exact[i], 0), 255) - rgb[i]));
    return error;
}

Test(frames, nv12_is_rounded_from_the_standards_and_then_like_a_decoded_picture)
{
    for (acl_yuv_space space = 0; space <= ACL_YUV_BT709_FULL; space++)
        for (size_t k = 0; k < ACL_COUNT(sizes); k++) {
            int width = sizes[k].width, height = sizes[k].height, pairs = (width + 1) / 2;
            size_t stride = (size_t)width + k % 2 * 3,
                   chroma_stride = 2 * (size_t)pairs + k % 2 * 7;
            const uint8_t *luma = random_plane(width, height, stride);
            const uint8_t *chroma = random_plane(2 * pairs, (height + 1) / 2, chroma_stride);
            acl_image *frame;
            cr_assert_eq(acl_image_wrap_nv12(space, width, height, luma, k % 2 * stride, chroma,
                                             k % 2 * chroma_stride, &frame, NULL),
                         ACL_OK);
            uint8_t *rgb = acl_allocate(files_arena, (size_t)width * (size_t)height, 3);
            cr_assert_eq(acl_image_copy_pixels(frame, ACL_PIXELS_RGB, rgb, 0, NULL), ACL_OK);
            double error = 0;
            for (size_t y = 0; y < (size_t)height; y++)
                for (size_t x = 0; x < (size_t)width; x++)
                    error = fmax(error, nv12_error(space, luma[y * stride + x],
                                                   chroma + y / 2 * chroma_stride + x / 2 * 2,
                                                   rgb + 3 * (y * (size_t)width + x)));
            cr_expect_leq(error, 0.501, "space %d, %d wide", space, width);
            expect_like_decoded(frame, rgb, width, height);
            acl_image_destroy(frame);
        }
}

Test(frames, a_wrong_description_is_refused)
{
    uint8_t pixels[64] = {0};
    acl_image *frame;
#define EXPECT_BAD(call, words) EXPECT_REFUSAL((call) != ACL_BAD_ARGUMENT || frame, words)
    EXPECT_BAD(acl_image_wrap(ACL_PIXELS_RGB, 4, 2, pixels, 4, &frame, files_report),
               "in bytes, not in pixels");
    EXPECT_BAD(acl_image_wrap(ACL_PIXELS_RGB, 4, 2, pixels, (size_t)-12, &frame, files_report),
               "negative");
    EXPECT_BAD(acl_image_wrap(ACL_PIXELS_RGB, 0, 2, pixels, 0, &frame, files_report), "0 x 2");
    EXPECT_BAD(acl_image_wrap(9, 4, 2, pixels, 0, &frame, files_report), "9 is not");
    EXPECT_BAD(acl_image_wrap(ACL_PIXELS_RGB, 4, 2, NULL, 0, &frame, files_report), "needs pixels");
    EXPECT_BAD(acl_image_wrap_nv12(ACL_YUV_BT601, 5, 2, pixels, 5, pixels, 5, &frame, files_report),
               "chroma stride of 5 is less than the 6 bytes");
}
