/* The kernels for bytes, compiled for AVX-512. */

#include "backends/cpu/avx512/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_avx512
#include "backends/cpu/quantised/kernels/bytes/all.h"
