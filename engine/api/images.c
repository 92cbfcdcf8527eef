/* Pictures in the caller's memory. */

#include <inttypes.h>

#include "api/call.h"
#include "vision/rows.h"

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
