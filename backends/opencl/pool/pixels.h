/* The host's side of kernels/pixels.cl: vectors of channels, and windows over pixels. */

#ifndef ACL_BACKENDS_OPENCL_POOL_PIXELS_H
#define ACL_BACKENDS_OPENCL_POOL_PIXELS_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/common/window.h"

/* How many neighbouring channels make an aligned vector. */
static inline int acl_cl_lanes_for(int64_t channels)
{
    return channels % 4 == 0 ? 4 : channels % 2 == 0 ? 2 : 1;
}

/* Of a kernel whose sources have kernels/pixels.cl, on elements of the result's type. */
acl_cl_launch *acl_cl_add_pixel_launch(acl_cl_launch_plan *recipe, const char *sources,
                                       const char *kernel, int lanes);
/* Three arguments: the `window_axis` of depth, height and width. */
void acl_cl_pass_window_axes(acl_cl_launch *launch, const acl_window *window);
/* For refusals: NULL if every position that the window meets is well within an int. */
const char *acl_cl_unless_window_fits(const acl_window *window);

#endif
