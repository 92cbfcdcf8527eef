/* Reads files, and notices when they change.
 *
 * Touching a mapping past the end of a file that was truncated raises SIGBUS, and a library cannot
 * catch that. So a file is mapped only while it is parsed, under a lease that makes writers wait.
 * Every later read is a pread(), and is followed by a look at the file's status. */

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "base/random.h"

/* A stream has no size to check beforehand, and may never end. */
enum { LONGEST_STREAM = 128 * 1024 * 1024 };

/* Copying this much takes a few milliseconds. */
enum { SMALL_FILE = 16 * 1024 * 1024 };

/* Hashing this much takes under a millisecond. */
enum { LARGEST_DIGESTED = 4 * 1024 * 1024 };

enum { CHANGED = -1 }; /* beside errno's codes */

struct acl_file {
    const char *path;
    const char *real_path; /* NULL if unknown; unlike `path`, it outlasts a chdir() */
    int descriptor;        /* -1 once it is closed */
    struct stat status;    /* from before it was read */
    atomic_int failure;    /* of any read or check so far */
    uint64_t digest;       /* likewise from before it was read, if it stays open */
    bool has_digest, is_leased, is_kept;

    void *bytes;
    size_t size;
    enum { FROM_MALLOC, COPIED, MAPPED } origin;
    acl_arena *storage; /* of a copy */
};

/* ---- Leases and time stamps ----------------------------------------------------------------- */

/* Only a file's owner gets one, and none while anyone has it open for writing (EAGAIN). A writer's
 * arrival is signalled until the owner is cleared, so the signal is one that is ignored. */
static bool take_lease(acl_file *file)
{
    file->is_leased = fcntl(file->descriptor, F_SETSIG, SIGURG) == 0 &&
                      fcntl(file->descriptor, F_SETLEASE, F_RDLCK) == 0;
    if (file->is_leased)
        fcntl(file->descriptor, F_SETOWN, 0);
    return file->is_leased;
}

/* Closing would not do: a child of fork() may have the descriptor too. */
static void end_lease(acl_file *file)
{
    if (file->is_leased)
        fcntl(file->descriptor, F_SETLEASE, F_UNLCK);
    file->is_leased = false;
}

static double seconds_between(struct timespec earlier, struct timespec later)
{
    return (double)later.tv_sec - (double)earlier.tv_sec +
           (double)(later.tv_nsec - earlier.tv_nsec) * 1e-9;
}

static double age_of(struct timespec stamp)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return seconds_between(stamp, now);
}

/* Whether the next write will leave another time stamp. Most file systems go by a clock that ticks
 * 100 times a second or more, which is worth the wait; FAT counts in twos of seconds. */
static bool stamp_will_tell(struct timespec stamp)
{
    if (stamp.tv_nsec == 0)
        return age_of(stamp) < -2 || age_of(stamp) > 2;
    while (age_of(stamp) <= 0 && age_of(stamp) > -0.02)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return true;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether something other than a write can be seen to have moved the inode's time stamp. */
static bool was_moved_or_relabelled(const acl_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    if (!file->real_path)
        return false;
    if (stat(file->real_path, &now) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return !is_same_inode(then, &now) || now.st_nlink != then->st_nlink ||
           now.st_mode != then->st_mode || now.st_uid != then->st_uid || now.st_gid != then->st_gid;
}

static bool is_digested_whole(const acl_file *file)
{
    return file->status.st_size <= LARGEST_DIGESTED;
}

/* A hash of the whole file or, where that would slow loading, of samples spread evenly over it. */
static uint64_t digest_of(acl_file *file)
{
    enum { LANES = 4, SAMPLES = 64 }; /* lanes hide the latency of multiplying */
    uint64_t piece[2048], lanes[LANES] = {0};
    const size_t size = (size_t)file->status.st_size;
    const size_t length = is_digested_whole(file) ? sizeof piece : sizeof piece / 4;
    const size_t stride = is_digested_whole(file) ? length : (size - length) / (SAMPLES - 1);
    for (size_t offset = 0; offset < size; offset += stride) {
        if (size - offset < length)
            memset(piece, 0, length);
        acl_file_copy(file, offset, ACL_MIN(length, size - offset), piece);
        for (size_t i = 0; i < length / sizeof *piece; i += LANES) {
#pragma GCC unroll 4
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane] = acl_random_bits(&(acl_random){lanes[lane] ^ piece[i + lane]});
        }
    }
    return acl_hash(ACL_HASH_SEED, lanes, sizeof lanes);
}

/* `cp -p` puts the time of writing back, but not that of the inode's last change. That one also
 * moves when the file is renamed, linked, replaced or given other rights, which does no harm. Only
 * the contents can tell the two apart, and where they cannot for certain, a harmless cause must be
 * visible as well. */
static bool has_changed(acl_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    if (fstat(file->descriptor, &now) != 0 || !is_same_inode(then, &now) ||
        now.st_size != then->st_size || seconds_between(then->st_mtim, now.st_mtim) != 0)
        return true;
    if (seconds_between(then->st_ctim, now.st_ctim) == 0)
        return false;
    if (file->has_digest && digest_of(file) != file->digest)
        return true;
    return !(file->has_digest && is_digested_whole(file)) && !was_moved_or_relabelled(file);
}

/* ---- Reading -------------------------------------------------------------------------------- */

void acl_file_copy(acl_file *file, size_t offset, size_t size, void *to)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(file->descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            atomic_store(&file->failure, got == 0 ? CHANGED : errno);
            memset((char *)to + done, 0, size - done);
            return;
        }
    }
}

/* Like the functions below, returns 0, an errno or CHANGED. */
static int failure_of(acl_file *file)
{
    if (has_changed(file))
        atomic_store(&file->failure, CHANGED);
    return atomic_load(&file->failure);
}

static void close_file(acl_file *file)
{
    end_lease(file);
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

static int read_stream(acl_file *file)
{
    for (size_t capacity = 0;;) {
        if (file->size == capacity) {
            if (capacity >= LONGEST_STREAM)
                return EFBIG;
            capacity = capacity ? capacity * 2 : 65536;
            void *larger = realloc(file->bytes, capacity);
            if (!larger)
                acl_out_of_memory();
            file->bytes = larger;
        }
        ssize_t got =
            read(file->descriptor, (char *)file->bytes + file->size, capacity - file->size);
        if (got == 0) {
            close_file(file);
            return 0;
        }
        if (got > 0)
            file->size += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
}

static int copy_whole(acl_arena *arena, acl_file *file)
{
    file->origin = COPIED;
    file->size = (size_t)file->status.st_size;
    file->storage = acl_arena_child(arena);
    file->bytes = acl_allocate_buffer(file->storage, file->size);
    acl_file_copy(file, 0, file->size, file->bytes);
    return failure_of(file);
}

static int map_whole(acl_arena *arena, acl_file *file)
{
    const size_t size = (size_t)file->status.st_size;
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (mapping == MAP_FAILED)
        return errno == ENOMEM ? ENOMEM : copy_whole(arena, file);
    file->origin = MAPPED;
    file->bytes = mapping;
    file->size = size;
    return 0;
}

/* A model may have a file for each tensor. Half of the descriptors are left to the program. */
static bool may_stay_open(const acl_file *file)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)file->descriptor < limit.rlim_cur / 2 &&
           stamp_will_tell(file->status.st_ctim);
}

static int get_contents(acl_arena *arena, acl_file *file, bool stays_open)
{
    const struct stat *status = &file->status;
    if (fstat(file->descriptor, &file->status) != 0)
        return errno;
    if (!S_ISREG(status->st_mode) || status->st_size == 0)
        return read_stream(file);
    if (status->st_size > PTRDIFF_MAX)
        return EFBIG;
    file->real_path = acl_real_path(arena, file->path);
    if (stays_open ? !may_stay_open(file) : status->st_size <= SMALL_FILE) {
        const int code = copy_whole(arena, file);
        close_file(file);
        return code;
    }
    file->has_digest = stays_open;
    if (stays_open)
        file->digest = digest_of(file);
    if (!take_lease(file) && status->st_size <= (errno == EAGAIN ? LONGEST_STREAM : SMALL_FILE))
        return copy_whole(arena, file);
    return has_changed(file) ? CHANGED : map_whole(arena, file);
}

static void release_file(void *resource)
{
    acl_file *file = resource;
    close_file(file);
    if (file->origin == MAPPED)
        munmap(file->bytes, file->size);
    else if (file->origin == FROM_MALLOC)
        free(file->bytes);
}

static bool report_failure(const acl_file *file, int code, acl_location where, acl_report *report)
{
    if (code != CHANGED)
        return acl_file_error(report, where, "read", file->path, code);
    return acl_report_failure(report, ACL_FILE_ERROR, where,
                              "'%s' has changed since it was opened; load it again once it is "
                              "saved, or save under another name and rename that",
                              file->path);
}

static bool open_file(acl_arena *arena, const char *path, bool stays_open, acl_location named_at,
                      acl_bytes *contents, acl_report *report)
{
    acl_file *file = ACL_NEW(arena, acl_file);
    file->path = acl_copy_string(arena, path, strlen(path));
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int code = errno;
    if (file->descriptor >= 0) {
        acl_arena_defer(arena, release_file, file);
        code = get_contents(arena, file, stays_open);
    }
    if (code != 0) {
        close_file(file);
        return report_failure(file, code, named_at, report);
    }
    *contents = acl_file_bytes(file);
    return true;
}

bool acl_file_read(acl_arena *arena, const char *path, acl_location named_at, acl_bytes *contents,
                   acl_report *report)
{
    return open_file(arena, path, false, named_at, contents, report);
}

bool acl_file_open(acl_arena *arena, const char *path, acl_location named_at, acl_bytes *contents,
                   acl_report *report)
{
    return open_file(arena, path, true, named_at, contents, report);
}

/* ---- Files that stay open ------------------------------------------------------------------- */

acl_bytes acl_file_bytes(const acl_file *file)
{
    return (acl_bytes){file->bytes, file->size};
}

void acl_file_keep_open(acl_file *file)
{
    file->is_kept = true;
}

typedef struct listing {
    acl_arena *arena;
    acl_file_list files;
} listing;

static void list_file(void *resource, void *context)
{
    acl_file *file = resource;
    listing *self = context;
    if (file->descriptor >= 0)
        ACL_PUSH(self->arena, self->files, file);
}

acl_file_list acl_open_files(acl_arena *arena)
{
    listing self = {arena};
    acl_arena_visit(arena, release_file, list_file, &self);
    return self.files;
}

static void drop_contents(void *resource, void *context)
{
    (void)context;
    acl_file *file = resource;
    if (file->descriptor < 0)
        return;
    if (file->origin == MAPPED)
        munmap(file->bytes, file->size);
    acl_arena_destroy(file->storage);
    file->origin = COPIED;
    file->storage = NULL;
    file->bytes = NULL;
    file->size = 0;
    end_lease(file);
    if (!file->is_kept)
        close_file(file);
}

void acl_files_drop_contents(const acl_arena *arena)
{
    acl_arena_visit(arena, release_file, drop_contents, NULL);
}

typedef struct checking {
    acl_report *report;
    bool all_are_unchanged;
} checking;

static void check_file(void *resource, void *context)
{
    acl_file *file = resource;
    checking *self = context;
    const int code = file->descriptor >= 0 ? failure_of(file) : 0;
    if (code != 0)
        self->all_are_unchanged = report_failure(file, code, ACL_NOWHERE, self->report);
}

bool acl_files_are_unchanged(const acl_arena *arena, acl_report *report)
{
    checking self = {report, true};
    acl_arena_visit(arena, release_file, check_file, &self);
    return self.all_are_unchanged;
}

/* ---- Paths ---------------------------------------------------------------------------------- */

bool acl_file_exists(const char *path)
{
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

const char *acl_real_path(acl_arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return acl_copy_string(arena, resolved, strlen(resolved));
    if (errno == ENOMEM)
        acl_out_of_memory();
    return NULL;
}

const char *acl_path_beside(acl_arena *arena, const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    int folder = slash && name[0] != '/' ? (int)(slash - file) + 1 : 0;
    return acl_format(arena, "%.*s%s", folder, file, name);
}
