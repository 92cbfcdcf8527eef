/* A report that an arena owns, for trying something whose faults may go untold. */

#ifndef ACL_BASE_DIAGNOSTICS_OWN_REPORT_H
#define ACL_BASE_DIAGNOSTICS_OWN_REPORT_H

#include "base/arena.h"
#include "base/diagnostics/report.h"

acl_report *acl_report_in(acl_arena *arena);

/* For a failure that was got round: warns of the remedy, and of the first error of `failures`. */
void acl_report_recovery(acl_report *report, const char *remedy, const acl_report *failures);

#endif
