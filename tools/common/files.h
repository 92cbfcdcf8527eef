/* Checks that a tool can write a file, and that doing so would replace none of its inputs. */

#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "tools/common/program.h"

/* By identity, so that links and other spellings of a path count too. False if either is NULL. */
bool cli_is_same_file(const char *path, const char *other);

/* Refuses if `flag`, which writes `path`, would replace `input`. Both paths may be NULL. */
cli_status cli_spare(const char *flag, const char *path, const char *input);
/* The same for all the files of a model. */
cli_status cli_spare_model(const char *flag, const char *path, const acl_model *model);

/* Why no file can be created in the folder of `path`, as "folder NAME: CAUSE"; or NULL. */
const char *cli_folder_fault(const char *path);

#endif
