/* Pictures: loading them, wrapping the caller's frames, saving them, and drawing results on them.
 */

#include <inttypes.h>
#include <string.h>

#include "api/call.h"
#include "vision/drawing/draw.h"
#include "vision/results/result.h"
#include "vision/rows.h"

/* ---- Loading --------------------------------------------------------------------------------- */

typedef struct loading {
    const char *path;
    acl_bytes contents;
    acl_image *image;
} loading;

static bool load_image(acl_arena *arena, void *arguments, acl_report *report)
{
    loading *self = arguments;
    acl_arena *encoded = acl_arena_child(arena);
    if (self->path && !acl_file_read(encoded, self->path, ACL_NOWHERE, &self->contents, report))
        return false;
    self->image =
        acl_image_decode(arena, self->path ? self->path : "<memory>", self->contents, report);
    if (!acl_files_are_unchanged(encoded, report))
        self->image = NULL;
    acl_arena_destroy(encoded);
    return self->image;
}

acl_status acl_image_load(const char *path, acl_image **image, acl_report *report)
{
    loading self = {path};
    acl_status status = path && image
                            ? acl_call(load_image, &self, report)
                            : acl_bad_argument(report, "acl_image_load needs a path and a handle");
    if (image)
        *image = self.image;
    return status;
}

acl_status acl_image_load_memory(const void *bytes, size_t size, acl_image **image,
                                 acl_report *report)
{
    loading self = {.contents = {bytes, size}};
    acl_status status =
        bytes && image ? acl_call(load_image, &self, report)
                       : acl_bad_argument(report, "acl_image_load_memory needs bytes and a handle");
    if (image)
        *image = self.image;
    return status;
}

void acl_image_destroy(acl_image *image)
{
    if (image)
        acl_arena_destroy(image->arena);
}

int acl_image_width(const acl_image *image)
{
    int width = 0, height = 0;
    if (image)
        acl_image_size(image, true, &width, &height);
    return width;
}

int acl_image_height(const acl_image *image)
{
    int width = 0, height = 0;
    if (image)
        acl_image_size(image, true, &width, &height);
    return height;
}

/* ---- Frames in the caller's memory ----------------------------------------------------------- */

static const struct {
    int channels;
    bool blue_first;
} formats[] = {
    [ACL_PIXELS_GRAY] = {1}, [ACL_PIXELS_RGB] = {3},        [ACL_PIXELS_BGR] = {3, true},
    [ACL_PIXELS_RGBA] = {4}, [ACL_PIXELS_BGRA] = {4, true},
};

static bool check_format(acl_pixel_format format, acl_report *report)
{
    return (unsigned)format < ACL_COUNT(formats) ||
           acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                              "%d is not an acl_pixel_format", (int)format);
}

static bool check_size(int width, int height, acl_report *report)
{
    return (ACL_MIN(width, height) > 0 && ACL_MAX(width, height) <= ACL_MAX_IMAGE_SIDE &&
            (int64_t)width * height <= ACL_MAX_IMAGE_PIXELS) ||
           acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                              "a frame cannot have %d x %d pixels: it has from 1 to %d on a side, "
                              "and at most %" PRId64 " in all",
                              width, height, ACL_MAX_IMAGE_SIDE, ACL_MAX_IMAGE_PIXELS);
}

/* A stride of 0 becomes the bytes of a row. */
static bool settle_stride(const char *name, size_t *stride, int row_bytes, int rows,
                          acl_report *report)
{
    if (*stride == 0)
        *stride = (size_t)row_bytes;
    if (*stride < (size_t)row_bytes)
        return acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                                  "a %s of %zu is less than the %d bytes of a row; give it in "
                                  "bytes, not in pixels",
                                  name, *stride, row_bytes);
    return *stride <= (size_t)PTRDIFF_MAX / (size_t)rows ||
           acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                              "a %s of %zu is too large for any memory; it cannot be negative",
                              name, *stride);
}

typedef struct wrapping {
    acl_image frame;
    acl_image **handle;
} wrapping;

static bool wrap(acl_arena *arena, void *arguments, acl_report *report)
{
    wrapping *self = arguments;
    acl_image *frame = &self->frame;
    int width = frame->width, height = frame->height;
    if (!check_size(width, height, report) ||
        !settle_stride("stride", &frame->stride, width * frame->pixel_size, height, report) ||
        (frame->chroma && !settle_stride("chroma stride", &frame->chroma_stride,
                                         (width + 1) / 2 * 2, (height + 1) / 2, report)))
        return false;
    frame->arena = arena;
    frame->orientation = 1;
    *self->handle = acl_duplicate(arena, frame, 1, sizeof *frame);
    return true;
}

acl_status acl_image_wrap(acl_pixel_format format, int width, int height, const void *pixels,
                          size_t stride, acl_image **image, acl_report *report)
{
    if (image)
        *image = NULL;
    if (!pixels || !image)
        return acl_bad_argument(report, "acl_image_wrap needs pixels and a handle");
    if (!check_format(format, report))
        return ACL_BAD_ARGUMENT;
    wrapping self = {{.width = width, .height = height, .stride = stride, .pixels = pixels}, image};
    self.frame.channels = self.frame.pixel_size = formats[format].channels;
    self.frame.blue_first = formats[format].blue_first;
    return acl_call(wrap, &self, report);
}

acl_status acl_image_wrap_nv12(acl_yuv_space space, int width, int height, const void *luma,
                               size_t luma_stride, const void *chroma, size_t chroma_stride,
                               acl_image **image, acl_report *report)
{
    if (image)
        *image = NULL;
    if (!luma || !chroma || !image)
        return acl_bad_argument(report, "acl_image_wrap_nv12 needs luma, chroma and a handle");
    if ((unsigned)space > ACL_YUV_BT709_FULL)
        return acl_bad_argument(report, "%d is not an acl_yuv_space", (int)space);
    const acl_image frame = {
        .width = width,
        .height = height,
        .channels = 3,
        .pixel_size = 1,
        .stride = luma_stride,
        .pixels = luma,
        .chroma = chroma,
        .chroma_stride = chroma_stride,
        .space = space,
    };
    return acl_call(wrap, &(wrapping){frame, image}, report);
}

acl_status acl_image_copy_pixels(const acl_image *image, acl_pixel_format format, void *pixels,
                                 size_t stride, acl_report *report)
{
    if (!image || !pixels)
        return acl_bad_argument(report, "acl_image_copy_pixels needs a picture and pixels");
    if (!check_format(format, report) ||
        !settle_stride("stride", &stride, acl_image_width(image) * formats[format].channels,
                       acl_image_height(image), report))
        return ACL_BAD_ARGUMENT;
    acl_rows_copy(image, formats[format].channels, formats[format].blue_first, pixels, stride);
    return ACL_OK;
}

/* ---- Copying --------------------------------------------------------------------------------- */

/* Upright, with no gaps between rows, and not yet filled. */
static acl_image *create_image(acl_arena *arena, int width, int height, int channels)
{
    acl_image *image = ACL_NEW(arena, acl_image);
    *image = (acl_image){arena, width, height, .orientation = 1};
    acl_image_allocate(image, channels, channels);
    return image;
}

/* `image` as it is shown, in 1, 3 or 4 channels. NULL after an error. */
static acl_image *copy_image(acl_arena *arena, const acl_image *image, int channels,
                             acl_report *report)
{
    static const acl_pixel_format by_channels[] = {
        [1] = ACL_PIXELS_GRAY, [3] = ACL_PIXELS_RGB, [4] = ACL_PIXELS_RGBA};
    acl_image *copy =
        create_image(arena, acl_image_width(image), acl_image_height(image), channels);
    acl_status status =
        acl_image_copy_pixels(image, by_channels[channels], (void *)copy->pixels, 0, report);
    return status == ACL_OK ? copy : NULL;
}

static acl_image *copy_all_channels(acl_arena *arena, const acl_image *image, acl_report *report)
{
    return copy_image(arena, image, image->channels == 2 ? 4 : image->channels, report);
}

/* ---- Saving --------------------------------------------------------------------------------- */

typedef struct saving {
    const acl_image *image;
    const char *path;
} saving;

static bool save(acl_arena *arena, void *arguments, acl_report *report)
{
    const saving *self = arguments;
    const acl_image *upright = copy_all_channels(arena, self->image, report);
    if (!upright)
        return false;
    acl_bytes file = acl_png_encode(upright);
    if (file.size)
        acl_file_write(arena, self->path, &file, 1, report);
    else
        acl_report_error(report, ACL_IN_FILE(self->path),
                         "a picture of %d x %d pixels is too large to write as PNG; scale it down",
                         upright->width, upright->height);
    return false;
}

acl_status acl_image_save(const acl_image *image, const char *path, acl_report *report)
{
    if (!image || !path)
        return acl_bad_argument(report, "acl_image_save needs a picture and a path");
    return acl_call(save, &(saving){image, path}, report);
}

/* ---- Drawing -------------------------------------------------------------------------------- */

typedef struct drawing {
    const acl_result *result;
    const acl_image *image;
    acl_image *drawn;
} drawing;

/* What boxes or a mask are drawn on. NULL after an error. */
static acl_image *create_backdrop(acl_arena *arena, const drawing *self, acl_report *report)
{
    int width = acl_result_width(self->result), height = acl_result_height(self->result);
    if (!self->image) {
        acl_image *black = create_image(arena, width, height, 3);
        memset((void *)black->pixels, 0, black->stride * (size_t)height);
        return black;
    }
    if (acl_image_width(self->image) == width && acl_image_height(self->image) == height)
        return copy_image(arena, self->image, 3, report);
    acl_bad_argument(report,
                     "the result lies on a picture of %d x %d pixels, but this one has %d x %d; "
                     "decode it for the picture that it is drawn on",
                     width, height, acl_image_width(self->image), acl_image_height(self->image));
    return NULL;
}

static bool draw(acl_arena *arena, void *arguments, acl_report *report)
{
    drawing *self = arguments;
    const acl_result *result = self->result;
    if (result->kind == ACL_OUTPUT_PICTURE) {
        self->drawn = copy_all_channels(arena, &result->picture, report);
        return self->drawn;
    }
    acl_image *backdrop = create_backdrop(arena, self, report);
    if (!backdrop)
        return false;
    acl_canvas canvas = {acl_arena_child(arena), backdrop->width, backdrop->height,
                         (uint8_t *)backdrop->pixels};
    if (result->kind == ACL_OUTPUT_MASK)
        acl_draw_mask(&canvas, result->mask.data, result->segments.items, result->segments.count);
    else
        acl_draw_boxes(&canvas, result->detections.items, result->detections.count);
    acl_arena_destroy(canvas.arena);
    self->drawn = backdrop;
    return true;
}

acl_status acl_result_draw(const acl_result *result, const acl_image *image, acl_image **drawn,
                           acl_report *report)
{
    drawing self = {result, image};
    acl_status status =
        result && drawn ? acl_call(draw, &self, report)
                        : acl_bad_argument(report, "acl_result_draw needs a result and a handle");
    if (drawn)
        *drawn = self.drawn;
    return status;
}
