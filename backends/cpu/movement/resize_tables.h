/* The sources of a resized axis, as tables for the micro-kernels. */

#ifndef ACL_BACKENDS_CPU_MOVEMENT_RESIZE_TABLES_H
#define ACL_BACKENDS_CPU_MOVEMENT_RESIZE_TABLES_H

#include "backends/cpu/work.h"
#include "ops/image/resize.h"

/* A row for each output position, where each position holds `inner` elements. */
acl_blend acl_blend_of(acl_arena *arena, const acl_resize_params *params, int axis, size_t inner);

/* The same sums lane by lane, over an input of `length` elements, which is at most INT32_MAX. */
acl_lane_blend acl_lane_blend_of(acl_arena *arena, const acl_blend *blend, size_t length,
                                 size_t lanes);

#endif
