/* The micro-kernels of the plain types, compiled for AVX2. */

#include <immintrin.h>

#define TYPED_VECTOR_BYTES 32
#define TYPED_TILE_VECTORS 2
#define F64_FMA(a, b, c) _mm256_fmadd_pd(a, _mm256_set1_pd(b), c)

#include "backends/cpu/ukernels/typed/all.h"

const acl_cpu_isa acl_cpu_avx2_typed = {.typed = &typed_kernels};
