/* The part of the cpu back end that computes in f16, with the algorithms of f32. */

#ifndef ACL_BACKENDS_CPU_F16_H
#define ACL_BACKENDS_CPU_F16_H

#include "backend/backend.h"
#include "backends/cpu/dispatch.h"

/* The most products that are added one after another in f16, and the most whose short sums are
 * added together in f16. A longer sum is carried on in f32. */
enum { ACL_SHORT_SUM = 64, ACL_MIDDLE_SUM = 256 };

/* Whether a node is all in f16, and the target has kernels for it. */
bool acl_cpu_runs_in_half(const acl_node *node, const acl_target *target);

/* The table for such nodes. It keeps `single`, the table of the same target for f32. */
const acl_cpu_kernels *acl_cpu_half_kernels(acl_arena *arena, const acl_cpu_kernels *single);
/* The same by value. It has no lanes in a build without half arithmetic. */
acl_cpu_kernels acl_cpu_half_table(const acl_cpu_kernels *single);

/* Fills in the entries that those nodes' algorithms use. */
void acl_cpu_install_neon_half(acl_cpu_kernels *kernels);

#endif
