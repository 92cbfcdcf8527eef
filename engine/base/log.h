/* Notes: what the library chose or did, for a report that has a log. */

#ifndef ACL_BASE_LOG_H
#define ACL_BASE_LOG_H

#include "base/report.h"

/* The report may be NULL. */
bool acl_report_has_log(const acl_report *report);

/* Goes straight to the log, so it needs the caller's own report, and not that of an acl_call(). */
void acl_report_note(acl_report *report, acl_location where, acl_subject subject,
                     const char *format, ...) ACL_PRINTF(4, 5);

#endif
