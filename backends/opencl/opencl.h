/* The OpenCL back end. Its choices and launch plans are plain C, compiled everywhere; only runtime/
 * calls OpenCL. */

#ifndef ACL_BACKENDS_OPENCL_H
#define ACL_BACKENDS_OPENCL_H

#include "backend/driver.h"
#include "backends/opencl/runtime/launch_plan.h"

extern const acl_backend acl_backend_opencl;
extern const acl_driver acl_driver_opencl;

/* Every configuration worth trying for a node that the back end supports, the best guess first.
 * Its weights have their data, or else are taken for plain floats. */
acl_cl_proposals acl_cl_proposals_for(acl_arena *arena, const acl_node *node, const acl_gpu *gpu);

typedef enum acl_cl_outcome {
    ACL_CL_READY,
    ACL_CL_DOES_NOT_FIT, /* the node or the device cannot take it; nothing was reported */
    ACL_CL_FAILED,
} acl_cl_outcome;

/* Prepares a node in one configuration. */
acl_cl_outcome acl_cl_prepare_as(const acl_prepare_context *context, const acl_node *node,
                                 const char *configuration, acl_kernel *kernel);

/* What a reshape needs of a node's compilation. Each kernel's `state` starts with one. */
typedef struct acl_cl_compiled {
    uint64_t shapes;            /* a hash of the node's */
    acl_cl_configurations kept; /* its own, and then its spares */
    acl_strip_layout strips;    /* as its launch plan's */
} acl_cl_compiled;

/* What the driver does for that: builds a launch plan's programs, uploads its constants and runs
 * its set-up launches. `node` holds the constant operands. The launch plan is not needed
 * afterwards. With the packing of a reshape, it fits only if the step has those constants already,
 * and nothing is uploaded or set up. */
acl_cl_outcome acl_cl_install(acl_arena *arena, acl_device *device, const acl_cl_launch_plan *plan,
                              const acl_node *node, acl_kernel *kernel, acl_report *report);
/* The configuration that the device's tuning file gives for a node, or NULL. */
const char *acl_cl_tuned(acl_arena *arena, const acl_device *device, const acl_node *node);

#endif
