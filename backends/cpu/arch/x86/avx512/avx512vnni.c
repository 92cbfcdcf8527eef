/* The int8 GEMM and depthwise convolution, compiled for AVX-512 with VNNI. */

#define VECTOR_BITS 512
#define USES_VNNI

/* 6 by 64: 24 sums, 4 vectors of B and a group of A, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4

#include "backends/cpu/arch/x86/int8.h"

const acl_cpu_isa acl_cpu_avx512vnni = {.gemm_int8 = &int8_gemm, .depthwise_int8 = &int8_depthwise};
