/* Parses a command line against a table of options.
 *
 * getopt_long would accept abbreviations, which each new option could break in users' scripts. */

#include "tools/common/options.h"

#include "tools/common/help.h"
#include "tools/common/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `spelling` is "--name" or "-n". */
static const cli_option *find_option(const cli_command *command, const char *spelling)
{
    for (size_t i = 0; i < command->option_count; i++) {
        const cli_option *option = &command->options[i];
        if (spelling[1] == '-' ? strcmp(spelling + 2, option->name) == 0
                               : option->letter && spelling[1] == option->letter && !spelling[2])
            return option;
    }
    return NULL;
}

static cli_status refuse_unknown(const cli_command *command, const char *spelling)
{
    if (strcmp(spelling, "--help") == 0)
        return cli_usage_error("--help takes man, bash or no value");
    if (strcmp(spelling, "--version") == 0)
        return cli_usage_error("--version takes no value");
    acl_speller suggestion = {spelling + strspn(spelling, "-")};
    for (size_t i = 0; cli_listed_option(command, i); i++)
        cli_consider(&suggestion, cli_listed_option(command, i)->name);
    if (!suggestion.best)
        return cli_usage_error("unknown option '%s'", spelling);
    return cli_usage_error("unknown option '%s'; did you mean '--%s'?", spelling, suggestion.best);
}

static cli_status check_choice(const cli_option *option, const char *value)
{
    acl_speller suggestion = {value};
    for (size_t i = 0; option->choice(i); i++) {
        if (strcmp(value, option->choice(i)) == 0)
            return CLI_DONE;
        cli_consider(&suggestion, option->choice(i));
    }
    return cli_usage_error("--%s takes %s, not '%s'%s", option->name, cli_choices_text(option),
                           value, acl_speller_hint(&suggestion).text);
}

static cli_status store(const cli_option *option, const char *value)
{
    if (option->number) {
        int64_t number;
        if (!cli_parse_number(value, option->minimum, INT_MAX, &number))
            return cli_usage_error("--%s takes a whole number from %d to %d, not '%s'",
                                   option->name, option->minimum, INT_MAX, value);
        *option->number = (int)number;
    } else if (option->real) {
        char *end;
        *option->real = strtod(value, &end);
        if (*end || !isfinite(*option->real) || *option->real < 0)
            return cli_usage_error("--%s takes a number of 0 or more, not '%s'", option->name,
                                   value);
    } else if (option->list) {
        ACL_PUSH(cli_arena(), *option->list, value);
    } else {
        *option->text = value;
    }
    return option->choice ? check_choice(option, value) : CLI_DONE;
}

/* Takes the option at `**cursor`, and moves the cursor to its value if that is the next word. */
static cli_status take_option(const cli_command *command, char ***cursor)
{
    const char *word = **cursor;
    const char *equals = strchr(word, '=');
    char *spelling = acl_copy_string(cli_scratch(), word, strcspn(word, "="));
    const cli_option *option = find_option(command, spelling);
    if (!option)
        return refuse_unknown(command, spelling);

    if (option->flag) {
        *option->flag = true;
        return equals ? cli_usage_error("--%s takes no value", option->name) : CLI_DONE;
    }
    const char *value = equals ? equals + 1 : *++*cursor;
    if (!value || !*value || (!equals && strncmp(value, "--", 2) == 0))
        return cli_usage_error("--%s needs a value, as in --%s %s", option->name, option->name,
                               option->argument);
    return store(option, value);
}

static void print_version(const cli_command *command)
{
    (void)command;
    printf("%s (aclengine) %s\n", cli_program_name(), acl_version_string());
}

/* --help and --version are answered whatever else is on the line. */
static bool answer_question(const cli_command *command, char **words)
{
    static const struct {
        const char *spelling;
        void (*answer)(const cli_command *);
    } questions[] = {
        {"--help", cli_print_help},       {"-h", cli_print_help},
        {"--help=man", cli_print_manual}, {"--help=bash", cli_print_completion},
        {"--version", print_version},
    };
    for (; *words && strcmp(*words, "--") != 0; words++) {
        for (size_t i = 0; i < ACL_COUNT(questions); i++) {
            if (strcmp(*words, questions[i].spelling) == 0) {
                questions[i].answer(command);
                return true;
            }
        }
    }
    return false;
}

bool cli_parse(const cli_command *command, int argc, char **argv, cli_words *operands,
               cli_status *status)
{
    char **words = argv + (argc > 0);
    *status = CLI_DONE;
    if (answer_question(command, words))
        return false;

    bool options_ended = false;
    for (; *words; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1])
            ACL_PUSH(cli_arena(), *operands, word);
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            *status = take_option(command, &words);
        if (*status != CLI_DONE)
            return false;
    }
    return true;
}
