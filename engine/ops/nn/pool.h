/* Pooling, as back ends see it: max_pool, avg_pool, lp_pool and the global pools. */

#ifndef ACL_OPS_NN_POOL_H
#define ACL_OPS_NN_POOL_H

#include "ops/common/window.h"

/* The results of max_pool. Most nodes name only the first. */
enum { ACL_POOL_VALUES, ACL_POOL_INDICES };

/* Padding never wins a maximum. Under `ceil_mode` the last window may overhang even `pad_end`, and
 * taps out there count towards no average. A window that meets no element gives the type's lowest
 * value (minus infinity for floats) as its maximum, and 0 as its average.
 *
 * Quantised maxima are those of the stored integers (of none, x's lowest), through
 * acl_store_recoded(). Quantised averages follow acl_mean_multiplier(), and padding adds nothing.
 *
 * A global pool has one window, as large as the input. Its spatial axes are merged into the width,
 * so that there may be any number of them. */
typedef struct acl_pool_params {
    acl_window window;
    bool count_include_pad; /* an average is divided by its taps in the padding too */
    bool column_major;      /* in the indices of max_pool, the first spatial axis runs fastest */
    double power;           /* of lp_pool */
} acl_pool_params;

#endif
