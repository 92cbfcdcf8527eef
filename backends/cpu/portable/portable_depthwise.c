/* The portable primitives of quantised depthwise convolution. They also say what every instruction
 * set provides. */

#include <string.h>

#include "backends/cpu/kernels/template.h"
#include "backends/cpu/quantised/depthwise_kernels.h"

/* A block of channels takes PARTS registers for a cell, and as many totals for its sums. */
#define BLOCK 8
#define PARTS 1
#define CELL_TAPS 1
#define ELEMENT_BYTES 2

/* A block of one pixel; one part of a cell; and the sums of that part. */
typedef struct elements {
    int16_t at[BLOCK];
} elements;
typedef elements cell;
typedef struct total {
    int32_t at[BLOCK];
} total;

static size_t place(size_t channel)
{
    return channel;
}

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    elements words;
    for (size_t i = 0; i < BLOCK; i++)
        words.at[i] = (int16_t)(from[i] ^ flip);
    return words;
}

/* Only where elements have 2 bytes. */
TEMPLATE elements load_words(const void *from)
{
    elements words;
    memcpy(&words, from, sizeof words);
    return words;
}

/* Stores all its parts. */
TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    memcpy(to, taps, sizeof *taps);
}

TEMPLATE cell load_cell(const char *from)
{
    return load_words(from);
}

TEMPLATE total load_total(const char *from)
{
    total sums;
    memcpy(&sums, from, sizeof sums);
    return sums;
}

/* Adds the products of all the taps of each channel. Sums wrap around. */
TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
    for (size_t i = 0; i < BLOCK; i++)
        sums.at[i] = (int32_t)((uint32_t)sums.at[i] + (uint32_t)(x.at[i] * weights.at[i]));
    return sums;
}

/* In the order of the channels. */
TEMPLATE void store_sums(int32_t *to, const total sums[PARTS])
{
    memcpy(to, sums, sizeof *sums);
}

/* The job's `lift`, `range` and `low`, in whatever form suits. */
typedef struct byte_range {
    float least, most;
    int32_t offset;
} byte_range;

TEMPLATE byte_range byte_range_of(const acl_cell_window *job)
{
    return (byte_range){(float)-job->lift, (float)(job->range - job->lift), job->lift + job->low};
}

/* The first half of the output stage, which takes a block to steps of the result's scale. Adding
 * 1.5 * 2^23 rounds to an integer, and leaves its low byte in that of the float. */
TEMPLATE total scale(const total sums[PARTS], const float *multipliers, const byte_range *range)
{
    float rounded[BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        const float steps = (float)sums->at[i] * multipliers[i];
        const float raised = steps > range->least ? steps : range->least;
        rounded[i] = (raised < range->most ? raised : range->most);
    }
    for (size_t i = 0; i < BLOCK; i++)
        rounded[i] += 0x1.8p23F;
    return load_total((const char *)rounded);
}

/* The second half, for two pixels, which may be one and the same. */
TEMPLATE void store_two(uint8_t *first, uint8_t *second, total a, total b, const byte_range *range)
{
    uint8_t bytes[2][BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        bytes[0][i] = (uint8_t)(a.at[i] + range->offset);
        bytes[1][i] = (uint8_t)(b.at[i] + range->offset);
    }
    memcpy(first, bytes[0], BLOCK);
    memcpy(second, bytes[1], BLOCK);
}

#define DEPTHWISE_KERNELS acl_cpu_depthwise_portable
#include "backends/cpu/quantised/kernels/depthwise.h"
