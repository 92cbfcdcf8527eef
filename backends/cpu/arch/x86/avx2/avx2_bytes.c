/* The kernels for bytes, compiled for AVX2. */

#include "backends/cpu/arch/x86/avx2/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_avx2
#include "backends/cpu/ukernels/int8/all.h"
