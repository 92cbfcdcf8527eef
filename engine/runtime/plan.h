/* Plans: a source graph taken through every pass, up to the point where a device is needed. */

#ifndef ACL_RUNTIME_PLAN_H
#define ACL_RUNTIME_PLAN_H

#include "passes/lower/lower.h"
#include "passes/validate/validate.h"
#include "runtime/memory/memory.h"

typedef struct acl_planning {
    acl_validation validation;
    acl_selection selection;
    bool simplify, half_precision, range_checks;
    const char *const *added_outputs; /* the names of values */
    size_t added_output_count;
} acl_planning;

struct acl_plan {
    acl_arena *arena;
    acl_target target;
    const acl_graph *checked;

    /* What runs. The graph is NULL, and the rest empty, if planning did not get that far. */
    const acl_graph *graph;
    acl_node_list steps; /* its nodes, but for views and those whose results are empty */
    bool uses_device;
    acl_memory memory;
    acl_value_map value_map;

    /* The same in the public header's terms, under the names that the user wrote. */
    acl_tensor *inputs;
    acl_node_info *node_infos;
    acl_step_info *step_infos;
    uint64_t weight_bytes;
};

/* There is always a plan, with as much as could be worked out. */
acl_plan *acl_plan_build(acl_arena *arena, const acl_graph *source, const acl_planning *planning,
                         acl_report *report);

/* An input of a source or checked graph, with the names of the extents that are still free. */
acl_tensor acl_describe_input(const acl_value *input);

#endif
