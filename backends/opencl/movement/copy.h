/* Copies of any type, for the algorithms that rearrange an operand. */

#ifndef ACL_BACKENDS_OPENCL_MOVEMENT_COPY_H
#define ACL_BACKENDS_OPENCL_MOVEMENT_COPY_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/common/movement.h"
#include "ops/common/strided.h"

extern const acl_cl_algorithm acl_cl_algorithm_concat;

/* The widest cell of copy.cl that divides `bytes`, at every size if they `may_vary`. */
int64_t acl_cl_cell_for(const acl_cl_launch_plan *plan, int64_t bytes, bool may_vary);
acl_cl_launch *acl_cl_add_cell_launch(acl_cl_launch_plan *plan, const char *kernel,
                                      int64_t cell_bytes);
/* From the node's first operand to its first result. */
void acl_cl_add_whole_copy(acl_cl_launch_plan *plan);

/* An operand in another order. A constant is rearranged once, and anything else on each run. */
acl_cl_buffer acl_cl_rearranged(acl_cl_launch_plan *plan, size_t operand,
                                const acl_strided_params *copy);

typedef struct acl_cl_remap_axis {
    int64_t extent, step;
    int32_t *offsets; /* in elements, with -1 for the filler; or NULL, to move by `step` */
} acl_cl_remap_axis;

/* A copy in which the source of an element is a sum of offsets, one for its index on each axis:
 * padding, nearest resizing and the like. The result is written densely. If the last axis has no
 * offsets and a step of 1, all other steps and offsets are multiples of its extent. */
typedef struct acl_cl_remap {
    int rank;
    acl_cl_remap_axis axes[ACL_MAX_RANK];
    acl_filler filler;
    acl_cl_buffer late_filler; /* if it is there, it holds the filler instead */
} acl_cl_remap;

/* Adds an axis after those that it has. */
void acl_cl_remap_step(acl_cl_remap *remap, int64_t extent, int64_t step);
/* The same, and returns the offsets for the caller to fill in. */
int32_t *acl_cl_remap_list(acl_cl_launch_plan *plan, acl_cl_remap *remap, int64_t extent);
/* From the node's first operand. */
void acl_cl_add_remap(acl_cl_launch_plan *plan, const acl_cl_remap *remap, acl_cl_buffer to);

#endif
