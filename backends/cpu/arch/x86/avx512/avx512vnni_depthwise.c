/* Quantised depthwise convolution, compiled for AVX-512 with VNNI. */

#define DEPTHWISE_USES_VNNI
#define DEPTHWISE_KERNELS acl_cpu_depthwise_avx512vnni
#include "backends/cpu/arch/x86/avx512/depthwise.h"
