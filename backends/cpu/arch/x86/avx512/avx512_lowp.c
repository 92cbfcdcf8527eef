/* The 8-bit product, compiled for AVX-512 without VNNI. */

#include "backends/cpu/arch/x86/avx512/vector.h"

/* 6 by 64: 24 sums, 4 vectors of B, a pair of A and a product, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define DEPTH_GROUP 2
#define A_BITS 16
#define B_BITS 16

#include "backends/cpu/arch/x86/avx512/lowp_bytes.h"
#include "backends/cpu/ukernels/int8/gemm_broadcast.h"

TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b)
{
    sums += (vec_sums)_mm512_madd_epi16((__m512i)a, (__m512i)b);
    __asm__("" : "+v"(sums)); /* or the compiler holds products back, and spills */
    return sums;
}

#include "backends/cpu/ukernels/int8/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_avx512 = LOWP_KERNELS("vpmaddwd");
