/* What every tool shares as a process: exit statuses, messages, memory and standard output. */

#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include <aclengine.h>

#define CLI_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
#define CLI_COUNT(array) (sizeof(array) / sizeof *(array))

/* In rising order of gravity. */
typedef enum cli_status { CLI_DONE = 0, CLI_REFUSED = 1, CLI_USAGE = 2 } cli_status;

void cli_start(const char *program_name);
const char *cli_program_name(void);

/* Prints the warnings that were held back, checks standard output, and gives the exit status. */
int cli_finish(cli_status status);

/* Flushes standard output. False, with a message the first time, once a write to it has failed. */
bool cli_flush(void);

/* These print a message, made safe for a terminal, and return CLI_REFUSED and CLI_USAGE. */
cli_status cli_error(const char *format, ...) CLI_PRINTF(1);
cli_status cli_usage_error(const char *format, ...) CLI_PRINTF(1);

/* Holds a warning for cli_finish, as cli_settle does the library's. */
void cli_warn(const char *message);

/* Prints all of a report, in its order. */
void cli_print_report(const acl_report *report);

/* Turns the outcome of a library call into the tool's, and clears the report. Errors are printed,
 * under `file` (which may be NULL) if they name none. Warnings are held for cli_finish, once each,
 * so that a tool that fails starts its messages with the error. */
cli_status cli_settle(acl_status status, acl_report *report, const char *file);

/* A tool that runs out of memory says so and exits: none of these returns NULL. */
void *cli_need(void *allocated);
void *cli_allocate(size_t count, size_t size); /* zeroed */
/* Makes room for item number `count` in an array that only this function has ever allocated. */
void *cli_grow(void *array, size_t count, size_t size);

#endif
