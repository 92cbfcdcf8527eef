/* What every tool shares as a process: exit statuses, messages, a progress bar and memory. */

#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include <aclengine.h>

#include "base/arena.h"

/* In rising order of gravity. */
typedef enum cli_status { CLI_DONE = 0, CLI_REFUSED = 1, CLI_USAGE = 2 } cli_status;

void cli_start(const char *program_name);
const char *cli_program_name(void);

/* Prints the warnings that were held back, checks standard output, destroys the arenas, and gives
 * the exit status. */
int cli_finish(cli_status status);

/* Flushes standard output. False, with a message the first time, once a write to it has failed. */
bool cli_flush(void);

/* These print a message, made safe for a terminal, and return CLI_REFUSED and CLI_USAGE. */
cli_status cli_error(const char *format, ...) ACL_PRINTF(1, 2);
cli_status cli_usage_error(const char *format, ...) ACL_PRINTF(1, 2);

/* Holds a warning for cli_finish, as cli_settle does the library's. */
void cli_warn(const char *message);

/* Prints all of a report, in its order. */
void cli_print_report(const acl_report *report);

/* Turns the outcome of a library call into the tool's, and clears the report. Errors are printed,
 * under `file` (which may be NULL) if they name none. Warnings are held for cli_finish, once each,
 * so that a tool that fails starts its messages with the error. */
cli_status cli_settle(acl_status status, acl_report *report, const char *file);

#define CLI_UNKNOWN_SHARE (-1.0) /* shows the text alone */

/* Whether standard error is a terminal that can redraw a line. */
bool cli_can_draw_bar(void);
/* Draws a progress bar over its last line. `share` is from 0 to 1. */
void cli_draw_bar(double share, const char *text);
void cli_clear_bar(void);

/* Both arenas are the main thread's. A tool that runs out of memory says so and exits. */
acl_arena *cli_arena(void);   /* lasts until cli_finish() */
acl_arena *cli_scratch(void); /* lasts until cli_clear_scratch() */
/* A loop over input of any length calls it, so that memory does not grow. */
void cli_clear_scratch(void);
/* Passes on what malloc or the library has allocated, which must not be NULL. */
void *cli_need(void *allocated);

#endif
