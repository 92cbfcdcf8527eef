/* Lays out --help from a command's table of options. */

#include "tools/common/help.h"

#include "tools/common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 22, LINE_WIDTH = 80 };

char *cli_choices_text(const cli_option *option)
{
    char *text = cli_allocate(1, 1);
    for (size_t i = 0; option->choice(i); i++) {
        const char *separator = option->choice(i + 1) ? ", " : " or ";
        cli_append(&text, "%s%s", i ? separator : "", option->choice(i));
    }
    return text;
}

char *cli_option_text(const cli_option *option)
{
    char *text = cli_format("%s", option->help);
    if (option->choice) {
        char *choices = cli_choices_text(option);
        cli_append(&text, ": %s", choices);
        free(choices);
    }
    return text;
}

const cli_option *cli_listed_option(const cli_command *command, size_t index)
{
    static const cli_option questions[] = {
        {"help", NULL,
         "print this text; --help=man prints it as a man page, and --help=bash as completions",
         'h'},
        {"version", NULL, "print the version"},
    };
    if (index < command->option_count)
        return &command->options[index];
    index -= command->option_count;
    return index < CLI_COUNT(questions) ? &questions[index] : NULL;
}

/* Operands are named in capitals, so a first word in small letters is a subcommand. */
static int subcommand_length(const cli_command *command)
{
    return (int)strspn(command->operands, "abcdefghijklmnopqrstuvwxyz");
}

char *cli_command_name(const cli_command *command, const char *separator)
{
    int length = subcommand_length(command);
    return cli_format("%s%s%.*s", cli_program_name(), length ? separator : "", length,
                      command->operands);
}

const char *cli_command_operands(const cli_command *command)
{
    const char *rest = command->operands + subcommand_length(command);
    return rest + strspn(rest, " ");
}

/* Prints words from HELP_COLUMN on, given that the cursor is at `column`. */
static void print_wrapped(const char *text, int column)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        printf("%*s%.*s", gap, "", length, text);
        column += gap + length;
        text += length;
        text += strspn(text, " ");
    }
    putchar('\n');
}

static void print_option(const cli_option *option)
{
    char *form = option->letter ? cli_format("  -%c, ", option->letter) : cli_format("  ");
    cli_append(&form, "--%s", option->name);
    if (option->argument)
        cli_append(&form, " %s", option->argument);

    char *help = cli_option_text(option);
    const bool fits = strlen(form) < HELP_COLUMN;
    printf("%s%s", form, fits ? "" : "\n");
    print_wrapped(help, fits ? (int)strlen(form) : 0);
    free(help);
    free(form);
}

void cli_print_help(const cli_command *command)
{
    char *name = cli_command_name(command, " ");
    printf("Usage: %s [OPTION...] %s\n\n%s\nOptions:\n", name, cli_command_operands(command),
           command->description);
    free(name);
    for (size_t i = 0; cli_listed_option(command, i); i++)
        print_option(cli_listed_option(command, i));
    printf("\nExamples:\n%s\nExit status: " CLI_EXIT_STATUSES "\n", command->examples);
}
