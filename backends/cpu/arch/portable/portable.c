/* The micro-kernels, compiled for any processor. The int8 primitives here also say what every
 * instruction set provides. */

#define ACL_PORTABLE_KERNELS /* compiled for size, they have one instance of each template */
#include "backends/cpu/arch/portable/vector.h"

/* 4 by 8: 8 sums, 2 vectors of B, an element of A and a product, in 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#define TILE_PREFETCHES 1

#include "backends/cpu/ukernels/f32.h"

/* Functions on bytes. A vector holds 4 * LANES of them, or half as many shorts. */

static inline vec_bytes bytes_max(vec_bytes a, vec_bytes b)
{
    for (int i = 0; i < 4 * LANES; i++)
        a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

static inline vec_bytes bytes_min(vec_bytes a, vec_bytes b)
{
    for (int i = 0; i < 4 * LANES; i++)
        a[i] = a[i] < b[i] ? a[i] : b[i];
    return a;
}

/* Widens half a vector of bytes. */
static inline vec_shorts shorts_load_bytes(const uint8_t *from)
{
    uint8_t __attribute__((vector_size(8))) half;
    memcpy(&half, from, sizeof half);
    return __builtin_convertvector(half, vec_shorts);
}

static inline void shorts_widen(vec_shorts v, vec_bits halves[2])
{
    typedef int32_t both __attribute__((vector_size(32)));
    const both wide = __builtin_convertvector(v, both);
    memcpy(halves, &wide, sizeof wide);
}

static inline vec_shorts shorts_min(vec_shorts a, vec_shorts b)
{
    const vec_shorts is_less = (vec_shorts)(a < b);
    return (a & is_less) | (b & ~is_less);
}

static inline unsigned shorts_least(vec_shorts v)
{
    unsigned least = v[0];
    for (int i = 1; i < 2 * LANES; i++)
        least = v[i] < least ? v[i] : least;
    return least;
}

/* Widens a whole vector of bytes. */
static inline void bytes_load_widened(const uint8_t *from, vec_bits quarters[4])
{
    shorts_widen(shorts_load_bytes(from), quarters);
    shorts_widen(shorts_load_bytes(from + 2 * LANES), quarters + 2);
}

static inline vec vec_from_integers(vec_bits v)
{
    return __builtin_convertvector(v, vec);
}

/* Rounds with ties to even, adds the zero point, and saturates. No lane is NaN. */
static inline vec_bytes bytes_round(const vec steps[4], uint8_t zero_point)
{
    /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
    const vec low = vec_splat(-(float)zero_point), high = vec_splat((float)(255 - zero_point));
    vec rounded[4];
    for (int i = 0; i < 4; i++)
        rounded[i] = vec_min(high, vec_max(low, steps[i])) + 0x1.8p23F;
    int32_t __attribute__((vector_size(64))) all;
    uint16_t __attribute__((vector_size(32))) shorts;
    memcpy(&all, rounded, sizeof all);
    shorts = __builtin_convertvector(all, __typeof__(shorts));
    return __builtin_convertvector(shorts, vec_bytes) + zero_point;
}

/* A layer that can index bytes by bytes also defines BYTES_LOOK_UP, and provides
 *
 *   void bytes_load_table(const uint8_t table[256], bytes_table *loaded)
 *   vec_bytes bytes_look_up(const bytes_table *loaded, vec_bytes x) */

#include "backends/cpu/ukernels/int8/all.h"

/* The int8 GEMM has the tile of f32's, with a pair of A in place of an element. */
#define GEMM_INSTRUCTION "i16"
#define DEPTH_GROUP 2
#define A_BITS 16
#define B_BITS 16
#define BROADCASTS_A

#include "backends/cpu/ukernels/int8/gemm.h"

TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b)
{
#ifdef __SSE2__ /* which has no product of 32-bit lanes */
    return sums + (vec_sums)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    const vec_bits first = ((vec_bits)(a << 16) >> 16) * ((vec_bits)(b << 16) >> 16);
    return sums + (vec_sums)(first + ((vec_bits)a >> 16) * ((vec_bits)b >> 16));
#endif
}

TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding)
{
    int32_t rounded[sizeof(vec_bytes)];
    UNROLLED (size_t i = 0; i < 4; i++)
        store_sums(rounded + i * LANES, (vec_sums)round_steps(steps[i], rounding));
    uint8_t bytes[sizeof(vec_bytes)];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)rounded[i];
    return (vec_bytes)load_sums(bytes);
}

#include "backends/cpu/conv/depthwise_int8_ukernels.h"

/* Depthwise convolution. A block of channels takes PARTS registers for a cell, and as many totals
 * for its sums. */
#define BLOCK 8
#define PARTS 2
#define CELL_TAPS 2
#define ELEMENT_BYTES 2

/* A block of one pixel; one part of a cell; and the sums of that part. */
typedef uint32_t elements __attribute__((vector_size(16)));
typedef elements cell, total;

typedef uint8_t block_of_bytes __attribute__((vector_size(BLOCK)));
typedef uint16_t block_of_int16 __attribute__((vector_size(2 * BLOCK)));

/* The first part has the even channels, which are in the low halves of the lanes. */
static size_t place(size_t channel)
{
    return channel % 2 * LANES + channel / 2;
}

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    block_of_bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (elements)(__builtin_convertvector(bytes, block_of_int16) ^ (uint16_t)flip);
}

/* Only where elements have 2 bytes. */
TEMPLATE elements load_int16(const void *from)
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
    return load_int16(from);
}

TEMPLATE total load_total(const char *from)
{
    return load_int16(from);
}

/* Adds the products of all the taps of each channel. Sums wrap around. */
TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
    return add_dots(sums, x, weights);
}

/* In the order of the channels. */
TEMPLATE void store_block_sums(int32_t *to, const total sums[PARTS])
{
    UNROLLED (size_t channel = 0; channel < BLOCK; channel++)
        to[channel] = (int32_t)sums[channel % 2][channel / 2];
}

/* The job's `lift`, `range` and `low`, in whatever shape suits. */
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
TEMPLATE block_of_int16 scale(const total sums[PARTS], const float *multipliers,
                              const byte_range *range)
{
    return (block_of_int16)((scale_part(sums[0], multipliers, range) & UINT16_MAX) |
                            scale_part(sums[1], multipliers + LANES, range) << 16);
}

TEMPLATE void store_one(uint8_t *to, block_of_int16 steps, const byte_range *range)
{
    const block_of_bytes bytes = __builtin_convertvector(steps + range->offset, block_of_bytes);
    memcpy(to, &bytes, sizeof bytes);
}

/* The second half, for two pixels, which may be one and the same. */
TEMPLATE void store_two(uint8_t *first, uint8_t *second, block_of_int16 a, block_of_int16 b,
                        const byte_range *range)
{
    store_one(first, a, range);
    store_one(second, b, range);
}

#include "backends/cpu/ukernels/int8/depthwise.h"

const acl_cpu_isa acl_cpu_portable = {&f32_kernels, &int8_kernels, &int8_gemm, &int8_depthwise};
