/* Cuts a list into lines. It keeps its own buffer, since stdio cannot say if a read would wait. */

#include "tools/run/stream/list.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 16384, NO_WAIT = 0, FOR_EVER = -1 };

struct run_list {
    const char *name;
    int file;
    bool ended;
    const char *fault;
    int error; /* of the system */
    size_t lines, paths;
    char *found;       /* the next path, once it is whole */
    size_t start, end; /* of what is unread in the buffer */
    char buffer[BUFFER_BYTES];
};

cli_status run_list_open(const char *path, run_list **list)
{
    bool standard = strcmp(path, "-") == 0;
    int file = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cli_error("cannot read the list %s: %s", path, strerror(errno));
    *list = cli_allocate(1, sizeof **list);
    (*list)->name = standard ? "on standard input" : path;
    (*list)->file = file;
    return CLI_DONE;
}

void run_list_close(run_list *list)
{
    if (!list)
        return;
    close(list->file);
    free(list->found);
    free(list);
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

static void take_line(run_list *list, size_t length)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *line = list->buffer + list->start;
    list->start += length + (list->start + length < list->end);
    if (list->lines++ == 0 && length >= 3 && memcmp(line, byte_order_mark, 3) == 0) {
        line += 3;
        length -= 3;
    }
    if (length && line[length - 1] == '\r')
        length--;
    if (length)
        list->found = cli_need(strndup(line, length));
}

/* False if it is not yet known what comes next. */
static bool look_ahead(run_list *list, int timeout)
{
    while (!list->found && !list->fault && !list->error) {
        const char *line = list->buffer + list->start;
        size_t unread = list->end - list->start;
        const char *newline = memchr(line, '\n', unread);
        size_t length = newline ? (size_t)(newline - line) : unread;
        if (memchr(line, 0, length))
            list->fault = "holds a zero byte";
        else if (length == BUFFER_BYTES)
            list->fault = "is too long for a path";
        else if (newline || (list->ended && length))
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

char *run_list_next(run_list *list)
{
    look_ahead(list, FOR_EVER);
    char *path = list->found;
    list->found = NULL;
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
