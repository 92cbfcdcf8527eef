/* Files: mapped for reading, and written so that a failure leaves the old one whole. */

#ifndef ACL_BASE_FILE_H
#define ACL_BASE_FILE_H

#include "base/report.h"

typedef struct acl_bytes {
    const unsigned char *data;
    size_t size;
} acl_bytes;

/* The contents last as long as the arena. A pipe is read; other files are mapped. A failure is
 * reported at `named_at`, the place that asked for the file. */
bool acl_file_read(acl_arena *arena, const char *path, acl_location named_at, acl_bytes *contents,
                   acl_report *report);
/* Gives up the resident pages of the files that the arena maps. They are read again when needed. */
void acl_files_forget(const acl_arena *arena);
bool acl_file_exists(const char *path);

/* Writes the pieces, one after another, to a temporary file that then takes the path's place. */
bool acl_file_write(acl_arena *arena, const char *path, const acl_bytes *pieces, size_t count,
                    acl_report *report);

/* The path of `name`, which is relative to the folder that holds `file` unless it is absolute. */
const char *acl_path_beside(acl_arena *arena, const char *file, const char *name);

#endif
