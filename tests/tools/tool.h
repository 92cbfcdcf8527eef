/* Runs the built tools as a user would, in a scratch folder, on files that a test writes there. */

#ifndef TESTS_TOOLS_TOOL_H
#define TESTS_TOOLS_TOOL_H

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

#define FASHION TEST_SOURCE_DIR "/samples/fashion/"

/* A suite's fixtures. */
void tool_enter_scratch(void);
void tool_leave_scratch(void);

/* It lasts until the next tool is run. */
typedef struct tool_outcome {
    int status;
    char *out, *err;
    json_t *lines; /* the lines of `out`, if each is JSON; otherwise NULL */
} tool_outcome;

/* Standard output and error go to these paths, in place of being captured, where they are set. */
typedef struct tool_streams {
    const char *out, *err;
} tool_streams;

const tool_outcome *tool_run(tool_streams streams, const char *program, const char *const *words);

#define TOOL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN_TOOL(program, ...) tool_run((tool_streams){0}, program, TOOL_WORDS(__VA_ARGS__))
#define ACL_RUN(...) RUN_TOOL("tools/acl-run", __VA_ARGS__)
#define ACL_CHECK(...) RUN_TOOL("tools/acl-check", __VA_ARGS__)

/* Expects the status, and each of the words on the first line of standard error. */
void tool_expect_failure(const tool_outcome *outcome, int status, const char *const *words);
#define EXPECT_FAILURE(outcome, status, ...)                                                       \
    tool_expect_failure(outcome, status, TOOL_WORDS(__VA_ARGS__))
#define EXPECT_HOLDS(text, part) cr_expect(strstr(text, part), "no '%s' in:\n%s", part, text)

/* The JSON value at a path that starts with the line, as in "0/outputs/y/shape". */
json_t *tool_json(const tool_outcome *outcome, const char *path);
/* `expected` is JSON with ' for ". */
void tool_expect_json(const tool_outcome *outcome, const char *path, const char *expected);
void tool_expect_lines(const tool_outcome *outcome, int status, size_t count);

/* Its other end is ptsname(). Where there is none, as in a bare chroot, the test is skipped. */
int tool_open_terminal(void);

char *tool_read(const char *path); /* for the caller to free */
void tool_write(const char *path, const char *text);
/* A graph: `body` after the line "format: 1". */
void tool_write_graph(const char *path, const char *body);
/* A grey picture of one level. */
void tool_write_picture(const char *path, int width, int height, int level);
/* `type` and `shape` as NumPy writes them: "<f4" and "(2, 3)". */
void tool_write_npy(const char *path, const char *type, const char *shape, const void *data,
                    size_t size);
/* Vectors of two f32, one for each name: [1, 2], then [3, 4] and so on. */
void tool_write_pairs(const char *path, const char *const *names);

#endif
