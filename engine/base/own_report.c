/* Ties a report's life to an arena's. */

#include "base/own_report.h"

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
