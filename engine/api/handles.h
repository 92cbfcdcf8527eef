/* The insides of the model and executor handles. */

#ifndef ACL_API_HANDLES_H
#define ACL_API_HANDLES_H

#include "api/call.h"
#include "runtime/flow.h"

struct acl_model {
    acl_shared *shared; /* holds all of this; its executors are owners too */
    const acl_graph *source;
    const acl_graph *narrowed; /* for executors with a precision; `source` if it has no doubles */
    bool random_weights;
    acl_tensor *inputs;
    acl_weight_cache *cache, *narrowed_cache; /* each knows its graph's constants by their places */
};

struct acl_executor {
    acl_arena *arena;
    const acl_model *model; /* of which the flow is an owner */
    acl_flow *flow;
    acl_report *report; /* its own, so that a run need not make one */
};

#endif
