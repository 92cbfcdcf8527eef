/* A command line, parsed and explained from one table. */

#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "tools/common/program.h"

/* Words of the command line. */
typedef ACL_LIST(const char *) cli_words;

typedef struct cli_option {
    const char *name;     /* without its dashes */
    const char *argument; /* what the help calls it; NULL if it takes none */
    const char *help;
    char letter; /* of a short form, or 0 */

    /* Where it goes: one of these. */
    bool *flag;
    int *number;
    double *real; /* finite, and not negative */
    const char **text;
    cli_words *list; /* it may be repeated */

    int minimum;                         /* of a number */
    const char *(*choice)(size_t index); /* all that a text may be: NULL past the last */
} cli_option;

typedef struct cli_command {
    const char *operands; /* as the usage line shows them */
    const char *description;
    const char *examples;
    const cli_option *options; /* --help and --version need no rows */
    size_t option_count;
} cli_command;

/* Options may stand anywhere before "--". False if the tool has nothing more to do and is to exit
 * with `status`: after --help, --version or a message about wrong usage. */
bool cli_parse(const cli_command *command, int argc, char **argv, cli_words *operands,
               cli_status *status);

#endif
