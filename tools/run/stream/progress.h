/* How many of a stream's files are done, on the last line of a terminal. */

#ifndef RUN_PROGRESS_H
#define RUN_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, it shows nothing. */
typedef struct run_progress {
    bool enabled, visible;
    size_t done, total;
    double start_ms;
} run_progress;

/* `total` is 0 if it is not known. */
void run_progress_start(run_progress *progress, size_t total);
void run_progress_advance(run_progress *progress, size_t files);
/* Before anything is printed. */
void run_progress_hide(run_progress *progress);

#endif
