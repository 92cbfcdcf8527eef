/* A stable sort along the lines of a tensor, for top_k and the scatters. */

#ifndef ACL_BACKENDS_OPENCL_SORT_SORT_H
#define ACL_BACKENDS_OPENCL_SORT_SORT_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/common/lines.h"

/* Entries are the long2 of sort.cl: a key, and a position in the line. */
typedef struct acl_cl_sorted {
    acl_cl_buffer entries;
    int64_t line_stride;
} acl_cl_sorted;

/* Finds the first `wanted` entries of each line, which are at least 1. */
acl_cl_sorted acl_cl_sort(acl_cl_launch_plan *plan, acl_cl_buffer x, acl_type type, acl_lines lines,
                          int64_t wanted, bool largest_first);
/* The seconds that it takes, roughly. */
double acl_cl_sort_cost(acl_lines lines, const acl_gpu *gpu);

#endif
