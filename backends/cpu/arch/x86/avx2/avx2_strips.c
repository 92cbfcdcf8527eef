/* The micro-kernels on strips, compiled for AVX2. */

#define VECTOR_BITS 256

/* 4 by 16: 8 integer sums, 2 vectors of B, a quad of A and a product. Float sums wait in memory. */
#define BLOCK_ROWS 4

#include "backends/cpu/arch/x86/strips.h"
#include "backends/cpu/ukernels/strips/floats.h"

const acl_cpu_isa acl_cpu_avx2_strips = {.strips = &strip_kernels, .blocks = &block_kernels};
