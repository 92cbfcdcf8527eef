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

    char *help = cli_format("%s", option->help);
    if (option->choice) {
        char *choices = cli_choices_text(option);
        cli_append(&help, ": %s", choices);
        free(choices);
    }
    fputs(form, stdout);
    print_wrapped(help, (int)strlen(form));
    free(help);
    free(form);
}

void cli_print_help(const cli_command *command)
{
    printf("Usage: %s [OPTION...] %s\n\n%s\nOptions:\n", cli_program_name(), command->operands,
           command->description);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i]);
    print_option(&(cli_option){"help", NULL, "print this text", 'h'});
    print_option(&(cli_option){"version", NULL, "print the version"});
    printf("\nExamples:\n%s\nExit status: 0 done, 1 refused with a message, 2 wrong usage.\n",
           command->examples);
}
