/* The kernels for bytes, compiled for plain C. */

#include "backends/cpu/portable/bytes.h"

#define BYTE_KERNELS acl_cpu_bytes_portable
#include "backends/cpu/quantised/kernels/bytes/all.h"
