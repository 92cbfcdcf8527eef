/* Files that a tool writes by itself, and the test that keeps it from replacing its inputs. */

#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "tools/common/program.h"

/* By identity, so that links and other spellings of a path count too. False if either is NULL. */
bool cli_is_same_file(const char *path, const char *other);

/* Refuses if `flag`, which writes `path`, would replace `input`. Both paths may be NULL. */
cli_status cli_spare(const char *flag, const char *path, const char *input);
/* The same for all the files of a model. */
cli_status cli_spare_model(const char *flag, const char *path, const acl_model *model);

/* An existing file is replaced only by a whole one, and a link stays a link. */
cli_status cli_write_file(const char *path, const char *text);

/* Gives a file another name, unless something has it. Returns 0 or an errno, such as EEXIST. */
int cli_name_file(const char *draft, const char *path);

#endif
