/* Cuts a list into lines. It keeps its own buffer, since stdio cannot say if a read would wait. */

#include "tools/run/stream/list.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 16384, NO_WAIT = 0, FOR_EVER = -1 };

struct run_list {
    const char *name;
    int file;
    bool ended, after_cr;
    const char *fault;
    int error; /* of the system */
    size_t lines, paths;
    bool has_path;     /* the next path is whole */
    size_t start, end; /* of what is unread in the buffer */
    char buffer[BUFFER_BYTES], path[BUFFER_BYTES];
};

static void close_list(void *list)
{
    close(((run_list *)list)->file);
}

cli_status run_list_open(const char *path, run_list **list)
{
    bool standard = strcmp(path, "-") == 0;
    int file = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cli_error("cannot read the list %s: %s", path, strerror(errno));
    *list = ACL_NEW(cli_arena(), run_list);
    (*list)->name = standard ? "on standard input" : path;
    (*list)->file = file;
    acl_arena_defer(cli_arena(), close_list, *list);
    return CLI_DONE;
}

/* False if nothing came in time. */
static bool read_more(run_list *list, int timeout)
{
    if (poll(&(struct pollfd){list->file, POLLIN}, 1, timeout) == 0)
        return false;
    list->end -= list->start;
    memmove(list->buffer, list->buffer + list->start, list->end);
    list->start = 0;
    ssize_t size = read(list->file, list->buffer + list->end, BUFFER_BYTES - list->end);
    if (size < 0 && errno != EINTR && errno != EAGAIN)
        list->error = errno;
    list->ended = size == 0;
    list->end += size > 0 ? (size_t)size : 0;
    return true;
}

/* Blanks after a path are dropped, unless a file really has them in its name. */
static bool copy_path(char *path, const char *line, size_t length)
{
    memcpy(path, line, length);
    path[length] = '\0';
    while (length && isblank((unsigned char)path[length - 1]) && access(path, F_OK) != 0)
        path[--length] = '\0';
    return length > 0;
}

static void take_line(run_list *list, size_t length)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *line = list->buffer + list->start;
    const bool has_end = list->start + length < list->end;
    const bool completes_crlf = list->after_cr && length == 0 && line[0] == '\n';
    list->after_cr = has_end && line[length] == '\r';
    list->start += length + has_end;
    if (completes_crlf)
        return;
    const bool has_mark =
        list->lines++ == 0 && length >= 3 && memcmp(line, byte_order_mark, 3) == 0;
    const size_t skipped = has_mark ? 3 : 0;
    list->has_path = copy_path(list->path, line + skipped, length - skipped);
}

/* False if it is not yet known what comes next. */
static bool look_ahead(run_list *list, int timeout)
{
    while (!list->has_path && !list->fault && !list->error) {
        const char *line = list->buffer + list->start;
        size_t unread = list->end - list->start;
        size_t length = 0;
        while (length < unread && line[length] != '\n' && line[length] != '\r')
            length++;
        if (memchr(line, 0, length))
            list->fault = "holds a zero byte, as UTF-16 and binary files do";
        else if (length == BUFFER_BYTES)
            list->fault = "is too long for a path";
        else if (length < unread || (list->ended && length))
            take_line(list, length);
        else if (list->ended)
            break;
        else if (!read_more(list, timeout))
            return false;
    }
    return true;
}

bool run_list_is_ready(run_list *list)
{
    return look_ahead(list, NO_WAIT);
}

const char *run_list_next(run_list *list)
{
    look_ahead(list, FOR_EVER);
    const char *path = list->has_path ? list->path : NULL;
    list->has_path = false;
    list->paths += path != NULL;
    return path;
}

cli_status run_list_settle(const run_list *list)
{
    if (list->error)
        return cli_error("cannot read the list %s: %s", list->name, strerror(list->error));
    if (list->fault)
        return cli_error("line %zu of the list %s %s; a list is UTF-8 text, with a path on each "
                         "line",
                         list->lines + 1, list->name, list->fault);
    return list->paths ? CLI_DONE : cli_error("the list %s names no files", list->name);
}
