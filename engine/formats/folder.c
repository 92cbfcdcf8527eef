/* Confines the paths in a model to its folder, by where they lead and not by how they are spelt. */

#include "formats/folder.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* The last folder that exists on the way to a file. */
static const char *last_folder(acl_arena *arena, const char *path)
{
    char *folder = acl_copy_string(arena, path, strnlen(path, PATH_MAX));
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        const char *resolved = acl_real_path(arena, slash == folder ? "/" : folder);
        if (resolved)
            return resolved;
    }
    return acl_real_path(arena, ".");
}

static bool lies_in(acl_arena *arena, const char *resolved, const char *folder)
{
    folder = acl_real_path(arena, folder);
    if (!folder)
        return false;
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(resolved, folder, length) == 0 &&
           (resolved[length] == '/' || resolved[length] == '\0');
}

static bool is_allowed(acl_arena *arena, const acl_model_folder *folder, const char *resolved)
{
    if (lies_in(arena, resolved, acl_path_beside(arena, folder->model, ".")))
        return true;
    /* A download cache makes each file a link into one store, which is the model's folder too. */
    const char *target = acl_real_path(arena, folder->model);
    if (target && lies_in(arena, resolved, acl_path_beside(arena, target, ".")))
        return true;
    for (size_t i = 0; i < folder->allowed_count; i++)
        if (lies_in(arena, resolved, folder->allowed[i]))
            return true;
    return false;
}

bool acl_folder_find(acl_arena *arena, const acl_model_folder *folder, const char *role,
                     const char *name, acl_location where, acl_named_file *file, acl_report *report)
{
    file->path = acl_path_beside(arena, folder->model, name);
    file->resolved = acl_real_path(arena, file->path);
    const char *place = file->resolved ? file->resolved : last_folder(arena, file->path);
    if (place && !is_allowed(arena, folder, place))
        return acl_report_error(report, where,
                                "the %s file '%.500s' is outside the model's folder, so it is not "
                                "opened; put it beside the model, or give --allow-folder '%s'",
                                role, name,
                                file->resolved ? last_folder(arena, file->resolved) : place);

    struct stat status;
    if (file->resolved && (stat(file->resolved, &status) != 0 || !S_ISREG(status.st_mode)))
        return acl_report_failure(report, ACL_FILE_ERROR, where,
                                  "the %s file '%s' is not an ordinary file; a model may not name "
                                  "a folder, a pipe or a device",
                                  role, file->path);
    /* It may be there, behind a folder that cannot be searched or a loop of links. */
    if (!file->resolved && acl_file_exists(file->path))
        return acl_report_failure(report, ACL_FILE_ERROR, where,
                                  "the path to the %s file '%.500s' cannot be followed; check its "
                                  "length, its links and the permissions of its folders",
                                  role, file->path);
    return true;
}
