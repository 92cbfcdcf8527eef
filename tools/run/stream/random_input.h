/* Input for timing a model. */

#ifndef RUN_RANDOM_INPUT_H
#define RUN_RANDOM_INPUT_H

#include "tools/run/stream/session.h"

/* Fills every input of the executor, alike each time: floats from -1 to 1, quantised types over
 * their whole range, and other integers with 0 and 1, which are safe as indices. */
cli_status run_fill_randomly(run_session *session);

#endif
