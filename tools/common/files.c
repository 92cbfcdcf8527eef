/* Checks that a tool can write a file, and that doing so would replace none of its inputs. */

#include "tools/common/files.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/common/text.h"

bool cli_is_same_file(const char *path, const char *other)
{
    struct stat first, second;
    return path && other && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

cli_status cli_spare(const char *flag, const char *path, const char *input)
{
    return cli_is_same_file(path, input)
               ? cli_error("%s would overwrite the input %s; choose another name", flag, input)
               : CLI_DONE;
}

cli_status cli_spare_model(const char *flag, const char *path, const acl_model *model)
{
    for (size_t i = 0; i < acl_model_file_count(model); i++)
        if (cli_is_same_file(path, acl_model_file(model, i)))
            return cli_error("%s would overwrite %s, which is part of the model; choose another "
                             "name",
                             flag, acl_model_file(model, i));
    return CLI_DONE;
}

const char *cli_folder_fault(const char *path)
{
    const char *folder = dirname(cli_copy(path));
    return access(folder, W_OK | X_OK) ? cli_format("folder %s: %s", folder, strerror(errno))
                                       : NULL;
}
