/* The disk fills, or the process is killed, at each step of every way in which the library writes.
 */

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/opencl/tuning/tuning.h"
#include "base/os/cache.h"
#include "base/os/file.h"
#include "tests/faults/mock_disk.h"
#include "tests/faults/sweep.h"

static acl_executor *executor;

static void begin(void)
{
    faults_begin();
    executor = graphs_run("inputs: {x: {shape: [130, 130]}}\n"
                          "nodes: [{name: y, op: relu}]\noutputs: [y]\n");
}

TestSuite(writing, .init = begin, .fini = faults_end);

/* It writes `paths`, which are alone in their folder, and says whether it could. */
typedef bool writer(void);
static const char *folder;
static const char *const *paths;

/* A tuning file is read before it is written, so this is one. */
static const char old_text[] = "format: 1\ndevices: []\n";

typedef struct state {
    uint64_t digests[2];
    int files;
} state;

static state look(void)
{
    state now = {.files = count_files(folder)};
    for (size_t i = 0; paths[i]; i++)
        now.digests[i] = digest_of_file(paths[i]);
    return now;
}

static state reset(bool replaces)
{
    empty_folder(folder);
    for (size_t i = 0; replaces && paths[i]; i++)
        tool_write(paths[i], old_text);
    return look();
}

static bool has_files_of(state now, state other)
{
    return memcmp(now.digests, other.digests, sizeof now.digests) == 0;
}

static bool is(state now, state other)
{
    return has_files_of(now, other) && now.files == other.files;
}

static void write_until_killed(writer *write_it, disk_fault fault)
{
    const pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGTERM, SIG_DFL);
        mock_disk_watch(fault);
        _exit(write_it());
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

static void sweep_case(writer *write_it, bool replaces, bool is_fat)
{
    const state old = reset(replaces);
    mock_disk_watch((disk_fault){NEVER, 0, is_fat});
    const bool wrote = write_it();
    const size_t calls = mock_disk_stop();
    const state new = look();
    cr_assert(wrote && !has_files_of(new, old) && calls >= 3, "%s", files_messages());

    for (size_t call = 0; call < calls; call++) {
        reset(replaces);
        mock_disk_watch((disk_fault){call, 0, is_fat});
        const bool succeeded = write_it();
        mock_disk_stop();
        const char *said = files_messages();
        cr_assert(is(look(), succeeded ? new : old), "%s is spoilt at call %zu", *paths, call);
        cr_assert(succeeded || strstr(said, "the disk is full") || strstr(folder, "cache"));

        /* Only the draft of a file system without nameless files is left by a polite signal. */
        reset(replaces);
        write_until_killed(write_it, (disk_fault){call, SIGTERM, is_fat});
        const state now = look();
        cr_assert(is_fat ? has_files_of(now, old) || has_files_of(now, new)
                         : is(now, old) || is(now, new),
                  "%s is spoilt by SIGTERM at call %zu", *paths, call);
        if (is_fat)
            continue;
        reset(replaces);
        write_until_killed(write_it, (disk_fault){call, SIGKILL});
        const state left = look();
        for (size_t i = 0; paths[i]; i++)
            cr_assert(left.digests[i] == old.digests[i] || left.digests[i] == new.digests[i]);
        /* Two renames cannot be one, and a draft must have a name just before its own. */
        cr_assert(has_files_of(left, old) || (paths[1] && call == calls - 1), "at call %zu", call);
        cr_assert(left.files == old.files || call + (paths[1] ? 4 : 1) >= calls, "at call %zu",
                  call);
    }
}

static void sweep_disk(writer *write_it, const char *in, const char *const *files)
{
    folder = in;
    paths = files;
    acl_make_folders_for(files_arena, files[0]);
    for (int way = 0; way < (is_emulated() ? 1 : 4); way++)
        sweep_case(write_it, way % 2 == 0, way >= 2);
}

static bool save_outputs(void)
{
    return acl_executor_save_outputs(executor, paths[0], files_report) == ACL_OK;
}

static bool save_picture(void)
{
    acl_image *image;
    acl_image_wrap(ACL_PIXELS_GRAY, 2, 2, "four", 0, &image, NULL);
    const acl_status status = acl_image_save(image, paths[0], files_report);
    acl_image_destroy(image);
    return status == ACL_OK;
}

Test(writing, outputs_and_pictures_are_old_or_new_and_never_between)
{
    sweep_disk(save_outputs, "out", TOOL_WORDS("out/y.safetensors"));
    sweep_disk(save_outputs, "out", TOOL_WORDS("out/y.npy"));
    sweep_disk(save_picture, "out", TOOL_WORDS("out/picture.png"));
    executor = graphs_run("inputs: {x: {shape: [2, 2]}}\noutputs: [x]\n");
    sweep_disk(save_outputs, "out", TOOL_WORDS("out/y.png"));
}

static bool update_tuning(void)
{
    static const acl_gpu gpu = {.name = "a", .driver = "b"};
    return acl_cl_tuning_update(files_arena, paths[0], &gpu,
                                &(acl_cl_tuning_entry){"relu", "wide", 1}, 1, files_report);
}

static bool store_in_cache(void)
{
    acl_bytes kept;
    acl_cache_store(files_arena, "kind", 1, BYTES("contents"));
    return acl_cache_load(files_arena, "kind", 1, &kept);
}

Test(writing, so_are_tuning_files_and_the_cache)
{
    sweep_disk(update_tuning, "out", TOOL_WORDS("out/tuning.yaml"));
    setenv("ACL_CACHE_DIR", "cache", 1);
    sweep_disk(store_in_cache, "cache/kind", TOOL_WORDS("cache/kind/0000000000000001"));
}

static bool write_pair(void)
{
    const acl_bytes first = BYTES("first"), second = BYTES("second");
    const acl_file_contents files[] = {{paths[0], &first, 1}, {paths[1], &second, 1}};
    return acl_files_write(files_arena, files, ACL_COUNT(files), files_report);
}

Test(writing, a_pair_is_replaced_together_or_not_at_all)
{
    sweep_disk(write_pair, "out", TOOL_WORDS("out/first", "out/second"));
}

Test(writing, a_link_stays_a_link_and_a_file_keeps_its_permissions)
{
    tool_write("real.npy", "old");
    cr_assert(chmod("real.npy", 0640) == 0 && symlink("real.npy", "link.npy") == 0);
    cr_assert_eq(acl_executor_save_outputs(executor, "link.npy", NULL), ACL_OK);
    struct stat link, real;
    cr_assert(lstat("link.npy", &link) == 0 && stat("real.npy", &real) == 0);
    cr_expect(S_ISLNK(link.st_mode) && real.st_size > 3 && (real.st_mode & 0777) == 0640);
}
