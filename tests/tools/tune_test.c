/* acl-tune, and the tuning files that it writes and acl-run reads. */

#include "tests/tools/opencl.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ACL_TUNE(...) RUN_TOOL("tools/acl-tune", "--device=0", __VA_ARGS__)
#define USUAL "cache/tuning.yaml"
#define RELU "relu(f32[1,4]) -> f32[1,4]"
#define NOT_THE_DEFAULT "plain group=16"

TestSuite(tune, .init = tool_enter_opencl_scratch, .fini = tool_leave_scratch);

static void write_tuning(const char *path, const char *name, const char *driver,
                         const char *signature, const char *configuration)
{
    char text[1024];
    snprintf(text, sizeof text,
             "format: 1\ndevices:\n- name: '%s'\n  driver: '%s'\n  owner: lab 3\n  steps:\n"
             "  - {signature: '%s', configuration: %s, ms: 0.25}\n",
             name, driver, signature, configuration);
    mkdir("cache", 0700);
    tool_write(path, text);
}

/* The profile of relu.yaml is an upload, the node and a download. */
static const tool_outcome *profile_with(const char *flag)
{
    const tool_outcome *outcome = RUN_ON_DEVICE("relu.yaml", "x.npy", "--json", "--profile", flag);
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/profile/1/nodes", "['y']");
    tool_expect_json(outcome, "0/outputs/y/classes/1/score", "2.0");
    return outcome;
}

static bool runs_as(const char *configuration, const char *flag)
{
    const tool_outcome *outcome = profile_with(flag);
    cr_expect_str_empty(outcome->err);
    return strcmp(json_string_value(tool_json(outcome, "0/profile/1/algorithm")), configuration) ==
           0;
}

static int count_in_file(const char *path, const char *part)
{
    char *text = tool_read(path);
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    free(text);
    return count;
}

Test(tune, wrong_usage_exits_2)
{
    EXPECT_FAILURE(ACL_TUNE("--json"), 2, "no model");
    EXPECT_FAILURE(ACL_TUNE("relu.yaml", "tuned.yaml"), 2, "1 model", "-o");
    EXPECT_FAILURE(ACL_TUNE("relu.yaml", "--budget=0"), 2, "--budget", "from 1");
    EXPECT_HOLDS(ACL_TUNE("--help")->out, "--budget SECONDS");
}

Test(tune, runs_take_the_usual_file_or_the_named_one)
{
    const tool_device device = tool_need_device();
    cr_expect_not(runs_as(NOT_THE_DEFAULT, NULL));
    write_tuning(USUAL, device.name, device.driver, RELU, NOT_THE_DEFAULT);
    cr_expect(runs_as(NOT_THE_DEFAULT, NULL));
    write_tuning("own.yaml", device.name, device.driver, RELU, "plain group=64");
    cr_expect(runs_as("plain group=64", "--tuning=own.yaml"));
}

Test(tune, entries_for_something_else_and_stale_ones_are_ignored)
{
    const tool_device device = tool_need_device();
    write_tuning(USUAL, device.name, "0.1", RELU, NOT_THE_DEFAULT);
    cr_expect_not(runs_as(NOT_THE_DEFAULT, NULL));
    write_tuning(USUAL, "abacus", device.driver, RELU, NOT_THE_DEFAULT);
    cr_expect_not(runs_as(NOT_THE_DEFAULT, NULL));
    write_tuning(USUAL, device.name, device.driver, "relu(f32[2,4]) -> f32[2,4]", NOT_THE_DEFAULT);
    cr_expect_not(runs_as(NOT_THE_DEFAULT, NULL));
    write_tuning(USUAL, device.name, device.driver, RELU, "plain group=0");
    cr_expect_not(runs_as("plain group=0", NULL));
}

Test(tune, what_it_finds_is_what_later_runs_use)
{
    const tool_device device = tool_need_device();
    const tool_outcome *outcome = ACL_TUNE("relu.yaml", "--json");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/complete", "true");
    tool_expect_json(outcome, "0/steps/0/signature", "'" RELU "'");
    tool_expect_json(outcome, "0/steps/0/dropped", "[]");
    cr_expect_gt(json_number_value(tool_json(outcome, "0/steps/0/after_ms")), 0);
    EXPECT_HOLDS(outcome->err, "tuning " RELU "\n");
    cr_expect_null(strpbrk(outcome->err, "\r\033"));

    char *winner = strdup(json_string_value(tool_json(outcome, "0/steps/0/configuration")));
    cr_expect_eq(count_in_file(USUAL, winner), 1);
    cr_expect_eq(count_in_file(USUAL, device.name), 1);
    cr_expect(runs_as(winner, NULL));
    free(winner);
}

Test(tune, steps_are_told_apart_by_their_settings_and_not_by_their_names)
{
    tool_need_device();
    tool_write_graph("leaky.yaml", "inputs: {x: {shape: [4]}}\n"
                                   "nodes:\n"
                                   "- {name: a, op: leaky_relu, in: x}\n"
                                   "- {name: b, op: leaky_relu, in: a, alpha: 0.01}\n"
                                   "- {name: c, op: leaky_relu, in: b, alpha: 0.5}\n"
                                   "outputs: [a, b, c]\n");
    const tool_outcome *outcome = ACL_TUNE("leaky.yaml", "-o", "own.yaml");
    cr_assert_eq(outcome->status, 0, "%s", outcome->err);
    EXPECT_HOLDS(outcome->out, "before ms");
    EXPECT_HOLDS(outcome->out, "--tuning own.yaml");
    cr_expect_eq(count_in_file("own.yaml", "signature:"), 2);
    cr_expect_eq(count_in_file("own.yaml", " leaky_relu(f32[4]) -> f32[4]\n"), 1);
    cr_expect_eq(count_in_file("own.yaml", " leaky_relu(f32[4]) -> f32[4] alpha=0.5\n"), 1);
    cr_expect_neq(access(USUAL, F_OK), 0);
}

Test(tune, a_signature_gives_the_fused_step_and_its_constants)
{
    tool_need_device();
    tool_write_graph(
        "conv.yaml",
        "inputs: {x: {shape: [1, 8, 8, 4]}}\n"
        "nodes:\n"
        "- {op: conv, layout: nhwc, filters: 2, kernel: 3, stride: [2, 2], dilation: 1}\n"
        "- {name: y, op: relu}\n"
        "outputs: [y]\n");
    tool_expect_json(ACL_TUNE("conv.yaml", "--random-weights", "--budget=1", "--json"),
                     "0/steps/0/signature",
                     "'conv(f32[1,8,8,4], const f32[2,4,3,3], const f32[2]) -> f32[1,3,3,2] "
                     "activation=relu layout=nhwc stride=2'");
}

Test(tune, other_entries_survive_and_its_own_are_replaced)
{
    const tool_device device = tool_need_device();
    write_tuning(USUAL, device.name, "0.1", RELU, "ancient");
    cr_expect_eq(ACL_TUNE("relu.yaml")->status, 0);
    cr_expect_eq(ACL_TUNE("relu.yaml", "--dim=batch=2")->status, 0);
    cr_expect_eq(ACL_TUNE("relu.yaml")->status, 0);
    cr_expect_eq(count_in_file(USUAL, "configuration: ancient\n    ms: 0.25\n"), 1);
    cr_expect_eq(count_in_file(USUAL, "owner: lab 3"), 1);
    cr_expect_eq(count_in_file(USUAL, "driver:"), 2);
    cr_expect_eq(count_in_file(USUAL, RELU), 2);
    cr_expect_eq(count_in_file(USUAL, "relu(f32[2,4])"), 1);
}

Test(tune, a_damaged_file_is_named_with_its_line_and_never_overwritten)
{
    static const struct {
        const char *text, *place, *words;
    } cases[] = {
        {"format: 1\ndevices:\n- name: \"abacus\n", "tuning.yaml:4:", "not YAML"},
        {"# a comment\nformat: 2\nboards: {}\n", "tuning.yaml:2:", "newer"},
        {"format: 1\ndevices:\n- {name: a, steps: []}\n", "tuning.yaml:3:", "'driver'"},
        {"format: 1\ndevices: []\n---\nformat: 1\n", "tuning.yaml:3:", "one YAML document"},
        {"format: 1\ninputs: {x: {shape: [4]}}\n", "tuning.yaml:2:", "'inputs'"},
        {"format: 1\n\n\001", "tuning.yaml:3:", "not YAML"},
    };
    tool_need_device();
    mkdir("cache", 0700);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tool_write(USUAL, cases[i].text);
        const tool_outcome *outcome = profile_with(NULL);
        EXPECT_HOLDS(outcome->err, "warning");
        EXPECT_HOLDS(outcome->err, cases[i].place);
        EXPECT_FAILURE(RUN_ON_DEVICE("relu.yaml", "x.npy", "--tuning", USUAL), 1, cases[i].place,
                       cases[i].words);
        EXPECT_FAILURE(ACL_TUNE("relu.yaml"), 1, cases[i].place, cases[i].words);
        char *text = tool_read(USUAL);
        cr_expect_str_eq(text, cases[i].text);
        free(text);
    }
}

Test(tune, a_file_that_cannot_be_had_is_an_error_before_any_work)
{
    tool_need_device();
    EXPECT_FAILURE(RUN_ON_DEVICE("relu.yaml", "x.npy", "--tuning=absent.yaml"), 1, "absent.yaml");
    EXPECT_FAILURE(ACL_TUNE("relu.yaml", "-o", "absent/own.yaml"), 1, "absent/own.yaml");
    EXPECT_FAILURE(ACL_TUNE("relu.yaml", "-o", "."), 1, "a folder");
    setenv("ACL_CACHE_DIR", "", 1);
    EXPECT_FAILURE(ACL_TUNE("relu.yaml"), 1, "no cache folder", "-o");
}

/* Each node is a step of its own, and takes at least some milliseconds to tune. */
static void write_long_chain(int nodes)
{
    FILE *file = fopen("chain.yaml", "w");
    cr_assert(file);
    fputs("format: 1\ninputs: {x: {shape: [batch, 4]}}\nnodes:\n", file);
    for (int i = 1; i <= nodes; i++)
        fprintf(file, "- {name: n%d, op: leaky_relu, alpha: 0.%d1}\n", i, i);
    fprintf(file, "outputs: [n%d]\n", nodes);
    fclose(file);
}

/* Tunes chain.yaml. */
static pid_t start_tuner(const char *flag, const char *out)
{
    const pid_t child = fork();
    if (child == 0) {
        if (freopen(out, "w", stdout) && freopen("/dev/null", "w", stderr))
            execve(TEST_BUILD_DIR "/tools/acl-tune",
                   (char *const *)TOOL_WORDS("acl-tune", "--device=0", "chain.yaml", flag),
                   environ);
        _exit(127);
    }
    cr_assert_gt(child, 0);
    return child;
}

static int status_of(pid_t child)
{
    int status = 0;
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

Test(tune, two_at_once_both_keep_their_entries)
{
    tool_need_device();
    write_long_chain(30);
    const pid_t first = start_tuner("--dim=batch=1", "first"),
                second = start_tuner("--dim=batch=2", "second");
    cr_expect_eq(status_of(first), 0);
    cr_expect_eq(status_of(second), 0);
    cr_expect_eq(count_in_file(USUAL, "(f32[1,4])"), 30);
    cr_expect_eq(count_in_file(USUAL, "(f32[2,4])"), 30);
}

Test(tune, an_interrupted_search_keeps_what_it_has)
{
    tool_need_device();
    write_long_chain(300);
    const pid_t child = start_tuner(NULL, "table");
    while (access(USUAL, F_OK) != 0 || count_in_file(USUAL, "signature:") == 0) {
        cr_assert_eq(waitpid(child, NULL, WNOHANG), 0);
        usleep(10000);
    }
    kill(child, SIGINT);
    cr_expect_eq(status_of(child), 130);
    cr_expect_eq(count_in_file("table", "Interrupted"), 1);
    const int saved = count_in_file(USUAL, "signature:");
    cr_expect(saved > 0 && saved < 300);
    cr_expect_str_empty(profile_with(NULL)->err);
}

Test(tune, a_budget_that_runs_out_is_no_failure)
{
    tool_need_device();
    write_long_chain(3000);
    const tool_outcome *outcome = ACL_TUNE("chain.yaml", "--budget=1", "--json");
    tool_expect_lines(outcome, 0, 1);
    tool_expect_json(outcome, "0/complete", "false");
    cr_expect_eq(count_in_file(USUAL, "format: 1"), 1);
}
