/* What follows a run when a model is being timed or debugged. */

#ifndef RUN_DEBUG_H
#define RUN_DEBUG_H

#include "tools/run/timing.h"
#include "tools/run/stream/stream.h"

/* Refuses flags that do not go together, and turns on those that others imply. */
cli_status run_check_debug_flags(run_flags *flags);

/* For a batch that has been run and shown. */
cli_status run_debug(const run_batch *batch, const run_timing *timing);

#endif
