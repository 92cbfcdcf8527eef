/* Puts errno into words. */

#include "base/diagnostics/file_error.h"

#include <errno.h>

#include "base/text.h"

/* strerror() would follow the locale. */
static acl_phrase error_phrase(int code)
{
    static const struct {
        int code;
        const char *words;
    } reasons[] = {
        {ENOENT, "there is no such file or folder"},
        {EACCES, "permission is denied"},
        {EPERM, "permission is denied"},
        {EISDIR, "it is a folder"},
        {ENOTDIR, "a part of its path is not a folder"},
        {ENOSPC, "the disk is full"},
        {EDQUOT, "the disk quota is used up"},
        {EROFS, "the file system is read-only"},
        {EFBIG, "it is too large"},
        {ENAMETOOLONG, "its name is too long"},
        {ELOOP, "its path has a loop of links"},
        {ENOLINK, "it is a link that leads to no file"},
        {EMFILE, "too many files are open"},
        {EIO, "the device gave an error"},
    };
    for (size_t i = 0; i < ACL_COUNT(reasons); i++)
        if (reasons[i].code == code)
            return acl_phrase_of("%s", reasons[i].words);
    return acl_phrase_of("system error %d", code);
}

bool acl_file_error(acl_report *report, acl_location where, const char *verb, const char *path,
                    int code)
{
    if (code == ENOMEM)
        acl_out_of_memory();
    return acl_report_failure(report, ACL_FILE_ERROR, where, "cannot %s '%s': %s", verb, path,
                              error_phrase(code).text);
}
