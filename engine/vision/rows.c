/* A picture as rows that are ready to be resized: upright, with colour and alpha settled. */

#include "vision/rows.h"

#include <string.h>

#include "vision/frame.h"

/* Pixels that are converted at once, on the stack. */
enum { STRETCH = 256 };

/* ITU-R BT.601's weights in 65536ths, as each library rounds them: for RGB, and for BGR. */
static const int32_t luma_weights[][2][3] = {
    [ACL_LIKE_PILLOW] = {{19595, 38470, 7471}, {7471, 38470, 19595}},
    [ACL_LIKE_OPENCV] = {{19596, 38470, 7470}, {7470, 38470, 19596}},
};

/* For each EXIF orientation, the corner of the stored picture that is shown at the top left. */
static const struct {
    bool right, bottom;
} corners[] = {
    [1] = {false, false}, [2] = {true, false}, [3] = {true, true}, [4] = {false, true},
    [5] = {false, false}, [6] = {false, true}, [7] = {true, true}, [8] = {true, false},
};

static void orient(acl_rows *rows, int orientation)
{
    const acl_image *image = rows->image;
    ptrdiff_t across = image->pixel_size, down = (ptrdiff_t)image->stride;
    rows->origin = image->pixels;
    if (corners[orientation].right) {
        rows->origin += (image->width - 1) * across;
        across = -across;
    }
    if (corners[orientation].bottom) {
        rows->origin += (image->height - 1) * down;
        down = -down;
    }
    rows->x_step = orientation >= 5 ? down : across;
    rows->y_step = orientation >= 5 ? across : down;
}

acl_rows acl_rows_of(const acl_image *image, const acl_image_spec *spec, int channels,
                     const uint8_t *fill, bool resized)
{
    acl_rows rows = {.image = image,
                     .pixel_size = image->chroma ? ACL_NV12_PIXEL_SIZE : image->pixel_size};
    acl_image_size(image, !spec->ignore_orientation, &rows.width, &rows.height);
    orient(&rows, spec->ignore_orientation ? 1 : image->orientation);

    bool has_alpha = image->channels % 2 == 0, has_color = image->channels >= 3;
    bool keeps_alpha = spec->alpha == ACL_ALPHA_KEEP, gray = channels < 3;
    rows.blends = has_alpha && spec->alpha == ACL_ALPHA_BLEND;
    rows.premultiplied = has_alpha && keeps_alpha && resized && spec->like == ACL_LIKE_PILLOW &&
                         spec->filter != ACL_FILTER_NEAREST;
    rows.converts = rows.blends || rows.premultiplied || (gray && has_color);
    if (rows.converts) {
        rows.pixel_size = has_alpha ? channels : 1;
        rows.luma = gray ? luma_weights[spec->like][image->blue_first] : NULL;
        has_color = !gray;
    }

    bool reversed = !gray && (spec->color == ACL_COLOR_BGR) != image->blue_first;
    for (int channel = 0; channel < (gray ? 1 : 3); channel++) {
        int color = reversed ? 2 - channel : channel;
        rows.offsets[channel] = has_color ? color : 0;
        rows.background[color] = fill[channel];
    }
    if (keeps_alpha)
        rows.offsets[channels - 1] = has_alpha ? rows.pixel_size - 1 : ACL_OPAQUE;
    return rows;
}

void acl_rows_transpose(acl_rows *rows)
{
    const acl_rows old = *rows;
    rows->width = old.height;
    rows->height = old.width;
    rows->x_step = old.y_step;
    rows->y_step = old.x_step;
    rows->transposed = !old.transposed;
}

static void convert_with_alpha(const acl_rows *rows, const uint8_t *from, int count, uint8_t *to)
{
    int stored = rows->image->channels, colors = rows->luma ? 1 : 3;
    for (ptrdiff_t x = 0; x < count; x++, to += rows->pixel_size) {
        const uint8_t *pixel = from + x * rows->x_step;
        unsigned alpha = pixel[stored - 1];
        for (int color = 0; color < colors; color++) {
            unsigned level = stored < 3   ? pixel[0]
                             : rows->luma ? acl_luma_of(rows->luma, pixel)
                                          : pixel[color];
            unsigned behind = rows->blends ? rows->background[color] : 0;
            if (rows->blends || rows->premultiplied)
                level = (level * alpha + behind * (255 - alpha) + 127) / 255;
            to[color] = (uint8_t)level;
        }
        if (rows->pixel_size > colors)
            to[colors] = (uint8_t)alpha;
    }
}

static void read_nv12(const acl_rows *rows, int y, int first, int count, uint8_t *to)
{
    uint8_t colors[STRETCH * ACL_NV12_PIXEL_SIZE];
    bool down = rows->transposed;
    for (int at = first, end = first + count, length; at < end; at += length, to += length) {
        length = rows->luma ? ACL_MIN(STRETCH, end - at) : count;
        acl_nv12_read(rows->image, down ? y : at, down ? at : y, length, down,
                      rows->luma ? colors : to);
        if (rows->luma)
            acl_luma_of_row(rows->luma, colors, ACL_NV12_PIXEL_SIZE, length, to);
    }
}

static inline void gather(const uint8_t *from, ptrdiff_t step, int count, uint8_t *to, size_t size)
{
    for (ptrdiff_t x = 0; x < count; x++, to += size)
        memcpy(to, from + x * step, size);
}

const uint8_t *acl_rows_read(const acl_rows *rows, int y, int first, int count, uint8_t *buffer)
{
    const uint8_t *from = rows->origin + y * rows->y_step + first * rows->x_step;
    if (rows->image->chroma)
        read_nv12(rows, y, first, count, buffer);
    else if (rows->luma && rows->pixel_size == 1 && !rows->blends)
        acl_luma_of_row(rows->luma, from, rows->x_step, count, buffer);
    else if (rows->converts)
        convert_with_alpha(rows, from, count, buffer);
    else if (rows->x_step == rows->pixel_size)
        return from;
    else
        ACL_WITH_PIXEL_SIZE(rows->pixel_size, gather, from, rows->x_step, count, buffer);
    return buffer;
}

static inline void scatter(const acl_rows *rows, const uint8_t *from, int count,
                           uint8_t *restrict to, int channels)
{
    const acl_rows own = *rows;
    for (int x = 0; x < count; x++, from += own.pixel_size)
#pragma GCC unroll 4
        for (int channel = 0; channel < channels; channel++)
            *to++ = channel == 3 && own.offsets[3] == ACL_OPAQUE ? 255 : from[own.offsets[channel]];
}

void acl_rows_copy(const acl_image *image, int channels, bool blue_first, uint8_t *pixels,
                   size_t stride)
{
    acl_image_spec spec = {.color = blue_first ? ACL_COLOR_BGR : ACL_COLOR_RGB};
    if (channels == 4)
        spec.alpha = ACL_ALPHA_KEEP;
    uint8_t buffer[STRETCH * 4] = {0};
    const acl_rows rows = acl_rows_of(image, &spec, channels, buffer, false);
    for (int y = 0; y < rows.height; y++)
        for (int x = 0; x < rows.width; x += STRETCH) {
            int count = ACL_MIN(STRETCH, rows.width - x);
            const uint8_t *from = acl_rows_read(&rows, y, x, count, buffer);
            uint8_t *to = pixels + (size_t)y * stride + (size_t)x * (size_t)channels;
            ACL_WITH_PIXEL_SIZE(channels, scatter, &rows, from, count, to);
        }
}

void acl_unpremultiply(uint8_t *pixels, size_t count, int pixel_size)
{
    for (; count > 0; count--, pixels += pixel_size) {
        int alpha = pixels[pixel_size - 1];
        for (int color = 0; color < pixel_size - 1 && alpha != 0; color++)
            pixels[color] = (uint8_t)ACL_MIN(pixels[color] * 255 / alpha, 255);
    }
}
