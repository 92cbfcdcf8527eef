/* The kernels, compiled for any processor. */

#include "backends/cpu/arch/portable/vector.h"

/* 4 by 8: 8 sums, 2 vectors of B, an element of A and a product, in 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#define TILE_PREFETCHES 1

#include "backends/cpu/ukernels/f32.h"

void acl_cpu_install_portable(acl_cpu_kernels *kernels)
{
    install_f32_kernels(kernels);
}
