/* The kernels for bytes, compiled for AVX-512. */

#include "backends/cpu/arch/x86/avx512/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_avx512
#include "backends/cpu/ukernels/int8/all.h"
