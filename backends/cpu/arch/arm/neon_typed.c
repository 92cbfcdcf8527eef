/* The micro-kernels of the plain types, compiled for NEON. */

#include <arm_neon.h>

#define TYPED_VECTOR_BYTES 16
#ifdef __aarch64__
#define TYPED_TILE_VECTORS 4
#define F64_FMA(a, b, c) vfmaq_n_f64(c, a, b)
#else
#define TYPED_TILE_VECTORS 2
#endif

#include "backends/cpu/ukernels/typed/all.h"

const acl_cpu_isa acl_cpu_neon_typed = {.typed = &typed_kernels};
