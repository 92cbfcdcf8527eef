/* The tools, with the mocks of memory and the disk preloaded into them. */

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/models.h"
#include "tests/faults/sweep.h"
#include "tests/support/skip.h"

static void begin(void)
{
    faults_begin();
    write_models();
    cr_assert_eq(mkdir("out", 0777), 0);
    tool_write("list.txt", "grey.pgm\n");
    tool_write_graph("boxes.yaml", "inputs: {x: {shape: [1, 1, 8, 8], image: {}}}\n"
                                   "constants: {y: {value: [[1, 1, 6, 6, 0.9, 0]]}}\n"
                                   "outputs: {y: {boxes: true}}\n");
}

TestSuite(failing_tools, .init = begin, .fini = faults_end);

static void need_preloading(void)
{
#ifndef __SANITIZE_ADDRESS__
    if (!is_emulated())
        return;
#endif
    skip_without("LD_PRELOAD, and so no sanitizer or emulator");
}

/* Returns the status of waitpid(). */
static int run_with(const char *fault, const char *const *words)
{
    const char *path = acl_format(files_arena, TEST_BUILD_DIR "/tools/%s", words[0]);
    const char *const environment[] = {
        "LD_PRELOAD=" TEST_BUILD_DIR "/tests/faults/preload.so",
        "ACL_CACHE_DIR=", acl_format(files_arena, "ACL_TEST_FAULT=%s", fault), NULL};
    const pid_t child = fork();
    if (child == 0) {
        dup2(creat("/dev/null", 0600), STDOUT_FILENO);
        dup2(creat(".err", 0600), STDERR_FILENO);
        execve(path, (char **)words, (char **)environment);
        _exit(127);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return status;
}

static const char *text_of(const char *path)
{
    char *text = tool_read(path);
    acl_arena_defer(files_arena, free, text);
    return text;
}

/* Of a run in which nothing fails. */
static size_t count_calls(const char *kind, const char *const *words)
{
    const int status = run_with(acl_format(files_arena, "%s %zu", kind, (size_t)NEVER), words);
    cr_assert_eq(status, 0, "%s: %s", words[0], text_of(".err"));
    return strtoul(text_of(".calls"), NULL, 10);
}

static bool refused(int status, const char *words)
{
    return WIFEXITED(status) && WEXITSTATUS(status) == 1 && strstr(text_of(".err"), words);
}

#define RUN "acl-run", "--backend=cpu", "--threads=1"

/* Each is a process, so only some are tried unless ACL_TEST_EVERY_ALLOCATION is set. */
static void sweep_tool_memory(const char *const *words)
{
    const size_t count = count_calls("memory", words);
    const size_t step = getenv("ACL_TEST_EVERY_ALLOCATION") ? 1 : 1 + count / 24;
    size_t refusals = 0;
    for (size_t i = 0; i < count; i += step) {
        empty_folder("out");
        const int status = run_with(acl_format(files_arena, "memory %zu", i), words);
        cr_expect(status == 0 || refused(status, "memory"), "%s %s, request %zu: status %#x: %s",
                  words[0], words[1], i, status, text_of(".err"));
        refusals += status != 0;
    }
    cr_expect_gt(refusals, 0);
}

Test(failing_tools, exit_with_1_and_say_so_when_memory_runs_out)
{
    need_importers();
    need_preloading();
    sweep_tool_memory(TOOL_WORDS("acl-check", "net.onnx", "--json", "--plan", "--dim=n=2"));
    sweep_tool_memory(TOOL_WORDS(RUN, "net.tflite", "pair.npy", "--verify", "--trace=out/t.json"));
    sweep_tool_memory(TOOL_WORDS(RUN, "boxes.yaml", ".", "--list=list.txt", "--save=out/"));
    sweep_tool_memory(TOOL_WORDS("acl-import", "net.onnx", "-o", "out/net.yaml"));
    sweep_tool_memory(TOOL_WORDS("acl-quantize", "net.tflite", "pair.npy", "-o", "out/net.yaml"));
}

/* It is what a trace starts with, since --trace replaces nothing else. */
static const char old_text[] = "{\"traceEvents\":old";

static int count_old(const char *const *files)
{
    int count = 0;
    for (; *files; files++)
        count += strcmp(text_of(*files), old_text) == 0;
    return count;
}

static int write_old(const char *const *files)
{
    empty_folder("out");
    int count = 0;
    for (; files[count]; count++)
        tool_write(files[count], old_text);
    return count;
}

static bool has_drafts(void)
{
    glob_t found;
    const bool any = glob("out/.acl-*", 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static void sweep_tool_disk(const char *const *words, const char *const *files)
{
    const int count = write_old(files);
    const size_t calls = count_calls("disk", words);
    cr_assert(calls >= 3 && count_old(files) == 0);
    const int written = count_files("out");
    for (size_t i = 0; i < 2 * calls; i++) {
        const int signal = i % 2 ? SIGTERM : 0;
        write_old(files);
        const int status = run_with(acl_format(files_arena, "disk %zu %d", i / 2, signal), words);
        const int old = count_old(files), present = count_files("out");
        const bool is_old = old == count && present == count,
                   is_new = !old && present == written && !has_drafts();
        cr_assert(signal        ? WIFSIGNALED(status) && (is_old || is_new)
                  : status == 0 ? is_new
                                : refused(status, "cannot") && is_old,
                  "%s, call %zu, signal %d: status %#x, with %d old files among %d: %s", words[0],
                  i / 2, signal, status, old, present, text_of(".err"));
    }
    write_old(files);
    cr_assert(WIFSIGNALED(run_with(acl_format(files_arena, "disk 1 %d", SIGKILL), words)));
    cr_expect(count_old(files) == count && count_files("out") == count, "%s left litter", words[0]);
}

Test(failing_tools, a_full_disk_or_a_kill_leaves_the_old_files_whole_and_alone)
{
    need_importers();
    need_preloading();
    const char *const *pair = TOOL_WORDS("out/net.yaml", "out/net.safetensors");
    sweep_tool_disk(TOOL_WORDS("acl-import", "net.onnx", "--force", "-o", pair[0]), pair);
    sweep_tool_disk(TOOL_WORDS("acl-quantize", "net.yaml", "--type=f16", "--force", "-o", pair[0]),
                    pair);
    sweep_tool_disk(TOOL_WORDS(RUN, "net.yaml", "--trace=out/t.json"), TOOL_WORDS("out/t.json"));
    sweep_tool_disk(TOOL_WORDS(RUN, "boxes.yaml", "grey.pgm", "--save=out/a.png"),
                    TOOL_WORDS("out/a.png"));
    sweep_tool_disk(TOOL_WORDS(RUN, "boxes.yaml", "grey.pgm", "--save=out/"), TOOL_WORDS(NULL));
}

Test(failing_tools, a_limit_on_file_sizes_is_an_error_and_not_a_signal)
{
    const char *const *pair = TOOL_WORDS("out/net.yaml", "out/net.safetensors");
    write_old(pair);
    struct rlimit before;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, before.rlim_max}), 0);
    const tool_outcome *outcome =
        RUN_TOOL("tools/acl-import", (FASHION "fashion.yaml"), "--force", "-o", *pair);
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_FAILURE(outcome, 1, "cannot write", "too large");
    cr_expect(count_old(pair) == 2 && count_files("out") == 2);
}
