/* A picture as rows that are ready to be resized: upright, with colour and alpha settled. */

#include "vision/rows.h"

#include <string.h>

/* ITU-R BT.601's weights of red, green and blue, in 65536ths as each library rounds them. */
static const int32_t luma_weights[][3] = {
    [ACL_LIKE_PILLOW] = {19595, 38470, 7471},
    [ACL_LIKE_OPENCV] = {19596, 38470, 7470},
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
    acl_rows rows = {.image = image, .pixel_size = image->pixel_size};
    acl_image_size(image, !spec->ignore_orientation, &rows.width, &rows.height);
    orient(&rows, spec->ignore_orientation ? 1 : image->orientation);

    bool has_alpha = image->channels % 2 == 0, has_color = image->channels >= 3;
    bool keeps_alpha = spec->alpha == ACL_ALPHA_KEEP, gray = channels < 3;
    rows.blends = has_alpha && spec->alpha == ACL_ALPHA_BLEND;
    rows.premultiplied = has_alpha && keeps_alpha && resized && spec->like == ACL_LIKE_PILLOW &&
                         spec->filter != ACL_FILTER_NEAREST;
    rows.converts = rows.blends || rows.premultiplied || (gray && has_color);
    if (rows.converts) {
        rows.pixel_size = channels;
        rows.luma = gray ? luma_weights[spec->like] : NULL;
        has_color = !gray;
    }

    for (int channel = 0; channel < (gray ? 1 : 3); channel++) {
        int color = spec->color == ACL_COLOR_BGR ? 2 - channel : channel;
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
}

static inline uint8_t luma_of(const int32_t *weights, const uint8_t *rgb)
{
    return (uint8_t)((weights[0] * rgb[0] + weights[1] * rgb[1] + weights[2] * rgb[2] + 32768) >>
                     16);
}

static void convert_with_alpha(const acl_rows *rows, const uint8_t *from, int count, uint8_t *to)
{
    int stored = rows->image->channels, colors = rows->luma ? 1 : 3;
    for (ptrdiff_t x = 0; x < count; x++, to += rows->pixel_size) {
        const uint8_t *pixel = from + x * rows->x_step;
        unsigned alpha = pixel[stored - 1];
        for (int color = 0; color < colors; color++) {
            unsigned level = stored < 3   ? pixel[0]
                             : rows->luma ? luma_of(rows->luma, pixel)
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

static void convert_to_gray(const int32_t *restrict weights, const uint8_t *from, ptrdiff_t step,
                            int count, uint8_t *restrict to)
{
    for (ptrdiff_t x = 0; x < count; x++)
        to[x] = luma_of(weights, from + x * step);
}

static inline void gather(const uint8_t *from, ptrdiff_t step, int count, uint8_t *to, size_t size)
{
    for (ptrdiff_t x = 0; x < count; x++, to += size)
        memcpy(to, from + x * step, size);
}

const uint8_t *acl_rows_read(const acl_rows *rows, int y, int first, int count, uint8_t *buffer)
{
    const uint8_t *from = rows->origin + y * rows->y_step + first * rows->x_step;
    if (rows->converts && rows->image->channels == 3)
        convert_to_gray(rows->luma, from, rows->x_step, count, buffer);
    else if (rows->converts)
        convert_with_alpha(rows, from, count, buffer);
    else if (rows->x_step == rows->pixel_size)
        return from;
    else
        ACL_WITH_PIXEL_SIZE(rows->pixel_size, gather, from, rows->x_step, count, buffer);
    return buffer;
}

void acl_unpremultiply(uint8_t *pixels, size_t count, int pixel_size)
{
    for (; count > 0; count--, pixels += pixel_size) {
        int alpha = pixels[pixel_size - 1];
        for (int color = 0; color < pixel_size - 1 && alpha != 0; color++)
            pixels[color] = (uint8_t)ACL_MIN(pixels[color] * 255 / alpha, 255);
    }
}
