/* The portable primitives of quantised depthwise convolution. They also say what every instruction
 * set provides. */

#include "backends/cpu/arch/portable/vector.h"
#include "backends/cpu/conv/depthwise_int8_ukernels.h"
#include "backends/cpu/ukernels/template.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A block of channels takes PARTS registers for a cell, and as many totals for its sums. */
#define BLOCK 8
#define PARTS 2
#define CELL_TAPS 2
#define ELEMENT_BYTES 2

/* A block of one pixel; one part of a cell; and the sums of that part. */
typedef uint32_t elements __attribute__((vector_size(16)));
typedef elements cell, total;

typedef uint8_t block_of_bytes __attribute__((vector_size(BLOCK)));
typedef uint16_t block_of_words __attribute__((vector_size(2 * BLOCK)));

/* The first part has the even channels, which are in the low halves of the lanes. */
static size_t place(size_t channel)
{
    return channel % 2 * LANES + channel / 2;
}

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    block_of_bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (elements)(__builtin_convertvector(bytes, block_of_words) ^ (uint16_t)flip);
}

/* Only where elements have 2 bytes. */
TEMPLATE elements load_words(const void *from)
{
    elements words;
    memcpy(&words, from, sizeof words);
    return words;
}

TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    const cell even = (taps[0] & UINT16_MAX) | taps[1] << 16;
    const cell odd = taps[0] >> 16 | (taps[1] & 0xffff0000);
    memcpy(to, &even, sizeof even);
    memcpy(to + sizeof even, &odd, sizeof odd);
}

TEMPLATE cell load_cell(const char *from)
{
    return load_words(from);
}

TEMPLATE total load_total(const char *from)
{
    return load_words(from);
}

/* Adds the products of all the taps of each channel. Sums wrap around. */
TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
#ifdef __SSE2__ /* which has no product of 32-bit lanes */
    return sums + (total)_mm_madd_epi16((__m128i)x, (__m128i)weights);
#else
    const vec_bits first = ((vec_bits)(x << 16) >> 16) * ((vec_bits)(weights << 16) >> 16);
    return sums + (total)first + (total)(((vec_bits)x >> 16) * ((vec_bits)weights >> 16));
#endif
}

/* In the order of the channels. */
TEMPLATE void store_sums(int32_t *to, const total sums[PARTS])
{
    UNROLLED (size_t channel = 0; channel < BLOCK; channel++)
        to[channel] = (int32_t)sums[channel % 2][channel / 2];
}

/* The job's `lift`, `range` and `low`, in whatever form suits. */
typedef struct byte_range {
    vec least, most;
    uint16_t offset;
} byte_range;

TEMPLATE byte_range byte_range_of(const acl_cell_window *job)
{
    return (byte_range){vec_splat((float)-job->lift), vec_splat((float)(job->range - job->lift)),
                        (uint16_t)(job->lift + job->low)};
}

/* Added to 1.5 * 2^23, a number is rounded into the last bits. */
TEMPLATE total scale_part(total sums, const float *multipliers, const byte_range *range)
{
    const vec steps = __builtin_convertvector((vec_bits)sums, vec) * vec_load(multipliers);
    return (total)(vec_min(range->most, vec_max(range->least, steps)) + 0x1.8p23F);
}

/* The first half of the output stage, which takes a block to steps of the result's scale. */
TEMPLATE block_of_words scale(const total sums[PARTS], const float *multipliers,
                              const byte_range *range)
{
    return (block_of_words)((scale_part(sums[0], multipliers, range) & UINT16_MAX) |
                            scale_part(sums[1], multipliers + LANES, range) << 16);
}

TEMPLATE void store_one(uint8_t *to, block_of_words steps, const byte_range *range)
{
    const block_of_bytes bytes = __builtin_convertvector(steps + range->offset, block_of_bytes);
    memcpy(to, &bytes, sizeof bytes);
}

/* The second half, for two pixels, which may be one and the same. */
TEMPLATE void store_two(uint8_t *first, uint8_t *second, block_of_words a, block_of_words b,
                        const byte_range *range)
{
    store_one(first, a, range);
    store_one(second, b, range);
}

#define DEPTHWISE_KERNELS acl_cpu_depthwise_portable
#include "backends/cpu/ukernels/int8/depthwise.h"
