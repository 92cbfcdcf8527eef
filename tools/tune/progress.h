/* How far tuning has come, shown on standard error, and whether it must stop. */

#ifndef TUNE_PROGRESS_H
#define TUNE_PROGRESS_H

#include "tools/tune/tune.h"

/* From here on, SIGINT and SIGTERM only ask tuning to stop. */
void tune_catch_signals(void);
int tune_signal(void); /* the one that came, or 0 */
bool tune_must_stop(const tune_job *job);

/* Redraws a terminal's bar. Elsewhere it prints a line, if `is_new` work begins on the step. */
void tune_show_progress(const tune_job *job, const char *activity, const tune_step *step,
                        bool is_new);
void tune_clear_progress(void);

#endif
