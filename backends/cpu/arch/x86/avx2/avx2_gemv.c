/* The 8-bit product of a few rows, compiled for AVX2. Its time goes to reading B, which therefore
 * stays in bytes. */

#include "backends/cpu/arch/x86/vector.h"

/* 2 by 32: 8 sums, 4 vectors of B, a pair of A and a product, in 16 registers. */
#define TILE_ROWS 2
#define TILE_VECTORS 4
#define DEPTH_GROUP 2
#define A_BITS 16
#define B_BITS 8

#include "backends/cpu/arch/x86/avx2/lowp_bytes.h"
#include "backends/cpu/arch/x86/avx2/lowp_words.h"

TEMPLATE vec_sums load_groups(const b_element *b)
{
    return (vec_sums)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)b));
}

#include "backends/cpu/ukernels/int8/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_avx2_thin = LOWP_KERNELS("vpmaddwd");
