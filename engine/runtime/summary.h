/* Describes a plan in the public header's terms, under the names that the user wrote. */

#ifndef ACL_RUNTIME_SUMMARY_H
#define ACL_RUNTIME_SUMMARY_H

#include "runtime/plan.h"

void acl_plan_summarise(acl_plan *plan);

/* An input of a source or checked graph, with the names of the extents that are still free. */
acl_tensor acl_describe_input(const acl_value *input);

#endif
