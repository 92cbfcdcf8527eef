/* The kernels, compiled for AVX-512. */

#include "backends/cpu/arch/x86/avx512/vector.h"

/* 6 by 64: 24 sums, 4 vectors of B and an element of A, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define TILE_PREFETCHES 4

#include "backends/cpu/ukernels/f32.h"

void acl_cpu_install_avx512(acl_cpu_kernels *kernels)
{
    install_f32_kernels(kernels);
}
