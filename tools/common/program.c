/* Messages, exit statuses and memory of a tool. */

#include "tools/common/program.h"

#include "tools/common/text.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *name;
static bool color;
static bool output_failed;
static json_t *held_warnings; /* a set of texts, in the order in which they came */

static void *allocate_for_json(size_t size)
{
    return cli_need(malloc(size));
}

static bool wants_color(void)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if ((no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0))
        return false;
    return isatty(STDERR_FILENO);
}

void cli_start(const char *program_name)
{
    name = program_name;
    color = wants_color();
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file sizes is an error, as a full disk is */
    json_set_alloc_funcs(allocate_for_json, free);
    held_warnings = json_object();
}

const char *cli_program_name(void)
{
    return name;
}

int cli_finish(cli_status status)
{
    if (!cli_flush() && status == CLI_DONE)
        status = CLI_REFUSED;
    for (void *at = json_object_iter(held_warnings); at;
         at = json_object_iter_next(held_warnings, at))
        fputs(json_object_iter_key(at), stderr);
    json_decref(held_warnings);
    return status;
}

bool cli_flush(void)
{
    if (!output_failed && (fflush(stdout) != 0 || ferror(stdout))) {
        output_failed = true;
        cli_error("cannot write to standard output: %s", strerror(errno));
    }
    return !output_failed;
}

static __attribute__((format(printf, 1, 0))) void print_error(const char *format, va_list arguments)
{
    char *message = cli_format_list(format, arguments);
    char *safe = cli_printable(message);
    fprintf(stderr, color ? "\033[1m%s: \033[31merror:\033[0m %s\n" : "%s: error: %s\n", name,
            safe);
    free(safe);
    free(message);
}

cli_status cli_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_error(format, arguments);
    va_end(arguments);
    return CLI_REFUSED;
}

cli_status cli_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_error(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Run '%s --help' for its options and some examples.\n", name);
    return CLI_USAGE;
}

void cli_warn(const char *message)
{
    char *safe = cli_printable(message);
    char *text = cli_format(color ? "\033[1m%s: \033[35mwarning:\033[0m %s\n" : "%s: warning: %s\n",
                            name, safe);
    json_object_set_new_nocheck(held_warnings, text, json_null());
    free(text);
    free(safe);
}

static char *diagnostic_text(const acl_diagnostic *diagnostic, const char *file)
{
    const char *text = color ? diagnostic->color_text : diagnostic->text;
    if (diagnostic->file)
        return cli_format("%s", text);
    char *place = cli_printable(file ? file : name);
    char *placed = cli_format("%s: %s", place, text);
    free(place);
    return placed;
}

void cli_print_report(const acl_report *report)
{
    for (size_t i = 0; i < acl_report_count(report); i++) {
        char *text = diagnostic_text(acl_report_diagnostic(report, i), NULL);
        fputs(text, stderr);
        free(text);
    }
}

cli_status cli_settle(acl_status status, acl_report *report, const char *file)
{
    bool explained = false;
    for (size_t i = 0; i < acl_report_count(report); i++) {
        const acl_diagnostic *diagnostic = acl_report_diagnostic(report, i);
        char *text = diagnostic_text(diagnostic, file);
        if (diagnostic->severity == ACL_SEVERITY_ERROR) {
            fputs(text, stderr);
            explained = true;
        } else {
            json_object_set_new_nocheck(held_warnings, text, json_null());
        }
        free(text);
    }
    acl_report_clear(report);
    if (status == ACL_OK)
        return CLI_DONE;
    return explained ? CLI_REFUSED : cli_error("%s", acl_status_name(status));
}

void *cli_need(void *allocated)
{
    if (!allocated) {
        fprintf(stderr, "%s: error: out of memory\n", name);
        exit(CLI_REFUSED);
    }
    return allocated;
}

void *cli_allocate(size_t count, size_t size)
{
    return cli_need(calloc(count ? count : 1, size));
}

void *cli_grow(void *array, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* the capacity is a power of two */
    if (!full)
        return array;
    if (count > SIZE_MAX / 2 / size)
        return cli_need(NULL);
    return cli_need(realloc(array, (count ? 2 * count : 1) * size));
}
