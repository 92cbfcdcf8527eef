/* Teams of items that share the lines of a tensor; see kernels/team.cl. */

#ifndef ACL_BACKENDS_OPENCL_NORM_TEAM_H
#define ACL_BACKENDS_OPENCL_NORM_TEAM_H

#include "backends/opencl/common/arguments.h"
#include "ops/common/lines.h"
#include "ops/math/reduce.h"

typedef struct acl_cl_lines {
    acl_cl_walk starts; /* of the lines */
    acl_cl_walk along;  /* one line */
} acl_cl_lines;

acl_cl_lines acl_cl_lines_of(const acl_lines *lines);
acl_cl_lines acl_cl_reduced_lines(const acl_reduce_params *params);

/* "teams group=G lanes=L parts=P". Unless a line `may_be_cut` among groups, P is 1. */
void acl_cl_propose_teams(acl_cl_proposals *proposals, const acl_gpu *gpu,
                          const acl_cl_lines *lines, bool may_be_cut);
/* The same for the lines of an arg_max or arg_min of any type. */
void acl_cl_propose_arg_max(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals);
/* Passes the kernel's LINES, and sets its groups as such a configuration says. */
void acl_cl_spread_teams(acl_cl_launch *launch, const char *configuration,
                         const acl_cl_lines *lines);

#endif
