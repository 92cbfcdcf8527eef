/* Finds the files that a model names, and keeps it from naming any outside its own folder. */

#ifndef ACL_FORMATS_FOLDER_H
#define ACL_FORMATS_FOLDER_H

#include "base/os/file.h"

typedef struct acl_model_folder {
    const char *model;          /* the path of the model's own file */
    const char *const *allowed; /* the folders that the caller adds */
    size_t allowed_count;
} acl_model_folder;

typedef struct acl_named_file {
    const char *path;     /* the model's folder, and then the name */
    const char *resolved; /* without links and `..`; NULL if the file is absent */
} acl_named_file;

/* Finds what `name` means to the model. It is an error at `where` if that lies outside the folders,
 * whether or not it exists, or is a pipe or a device. `role` is for messages: "weights". */
bool acl_folder_find(acl_arena *arena, const acl_model_folder *folder, const char *role,
                     const char *name, acl_location where, acl_named_file *file,
                     acl_report *report);

#endif
