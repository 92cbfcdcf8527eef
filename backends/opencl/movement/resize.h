/* What resizing shares between floats and quantised tensors. */

#ifndef ACL_BACKENDS_OPENCL_MOVEMENT_RESIZE_H
#define ACL_BACKENDS_OPENCL_MOVEMENT_RESIZE_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/image/resize.h"

enum {
    ACL_CL_MOST_JOINT_TAPS = 16, /* of two axes in one launch */
    ACL_CL_NO_AXIS = -1,         /* one of a single position */
};

extern const acl_cl_algorithm acl_cl_algorithm_resize;

bool acl_cl_resize_only_copies(const acl_resize_params *params);
/* For refusals: NULL if every axis can be a table of terms. */
const char *acl_cl_unless_resize_terms(const acl_resize_params *params);
/* Four arguments: an axis's terms, its taps, and its extents before and after. */
void acl_cl_pass_resize_axis(acl_cl_launch_plan *recipe, acl_cl_launch *launch, int index);

#endif
