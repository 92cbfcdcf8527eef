/* The text of --help. */

#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "tools/common/options.h"

void cli_print_help(const cli_command *command);

/* "a, b or c", for the caller to free. */
char *cli_choices_text(const cli_option *option);

#endif
