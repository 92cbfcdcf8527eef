/* What acl-run's command line asks for. */

#ifndef RUN_FLAGS_H
#define RUN_FLAGS_H

#include "tools/common/engine_flags.h"

typedef struct run_flags {
    const char *model;
    cli_words inputs;
    cli_engine_flags engine;
    const char *save; /* or NULL */
    int top;
    int bench; /* the number of timed runs, or 0 */
    bool json, list_devices;
} run_flags;

#endif
