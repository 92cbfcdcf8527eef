/* What few callers need of a report: notes for its log, and afterthoughts to an error. */

#ifndef ACL_BASE_DIAGNOSTICS_LOG_H
#define ACL_BASE_DIAGNOSTICS_LOG_H

#include "base/diagnostics/report.h"

/* The report may be NULL. */
bool acl_report_has_log(const acl_report *report);

/* Goes straight to the log, so it needs the caller's own report, and not that of an acl_call(). */
void acl_report_note(acl_report *report, acl_location where, acl_subject subject,
                     const char *format, ...) ACL_PRINTF(4, 5);

/* Adds to the words of the diagnostic that was kept last, whose source must still be there. */
void acl_report_extend(acl_report *report, const char *more);

#endif
