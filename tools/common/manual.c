/* Writes a command's man page from its table of options. */

#include "tools/common/help.h"
#include "tools/common/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const tools[] = {"acl-run", "acl-check", "acl-import", "acl-quantize",
                                    "acl-tune"};

/* So that roff takes no line for a request, and a command can be copied from the page. */
static void print_escaped(const char *text)
{
    static const char special[] = "\\-'`~^\"";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(ti", "\\(ha", "\\(dq"};
    for (const char *at = text; *at; at++) {
        const char *found = strchr(special, *at);
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*at);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text);
    fputs(after, stdout);
}

/* The first clause of the description, on one line. */
static char *summary_of(const char *description)
{
    size_t length = 0;
    for (int brackets = 0; description[length]; length++) {
        const char *at = description + length;
        brackets += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
        if (!brackets && strchr(".,:;", *at) && strchr(" \n", at[1]))
            break;
    }
    char *summary = cli_need(strndup(description, length));
    for (char *end = summary; (end = strchr(end, '\n'));)
        *end = ' ';
    summary[0] = (char)tolower((unsigned char)summary[0]);
    return summary;
}

static void print_heading(const cli_command *command)
{
    char *page = cli_command_name(command, "-");
    char *title = cli_format("%s", page);
    for (char *at = title; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    char *summary = summary_of(command->description);
    char *name = cli_command_name(command, " ");

    print_between(".TH ", title, " 1 \"\" ");
    printf("\"aclengine %s\" \"User Commands\"\n.nh\n.ad l\n", acl_version_string());
    print_between(".SH NAME\n", page, " \\- ");
    print_between("", summary, "\n");
    print_between(".SH SYNOPSIS\n\\fB", name, "\\fR [\\fIOPTION\\fR...] ");
    print_between("\\fI", cli_command_operands(command), "\\fR\n");
    free(name);
    free(summary);
    free(title);
    free(page);
}

static void print_option(const cli_option *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->argument)
        print_between(" \\fI", option->argument, "\\fR");
    char *help = cli_option_text(option);
    print_between("\n", help, "\n");
    free(help);
}

static void print_other_pages(const cli_command *command)
{
    char *page = cli_command_name(command, "-");
    puts(".SH SEE ALSO");
    for (size_t i = 0; i < CLI_COUNT(tools); i++)
        if (strcmp(tools[i], page) != 0)
            print_between(".BR ", tools[i], " (1),\n");
    puts("and the manual in aclengine's documentation folder.");
    free(page);
}

void cli_print_manual(const cli_command *command)
{
    print_heading(command);
    print_between(".SH DESCRIPTION\n", command->description, "");
    puts(".SH OPTIONS\nOptions may stand before or after operands.");
    for (size_t i = 0; cli_listed_option(command, i); i++)
        print_option(cli_listed_option(command, i));
    print_between(".SH EXAMPLES\n.nf\n", command->examples, ".fi\n");
    puts(".SH EXIT STATUS\n" CLI_EXIT_STATUSES);
    puts(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nturns off the colours of messages on a terminal");
    print_other_pages(command);
}
