/* softmax and log_softmax, as back ends see them. */

#ifndef ACL_OPS_SOFTMAX_H
#define ACL_OPS_SOFTMAX_H

#include "ops/lines.h"

/* The probabilities of each line sum to 1. */
typedef acl_lines acl_softmax_params;

#endif
