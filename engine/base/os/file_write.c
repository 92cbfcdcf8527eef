/* Writes files atomically, so that a failure or a kill leaves the old ones whole.
 *
 * A file is written as a temporary one in the same folder, and renamed into place when it is whole.
 * Where the file system has O_TMPFILE it has no name until then, so a kill leaves nothing. */

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

typedef struct pending_file {
    const acl_file_contents *contents;
    const char *target; /* the path, past its links */
    const char *folder;
    const char *hidden; /* the temporary file's name on its way there */
    const char *backup; /* the old file's, while it may have to be put back */
    mode_t old_mode;    /* 0 if there is no old file */
    int nameless;       /* its descriptor while it has no name, or -1 */
    bool is_hidden, is_backed_up, is_placed;
} pending_file;

/* A device or a pipe cannot be replaced, so it is written as it is. */
static bool is_stream(const pending_file *self)
{
    return self->old_mode && !S_ISREG(self->old_mode);
}

static const char *hidden_name(acl_arena *arena, const char *target)
{
    static atomic_uint serial;
    const acl_phrase name = acl_phrase_of(".acl-%ld-%u.part", (long)getpid(), serial++);
    return acl_path_beside(arena, target, name.text);
}

/* Renaming heeds only the folder's permissions, and would replace a link that was not followed. */
static int check_target(const char *target)
{
    struct stat old;
    if (lstat(target, &old) != 0)
        return 0;
    if (S_ISLNK(old.st_mode))
        return ENOLINK;
    return faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

/* All that allocates is here, so that nothing later leaves for the guard with a file half done. */
static pending_file plan_write(acl_arena *arena, const acl_file_contents *contents)
{
    struct stat old;
    pending_file self = {contents, contents->path, .nameless = -1};
    if (stat(contents->path, &old) == 0)
        self.old_mode = old.st_mode;
    /* Writing goes through a link, as it would with fopen(). */
    const char *real = S_ISREG(self.old_mode) ? acl_real_path(arena, contents->path) : NULL;
    if (real)
        self.target = real;
    self.folder = acl_path_beside(arena, self.target, ".");
    self.hidden = hidden_name(arena, self.target);
    self.backup = hidden_name(arena, self.target);
    return self;
}

/* Like the functions below, returns 0 or an errno. */
static int fill(const pending_file *self, int descriptor)
{
    const bool replaces = S_ISREG(self->old_mode);
    if (replaces)
        fchmod(descriptor, self->old_mode & 0777);
    for (size_t i = 0; i < self->contents->piece_count; i++) {
        const acl_bytes piece = self->contents->pieces[i];
        for (size_t done = 0; done < piece.size;) {
            ssize_t wrote = write(descriptor, piece.data + done, piece.size - done);
            if (wrote >= 0)
                done += (size_t)wrote;
            else if (errno != EINTR)
                return errno;
        }
    }
    return replaces && fsync(descriptor) != 0 ? errno : 0; /* only then could a crash lose data */
}

static int fill_and_close(const pending_file *self, int descriptor)
{
    if (descriptor < 0)
        return errno;
    const int code = fill(self, descriptor);
    return close(descriptor) != 0 && code == 0 ? errno : code;
}

static int write_hidden(pending_file *self)
{
    unlink(self->hidden); /* one that a killed process with this number left behind */
    self->is_hidden = true;
    return fill_and_close(self, open(self->hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

static int write_temporary(pending_file *self)
{
    if (is_stream(self))
        return fill_and_close(self, open(self->target, O_WRONLY | O_CLOEXEC));
    const int refusal = check_target(self->target);
    if (refusal)
        return refusal;
    self->nameless = open(self->folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    return self->nameless >= 0 ? fill(self, self->nameless) : write_hidden(self);
}

/* Without /proc, or where links are forbidden, the file has to be written again. */
static int name_temporary(pending_file *self)
{
    if (self->nameless < 0)
        return 0;
    const acl_phrase open_file = acl_phrase_of("/proc/self/fd/%d", self->nameless);
    self->is_hidden =
        linkat(AT_FDCWD, open_file.text, AT_FDCWD, self->hidden, AT_SYMLINK_FOLLOW) == 0;
    close(self->nameless);
    self->nameless = -1;
    return self->is_hidden ? 0 : write_hidden(self);
}

static int back_up(pending_file *self)
{
    if (!S_ISREG(self->old_mode))
        return 0;
    self->is_backed_up = link(self->target, self->backup) == 0 ||
                         rename(self->target, self->backup) == 0; /* FAT has no links */
    return self->is_backed_up ? 0 : errno;
}

static int place(pending_file *self)
{
    if (is_stream(self))
        return 0;
    self->is_placed = rename(self->hidden, self->target) == 0;
    self->is_hidden = !self->is_placed;
    return self->is_placed ? 0 : errno;
}

static void put_back(pending_file *self)
{
    if (self->is_backed_up && rename(self->backup, self->target) != 0)
        self->is_backed_up = false; /* it may be the only copy, so it stays */
    else if (self->is_placed && !self->old_mode)
        unlink(self->target);
}

static void clear_away(const pending_file *self)
{
    if (self->nameless >= 0)
        close(self->nameless);
    if (self->is_hidden)
        unlink(self->hidden);
    if (self->is_backed_up)
        unlink(self->backup);
}

typedef struct outcome {
    int code;
    const char *path; /* of the file that failed */
} outcome;

/* Does nothing once there has been a failure. */
static void for_each(int (*step)(pending_file *self), pending_file *pending, size_t count,
                     outcome *so_far)
{
    for (size_t i = 0; i < count && so_far->code == 0; i++)
        *so_far = (outcome){step(&pending[i]), pending[i].contents->path};
}

bool acl_files_write(acl_arena *arena, const acl_file_contents *files, size_t count,
                     acl_report *report)
{
    pending_file *pending = ACL_NEW_ARRAY(arena, pending_file, count);
    for (size_t i = 0; i < count; i++)
        pending[i] = plan_write(arena, &files[i]);
    outcome result = {0};
    for_each(write_temporary, pending, count, &result);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for_each(name_temporary, pending, count, &result);
    for_each(back_up, pending, count ? count - 1 : 0, &result); /* nothing fails after the last */
    for_each(place, pending, count, &result);
    for (size_t i = 0; i < count; i++) {
        if (result.code != 0)
            put_back(&pending[i]);
        clear_away(&pending[i]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result.code == 0 ||
           acl_file_error(report, ACL_NOWHERE, "write", result.path, result.code);
}

bool acl_file_write(acl_arena *arena, const char *path, const acl_bytes *pieces, size_t count,
                    acl_report *report)
{
    return acl_files_write(arena, &(acl_file_contents){path, pieces, count}, 1, report);
}
