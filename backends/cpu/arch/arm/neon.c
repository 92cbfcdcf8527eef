/* The kernels, compiled for NEON. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/arch/arm/vector.h"

#ifdef __aarch64__
/* 6 by 16: 24 sums, 6 vectors of A and 2 of B at a time, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#else
/* 4 by 8: 8 sums, 4 vectors of A and 2 of B, in 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#endif
#define TILE_PREFETCHES 1

#include "backends/cpu/ukernels/f32.h"

void acl_cpu_install_neon(acl_cpu_kernels *kernels)
{
    install_f32_kernels(kernels);
}
