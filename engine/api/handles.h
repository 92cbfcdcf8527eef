/* The insides of the model and executor handles. */

#ifndef ACL_API_HANDLES_H
#define ACL_API_HANDLES_H

#include "api/call.h"
#include "runtime/runner.h"

struct acl_model {
    acl_shared *shared; /* holds all of this; its executors are owners too */
    const acl_graph *source;
    bool random_weights;
    acl_tensor *inputs;
};

struct acl_executor {
    acl_arena *arena;
    acl_shared *shared; /* holds the program; its clones are owners too */
    const acl_program *program;
    acl_runner *runner;
    const acl_model *model; /* `shared` is one of its owners */
};

#endif
