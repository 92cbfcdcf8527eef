/* The frame of every public function that allocates: an arena, a report and a guard. */

#ifndef ACL_API_CALL_H
#define ACL_API_CALL_H

#include "base/diagnostics/report.h"
#include "base/shared.h"

/* Returns whether a handle has taken the arena over; if not, it is destroyed. The report is its
 * own, and starts empty. */
typedef bool acl_call_body(acl_arena *arena, void *arguments, acl_report *report);

acl_status acl_call(acl_call_body *body, void *arguments, acl_report *report);

/* Reports a call that is wrong in itself, and returns ACL_BAD_ARGUMENT. */
acl_status acl_bad_argument(acl_report *report, const char *format, ...) ACL_PRINTF(2, 3);

#endif
