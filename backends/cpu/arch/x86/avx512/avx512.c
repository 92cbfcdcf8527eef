/* The micro-kernels, compiled for AVX-512. */

#define VECTOR_BITS 512
#include "backends/cpu/arch/x86/vector.h"

/* 6 by 64: 24 sums, 4 vectors of B and an element of A, in 32 registers. int8 needs one more, for a
 * product. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define TILE_PREFETCHES 4

#include "backends/cpu/ukernels/f32.h"

/* The int8 micro-kernels follow their primitives. */
#include "backends/cpu/arch/x86/int8.h"
#include "backends/cpu/ukernels/int8/all.h"

const acl_cpu_isa acl_cpu_avx512 = {&f32_kernels, &int8_kernels, &int8_gemm, &int8_depthwise};
