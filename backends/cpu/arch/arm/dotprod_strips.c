/* Strips in int8 arithmetic, by SDOT. */

#define USES_SDOT
#include "backends/cpu/arch/arm/strips.h"

/* 4 by 16: 16 float sums, 4 integer ones, 8 vectors of A, its scales and B, in 32 registers. */
#define BLOCK_INSTRUCTION "sdot"
#define BLOCK_ROWS 4
#define VECTORS_AT_ONCE 1

#include "backends/cpu/ukernels/strips/blocks.h"

const acl_cpu_isa acl_cpu_dotprod_strips = {.blocks = &block_kernels};
