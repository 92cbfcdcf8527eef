/* The portable vector layer, on the compiler's generic vectors. It also says what every layer
 * provides. */

#ifndef ACL_BACKENDS_CPU_ARCH_PORTABLE_VECTOR_H
#define ACL_BACKENDS_CPU_ARCH_PORTABLE_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define LANES 4
#define REGISTERS 16

typedef float vec __attribute__((vector_size(16)));
typedef int32_t vec_bits __attribute__((vector_size(16)));
typedef uint8_t vec_bytes __attribute__((vector_size(16)));
typedef uint16_t vec_shorts __attribute__((vector_size(16)));

static inline vec vec_splat(float x)
{
    return (vec){x, x, x, x};
}

/* No address needs to be aligned beyond its type. */
static inline vec vec_load(const float *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void vec_store(float *to, vec v)
{
    memcpy(to, &v, sizeof v);
}

/* These touch `count` elements, from 1 to LANES - 1. The other lanes load as zero. Inlined at every
 * edge of every tile, these two would be much of the size of the kernels. */
__attribute__((noinline, unused)) static vec vec_load_part(const float *from, size_t count)
{
    return (vec){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                 count > 3 ? from[3] : 0};
}

__attribute__((noinline, unused)) static void vec_store_part(float *to, vec v, size_t count)
{
#pragma GCC unroll 4
    for (size_t lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane] = v[lane];
}

static inline vec vec_sqrt(vec x)
{
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

/* These widen LANES narrow integers. */
static inline vec_bits vec_load_u8(const uint8_t *from)
{
    return (vec_bits){from[0], from[1], from[2], from[3]};
}

static inline vec_bits vec_load_u16(const uint16_t *from)
{
    return (vec_bits){from[0], from[1], from[2], from[3]};
}

/* Every lane must be within the range of the narrow type. */
static inline void vec_store_u8(uint8_t *to, vec_bits v)
{
    for (int i = 0; i < LANES; i++)
        to[i] = (uint8_t)v[i];
}

static inline void vec_store_u16(uint16_t *to, vec_bits v)
{
    for (int i = 0; i < LANES; i++)
        to[i] = (uint16_t)v[i];
}

static inline vec vec_add(vec a, vec b)
{
    return a + b;
}

static inline vec vec_sub(vec a, vec b)
{
    return a - b;
}

static inline vec vec_mul(vec a, vec b)
{
    return a * b;
}

static inline vec vec_div(vec a, vec b)
{
    return a / b;
}

/* a * b + c, rounded once where the instruction set can. */
static inline vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

/* a < b ? yes : no */
static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    vec_bits less = a < b;
    return (vec)((less & (vec_bits)yes) | (~less & (vec_bits)no));
}

/* A NaN in b is kept; one in a may be lost. */
static inline vec vec_min(vec a, vec b)
{
    return vec_if_less(a, b, a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return vec_if_less(b, a, a, b);
}

/* The larger, or NaN if either is. */
static inline vec vec_max_or_nan(vec a, vec b)
{
    vec_bits is_nan = ((vec_bits)a & INT32_MAX) > 0x7f800000;
    return (vec)((vec_bits)vec_max(a, b) | is_nan);
}

/* Lane i of the result is lane from[i] of v. */
static inline vec vec_permute(vec v, vec_bits from)
{
    return (vec){v[from[0]], v[from[1]], v[from[2]], v[from[3]]};
}

/* The sums of neighbours: first those of a, and then those of b. */
static inline vec vec_add_pairs(vec a, vec b)
{
    return (vec){a[0], a[2], b[0], b[2]} + (vec){a[1], a[3], b[1], b[3]};
}

static inline void vec_transpose(vec rows[LANES])
{
    vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    rows[0] = (vec){a[0], b[0], c[0], d[0]};
    rows[1] = (vec){a[1], b[1], c[1], d[1]};
    rows[2] = (vec){a[2], b[2], c[2], d[2]};
    rows[3] = (vec){a[3], b[3], c[3], d[3]};
}

#endif
