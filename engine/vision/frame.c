/* Converts rows between the formats of frames. */

#include "vision/frame.h"

#include "vision/simd.h"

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
static inline acl_lanes weigh(acl_lanes samples, int origin, int32_t weight)
{
    return acl_lanes_product(samples, acl_lanes_of(acl_lanes_weight(weight))) +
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
    acl_lanes_widen(planes[0], lumas);
    acl_lanes_widen(chroma, chromas);
    acl_lanes red[4], green[4], blue[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        acl_lanes pairs = acl_lanes_load(chromas + 4 * i);
        acl_lanes u = {pairs[0], pairs[0], pairs[2], pairs[2]};
        acl_lanes v = {pairs[1], pairs[1], pairs[3], pairs[3]};
        acl_lanes gray = weigh(acl_lanes_load(lumas + 4 * i), matrix.black, matrix.luma) +
                         (1U << (YUV_BITS - 1));
        red[i] = gray + weigh(v, 128, matrix.red_v);
        green[i] = gray + weigh(u, 128, matrix.green_u) + weigh(v, 128, matrix.green_v);
        blue[i] = gray + weigh(u, 128, matrix.blue_u);
    }
    acl_lanes_narrow(red, YUV_BITS, planes[0]);
    acl_lanes_narrow(green, YUV_BITS, planes[1]);
    acl_lanes_narrow(blue, YUV_BITS, planes[2]);
    acl_lanes_interleave(planes[0], planes[1], planes[2], to);
}

/* Up to a block of pixels, each a step further, that cannot be loaded as they lie. Copies keep
 * their places in the block, and so the pairs that share their chroma. */
static void convert_gathered(const acl_image *frame, int x, int y, int count, bool downwards,
                             uint8_t *to)
{
    uint8_t luma[BLOCK] = {0}, chroma[BLOCK] = {0}, pixels[BLOCK * ACL_NV12_PIXEL_SIZE];
    for (int i = 0; i < count; i++) {
        size_t column = (size_t)(downwards ? x : x + i), row = (size_t)(downwards ? y + i : y);
        luma[i] = frame->pixels[row * frame->stride + column];
        memcpy(chroma + i / 2 * 2, frame->chroma + row / 2 * frame->chroma_stride + column / 2 * 2,
               2);
    }
    convert_block(matrices[frame->space], luma, chroma, pixels);
    memcpy(to, pixels, (size_t)count * ACL_NV12_PIXEL_SIZE);
}

void acl_nv12_read(const acl_image *frame, int x, int y, int count, bool downwards, uint8_t *to)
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
        to += (size_t)length * ACL_NV12_PIXEL_SIZE;
    }
}

static inline uint32_t word_at(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

void acl_luma_of_row(const int32_t *weights, const uint8_t *from, ptrdiff_t step, int count,
                     uint8_t *to)
{
    const int32_t first = weights[0], second = weights[1], third = weights[2];
    /* A pixel is loaded as 4 bytes. That stays within the picture if another one lies after it. */
    ptrdiff_t x = 0;
    if (step < 0 && count > 0)
        to[x++] = acl_luma_of(weights, from);
    for (; count - x > BLOCK; x += BLOCK) {
        acl_lanes sums[4];
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < 4; i++) {
            const uint8_t *pixel = from + (x + 4 * i) * step;
            acl_lanes words = {word_at(pixel), word_at(pixel + step), word_at(pixel + 2 * step),
                               word_at(pixel + 3 * step)};
            sums[i] = weigh(acl_lanes_samples(words & 255), 0, first) +
                      weigh(acl_lanes_samples(words >> 8 & 255), 0, second) +
                      weigh(acl_lanes_samples(words >> 16 & 255), 0, third) + 32768;
        }
        acl_lanes_narrow(sums, 16, to + x);
    }
    for (; x < count; x++)
        to[x] = acl_luma_of(weights, from + x * step);
}
