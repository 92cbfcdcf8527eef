/* The portable layer for vectors of bytes. It also says what every such layer provides. A vector
 * holds 4 * LANES bytes, or half as many shorts. */

#ifndef ACL_BACKENDS_CPU_ARCH_PORTABLE_BYTES_H
#define ACL_BACKENDS_CPU_ARCH_PORTABLE_BYTES_H

#include "backends/cpu/arch/portable/vector.h"

typedef uint8_t vec_bytes __attribute__((vector_size(16)));
typedef uint16_t vec_shorts __attribute__((vector_size(16)));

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

#endif
