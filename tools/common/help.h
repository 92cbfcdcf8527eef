/* What a command says of itself, from its table of options: --help, a man page and completions. */

#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "tools/common/options.h"

#define CLI_EXIT_STATUSES "0 done, 1 refused with a message, 2 wrong usage."

void cli_print_help(const cli_command *command);
void cli_print_manual(const cli_command *command);     /* in roff */
void cli_print_completion(const cli_command *command); /* for bash to source */

/* The command's options, then --help and --version: NULL past the last. */
const cli_option *cli_listed_option(const cli_command *command, size_t index);
/* The operands, without the name of a subcommand. */
const char *cli_command_operands(const cli_command *command);

/* These are for the caller to free. */
char *cli_command_name(const cli_command *command, const char *separator); /* acl-tune gemm */
char *cli_choices_text(const cli_option *option);                          /* a, b or c */
char *cli_option_text(const cli_option *option); /* its help, with its choices */

#endif
