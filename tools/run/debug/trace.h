/* --trace: the loading and the last run, in Chrome's trace format, which Perfetto reads. */

#ifndef RUN_TRACE_H
#define RUN_TRACE_H

#include "tools/run/stream/session.h"

/* Refuses a path that cannot be written, or that holds anything but an earlier trace. */
cli_status run_check_trace(const char *path);
cli_status run_write_trace(const run_session *session);

#endif
