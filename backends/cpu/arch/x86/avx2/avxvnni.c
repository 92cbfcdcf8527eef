/* The 8-bit product, compiled for AVX-VNNI. */

#include "backends/cpu/arch/x86/vector.h"

/* 6 by 16: 12 sums, 2 vectors of B and a group of A, in 16 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define DEPTH_GROUP 4
#define A_BITS 8
#define B_BITS 8
#define A_IS_UNSIGNED

#include "backends/cpu/arch/x86/avx2/lowp_bytes.h"
#include "backends/cpu/ukernels/int8/gemm_broadcast.h"

TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b)
{
    return (vec_sums)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)a, (__m256i)b);
}

#include "backends/cpu/ukernels/int8/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_avxvnni = LOWP_KERNELS("vpdpbusd");
