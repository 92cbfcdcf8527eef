/* The frame of every public function that allocates: an arena, a report and a guard. */

#ifndef ACL_API_CALL_H
#define ACL_API_CALL_H

#include <stdatomic.h>

#include "base/report.h"

/* Returns whether a handle has taken the arena over; if not, it is destroyed. The report is its
 * own, and starts empty. */
typedef bool acl_call_body(acl_arena *arena, void *arguments, acl_report *report);

acl_status acl_call(acl_call_body *body, void *arguments, acl_report *report);

/* Reports a call that is wrong in itself, and returns ACL_BAD_ARGUMENT. */
acl_status acl_bad_argument(acl_report *report, const char *format, ...) ACL_PRINTF(2, 3);

/* An arena that lasts until the last of its owners lets go. */
typedef struct acl_shared {
    acl_arena *arena;
    atomic_size_t owners;
} acl_shared;

/* The caller is its first owner. */
acl_shared *acl_shared_create(acl_arena *arena);
void acl_shared_release(acl_shared *shared);
/* A new arena, of which `owner` is the first owner. */
acl_shared *acl_shared_create_for(acl_arena *owner);
/* Makes `owner` one of its owners, until it is destroyed. */
void acl_shared_hold(acl_shared *shared, acl_arena *owner);

#endif
