/* Keeps the children of an emulated test program inside the emulator.
 *
 * Criterion executes the test program anew for each case, and the tests of the tools start
 * programs too. qemu-user hands execve to the host's kernel, which either refuses the foreign
 * binary or runs it on the real CPU. This execve takes the place of libc's and, when
 * ACL_TEST_EMULATOR holds an emulator's path, starts the program under it.
 *
 * Start children with fork and execve: posix_spawn, system and popen do not come through here. */

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_STRINGS = 1024 };

/* What a child needs to stay on the same emulated CPU, whatever environment it is given. */
static const char *const inherited[] = {"ACL_TEST_EMULATOR=", "QEMU_CPU=", "QEMU_LD_PREFIX="};

/* A null-terminated list. It lives on the stack, as a child of fork may not allocate. */
typedef struct {
    const char *items[MAX_STRINGS + 1];
    size_t count;
} string_list;

static void append(string_list *list, const char *item)
{
    if (list->count < MAX_STRINGS)
        list->items[list->count++] = item;
}

static void append_all(string_list *list, char *const *items)
{
    for (; items && *items; items++)
        append(list, *items);
}

static void append_inherited(string_list *list)
{
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++)
            if (strncmp(*entry, inherited[i], strlen(inherited[i])) == 0)
                append(list, *entry);
}

__attribute__((visibility("default"))) int execve(const char *path, char *const argv[],
                                                  char *const envp[])
{
    const char *emulator = getenv("ACL_TEST_EMULATOR");
    if (!emulator || !*emulator)
        return (int)syscall(SYS_execve, path, argv, envp);

    /* To the new emulator, /proc/self/exe would be the emulator itself. */
    char program[PATH_MAX];
    if (!realpath(path, program))
        return -1;

    string_list arguments = {{emulator, "-0", argv[0], program}, 4};
    string_list environment = {0};
    append_all(&arguments, argv + 1);
    append_inherited(&environment);
    append_all(&environment, envp);
    if (arguments.count == MAX_STRINGS || environment.count == MAX_STRINGS) {
        errno = E2BIG;
        return -1;
    }
    return (int)syscall(SYS_execve, emulator, arguments.items, environment.items);
}
