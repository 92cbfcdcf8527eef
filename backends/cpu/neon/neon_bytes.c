/* The kernels for bytes, compiled for NEON. */

#include "backends/cpu/neon/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_neon
#include "backends/cpu/quantised/kernels/bytes/all.h"
