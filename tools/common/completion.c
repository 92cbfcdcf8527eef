/* Writes a command's bash completion from its table of options.
 *
 * Each command gets a function. A subcommand's is named as its tool's with "_NAME" added, which is
 * how the tool's finds it. Where a function offers nothing, bash goes on to offer files. */

#include "tools/common/help.h"
#include "tools/common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    for (size_t i = 0; i < CLI_COUNT(names); i++)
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
    char *name = cli_command_name(command, "_");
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
    free(name);
}
