/* The kernels for bytes, compiled for NEON. */

#include "backends/cpu/arch/arm/neon/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_neon
#include "backends/cpu/ukernels/int8/all.h"
