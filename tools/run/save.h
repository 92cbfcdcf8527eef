/* --save: what can be known before anything runs, and drawing results as PNG files. */

#ifndef RUN_SAVE_H
#define RUN_SAVE_H

#include "tools/run/result.h"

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

/* Whether --save names a .png file or a FOLDER/. */
bool run_draws(const run_flags *flags);

/* Refuses a batch that has nothing to draw, or more than --save can hold. */
cli_status run_check_drawing(const run_batch *batch);

/* Sets the result's `drawing`. */
cli_status run_draw(run_result *result);

#endif
