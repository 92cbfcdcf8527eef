/* Atomic writing of several files that belong together. */

#ifndef ACL_BASE_OS_FILE_WRITE_H
#define ACL_BASE_OS_FILE_WRITE_H

#include "base/os/file.h"

typedef struct acl_file_contents {
    const char *path;
    const acl_bytes *pieces;
    size_t piece_count;
} acl_file_contents;

/* As acl_file_write(), but none takes its place until all are whole. They then do so in order,
 * with signals held back, and if one cannot, those before it are put back as they were. */
bool acl_files_write(acl_arena *arena, const acl_file_contents *files, size_t count,
                     acl_report *report);

#endif
