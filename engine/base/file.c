/* Maps and writes files, and knows the files that people give by mistake. */

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* A stream has no size to check beforehand, and may never end. */
enum { LONGEST_STREAM = 128 * 1024 * 1024 };

typedef struct open_file {
    int descriptor; /* -1 once it is closed */
    void *bytes;
    size_t size;
    bool mapped;
} open_file;

/* strerror() would follow the locale. */
static acl_phrase error_phrase(int code)
{
    static const struct {
        int code;
        const char *words;
    } reasons[] = {
        {ENOENT, "there is no such file or folder"},
        {EACCES, "permission is denied"},
        {EPERM, "permission is denied"},
        {EISDIR, "it is a folder"},
        {ENOTDIR, "a part of its path is not a folder"},
        {ENOSPC, "the disk is full"},
        {EDQUOT, "the disk quota is used up"},
        {EROFS, "the file system is read-only"},
        {EFBIG, "it is too large"},
        {ENAMETOOLONG, "its name is too long"},
        {ELOOP, "its path has a loop of links"},
        {EMFILE, "too many files are open"},
        {ENOMEM, "memory ran out"},
        {EIO, "the device gave an error"},
    };
    for (size_t i = 0; i < ACL_COUNT(reasons); i++)
        if (reasons[i].code == code)
            return acl_phrase_of("%s", reasons[i].words);
    return acl_phrase_of("system error %d", code);
}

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
        return acl_report_failure(report, ACL_FILE_ERROR, named_at, "cannot read '%s': %s", path,
                                  error_phrase(code).text);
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

static int write_pieces(int descriptor, const acl_bytes *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t done = 0; done < pieces[i].size;) {
            ssize_t wrote = write(descriptor, pieces[i].data + done, pieces[i].size - done);
            if (wrote >= 0)
                done += (size_t)wrote;
            else if (errno != EINTR)
                return errno;
        }
    }
    return 0;
}

/* A device or a pipe cannot be replaced. */
static int write_in_place(const char *path, const acl_bytes *pieces, size_t count)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int code = write_pieces(descriptor, pieces, count);
    close(descriptor);
    return code;
}

static int write_and_replace(acl_arena *arena, const char *path, const struct stat *old,
                             const acl_bytes *pieces, size_t count)
{
    static atomic_uint serial;
    acl_phrase name = acl_phrase_of(".acl-%ld-%u.part", (long)getpid(), serial++);
    const char *temporary = acl_path_beside(arena, path, name.text);
    unlink(temporary); /* one that a killed process with this number left behind */
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    if (old)
        fchmod(descriptor, old->st_mode & 0777);
    int code = write_pieces(descriptor, pieces, count);
    if (code == 0 && old && fsync(descriptor) != 0) /* only then could a crash lose something */
        code = errno;
    if (close(descriptor) != 0 && code == 0)
        code = errno;
    if (code == 0 && rename(temporary, path) != 0)
        code = errno;
    if (code != 0)
        unlink(temporary);
    return code;
}

/* Writing goes through a link, as it would with fopen(). */
static const char *follow_links(acl_arena *arena, const char *path)
{
    char *real = realpath(path, NULL);
    if (!real)
        return path;
    acl_arena_defer(arena, free, real);
    return real;
}

bool acl_file_write(acl_arena *arena, const char *path, const acl_bytes *pieces, size_t count,
                    acl_report *report)
{
    struct stat old;
    int code;
    if (stat(path, &old) != 0)
        code = write_and_replace(arena, path, NULL, pieces, count);
    else if (S_ISREG(old.st_mode))
        code = write_and_replace(arena, follow_links(arena, path), &old, pieces, count);
    else
        code = write_in_place(path, pieces, count);
    return code == 0 || acl_report_failure(report, ACL_FILE_ERROR, ACL_NOWHERE,
                                           "cannot write '%s': %s", path, error_phrase(code).text);
}

const char *acl_path_beside(acl_arena *arena, const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    int folder = slash && name[0] != '/' ? (int)(slash - file) + 1 : 0;
    return acl_format(arena, "%.*s%s", folder, file, name);
}

#define PICKLE                                                                                     \
    "save a PyTorch checkpoint as safetensors, with "                                              \
    "safetensors.torch.save_file(model.state_dict(), PATH)"
#define CONVERT "picture; convert it to PNG or JPEG"
#define WEB_PAGE "it is a web page, not the file that the page shows; download the raw file"
#define SIGNATURE(offset, bytes) offset, bytes, sizeof(bytes) - 1

const char *acl_file_mistake(acl_bytes contents)
{
    static const struct {
        size_t offset;
        const char *bytes;
        size_t size;
        const char *clause;
    } mistakes[] = {
        {SIGNATURE(0, "version https://git-lfs"),
         "it is a Git LFS pointer, not the file itself; run `git lfs pull`, or download the file"},
        {SIGNATURE(0, "PK\3\4"),
         "it is a zip archive, as pickle checkpoints and .npz are; " PICKLE},
        {SIGNATURE(0, "\x80\x02\x8a\x0a"), "it is a pickle checkpoint; " PICKLE},
        {SIGNATURE(0, "\x80\x02}q"), "it is a Python pickle; " PICKLE},
        {SIGNATURE(0, "\x80\x02\x63"), "it is a Python pickle; " PICKLE},
        {SIGNATURE(0, "\x80\x03}q"), "it is a Python pickle; " PICKLE},
        {SIGNATURE(0, "\x80\x04\x95"), "it is a Python pickle; " PICKLE},
        {SIGNATURE(0, "\x80\x05\x95"), "it is a Python pickle; " PICKLE},
        {SIGNATURE(0, "\x89HDF"), "it is an HDF5 file, as Keras writes; export the model to ONNX"},
        {SIGNATURE(0, "\x1f\x8b\x08"), "it is compressed with gzip; unpack it first"},
        {SIGNATURE(0, "<!DOCTYPE"), WEB_PAGE},
        {SIGNATURE(0, "<!doctype"), WEB_PAGE},
        {SIGNATURE(0, "<html"), WEB_PAGE},
        {SIGNATURE(8, "WEBP"), "it is a WebP " CONVERT},
        {SIGNATURE(4, "ftyphei"), "it is a HEIC " CONVERT},
        {SIGNATURE(4, "ftypmif1"), "it is a HEIC " CONVERT},
        {SIGNATURE(4, "ftypavif"), "it is an AVIF " CONVERT},
        {SIGNATURE(0, "GIF8"), "it is a GIF " CONVERT},
        {SIGNATURE(0, "II*\0"), "it is a TIFF " CONVERT},
        {SIGNATURE(0, "MM\0*"), "it is a TIFF " CONVERT},
    };
    if (contents.size == 0)
        return "it is empty; if it was downloaded, download it again";
    for (size_t i = 0; i < ACL_COUNT(mistakes); i++)
        if (contents.size >= mistakes[i].offset + mistakes[i].size &&
            memcmp(contents.data + mistakes[i].offset, mistakes[i].bytes, mistakes[i].size) == 0)
            return mistakes[i].clause;
    return NULL;
}
