/* The kernels for bytes, compiled for plain C. */

#include "backends/cpu/arch/portable/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_portable
#include "backends/cpu/ukernels/int8/all.h"
