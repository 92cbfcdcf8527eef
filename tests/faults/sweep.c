/* Takes a call through every place at which memory can run out, in a scratch folder. */

#include "tests/faults/sweep.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/map.h"

void faults_begin(void)
{
    graphs_begin();
    tool_enter_scratch();
    setenv("ACL_CACHE_DIR", "", 1);
    acl_options_set_backend(graphs_options, "cpu");
}

void faults_end(void)
{
    tool_leave_scratch();
    graphs_end();
}

bool is_emulated(void)
{
    return getenv("ACL_TEST_EMULATOR");
}

typedef struct outcome {
    acl_status status;
    uint64_t digest;
    memory_ledger ledger;
} outcome;

static outcome try_with(attempt *call, size_t first, size_t last)
{
    outcome result = {0};
    mock_memory_watch(first, last);
    result.status = call(files_report, &result.digest);
    acl_report_clear(files_report);
    result.ledger = mock_memory_stop();
    return result;
}

static void judge(const char *what, size_t request, outcome got, outcome wanted)
{
    const bool refused = got.status == ACL_OUT_OF_MEMORY;
    cr_assert(
        refused ? got.digest == 0 : got.status == wanted.status && got.digest == wanted.digest,
        "%s, request %zu: %s, with another result", what, request, acl_status_name(got.status));
    cr_assert(!got.ledger.blocks && !got.ledger.pages && !got.ledger.threads,
              "%s, request %zu: %ld blocks, %ld pages and %ld threads are left", what, request,
              got.ledger.blocks, got.ledger.pages, got.ledger.threads);
}

void sweep_memory(const char *what, attempt *call, acl_status usual)
{
    uint64_t digest = 0; /* the first call also sets up what lasts as long as the process */
    cr_assert_eq(call(files_report, &digest), usual, "%s: %s", what, files_messages());
    acl_report_clear(files_report);
    const int descriptors = count_files("/proc/self/fd");
    const outcome wanted = try_with(call, NEVER, NEVER);
    judge(what, NEVER, wanted, (outcome){usual, digest});

    size_t refusals = 0;
    for (size_t i = 0; i < wanted.ledger.requests; i += is_emulated() ? 61 : 1) {
        const outcome once = try_with(call, i, i);
        judge(what, i, once, wanted);
        if (once.status != ACL_OUT_OF_MEMORY || i % 8 == 0)
            judge(what, i, try_with(call, i, NEVER), wanted);
        refusals += once.status == ACL_OUT_OF_MEMORY;
    }
    cr_expect_gt(refusals, 0, "%s never ran out of memory", what);
    cr_expect_eq(count_files("/proc/self/fd"), descriptors, "%s left a file open", what);
    cr_log_info("%s: %zu requests, %zu refusals", what, wanted.ledger.requests, refusals);
}

uint64_t digest_of_text(uint64_t hash, const char *text)
{
    return text ? acl_hash(hash, text, strlen(text) + 1) : hash;
}

uint64_t digest_of_file(const char *path)
{
    acl_arena *arena = acl_arena_create();
    acl_bytes contents;
    const uint64_t digest = acl_file_read(arena, path, ACL_NOWHERE, &contents, NULL)
                                ? acl_hash(ACL_HASH_SEED, contents.data, contents.size)
                                : 0;
    acl_arena_destroy(arena);
    return digest;
}

uint64_t digest_of_image(const acl_image *image)
{
    static unsigned char pixels[3 * 32 * 32];
    const size_t size = image ? 3 * (size_t)acl_image_width(image) * acl_image_height(image) : 0;
    if (size == 0 || size > sizeof pixels)
        return size;
    acl_image_copy_pixels(image, ACL_PIXELS_RGB, pixels, 0, NULL);
    return acl_hash(ACL_HASH_SEED, pixels, size);
}

int count_files(const char *folder)
{
    DIR *listing = opendir(folder);
    cr_assert(listing, "cannot list %s", folder);
    int count = -2; /* for . and .. */
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

void empty_folder(const char *folder)
{
    DIR *listing = opendir(folder);
    cr_assert(listing, "cannot list %s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

void write_bytes(const char *path, acl_bytes contents)
{
    cr_assert(acl_file_write(files_arena, path, &contents, 1, NULL), "cannot write %s", path);
}

acl_model *network_model(const network *wanted)
{
    acl_model *model = graphs_load(strchr(wanted->graph, '\n') + 1); /* it adds the first line */
    cr_assert(model, "%s", files_messages());
    return model;
}

static void destroy_executor(void *executor)
{
    acl_executor_destroy(executor);
}

acl_executor *network_executor(const acl_model *model)
{
    acl_executor *executor;
    cr_assert_eq(acl_executor_create(model, graphs_options, &executor, files_report), ACL_OK, "%s",
                 files_messages());
    acl_arena_defer(files_arena, destroy_executor, executor);
    network_feed(executor, 0);
    cr_assert_eq(acl_executor_run(executor, NULL), ACL_OK);
    return executor;
}
