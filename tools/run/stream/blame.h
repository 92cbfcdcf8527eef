/* Whether it is the fault of one file that no executor could be made for it. */

#ifndef RUN_BLAME_H
#define RUN_BLAME_H

#include "tools/run/stream/session.h"

/* Start it zeroed. */
typedef struct run_blame {
    acl_report *without_file; /* the faults that need no file to show, once they were sought */
} run_blame;

/* Settles what run_session_prepare gave. A fault of the file at `input` is reported as that, and
 * gives CLI_DONE; one that any other file would meet too gives CLI_REFUSED. */
cli_status run_settle_blame(run_blame *blame, run_session *session, size_t input,
                            acl_status prepared);

#endif
