/* Ties a report's life to an arena's. */

#include "base/diagnostics/own_report.h"

static void destroy_report(void *report)
{
    acl_report_destroy(report);
}

acl_report *acl_report_in(acl_arena *arena)
{
    acl_report *report = acl_report_create();
    if (!report)
        acl_out_of_memory();
    acl_arena_defer(arena, destroy_report, report);
    return report;
}

void acl_report_recovery(acl_report *report, const char *remedy, const acl_report *failures)
{
    const char *cause = "memory ran out";
    for (size_t i = acl_report_count(failures); i-- > 0;)
        if (acl_report_diagnostic(failures, i)->severity == ACL_SEVERITY_ERROR)
            cause = acl_report_diagnostic(failures, i)->message;
    acl_report_warning(report, ACL_NOWHERE, "%s: %s", remedy, cause);
}
