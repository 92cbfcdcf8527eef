/* The contest among one step's configurations. */

#ifndef TUNE_CONTEST_H
#define TUNE_CONTEST_H

#include "tools/tune/tune.h"

/* Finds and times the default, which is the first configuration that fits. False after an error. */
bool tune_time_default(const tune_job *job, tune_step *step);

/* Tries the next configurations until the clock reads `until_ms`, and at least one unless tuning
 * must stop. The step has its default. False after an error. */
bool tune_challenge(const tune_job *job, tune_step *step, double until_ms);

#endif
