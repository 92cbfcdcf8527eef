/* Quantised depthwise convolution, compiled for AVX-VNNI. */

#define DEPTHWISE_USES_VNNI
#define DEPTHWISE_KERNELS acl_cpu_depthwise_avxvnni
#include "backends/cpu/arch/x86/int8.h"
