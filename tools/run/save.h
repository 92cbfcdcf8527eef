/* What can be known about --save before anything runs. */

#ifndef RUN_SAVE_H
#define RUN_SAVE_H

#include "tools/run/flags.h"
#include "tools/run/stream/sources.h"

/* Whether --save names a folder, which takes a picture for each input and so any number of runs. */
bool run_saves_each(const run_flags *flags);

/* Both pass when --save was not given. */
cli_status run_check_save_ending(const run_flags *flags);
/* The format holds the model's outputs, the folder can be written, and nothing read is replaced.
 * A FOLDER/ that is missing is made. */
cli_status run_check_save(const run_flags *flags, const acl_model *model,
                          const run_sources *sources);

/* Refuses if `flag`, which writes `path`, would replace any file that this run reads. */
cli_status run_spare_inputs(const char *flag, const char *path, const run_flags *flags,
                            const acl_model *model, const run_sources *sources);

/* For what only shows once there is an executor. */
cli_status run_refuse_one_drawing(const char *path, size_t count);

#endif
