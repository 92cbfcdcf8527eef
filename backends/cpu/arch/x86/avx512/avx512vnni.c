/* The 8-bit product, compiled for AVX-512 VNNI. */

#include "backends/cpu/arch/x86/avx512/vector.h"

/* 6 by 64: 24 sums, 4 vectors of B and a group of A, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define DEPTH_GROUP 4
#define A_BITS 8
#define B_BITS 8
#define A_IS_UNSIGNED

#include "backends/cpu/arch/x86/avx512/lowp_bytes.h"
#include "backends/cpu/ukernels/int8/gemm_broadcast.h"

TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b)
{
    return (vec_sums)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
}

#include "backends/cpu/ukernels/int8/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_avx512vnni = LOWP_KERNELS("vpdpbusd");
