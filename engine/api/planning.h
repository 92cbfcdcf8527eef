/* From options to a plan: the one place that lists the back ends. */

#ifndef ACL_API_PLANNING_H
#define ACL_API_PLANNING_H

#include "api/options.h"
#include "backend/driver.h"

/* What a node's `backend` may say; ends in NULL. */
extern const char *const acl_backend_names[];
/* Those names, and the checks of engine/vision. */
extern const acl_validation_hooks acl_api_hooks;
/* Ends in NULL, after the reference. */
extern const acl_backend *const acl_backends[];
extern const acl_driver *const acl_device_driver;

/* As acl_plan_build(). NULL if the options ask for what this machine does not have. */
acl_plan *acl_plan_with_options(acl_arena *arena, const acl_graph *source,
                                const acl_options *options, acl_purpose purpose,
                                bool random_weights, acl_report *report);

#endif
