/* Tells files apart, and writes them whole for the tools that see only the public header. */

#include "tools/common/files.h"

#include "tools/common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool cli_is_same_file(const char *path, const char *other)
{
    struct stat first, second;
    return path && other && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

cli_status cli_spare(const char *flag, const char *path, const char *input)
{
    return cli_is_same_file(path, input)
               ? cli_error("%s would overwrite the input %s; choose another name", flag, input)
               : CLI_DONE;
}

cli_status cli_spare_model(const char *flag, const char *path, const acl_model *model)
{
    for (size_t i = 0; i < acl_model_file_count(model); i++)
        if (cli_is_same_file(path, acl_model_file(model, i)))
            return cli_error("%s would overwrite %s, which is part of the model; choose another "
                             "name",
                             flag, acl_model_file(model, i));
    return CLI_DONE;
}

/* Like the functions below, returns 0 or an errno. */
static int fill(int file, const char *text, const char *target)
{
    struct stat old;
    if (stat(target, &old) == 0)
        fchmod(file, old.st_mode & 0777);
    for (size_t left = strlen(text); left > 0;) {
        const ssize_t wrote = write(file, text, left);
        if (wrote < 0)
            return errno;
        text += wrote;
        left -= (size_t)wrote;
    }
    return fsync(file) == 0 ? 0 : errno;
}

static int write_named(const char *draft, const char *text, const char *target)
{
    unlink(draft); /* one that a killed process with this number left behind */
    const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;
    const int code = fill(file, text, target);
    return close(file) != 0 && code == 0 ? errno : code;
}

/* `nameless` is the whole file, or -1 where the file system has no such files. */
static int place(int nameless, const char *draft, const char *text, const char *target)
{
    char open_file[32];
    snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", nameless);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool named =
        nameless >= 0 && linkat(AT_FDCWD, open_file, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0;
    int code = named ? 0 : write_named(draft, text, target);
    if (code == 0 && rename(draft, target) != 0)
        code = errno;
    if (code != 0)
        unlink(draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

/* The draft has no name until it is whole, so that a kill leaves nothing behind. */
cli_status cli_write_file(const char *path, const char *text)
{
    char *real = realpath(path, NULL);
    if (!real && errno == ENOMEM)
        cli_need(NULL);
    struct stat link;
    if (!real && lstat(path, &link) == 0 && S_ISLNK(link.st_mode))
        return cli_error("cannot write %s: it is a link that leads to no file", path);
    const char *target = real ? real : path;
    char *copy = cli_format("%s", target);
    const char *folder = dirname(copy);
    char *draft = cli_format("%s/.acl-%ld.part", folder, (long)getpid());

    const int nameless = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    int code = real && access(real, W_OK) != 0 ? errno : 0; /* renaming would not ask */
    if (code == 0 && nameless >= 0)
        code = fill(nameless, text, target);
    if (code == 0)
        code = place(nameless, draft, text, target);
    if (nameless >= 0)
        close(nameless);
    free(draft);
    free(copy);
    free(real);
    return code ? cli_error("cannot write %s: %s", path, strerror(code)) : CLI_DONE;
}

int cli_name_file(const char *draft, const char *path)
{
    if (link(draft, path) == 0)
        return 0;
    struct stat taken;
    if (lstat(path, &taken) == 0)
        return EEXIST;
    return rename(draft, path) == 0 ? 0 : errno; /* FAT has no links */
}
