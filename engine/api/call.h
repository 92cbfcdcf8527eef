/* What every public function that allocates runs in: an arena, a report and an out-of-memory guard.
 */

#ifndef ACL_API_CALL_H
#define ACL_API_CALL_H

#include "base/arena.h"
#include "base/diagnostics/report.h"

/* Returns whether a handle has taken the arena over; if not, it is destroyed. The report is its
 * own, and starts empty. */
typedef bool acl_call_body(acl_arena *arena, void *arguments, acl_report *report);

acl_status acl_call(acl_call_body *body, void *arguments, acl_report *report);

/* Reports a call that is wrong in itself, and returns ACL_BAD_ARGUMENT. */
acl_status acl_bad_argument(acl_report *report, const char *format, ...) ACL_PRINTF(2, 3);
/* The same, for an "input" or an "output" past the `count` that an executor has. */
acl_status acl_bad_index(acl_report *report, const char *kind, size_t index, size_t count);

#endif
