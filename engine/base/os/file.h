/* Files: read so that saving over one does no harm (file.c), and written atomically, so that a
 * failure leaves the old one whole (file_write.c). */

#ifndef ACL_BASE_OS_FILE_H
#define ACL_BASE_OS_FILE_H

#include "base/diagnostics/report.h"

typedef struct acl_bytes {
    const unsigned char *data;
    size_t size;
} acl_bytes;

/* The contents last as long as the arena, or until acl_files_drop_contents(). A large file is
 * mapped, and may keep its writers waiting until then. A failure is reported at `named_at`, the
 * place that asked for the file. */
bool acl_file_read(acl_arena *arena, const char *path, acl_location named_at, acl_bytes *contents,
                   acl_report *report);
/* The same for a file of tensors, which stays open so that they can be read when needed. A pipe
 * does not, nor any file while descriptors are scarce: those contents last as long as the arena. */
bool acl_file_open(acl_arena *arena, const char *path, acl_location named_at, acl_bytes *contents,
                   acl_report *report);
bool acl_file_exists(const char *path);

/* ---- Files that stay open ------------------------------------------------------------------- */

typedef struct acl_file acl_file;
typedef ACL_LIST(acl_file *) acl_file_list;

acl_file_list acl_open_files(acl_arena *arena);
/* Empty once they are dropped. */
acl_bytes acl_file_bytes(const acl_file *file);
/* Says that acl_file_copy() will be called after the contents are dropped. */
void acl_file_keep_open(acl_file *file);
/* Reads, on any thread. What it gives counts only if acl_files_are_unchanged() holds afterwards. */
void acl_file_copy(acl_file *file, size_t offset, size_t size, void *to);
/* Unmaps or frees the contents of the arena's open files, and closes those that are not kept. */
void acl_files_drop_contents(const acl_arena *arena);
/* Reports each of the arena's open files that has been written to, or that could not be read. */
bool acl_files_are_unchanged(const acl_arena *arena, acl_report *report);

/* ---- Writing, and paths --------------------------------------------------------------------- */

/* Writes the pieces, one after another, to a temporary file that then takes the path's place. */
bool acl_file_write(acl_arena *arena, const char *path, const acl_bytes *pieces, size_t count,
                    acl_report *report);

typedef struct acl_file_contents {
    const char *path;
    const acl_bytes *pieces;
    size_t piece_count;
} acl_file_contents;

/* As acl_file_write(), but none takes its place until all are whole. They then do so in order,
 * with signals held back, and if one cannot, those before it are put back as they were. */
bool acl_files_write(acl_arena *arena, const acl_file_contents *files, size_t count,
                     acl_report *report);

/* Absolute, with every link and `..` resolved; NULL if there is no such file. */
const char *acl_real_path(acl_arena *arena, const char *path);
/* The path of `name`, which is relative to the folder that holds `file` unless it is absolute. */
const char *acl_path_beside(acl_arena *arena, const char *file, const char *name);

#endif
