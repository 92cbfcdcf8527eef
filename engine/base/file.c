/* Maps files, or reads those that cannot be mapped. */

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_error.h"

/* A stream has no size to check beforehand, and may never end. */
enum { LONGEST_STREAM = 128 * 1024 * 1024 };

typedef struct open_file {
    int descriptor; /* -1 once it is closed */
    void *bytes;
    size_t size;
    bool mapped;
} open_file;

static void release_file(void *resource)
{
    open_file *file = resource;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->mapped)
        munmap(file->bytes, file->size);
    else
        free(file->bytes);
}

/* Like the functions below, returns 0 or an errno. */
static int read_stream(open_file *file)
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
        if (got == 0)
            return 0;
        if (got > 0)
            file->size += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
}

static int map_or_read(open_file *file)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return read_stream(file);
    if (status.st_size > PTRDIFF_MAX)
        return EFBIG;
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (mapping == MAP_FAILED)
        return errno == ENOMEM ? ENOMEM : read_stream(file);
    *file = (open_file){file->descriptor, mapping, (size_t)status.st_size, true};
    return 0;
}

bool acl_file_read(acl_arena *arena, const char *path, acl_location named_at, acl_bytes *contents,
                   acl_report *report)
{
    open_file *file = ACL_NEW(arena, open_file);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int code = errno;
    if (file->descriptor >= 0) {
        acl_arena_defer(arena, release_file, file);
        code = map_or_read(file);
        close(file->descriptor);
        file->descriptor = -1;
    }
    if (code != 0)
        return acl_file_error(report, named_at, "read", path, code);
    *contents = (acl_bytes){file->bytes, file->size};
    return true;
}

static void forget(void *resource)
{
    const open_file *file = resource;
    if (file->mapped)
        madvise(file->bytes, file->size, MADV_DONTNEED);
}

void acl_files_forget(const acl_arena *arena)
{
    if (arena)
        acl_arena_visit(arena, release_file, forget);
}

bool acl_file_exists(const char *path)
{
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

const char *acl_path_beside(acl_arena *arena, const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    int folder = slash && name[0] != '/' ? (int)(slash - file) + 1 : 0;
    return acl_format(arena, "%.*s%s", folder, file, name);
}
