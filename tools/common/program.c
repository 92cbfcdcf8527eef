/* Messages, exit statuses, the progress bar and the memory of a tool. */

#include "tools/common/program.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/map.h"
#include "tools/common/text.h"

static const char *name;
static bool color;
static bool output_failed;
static acl_arena *arena, *scratch;
static ACL_LIST(const char *) held_warnings;
static acl_map is_held; /* the same texts, as a set */

static _Noreturn void run_out_of_memory(void)
{
    fprintf(stderr, "%s: error: out of memory\n", name);
    exit(CLI_REFUSED);
}

void *cli_need(void *allocated)
{
    if (!allocated)
        run_out_of_memory();
    return allocated;
}

acl_arena *cli_arena(void)
{
    return arena;
}

acl_arena *cli_scratch(void)
{
    if (!scratch)
        scratch = acl_arena_child(arena);
    return scratch;
}

void cli_clear_scratch(void)
{
    acl_arena_destroy(scratch);
    scratch = NULL;
}

static void *allocate_for_json(size_t size)
{
    return cli_need(malloc(size));
}

void cli_start(const char *program_name)
{
    name = program_name;
    const char *no_color = getenv("NO_COLOR");
    color = cli_can_draw_bar() && !(no_color && *no_color);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file sizes is an error, as a full disk is */
    json_set_alloc_funcs(allocate_for_json, free);
    acl_set_last_resort(run_out_of_memory);
    arena = cli_need(acl_arena_create());
}

const char *cli_program_name(void)
{
    return name;
}

int cli_finish(cli_status status)
{
    if (!cli_flush() && status == CLI_DONE)
        status = CLI_REFUSED;
    for (size_t i = 0; i < held_warnings.count; i++)
        fputs(held_warnings.items[i], stderr);
    acl_arena_destroy(arena);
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

static ACL_PRINTF(1, 0) void print_error(const char *format, va_list arguments)
{
    fprintf(stderr, color ? "\033[1m%s: \033[31merror:\033[0m %s\n" : "%s: error: %s\n", name,
            cli_printable(acl_vformat(cli_scratch(), format, arguments)));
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

static void hold_warning(const char *text)
{
    if (acl_map_get(&is_held, text))
        return;
    char *copy = acl_copy_string(arena, text, strlen(text));
    acl_map_put(arena, &is_held, copy, copy);
    ACL_PUSH(arena, held_warnings, copy);
}

void cli_warn(const char *message)
{
    hold_warning(cli_format(color ? "\033[1m%s: \033[35mwarning:\033[0m %s\n" : "%s: warning: %s\n",
                            name, cli_printable(message)));
}

static const char *diagnostic_text(const acl_diagnostic *diagnostic, const char *file)
{
    const char *text = color ? diagnostic->color_text : diagnostic->text;
    return diagnostic->file ? text : cli_format("%s: %s", cli_printable(file ? file : name), text);
}

void cli_print_report(const acl_report *report)
{
    for (size_t i = 0; i < acl_report_count(report); i++)
        fputs(diagnostic_text(acl_report_diagnostic(report, i), NULL), stderr);
}

cli_status cli_settle(acl_status status, acl_report *report, const char *file)
{
    bool explained = false;
    for (size_t i = 0; i < acl_report_count(report); i++) {
        const acl_diagnostic *diagnostic = acl_report_diagnostic(report, i);
        const char *text = diagnostic_text(diagnostic, file);
        if (diagnostic->severity == ACL_SEVERITY_ERROR) {
            fputs(text, stderr);
            explained = true;
        } else {
            hold_warning(text);
        }
    }
    acl_report_clear(report);
    if (status == ACL_OK)
        return CLI_DONE;
    return explained ? CLI_REFUSED : cli_error("%s", acl_status_name(status));
}

/* ---- The progress bar ------------------------------------------------------------------------ */

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

bool cli_can_draw_bar(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* A line that wrapped could not be drawn over. */
void cli_draw_bar(double share, const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '.';
    const char *line = share < 0 ? text : cli_format("[%s] %s", bar, text);
    fprintf(stderr, "\r%.*s\033[K", (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1, line);
}

void cli_clear_bar(void)
{
    fputs("\r\033[K", stderr);
}
