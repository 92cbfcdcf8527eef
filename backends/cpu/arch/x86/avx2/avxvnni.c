/* The int8 GEMM and depthwise convolution, compiled for AVX-VNNI. */

#define VECTOR_BITS 256
#define USES_VNNI

/* 6 by 16: 12 sums, 2 vectors of B and a group of A, in 16 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 2

#include "backends/cpu/arch/x86/int8.h"

const acl_cpu_isa acl_cpu_avxvnni = {.gemm_int8 = &int8_gemm, .depthwise_int8 = &int8_depthwise};
