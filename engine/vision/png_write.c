/* Writes a tensor that is shaped like a picture as a PNG file. */

#include <math.h>

#include "base/element.h"
#include "vision/codecs/stb.h"
#include "vision/preprocess.h"

static bool find_axes(const acl_desc *desc, acl_image_axes *axes)
{
    const acl_image_spec opaque = {0},
                         with_alpha = {.color = ACL_COLOR_RGB, .alpha = ACL_ALPHA_KEEP};
    const acl_image_spec *const readings[] = {&opaque, &with_alpha};
    for (size_t i = 0; i < ACL_COUNT(readings); i++)
        if (acl_image_find_axes(readings[i], desc, axes) &&
            (axes->batch_axis < 0 || desc->shape[axes->batch_axis] == 1))
            return acl_desc_count(desc) > 0;
    return false;
}

/* What turns an element into a level. A network that aims for [0, 1] overshoots, but not by far. */
static double find_gain(const acl_desc *desc, const void *data)
{
    const double plainly_bytes = 4;
    if (acl_desc_is(desc, ACL_INTEGER_TYPES))
        return 1;
    for (int64_t i = 0, count = acl_desc_count(desc); i < count; i++) {
        double value = acl_load(desc, data, i);
        if (value > plainly_bytes && isfinite(value))
            return 1;
    }
    return 255;
}

static const uint8_t *gather_pixels(const acl_image *image, acl_desc desc, const void *data,
                                    acl_image_axes axes)
{
    if (desc.type == ACL_U8)
        desc.quant.count = 0;
    double gain = find_gain(&desc, data);
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(&desc, strides);
    int64_t channel_stride = axes.channel_axis < 0 ? 0 : strides[axes.channel_axis];

    uint8_t *pixels = acl_allocate_buffer(image->arena, image->stride * (size_t)image->height);
    uint8_t *next = pixels;
    for (int64_t y = 0; y < image->height; y++)
        for (int64_t x = 0; x < image->width; x++)
            for (int channel = 0; channel < image->channels; channel++) {
                int64_t index = y * strides[axes.height_axis] + x * strides[axes.width_axis] +
                                channel * channel_stride;
                double level = acl_load(&desc, data, index) * gain;
                *next++ = level > 0 ? (uint8_t)lround(ACL_MIN(level, 255)) : 0;
            }
    return pixels;
}

bool acl_png_write(acl_arena *arena, const char *path, const acl_desc *desc, const void *data,
                   acl_report *report)
{
    acl_image_axes axes;
    if (!find_axes(desc, &axes))
        return acl_report_error(report, ACL_IN_FILE(path),
                                "%s is not shaped like one picture of 1, 3 or 4 channels; save it "
                                "as .npy or .safetensors",
                                acl_desc_phrase(desc).text);
    int64_t width = desc->shape[axes.width_axis], height = desc->shape[axes.height_axis];
    acl_bytes file = {0};
    if (ACL_MAX(width, height) <= ACL_MAX_IMAGE_SIDE &&
        acl_desc_count(desc) <= ACL_MAX_IMAGE_PIXELS) {
        acl_image image = {.arena = arena, .width = (int)width, .height = (int)height};
        image.channels = image.pixel_size = (int)(acl_desc_count(desc) / (width * height));
        image.stride = (size_t)width * (size_t)image.channels;
        image.pixels = gather_pixels(&image, *desc, data, axes);
        file = acl_stb_encode_png(&image);
    }
    if (file.size == 0)
        return acl_report_error(report, ACL_IN_FILE(path),
                                "%s is too large to write as PNG; save it as .npy or .safetensors",
                                acl_desc_phrase(desc).text);
    return acl_file_write(arena, path, &file, 1, report);
}
