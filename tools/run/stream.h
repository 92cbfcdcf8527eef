/* Takes all the sources through a session, and prints each result. */

#ifndef RUN_STREAM_H
#define RUN_STREAM_H

#include "tools/run/session.h"

cli_status run_stream(run_session *session, const run_sources *sources);

#endif
