/* The kernels for bytes, compiled for AVX2. */

#include "backends/cpu/avx2/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_avx2
#include "backends/cpu/quantised/kernels/bytes/all.h"
