/* A picture as rows that are ready to be resized: upright, with colour and alpha settled. */

#include "vision/rows.h"

#include <string.h>

#include "vision/simd.h"

/* ---- NV12 to RGB, and RGB to gray ------------------------------------------------------------ */

/* Of a converted NV12 pixel: red, green, blue and a byte to spare. */
enum { NV12_PIXEL_SIZE = 4 };

enum { BLOCK = 16, YUV_BITS = 20 };

/* A colour is luma times its gain, plus its share of U and V about their middle. */
typedef struct yuv_matrix {
    uint8_t black;
    int32_t luma, red_v, green_u, green_v, blue_u;
} yuv_matrix;

#define FIXED(real) ((int32_t)((real) * (1 << YUV_BITS) + 0.5))

/* From the standard's shares of red and blue in luma, and the levels that luma and chroma span. */
#define MATRIX(red, blue, black, lumas, chromas)                                                   \
    {                                                                                              \
        black, FIXED(255.0 / (lumas)), FIXED(510.0 / (chromas) * (1 - (red))),                     \
            -FIXED(510.0 / (chromas) * (1 - (blue)) * (blue) / (1 - (red) - (blue))),              \
            -FIXED(510.0 / (chromas) * (1 - (red)) * (red) / (1 - (red) - (blue))),                \
            FIXED(510.0 / (chromas) * (1 - (blue)))                                                \
    }

static const yuv_matrix matrices[] = {
    [ACL_YUV_BT601] = MATRIX(0.299, 0.114, 16, 219, 224),
    [ACL_YUV_BT601_FULL] = MATRIX(0.299, 0.114, 0, 255, 255),
    [ACL_YUV_BT709] = MATRIX(0.2126, 0.0722, 16, 219, 224),
    [ACL_YUV_BT709_FULL] = MATRIX(0.2126, 0.0722, 0, 255, 255),
};

/* The weight times how far each sample's byte is above `origin`. */
static inline acl_u32x4 weigh(acl_u32x4 samples, int origin, int32_t weight)
{
    return acl_u32x4_product(samples, acl_u32x4_of(acl_u32x4_weight(weight))) +
           (uint32_t)((ACL_SAMPLE_BIAS - origin) * weight);
}

/* 16 pixels from 16 lumas and 8 pairs of chroma. As in OpenCV, no luma is darker than black. */
static inline __attribute__((always_inline)) void
convert_block(yuv_matrix matrix, const uint8_t *luma, const uint8_t *chroma, uint8_t *to)
{
    uint8_t planes[3][BLOCK];
    uint32_t lumas[BLOCK], chromas[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        planes[0][i] = ACL_MAX(luma[i], matrix.black);
    acl_u32x4_widen(planes[0], lumas);
    acl_u32x4_widen(chroma, chromas);
    acl_u32x4 red[4], green[4], blue[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        acl_u32x4 pairs = acl_u32x4_load(chromas + 4 * i);
        acl_u32x4 u = {pairs[0], pairs[0], pairs[2], pairs[2]};
        acl_u32x4 v = {pairs[1], pairs[1], pairs[3], pairs[3]};
        acl_u32x4 gray = weigh(acl_u32x4_load(lumas + 4 * i), matrix.black, matrix.luma) +
                         (1U << (YUV_BITS - 1));
        red[i] = gray + weigh(v, 128, matrix.red_v);
        green[i] = gray + weigh(u, 128, matrix.green_u) + weigh(v, 128, matrix.green_v);
        blue[i] = gray + weigh(u, 128, matrix.blue_u);
    }
    acl_u32x4_narrow(red, YUV_BITS, planes[0]);
    acl_u32x4_narrow(green, YUV_BITS, planes[1]);
    acl_u32x4_narrow(blue, YUV_BITS, planes[2]);
    acl_u32x4_interleave(planes[0], planes[1], planes[2], to);
}

/* Up to a block of pixels, each a step further, that cannot be loaded as they lie. Copies keep
 * their places in the block, and so the pairs that share their chroma. */
static void convert_gathered(const acl_image *frame, int x, int y, int count, bool downwards,
                             uint8_t *to)
{
    uint8_t luma[BLOCK] = {0}, chroma[BLOCK] = {0}, pixels[BLOCK * NV12_PIXEL_SIZE];
    for (int i = 0; i < count; i++) {
        size_t column = (size_t)(downwards ? x : x + i), row = (size_t)(downwards ? y + i : y);
        luma[i] = frame->pixels[row * frame->stride + column];
        memcpy(chroma + i / 2 * 2, frame->chroma + row / 2 * frame->chroma_stride + column / 2 * 2,
               2);
    }
    convert_block(matrices[frame->space], luma, chroma, pixels);
    memcpy(to, pixels, (size_t)count * NV12_PIXEL_SIZE);
}

/* Converts `count` pixels of an NV12 frame from (x, y) on: rightwards, or else downwards. */
static void convert_nv12(const acl_image *frame, int x, int y, int count, bool downwards,
                         uint8_t *to)
{
    const yuv_matrix matrix = matrices[frame->space];
    const uint8_t *luma = frame->pixels + (size_t)y * frame->stride;
    const uint8_t *chroma = frame->chroma + (size_t)y / 2 * frame->chroma_stride;
    for (int at = downwards ? y : x, end = at + count, length; at < end; at += length) {
        length = at % 2 ? 1 : ACL_MIN(BLOCK, end - at);
        if (length == BLOCK && !downwards)
            convert_block(matrix, luma + at, chroma + at, to);
        else
            convert_gathered(frame, downwards ? x : at, downwards ? at : y, length, downwards, to);
        to += (size_t)length * NV12_PIXEL_SIZE;
    }
}

static inline uint32_t word_at(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* The weights are those of a pixel's first three bytes, in 65536ths. */
static inline uint8_t luma_of(const int32_t *weights, const uint8_t *pixel)
{
    int32_t sum = weights[0] * pixel[0] + weights[1] * pixel[1] + weights[2] * pixel[2];
    return (uint8_t)((sum + 32768) >> 16);
}

/* The same of `count` pixels that are `step` bytes apart. */
static void luma_of_row(const int32_t *weights, const uint8_t *from, ptrdiff_t step, int count,
                        uint8_t *to)
{
    const int32_t first = weights[0], second = weights[1], third = weights[2];
    /* A pixel is loaded as 4 bytes. That stays within the picture if another one lies after it. */
    ptrdiff_t x = 0;
    if (step < 0 && count > 0)
        to[x++] = luma_of(weights, from);
    for (; count - x > BLOCK; x += BLOCK) {
        acl_u32x4 sums[4];
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < 4; i++) {
            const uint8_t *pixel = from + (x + 4 * i) * step;
            acl_u32x4 words = {word_at(pixel), word_at(pixel + step), word_at(pixel + 2 * step),
                               word_at(pixel + 3 * step)};
            sums[i] = weigh(acl_u32x4_samples(words & 255), 0, first) +
                      weigh(acl_u32x4_samples(words >> 8 & 255), 0, second) +
                      weigh(acl_u32x4_samples(words >> 16 & 255), 0, third) + 32768;
        }
        acl_u32x4_narrow(sums, 16, to + x);
    }
    for (; x < count; x++)
        to[x] = luma_of(weights, from + x * step);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* Pixels that are converted at once, on the stack. */
enum { CHUNK = 256 };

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
                     .pixel_size = image->chroma ? NV12_PIXEL_SIZE : image->pixel_size};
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
        rows.offsets[channels - 1] = has_alpha ? rows.pixel_size - 1 : ACL_NO_ALPHA;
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

static void read_nv12(const acl_rows *rows, int y, int first, int count, uint8_t *to)
{
    uint8_t colors[CHUNK * NV12_PIXEL_SIZE];
    bool down = rows->transposed;
    for (int at = first, end = first + count, length; at < end; at += length, to += length) {
        length = rows->luma ? ACL_MIN(CHUNK, end - at) : count;
        convert_nv12(rows->image, down ? y : at, down ? at : y, length, down,
                     rows->luma ? colors : to);
        if (rows->luma)
            luma_of_row(rows->luma, colors, NV12_PIXEL_SIZE, length, to);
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
        luma_of_row(rows->luma, from, rows->x_step, count, buffer);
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
            *to++ =
                channel == 3 && own.offsets[3] == ACL_NO_ALPHA ? 255 : from[own.offsets[channel]];
}

void acl_rows_copy(const acl_image *image, int channels, bool blue_first, uint8_t *pixels,
                   size_t stride)
{
    acl_image_spec spec = {.color = blue_first ? ACL_COLOR_BGR : ACL_COLOR_RGB};
    if (channels == 4)
        spec.alpha = ACL_ALPHA_KEEP;
    uint8_t buffer[CHUNK * 4] = {0};
    const acl_rows rows = acl_rows_of(image, &spec, channels, buffer, false);
    for (int y = 0; y < rows.height; y++)
        for (int x = 0; x < rows.width; x += CHUNK) {
            int count = ACL_MIN(CHUNK, rows.width - x);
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
