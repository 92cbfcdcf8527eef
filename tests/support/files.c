/* For suites that read and write files: an arena, a report and a path that last for one test. */

#include "tests/support/files.h"

#include <stdlib.h>
#include <unistd.h>

acl_arena *files_arena;
acl_report *files_report;

static char *path;

void files_begin(void)
{
    files_arena = acl_arena_create();
    files_report = acl_report_create();
    path = NULL;
}

void files_end(void)
{
    if (path)
        unlink(path);
    acl_report_destroy(files_report);
    acl_arena_destroy(files_arena);
}

const char *files_path(void)
{
    if (!path) {
        const char *folder = getenv("TMPDIR");
        path = acl_format(files_arena, "%s/aclengine-XXXXXX", folder ? folder : "/tmp");
        cr_assert_eq(close(mkstemp(path)), 0);
    }
    return path;
}

acl_bytes files_written(void)
{
    acl_bytes contents = {0};
    cr_assert(acl_file_read(files_arena, files_path(), ACL_NOWHERE, &contents, files_report));
    return files_copy(contents.data, contents.size);
}

acl_bytes files_copy(const void *bytes, size_t size)
{
    if (size == 0)
        return (acl_bytes){0};
    unsigned char *copy = malloc(size);
    if (!copy)
        acl_out_of_memory();
    acl_arena_defer(files_arena, free, copy);
    return (acl_bytes){memcpy(copy, bytes, size), size};
}

const char *files_messages(void)
{
    const char *all = "";
    for (size_t i = 0; i < acl_report_count(files_report); i++)
        all =
            acl_format(files_arena, "%s%s\n", all, acl_report_diagnostic(files_report, i)->message);
    acl_report_clear(files_report);
    return all;
}
