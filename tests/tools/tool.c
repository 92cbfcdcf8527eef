/* Child processes and scratch files for the tests of the tools. */

#include "tests/tools/tool.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/skip.h"

enum { MOST_WORDS = 32, MOST_PAIRS = 8 };

static char scratch[PATH_MAX];
static tool_outcome last;

static void forget_outcome(void)
{
    free(last.out);
    free(last.err);
    json_decref(last.lines);
    last = (tool_outcome){0};
}

void tool_enter_scratch(void)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/acl-tools-XXXXXX", temporary ? temporary : "/tmp");
    cr_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void tool_leave_scratch(void)
{
    forget_outcome();
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* ---- Running -------------------------------------------------------------------------------- */

static void redirect(int stream, const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0600);
    if (file < 0 || dup2(file, stream) < 0)
        _exit(126);
}

static json_t *parse_lines(const char *text)
{
    json_t *lines = json_array();
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        if (json_array_append_new(lines, json_loadb(text, (size_t)(end - text), 0, NULL)) != 0) {
            json_decref(lines);
            return NULL;
        }
    }
    return lines;
}

const tool_outcome *tool_run(tool_streams streams, const char *program, const char *const *words)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", TEST_BUILD_DIR, program);
    char *arguments[MOST_WORDS + 2] = {path};
    for (size_t i = 0; i < MOST_WORDS && words[i]; i++)
        arguments[i + 1] = (char *)words[i];

    pid_t child = fork();
    if (child == 0) {
        redirect(STDOUT_FILENO, streams.out ? streams.out : ".out");
        redirect(STDERR_FILENO, streams.err ? streams.err : ".err");
        execve(path, arguments, environ);
        _exit(127);
    }
    int status = 0;
    cr_assert(child > 0 && waitpid(child, &status, 0) == child);

    forget_outcome();
    last.out = streams.out ? strdup("") : tool_read(".out");
    last.err = streams.err ? strdup("") : tool_read(".err");
    last.lines = parse_lines(last.out);
    last.status = WEXITSTATUS(status);
    cr_assert(WIFEXITED(status), "%s was killed:\n%s", program, last.err);
    cr_assert(!strstr(last.err, "Sanitizer") && !strstr(last.err, "runtime error"), "%s", last.err);
    return &last;
}

/* ---- Expectations --------------------------------------------------------------------------- */

void tool_expect_failure(const tool_outcome *outcome, int status, const char *const *words)
{
    cr_expect_eq(outcome->status, status, "status %d, not %d, where '%s' was due:\n%s",
                 outcome->status, status, words[0], outcome->err);
    char *line = strndup(outcome->err, strcspn(outcome->err, "\n"));
    EXPECT_HOLDS(line, "error");
    for (; *words; words++)
        EXPECT_HOLDS(line, *words);
    free(line);
}

void tool_expect_lines(const tool_outcome *outcome, int status, size_t count)
{
    cr_assert_eq(outcome->status, status, "status %d:\n%s", outcome->status, outcome->err);
    cr_assert(outcome->lines && json_array_size(outcome->lines) == count,
              "not %zu lines of JSON:\n%s", count, outcome->out);
}

json_t *tool_json(const tool_outcome *outcome, const char *path)
{
    json_t *value = outcome->lines;
    char *steps = strdup(path);
    for (char *rest = steps, *step; (step = strsep(&rest, "/"));)
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_get(value, step);
    free(steps);
    cr_assert(value, "no %s in:\n%s%s", path, outcome->out, outcome->err);
    return value;
}

void tool_expect_json(const tool_outcome *outcome, const char *path, const char *expected)
{
    char *text = strdup(expected);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *wanted = json_loads(text, JSON_DECODE_ANY, NULL);
    cr_expect(json_equal(tool_json(outcome, path), wanted), "%s is not %s in:\n%s", path, text,
              outcome->out);
    json_decref(wanted);
    free(text);
}

/* ---- Files ---------------------------------------------------------------------------------- */

static FILE *open_file(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    cr_assert(file, "cannot open %s", path);
    return file;
}

int tool_open_terminal(void)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    if (terminal < 0)
        skip_without("a pseudo-terminal");
    cr_assert(grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    return terminal;
}

char *tool_read(const char *path)
{
    FILE *file = open_file(path, "rb");
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    char *text = calloc(size + 1, 1);
    cr_expect_eq(fread(text, 1, size, file), size);
    fclose(file);
    return text;
}

void tool_write(const char *path, const char *text)
{
    FILE *file = open_file(path, "wb");
    fputs(text, file);
    fclose(file);
}

void tool_write_graph(const char *path, const char *body)
{
    FILE *file = open_file(path, "wb");
    fprintf(file, "format: 1\n%s", body);
    fclose(file);
}

void tool_write_picture(const char *path, int width, int height, int level)
{
    FILE *file = open_file(path, "wb");
    fprintf(file, "P5\n%d %d\n255\n", width, height);
    for (int i = 0; i < width * height; i++)
        fputc(level, file);
    fclose(file);
}

void tool_write_npy(const char *path, const char *type, const char *shape, const void *data,
                    size_t size)
{
    enum { HEADER_SIZE = 118 }; /* 128 with what stands before it */
    char header[HEADER_SIZE];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }", type,
             shape);
    FILE *file = open_file(path, "wb");
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER_SIZE, 0, HEADER_SIZE - 1, header);
    fwrite(data, 1, size, file);
    fclose(file);
}

void tool_write_pairs(const char *path, const char *const *names)
{
    json_t *tensors = json_object();
    int count = 0;
    for (; count < MOST_PAIRS && names[count]; count++)
        json_object_set_new(tensors, names[count],
                            json_pack("{ss s[i] s[ii]}", "dtype", "F32", "shape", 2, "data_offsets",
                                      8 * count, 8 * count + 8));
    char *header = json_dumps(tensors, 0);
    uint64_t length = strlen(header);

    FILE *file = open_file(path, "wb");
    fwrite(&length, sizeof length, 1, file);
    fputs(header, file);
    for (int i = 1; i <= 2 * count; i++)
        fwrite(&(float){(float)i}, sizeof(float), 1, file);
    fclose(file);
    free(header);
    json_decref(tensors);
}
