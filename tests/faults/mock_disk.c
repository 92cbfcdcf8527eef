/* A program's own write() takes the place of the C library's. That of stdio stays as it is. */

#include "tests/faults/mock_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STAND_IN __attribute__((visibility("default")))

static _Thread_local bool watching;
static disk_fault planned;
static size_t calls;

void mock_disk_watch(disk_fault fault)
{
    planned = fault;
    calls = 0;
    watching = true;
}

size_t mock_disk_stop(void)
{
    watching = false;
    return calls;
}

static bool fails(void)
{
    if (!watching || calls++ != planned.call)
        return false;
    if (planned.signal)
        raise(planned.signal);
    errno = ENOSPC;
    return !planned.signal;
}

static bool is_unsupported(void)
{
    if (!watching || !planned.is_fat)
        return false;
    errno = EOPNOTSUPP;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
STAND_IN int open(const char *path, int flags, ...)
{
    const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    const bool creates = is_nameless || (flags & O_CREAT);
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if ((is_nameless && is_unsupported()) || (creates && fails()))
        return -1;
    return openat(AT_FDCWD, path, flags, mode);
}

/* It takes half at a time, so that a fault can come in the middle of a piece. */
STAND_IN ssize_t write(int file, const void *bytes, size_t count)
{
    enum { LEAST_SPLIT = 64 * 1024 };
    if (fails())
        return -1;
    return syscall(SYS_write, file, bytes, watching && count > LEAST_SPLIT ? count / 2 : count);
}

/* No test cuts the power, so none waits for the disk. */
STAND_IN int fsync(int file)
{
    (void)file;
    return fails() ? -1 : 0;
}

STAND_IN int linkat(int folder, const char *path, int new_folder, const char *new_path, int flags)
{
    if (is_unsupported() || fails())
        return -1;
    return (int)syscall(SYS_linkat, folder, path, new_folder, new_path, flags);
}

STAND_IN int link(const char *path, const char *new_path)
{
    return linkat(AT_FDCWD, path, AT_FDCWD, new_path, 0);
}

STAND_IN int rename(const char *path, const char *new_path)
{
    return fails() ? -1 : renameat(AT_FDCWD, path, AT_FDCWD, new_path);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
