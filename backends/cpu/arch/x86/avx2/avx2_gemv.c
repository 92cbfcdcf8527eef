/* The int8 GEMM of a few rows, compiled for AVX2. Its time goes to reading B, which therefore stays
 * in 8 bits. */

#define VECTOR_BITS 256
#define B_BITS 8

/* 2 by 32: 8 sums, 4 vectors of B, a pair of A and a product, in 16 registers. */
#define TILE_ROWS 2
#define TILE_VECTORS 4

#include "backends/cpu/arch/x86/int8.h"

TEMPLATE vec_sums load_groups(const b_element *b)
{
    return (vec_sums)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)b));
}

const acl_cpu_isa acl_cpu_avx2_gemv = {.gemv_int8 = &int8_gemm};
