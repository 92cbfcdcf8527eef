/* Writes a command's --help, man page and bash completion from its table of options. */

#include "tools/common/help.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tools/common/text.h"

#define EXIT_STATUSES "0 done, 1 refused with a message, 2 wrong usage."

enum { HELP_COLUMN = 22, LINE_WIDTH = 80 };

const char *cli_choices_text(const cli_option *option)
{
    cli_text text = {0};
    for (size_t i = 0; option->choice(i); i++) {
        const char *separator = option->choice(i + 1) ? ", " : " or ";
        cli_append(&text, "%s%s", i ? separator : "", option->choice(i));
    }
    return text.items;
}

static const char *option_text(const cli_option *option)
{
    return option->choice ? cli_format("%s: %s", option->help, cli_choices_text(option))
                          : option->help;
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
    return index < ACL_COUNT(questions) ? &questions[index] : NULL;
}

/* Operands are named in capitals, so a first word in small letters is a subcommand. */
static int subcommand_length(const cli_command *command)
{
    return (int)strspn(command->operands, "abcdefghijklmnopqrstuvwxyz");
}

/* "acl-tune gemm" */
static char *command_name(const cli_command *command, const char *separator)
{
    int length = subcommand_length(command);
    return acl_format(cli_scratch(), "%s%s%.*s", cli_program_name(), length ? separator : "",
                      length, command->operands);
}

/* Without the name of a subcommand. */
static const char *command_operands(const cli_command *command)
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
    cli_text form = {0};
    cli_append(&form, "  %s--%s", option->letter ? cli_format("-%c, ", option->letter) : "",
               option->name);
    if (option->argument)
        cli_append(&form, " %s", option->argument);
    const bool fits = form.count < HELP_COLUMN;
    printf("%s%s", form.items, fits ? "" : "\n");
    print_wrapped(option_text(option), fits ? (int)form.count : 0);
}

void cli_print_help(const cli_command *command)
{
    printf("Usage: %s [OPTION...] %s\n\n%s\nOptions:\n", command_name(command, " "),
           command_operands(command), command->description);
    for (size_t i = 0; cli_listed_option(command, i); i++)
        print_option(cli_listed_option(command, i));
    printf("\nExamples:\n%s\nExit status: " EXIT_STATUSES "\n", command->examples);
}

/* ---- The man page ---------------------------------------------------------------------------- */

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
    char *summary = acl_copy_string(cli_scratch(), description, length);
    for (char *end = summary; (end = strchr(end, '\n'));)
        *end = ' ';
    summary[0] = (char)tolower((unsigned char)summary[0]);
    return summary;
}

static void print_heading(const cli_command *command)
{
    char *page = command_name(command, "-");
    char *title = cli_copy(page);
    for (char *at = title; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    char *summary = summary_of(command->description);
    char *name = command_name(command, " ");

    print_between(".TH ", title, " 1 \"\" ");
    printf("\"aclengine %s\" \"User Commands\"\n.nh\n.ad l\n", acl_version_string());
    print_between(".SH NAME\n", page, " \\- ");
    print_between("", summary, "\n");
    print_between(".SH SYNOPSIS\n\\fB", name, "\\fR [\\fIOPTION\\fR...] ");
    print_between("\\fI", command_operands(command), "\\fR\n");
}

static void print_manual_option(const cli_option *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->argument)
        print_between(" \\fI", option->argument, "\\fR");
    print_between("\n", option_text(option), "\n");
}

static void print_other_pages(const cli_command *command)
{
    char *page = command_name(command, "-");
    puts(".SH SEE ALSO");
    for (size_t i = 0; i < ACL_COUNT(tools); i++)
        if (strcmp(tools[i], page) != 0)
            print_between(".BR ", tools[i], " (1),\n");
    puts("and the manual in aclengine's documentation folder.");
}

void cli_print_manual(const cli_command *command)
{
    print_heading(command);
    print_between(".SH DESCRIPTION\n", command->description, "");
    puts(".SH OPTIONS\nOptions may stand before or after operands.");
    for (size_t i = 0; cli_listed_option(command, i); i++)
        print_manual_option(cli_listed_option(command, i));
    print_between(".SH EXAMPLES\n.nf\n", command->examples, ".fi\n");
    puts(".SH EXIT STATUS\n" EXIT_STATUSES);
    puts(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nturns off the colours of messages on a terminal");
    print_other_pages(command);
}

/* ---- Bash completion ------------------------------------------------------------------------- */

/* Each command gets a function. A subcommand's is named as its tool's with "_NAME" added, which is
 * how the tool's finds it. Where a function offers nothing, bash goes on to offer files. */

static const char opening[] =
    "    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} words\n"
    "    COMPREPLY=()\n"
    "    if ((COMP_CWORD > 1)) && declare -F \"${FUNCNAME[0]}_${COMP_WORDS[1]}\" >/dev/null; then\n"
    "        \"${FUNCNAME[0]}_${COMP_WORDS[1]}\"\n"
    "        return\n"
    "    fi\n"
    "    # bash makes three words of --name=value.\n"
    "    if [[ $word == = ]]; then\n"
    "        word=\n"
    "    elif [[ $option == = ]]; then\n"
    "        option=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    case $option in\n";

static const char operand[] =
    "    *)\n"
    "        if [[ $word != -* ]]; then\n"
    "            [[ $COMP_CWORD == 1 && $word ]] || return 0\n"
    "            words=$(compgen -A function -- \"${FUNCNAME[0]}_$word\") || return 0\n"
    "            compopt -o filenames\n"
    "            words=${words//${FUNCNAME[0]}_/}\n"
    "            mapfile -t COMPREPLY < <(echo \"$words\" && compgen -f -- \"$word\")\n"
    "            return\n"
    "        fi\n";

static const char closing[] = "        ;;\n"
                              "    esac\n"
                              "    compopt +o default\n"
                              "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                              "}\n";

static bool takes_a_path(const cli_option *option)
{
    static const char *const names[] = {"FILE", "FOLDER", "PATH", "LIST"};
    for (size_t i = 0; i < ACL_COUNT(names); i++)
        if (strstr(option->argument, names[i]))
            return !option->choice;
    return false;
}

static void print_values(const cli_option *option)
{
    printf("    --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    if (takes_a_path(option)) {
        puts(") return ;;");
        return;
    }
    fputs(") words='", stdout);
    for (size_t i = 0; option->choice && option->choice(i); i++)
        printf("%s%s", i ? " " : "", option->choice(i));
    puts("' ;;");
}

void cli_print_completion(const cli_command *command)
{
    char *name = command_name(command, "_");
    bool is_subcommand = strcmp(name, cli_program_name()) != 0;
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';

    printf("# shellcheck shell=bash\n_%s() {\n%s", name, opening);
    for (size_t i = 0; i < command->option_count; i++)
        if (command->options[i].argument)
            print_values(&command->options[i]);
    printf("%s        words='", operand);
    for (size_t i = 0; cli_listed_option(command, i); i++)
        printf("%s--%s", i ? " " : "", cli_listed_option(command, i)->name);
    printf("'\n%s", closing);
    if (!is_subcommand)
        printf("complete -o default -F _%s %s\n", name, cli_program_name());
}
