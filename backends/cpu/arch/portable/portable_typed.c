/* The micro-kernels of the plain types, compiled for any processor. */

#define ACL_PORTABLE_KERNELS
#define TYPED_VECTOR_BYTES 16
#define TYPED_TILE_VECTORS 2

#include "backends/cpu/ukernels/typed/all.h"

const acl_cpu_isa acl_cpu_portable_typed = {.typed = &typed_kernels};
