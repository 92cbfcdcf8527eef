/* Quantised depthwise convolution, compiled for AVX2. */

#define DEPTHWISE_KERNELS acl_cpu_depthwise_avx2
#include "backends/cpu/arch/x86/int8.h"
