/* Sends the library's errors, warnings and notes to an application's own log. */

#include "common.h"

static void write_entry(void *stream, const acl_diagnostic *diagnostic)
{
    static const char *const levels[] = {
        [ACL_SEVERITY_ERROR] = "ERROR",
        [ACL_SEVERITY_WARNING] = "WARN",
        [ACL_SEVERITY_NOTE] = "INFO",
    };
    fprintf(stream, "[%s] %s\n", levels[diagnostic->severity], diagnostic->message);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: log MODEL");
    acl_report *report = acl_report_create();
    acl_report_set_log(report, write_entry, stdout);
    acl_executor_destroy(open_model(argv[1], NULL, report));
    acl_report_destroy(report);
    return 0;
}
