/* SIMD: exact products of bytes and 24-bit weights, four at a time, in the baseline ISAs.
 *
 * A sample is a byte less ACL_SAMPLE_BIAS, in the form that acl_u32x4_product() wants. SSE2 cannot
 * multiply 32-bit lanes, so there a sample q is the 16-bit pair (q, 256 q), a weight is its low
 * byte and the rest, and one instruction multiplies and adds the pairs. */

#ifndef ACL_VISION_SIMD_H
#define ACL_VISION_SIMD_H

#include <stdint.h>
#include <string.h>

/* Unsigned, because a partial sum may wrap around where the whole one does not. */
typedef uint32_t acl_u32x4 __attribute__((vector_size(16)));

static inline acl_u32x4 acl_u32x4_load(const uint32_t *from)
{
    acl_u32x4 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

static inline acl_u32x4 acl_u32x4_of(uint32_t value)
{
    return (acl_u32x4){value, value, value, value};
}

#ifdef __SSE2__

#include <emmintrin.h>

#define ACL_SAMPLE_BIAS 128

static inline uint32_t acl_u32x4_weight(int32_t weight)
{
    return ((uint32_t)weight & 0xff) | (uint32_t)weight >> 8 << 16;
}

static inline acl_u32x4 acl_u32x4_product(acl_u32x4 samples, acl_u32x4 weights)
{
    return (acl_u32x4)_mm_madd_epi16((__m128i)samples, (__m128i)weights);
}

/* Of a byte in each lane. */
static inline acl_u32x4 acl_u32x4_samples(acl_u32x4 levels)
{
    acl_u32x4 q = levels - ACL_SAMPLE_BIAS;
    return (q & 0xffff) | q << 24;
}

/* 16 bytes become 16 samples. */
static inline void acl_u32x4_widen(const uint8_t *bytes, uint32_t *samples)
{
    __m128i q = _mm_xor_si128(_mm_loadu_si128((const void *)bytes), _mm_set1_epi8(-128));
    __m128i low = _mm_unpacklo_epi8(_mm_setzero_si128(), q);
    __m128i high = _mm_unpackhi_epi8(_mm_setzero_si128(), q);
    _mm_storeu_si128((void *)samples, _mm_unpacklo_epi16(_mm_srai_epi16(low, 8), low));
    _mm_storeu_si128((void *)(samples + 4), _mm_unpackhi_epi16(_mm_srai_epi16(low, 8), low));
    _mm_storeu_si128((void *)(samples + 8), _mm_unpacklo_epi16(_mm_srai_epi16(high, 8), high));
    _mm_storeu_si128((void *)(samples + 12), _mm_unpackhi_epi16(_mm_srai_epi16(high, 8), high));
}

/* 16 signed sums lose their last `bits` bits, and are clamped to bytes. */
static inline void acl_u32x4_narrow(const acl_u32x4 sums[4], int bits, uint8_t *bytes)
{
    __m128i low = _mm_packs_epi32(_mm_srai_epi32((__m128i)sums[0], bits),
                                  _mm_srai_epi32((__m128i)sums[1], bits));
    __m128i high = _mm_packs_epi32(_mm_srai_epi32((__m128i)sums[2], bits),
                                   _mm_srai_epi32((__m128i)sums[3], bits));
    _mm_storeu_si128((void *)bytes, _mm_packus_epi16(low, high));
}

/* 16 bytes of each colour become 16 pixels of 4 bytes, whose last is to spare. */
static inline void acl_u32x4_interleave(const uint8_t *red, const uint8_t *green,
                                        const uint8_t *blue, uint8_t *pixels)
{
    __m128i r = _mm_loadu_si128((const void *)red), g = _mm_loadu_si128((const void *)green);
    __m128i b = _mm_loadu_si128((const void *)blue);
    __m128i low = _mm_unpacklo_epi8(r, g), low_blue = _mm_unpacklo_epi8(b, b);
    __m128i high = _mm_unpackhi_epi8(r, g), high_blue = _mm_unpackhi_epi8(b, b);
    _mm_storeu_si128((void *)pixels, _mm_unpacklo_epi16(low, low_blue));
    _mm_storeu_si128((void *)(pixels + 16), _mm_unpackhi_epi16(low, low_blue));
    _mm_storeu_si128((void *)(pixels + 32), _mm_unpacklo_epi16(high, high_blue));
    _mm_storeu_si128((void *)(pixels + 48), _mm_unpackhi_epi16(high, high_blue));
}

#else

#define ACL_SAMPLE_BIAS 0

static inline uint32_t acl_u32x4_weight(int32_t weight)
{
    return (uint32_t)weight;
}

static inline acl_u32x4 acl_u32x4_product(acl_u32x4 samples, acl_u32x4 weights)
{
    return samples * weights;
}

static inline acl_u32x4 acl_u32x4_samples(acl_u32x4 levels)
{
    return levels;
}

#ifdef __ARM_NEON

#include <arm_neon.h>

static inline void acl_u32x4_widen(const uint8_t *bytes, uint32_t *samples)
{
    uint16x8_t low = vmovl_u8(vld1_u8(bytes)), high = vmovl_u8(vld1_u8(bytes + 8));
    vst1q_u32(samples, vmovl_u16(vget_low_u16(low)));
    vst1q_u32(samples + 4, vmovl_u16(vget_high_u16(low)));
    vst1q_u32(samples + 8, vmovl_u16(vget_low_u16(high)));
    vst1q_u32(samples + 12, vmovl_u16(vget_high_u16(high)));
}

static inline void acl_u32x4_narrow(const acl_u32x4 sums[4], int bits, uint8_t *bytes)
{
    uint16x8_t low = vcombine_u16(vqmovun_s32((int32x4_t)sums[0] >> bits),
                                  vqmovun_s32((int32x4_t)sums[1] >> bits));
    uint16x8_t high = vcombine_u16(vqmovun_s32((int32x4_t)sums[2] >> bits),
                                   vqmovun_s32((int32x4_t)sums[3] >> bits));
    vst1q_u8(bytes, vcombine_u8(vqmovn_u16(low), vqmovn_u16(high)));
}

static inline void acl_u32x4_interleave(const uint8_t *red, const uint8_t *green,
                                        const uint8_t *blue, uint8_t *pixels)
{
    const uint8x16x4_t planes = {{vld1q_u8(red), vld1q_u8(green), vld1q_u8(blue), vld1q_u8(blue)}};
    vst4q_u8(pixels, planes);
}

#else

static inline void acl_u32x4_widen(const uint8_t *bytes, uint32_t *samples)
{
    for (int i = 0; i < 16; i++)
        samples[i] = bytes[i];
}

static inline void acl_u32x4_narrow(const acl_u32x4 sums[4], int bits, uint8_t *bytes)
{
    for (int i = 0; i < 16; i++) {
        int32_t level = (int32_t)sums[i / 4][i % 4] >> bits;
        bytes[i] = (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
    }
}

static inline void acl_u32x4_interleave(const uint8_t *red, const uint8_t *green,
                                        const uint8_t *blue, uint8_t *pixels)
{
    for (int i = 0; i < 16; i++, pixels += 4)
        memcpy(pixels, (uint8_t[]){red[i], green[i], blue[i], blue[i]}, 4);
}

#endif
#endif

#endif
