/* acl-run on many pictures. */

#include "tests/tools/tool.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The shell is the host's, so in a cross build it must start the emulator itself. */
#define SHELL_RUN "${ACL_TEST_EMULATOR:-} '" TEST_BUILD_DIR "/tools/acl-run' "

enum { PICTURES = 40, BAD = 17 };

/* Picture i has level i, and one of three widths. */
static void set_up(void)
{
    tool_enter_scratch();
    tool_write_graph("fixed.yaml", "inputs:\n"
                                   "  x: {shape: [n, 1, 2, 2], image: {range: [0, 255]}}\n"
                                   "  bias: {shape: [1]}\n"
                                   "nodes: [{name: y, op: add, in: [x, bias]}]\n"
                                   "outputs: [y]\n");
    tool_write_graph("free.yaml", "inputs: {x: {shape: [n, 1, h, w], image: {range: [0, 255]}}}\n"
                                  "nodes: [{name: y, op: identity}]\n"
                                  "outputs: [y]\n");
    tool_write_npy("bias.npy", "<f4", "(1,)", (float[]){100}, 4);
    mkdir("in", 0700);
    for (int i = 0; i < PICTURES; i++) {
        char path[32];
        snprintf(path, sizeof path, "in/%02d.pgm", i);
        tool_write_picture(path, 2 + i / 2 % 3, 2, i);
    }
}

TestSuite(run_many, .init = set_up, .fini = tool_leave_scratch, .timeout = 120);

static char *output_of(const char *command)
{
    cr_assert_neq(system(command), -1); /* NOLINT(cert-env33-c): pipes are what is tested */
    return tool_read("output");
}

static void expect_levels(const tool_outcome *outcome, int bias)
{
    tool_expect_lines(outcome, 1, PICTURES - 1);
    EXPECT_FAILURE(outcome, 1, "17.pgm");
    EXPECT_HOLDS(outcome->err, bias ? "skipped 1 of 41" : "skipped 1 of 40");
    for (int line = 0; line < PICTURES - 1; line++) {
        int picture = line + (line >= BAD);
        char path[64], name[32];
        snprintf(path, sizeof path, "%d/input", line);
        snprintf(name, sizeof name, "'in/%02d.pgm'", picture);
        tool_expect_json(outcome, path, name);
        snprintf(path, sizeof path, "%d/outputs/y/values/3", line);
        cr_expect_float_eq(json_number_value(tool_json(outcome, path)), picture + bias, 1e-3);
    }
}

Test(run_many, each_picture_gets_its_own_result_whatever_the_threads_and_batch)
{
    tool_write("in/17.pgm", "P5 9 9 255\n");
    const char *const threads[] = {"1", "2", "5"}, *const batches[] = {"1", "3", "2"};
    for (size_t i = 0; i < 3; i++) {
        expect_levels(ACL_RUN("fixed.yaml", "bias=bias.npy", "in", "--json", "--threads",
                              threads[i], "--batch", batches[i]),
                      100);
        expect_levels(
            ACL_RUN("free.yaml", "in", "--json", "--threads", threads[i], "--batch", batches[i]),
            0);
    }
}

Test(run_many, an_error_comes_in_its_turn)
{
    tool_write("in/17.pgm", "P5 9 9 255\n");
    char *text = output_of(SHELL_RUN "fixed.yaml bias=bias.npy in --json --threads 4 --batch 3 "
                                     ">output 2>&1");
    const char *error = strstr(text, "in/17.pgm"), *before = strstr(text, "in/16.pgm");
    cr_expect(before && before < error && error < strstr(text, "in/18.pgm"), "%s", text);
    free(text);
}

Test(run_many, a_fault_that_is_not_the_files_ends_the_run_at_once)
{
    tool_write_npy("x.npy", "<f4", "(1, 1, 1, 1)", (float[]){1}, 4);
    const char *const flags[] = {"--dump=nope", "--dim=nope=2"};
    for (size_t i = 0; i < 4; i++) {
        const char *files = i < 2 ? "in" : "x.npy";
        const tool_outcome *outcome = ACL_RUN("free.yaml", files, files, flags[i % 2]);
        EXPECT_FAILURE(outcome, 1, "nope");
        cr_expect_eq(strchr(outcome->err, '\n'), strrchr(outcome->err, '\n'), "%s", outcome->err);
    }
}

Test(run_many, a_size_that_the_model_cannot_take_is_skipped_with_a_remedy)
{
    tool_write_graph("even.yaml", "inputs: {x: {shape: [1, 1, h, w]}}\n"
                                  "nodes: [{name: y, op: reshape, shape: [-1, 4]}]\n"
                                  "outputs: [y]\n");
    const tool_outcome *outcome = ACL_RUN("even.yaml", "in/02.pgm", "in/04.pgm", "--json");
    tool_expect_lines(outcome, 1, 1);
    EXPECT_HOLDS(outcome->err, "in/02.pgm, of 3 x 2 pixels");
    EXPECT_HOLDS(outcome->err, "--dim h=N --dim w=N, or with --size");
    tool_expect_lines(ACL_RUN("even.yaml", "in/02.pgm", "--dim=h=2", "--dim=w=2", "--json"), 0, 1);
}

Test(run_many, a_list_may_come_from_windows)
{
    tool_write("list", "\xef\xbb\xbfin/03.pgm\r\n\r\nabsent.png\r\nin/01.pgm");
    const tool_outcome *outcome = ACL_RUN("free.yaml", "--list", "list", "in/09.pgm", "--json");
    tool_expect_lines(outcome, 1, 3);
    tool_expect_json(outcome, "0/input", "'in/09.pgm'");
    tool_expect_json(outcome, "1/input", "'in/03.pgm'");
    tool_expect_json(outcome, "2/input", "'in/01.pgm'");
    EXPECT_FAILURE(outcome, 1, "absent.png");
    EXPECT_HOLDS(outcome->err, "skipped 1 of 4");
}

Test(run_many, a_wrong_list_or_batch_is_explained)
{
    tool_write("empty", "\n");
    EXPECT_FAILURE(ACL_RUN("free.yaml", "--list", "empty"), 1, "names no files");
    EXPECT_FAILURE(ACL_RUN("free.yaml", "--list", "absent"), 1, "cannot read the list absent");
    EXPECT_FAILURE(ACL_RUN("free.yaml", "--list", "in"), 1, "cannot read the list in");
    EXPECT_FAILURE(ACL_RUN("free.yaml", "--list", "bias.npy"), 1, "line 1", "zero byte");
    tool_write("list", "bias.npy\n");
    EXPECT_FAILURE(ACL_RUN("free.yaml", "--list", "list", "--save", "bias.npy"), 1, "overwrite");
    tool_write_graph("one.yaml", "inputs: {x: {shape: [1, 1, 2, 2]}}\n"
                                 "nodes: [{name: y, op: identity}]\noutputs: [y]\n");
    EXPECT_FAILURE(ACL_RUN("one.yaml", "in", "--batch", "4"), 1, "--batch 4", "f32[1,1,2,2]");
}

/* Were a result held back for the next line, the two would wait for each other. */
Test(run_many, a_line_is_answered_before_the_next_is_written)
{
    cr_assert_eq(mkfifo("results", 0600), 0);
    char *text =
        output_of("for file in in/0*; do echo $file; read -r line <&3 || exit; "
                  "echo \"$line\" >>output; done 3<results | "
                  "timeout 60 " SHELL_RUN "free.yaml --list - --json --threads 2 >results");
    EXPECT_HOLDS(text, "in/09.pgm");
    free(text);
}

Test(run_many, a_closed_pipe_ends_an_endless_list)
{
    char *text = output_of("trap '' PIPE; yes in/01.pgm 2>/dev/null | { timeout 60 " SHELL_RUN
                           "free.yaml --list - --threads 2 2>/dev/null; echo $? >output; } | "
                           "head -n 50 >/dev/null");
    cr_expect_str_eq(text, "1\n");
    free(text);
}

Test(run_many, only_a_terminal_shows_progress)
{
    cr_expect_str_empty(ACL_RUN("free.yaml", "in")->err);
    int terminal = tool_open_terminal();
    setenv("TERM", "xterm", 1);
    tool_expect_lines(tool_run((tool_streams){.err = ptsname(terminal)}, "tools/acl-run",
                               TOOL_WORDS("free.yaml", "in/01.pgm", "in/02.pgm", "--json")),
                      0, 2);
    char shown[1024] = "";
    size_t size = 0;
    for (ssize_t more; (more = read(terminal, shown + size, sizeof shown - 1 - size)) > 0;)
        size += (size_t)more;
    close(terminal);
    EXPECT_HOLDS(shown, "[##########..........] 1 of 2 files");
    cr_expect(size > 4 && strcmp(shown + size - 4, "\r\033[K") == 0, "the bar is left behind");
}
