/* What the kernels of the 8-bit product share, and what an instruction set must fill in.
 *
 * Before including this, it includes its vector layer and defines
 *
 *   TILE_ROWS, TILE_VECTORS   up to 8 rows and 4 vectors of sums
 *   DEPTH_GROUP               how many elements of a column lie together: 2, 4 or 8 bytes of them
 *   A_BITS, B_BITS            16 for words, or 8; bytes of B are signed
 *   A_IS_UNSIGNED             if bytes of A are
 *   ARRANGE_ROWS              the table's `arrange`, if it needs one
 *
 * Then it defines the two functions declared at the end, includes gemm.h, and makes its table with
 * LOWP_KERNELS(). */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_TILE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_TILE_H

#include <string.h>

#include "backends/cpu/gemm/config.h"
#include "backends/cpu/ukernels/common.h"

#if A_BITS == 16
#define A_FORM ACL_AS_WORDS
typedef int16_t a_element;
#elif defined(A_IS_UNSIGNED)
#define A_FORM ACL_AS_UNSIGNED
typedef uint8_t a_element;
#else
#define A_FORM ACL_AS_SIGNED
typedef int8_t a_element;
#endif

#if B_BITS == 16
#define B_FORM ACL_AS_WORDS
typedef int16_t b_element;
#else
#define B_FORM ACL_AS_SIGNED
typedef int8_t b_element;
#endif

#define TILE_COLUMNS ((size_t)TILE_VECTORS * LANES)
_Static_assert(TILE_ROWS <= 8 && TILE_VECTORS <= 4 && TILE_COLUMNS <= ACL_LOWP_MOST_TILE_COLUMNS,
               "a larger tile needs its instances in gemm.h");

/* Sums are unsigned, so that they wrap around. */
typedef uint32_t vec_sums __attribute__((vector_size(sizeof(vec))));
typedef uint8_t vec_bytes __attribute__((vector_size(sizeof(vec))));
typedef vec_sums tile_sums[TILE_ROWS][TILE_VECTORS];

TEMPLATE vec_sums load_sums(const void *from)
{
    vec_sums v;
    memcpy(&v, from, sizeof v);
    return v;
}

TEMPLATE void store_sums(void *to, vec_sums v)
{
    memcpy(to, &v, sizeof v);
}

/* One vector of a row of the header of a panel that is `vectors` wide. */
TEMPLATE vec_sums load_header(const void *panel, size_t vectors, size_t row, size_t vector)
{
    return load_sums((const char *)panel + (row * vectors + vector) * sizeof(vec));
}

TEMPLATE vec scale_sums(vec_sums sums, vec multipliers)
{
    return vec_mul(__builtin_convertvector((vec_bits)sums, vec), multipliers);
}

/* acl_round_steps() in each lane. Added to 1.5 * 2^23, a number is rounded into the last bits. */
TEMPLATE vec_bits round_steps(vec steps, acl_rounding rounding)
{
    const vec shifter = vec_splat(0x1.8p23F);
    const vec bounded = clamp(steps, (float)(rounding.low - rounding.zero_point),
                              (float)(rounding.high - rounding.zero_point));
    return (vec_bits)vec_add(bounded, shifter) - ((vec_bits)shifter - rounding.zero_point);
}

/* Adds a[rows][depth] times b[depth / DEPTH_GROUP][vectors * LANES][DEPTH_GROUP] to the sums. The
 * depth is a multiple of DEPTH_GROUP, and may be 0. */
TEMPLATE void accumulate(int rows, int vectors, tile_sums sums, const a_element *a,
                         const b_element *b, size_t depth);

/* acl_round_steps() for a result of u8, in order. The steps are within the range of i32. */
TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding);

#endif
