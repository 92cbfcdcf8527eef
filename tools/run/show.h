/* Saves and prints what a run gave. */

#ifndef RUN_SHOW_H
#define RUN_SHOW_H

#include "tools/run/stream/stream.h"
#include "tools/run/timing.h"

enum { RUN_DEFAULT_TOP = 5 };

/* Refuses flags about results that are out of range, or do not go together. */
cli_status run_check_show_flags(const run_flags *flags);

/* For a batch that has been run. Batches come in the order of their files, one at a time. */
cli_status run_show(const run_batch *batch, const run_timing *timing);

#endif
