/* The micro-kernels on strips, compiled for AVX-512 with VNNI. */

#define VECTOR_BITS 512
#define USES_VNNI

/* 6 by 32: 12 integer sums and 12 float ones, 2 vectors of B and a quad of A, in 32 registers. */
#define BLOCK_ROWS 6

#include "backends/cpu/arch/x86/strips.h"
#include "backends/cpu/ukernels/strips/floats.h"

const acl_cpu_isa acl_cpu_avx512vnni_strips = {.strips = &strip_kernels, .blocks = &block_kernels};
