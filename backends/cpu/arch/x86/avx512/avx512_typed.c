/* The micro-kernels of the plain types, compiled for AVX-512. */

#include <immintrin.h>

#define TYPED_VECTOR_BYTES 64
#define TYPED_TILE_VECTORS 4
#define F64_FMA(a, b, c) _mm512_fmadd_pd(a, _mm512_set1_pd(b), c)

#include "backends/cpu/ukernels/typed/all.h"

const acl_cpu_isa acl_cpu_avx512_typed = {.typed = &typed_kernels};
