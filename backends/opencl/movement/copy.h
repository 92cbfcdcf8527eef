/* Moving data of any type in cells: runs of up to 16 bytes that stay together. */

#ifndef ACL_BACKENDS_OPENCL_MOVEMENT_COPY_H
#define ACL_BACKENDS_OPENCL_MOVEMENT_COPY_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/common/strided.h"

enum { ACL_CL_WIDEST_CELL = 16 };

/* The widest cell, of at most `cell` bytes, into which `bytes` divide. */
static inline int64_t acl_cl_cell_within(int64_t cell, int64_t bytes)
{
    while (bytes % cell != 0)
        cell /= 2;
    return cell;
}

/* Of a kernel whose sources start with kernels/cell.cl. */
static inline acl_cl_launch *acl_cl_add_cell_launch(acl_cl_launch_plan *recipe, const char *sources,
                                                    const char *kernel, int64_t cell_bytes)
{
    acl_cl_launch *launch = acl_cl_add_launch(recipe, sources, kernel, ACL_U8);
    acl_cl_define(launch, "CELL_BYTES", cell_bytes);
    return launch;
}

acl_cl_launch *acl_cl_copy_strided(acl_cl_launch_plan *recipe, acl_cl_buffer from, acl_cl_buffer to,
                                   acl_type type, const acl_strided_params *copy);
/* An operand in another order. A constant is rearranged once, and anything else on each run. */
acl_cl_buffer acl_cl_rearranged(acl_cl_launch_plan *recipe, size_t operand,
                                const acl_strided_params *copy);

#endif
