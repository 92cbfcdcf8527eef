/* The kernels, compiled for AVX2 with FMA. */

#include "backends/cpu/arch/x86/vector.h"

/* 6 by 16: 12 sums, 2 vectors of B and an element of A, in 16 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define TILE_PREFETCHES 2

#include "backends/cpu/ukernels/f32.h"

void acl_cpu_install_avx2(acl_cpu_kernels *kernels)
{
    install_f32_kernels(kernels);
}
