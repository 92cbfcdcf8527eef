/* Signatures of nodes, and the reading of tuning files. */

#include "backends/opencl/tuning.h"

#include "graph/setting.h"

const char *acl_cl_signature(acl_arena *arena, const acl_node *node)
{
    return acl_format(arena, "%s", node->op->name);
}

bool acl_cl_tuning_read(acl_arena *arena, const char *path, const acl_gpu *gpu, acl_map *tuned,
                        acl_report *report)
{
    (void)arena, (void)gpu, (void)tuned;
    return !path || acl_report_failure(report, ACL_UNSUPPORTED, ACL_NOWHERE,
                                       "this build does not read tuning files");
}
