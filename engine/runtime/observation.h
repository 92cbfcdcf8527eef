/* A run that stops after each step, to show what it made. */

#ifndef ACL_RUNTIME_OBSERVATION_H
#define ACL_RUNTIME_OBSERVATION_H

#include "runtime/runner.h"

/* A value that lies on the host just as it was written is shown in place, so later steps read what
 * the observer leaves in it. The run does not count towards the steps' times. */
bool acl_observe(acl_arena *arena, acl_runner *runner, acl_observer *observer, void *context,
                 acl_report *report);

#endif
