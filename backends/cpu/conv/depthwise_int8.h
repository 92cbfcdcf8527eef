/* Quantised depthwise convolution, to which a convolution turns when its groups have one channel.
 */

#ifndef ACL_BACKENDS_CPU_CONV_DEPTHWISE_INT8_H
#define ACL_BACKENDS_CPU_CONV_DEPTHWISE_INT8_H

#include "backends/cpu/work.h"

/* For any quantised convolution. The matrix product takes those that do not suit. */
bool acl_cpu_quantised_depthwise_suits(const acl_node *node);
acl_kernel acl_cpu_quantised_depthwise(const acl_prepare_context *context, const acl_node *node);

#endif
