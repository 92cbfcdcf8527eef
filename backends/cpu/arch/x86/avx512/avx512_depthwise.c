/* Quantised depthwise convolution, compiled for AVX-512. */

#define DEPTHWISE_KERNELS acl_cpu_depthwise_avx512
#include "backends/cpu/arch/x86/avx512/depthwise.h"
