/* Strips in int8 arithmetic, compiled for AVX-VNNI. */

#define VECTOR_BITS 256
#define USES_VNNI

/* 6 by 16: 12 integer sums, 2 vectors of B and a quad of A. Float sums wait in memory. */
#define BLOCK_ROWS 6

#include "backends/cpu/arch/x86/strips.h"

const acl_cpu_isa acl_cpu_avxvnni_strips = {.blocks = &block_kernels};
