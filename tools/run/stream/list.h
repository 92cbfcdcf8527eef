/* A file or a pipe that names an input file on each line, read as it comes. */

#ifndef RUN_LIST_H
#define RUN_LIST_H

#include "tools/common/program.h"

typedef struct run_list run_list;

/* "-" is standard input. The list lasts as long as cli_arena(). */
cli_status run_list_open(const char *path, run_list **list);

/* Whether run_list_next would answer without waiting for whoever writes the list. */
bool run_list_is_ready(run_list *list);
/* The next line that is not empty, which lasts until the list is used again. NULL at the end, and
 * after a fault. */
const char *run_list_next(run_list *list);
/* Reports the fault that ended the list, or that it was empty. */
cli_status run_list_settle(const run_list *list);

#endif
