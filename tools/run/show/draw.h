/* Saves a result as a PNG file. */

#ifndef RUN_DRAW_H
#define RUN_DRAW_H

#include "tools/run/result.h"

/* Whether --save names a .png file or a FOLDER/. */
bool run_draws(const run_flags *flags);

/* Refuses a batch that has nothing to draw, or more than --save can hold. */
cli_status run_check_drawing(const run_batch *batch);

/* Sets the result's `drawing`. */
cli_status run_draw(run_result *result);

#endif
