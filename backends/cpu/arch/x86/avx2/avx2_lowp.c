/* The 8-bit product, compiled for AVX2. */

#include "backends/cpu/arch/x86/vector.h"

/* 6 by 16: 12 sums, 2 vectors of B, a pair of A and a product, in 16 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define DEPTH_GROUP 2
#define A_BITS 16
#define B_BITS 16

#include "backends/cpu/arch/x86/avx2/lowp_bytes.h"
#include "backends/cpu/arch/x86/avx2/lowp_words.h"
#include "backends/cpu/ukernels/int8/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_avx2 = LOWP_KERNELS("vpmaddwd");
