/* What a command says of itself, from its table of options: --help, a man page and completions. */

#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "tools/common/options.h"

void cli_print_help(const cli_command *command);
void cli_print_manual(const cli_command *command);     /* in roff */
void cli_print_completion(const cli_command *command); /* for bash to source */

/* The command's options, then --help and --version: NULL past the last. */
const cli_option *cli_listed_option(const cli_command *command, size_t index);
const char *cli_choices_text(const cli_option *option); /* a, b or c */

#endif
