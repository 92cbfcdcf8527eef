/* The 8-bit product, compiled for any processor. */

#include "backends/cpu/arch/portable/vector.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* 4 by 8: 8 sums, 2 vectors of B, a pair of A and a product, in 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#define DEPTH_GROUP 2
#define A_BITS 16
#define B_BITS 16

#include "backends/cpu/ukernels/int8/gemm_broadcast.h"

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

#include "backends/cpu/ukernels/int8/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_portable = LOWP_KERNELS("i16");
