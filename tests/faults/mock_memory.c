/* A program's own malloc takes the place of the C library's, in every library that it loads. */

#include "tests/faults/mock_memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* These run before AddressSanitizer is ready. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define STAND_IN UNCHECKED __attribute__((visibility("default")))

/* dlsym() allocates, so the allocator has to be found by another name. */
#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);

enum { MOST_BLOCKS = 1 << 16 };

static _Thread_local __attribute__((tls_model("initial-exec"))) bool watching;
static size_t first_failure, last_failure;
static bool relented;
static memory_ledger ledger;
/* Blocks from before the ledger may be freed during it, so a count alone would hide leaks. */
static void *held[MOST_BLOCKS];

void mock_memory_watch(size_t first, size_t last)
{
    ledger = (memory_ledger){0};
    first_failure = first;
    last_failure = last;
    relented = false;
    watching = true;
}

void mock_memory_relent(void)
{
    relented = true;
}

memory_ledger mock_memory_stop(void)
{
    watching = false;
    return ledger;
}

UNCHECKED static bool fails(void)
{
    if (!watching || relented)
        return false;
    const size_t number = ledger.requests++;
    if (number < first_failure || number > last_failure)
        return false;
    errno = ENOMEM;
    return true;
}

UNCHECKED static void *note(void *block)
{
    if (watching && block && ledger.blocks < MOST_BLOCKS)
        held[ledger.blocks++] = block;
    return block;
}

UNCHECKED static void forget(const void *block)
{
    for (long i = watching && block ? ledger.blocks : 0; i-- > 0;)
        if (held[i] == block) {
            held[i] = held[--ledger.blocks];
            return;
        }
}

STAND_IN void *malloc(size_t size)
{
    return fails() ? NULL : note(REAL(malloc)(size));
}

STAND_IN void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : note(REAL(calloc)(count, size));
}

STAND_IN void *realloc(void *block, size_t size)
{
    if (fails())
        return NULL;
    forget(block);
    return note(REAL(realloc)(block, size));
}

STAND_IN int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = fails() ? NULL : note(REAL(memalign)(alignment, size));
    return *block ? 0 : ENOMEM;
}

STAND_IN void free(void *block)
{
    forget(block);
    REAL(free)(block);
}

UNCHECKED static long pages_in(size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    return (long)((bytes + page - 1) / page);
}

/* With 64-bit offsets, the header makes this mmap64. */
STAND_IN void *mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset)
{
    if (fails())
        return MAP_FAILED;
    void *start = NEXT(mmap64)(at, bytes, protection, flags, file, offset);
    if (watching && start != MAP_FAILED)
        ledger.pages += pages_in(bytes);
    return start;
}

STAND_IN int munmap(void *start, size_t bytes)
{
    if (watching)
        ledger.pages -= pages_in(bytes);
    return NEXT(munmap)(start, bytes);
}

/* What the C library allocates for a thread, it keeps for the next. So that is not watched. */
STAND_IN int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*body)(void *), void *argument)
{
    if (fails())
        return EAGAIN;
    const bool was_watching = watching;
    watching = false;
    const int code = NEXT(pthread_create)(thread, attributes, body, argument);
    watching = was_watching;
    if (watching && code == 0)
        ledger.threads++;
    return code;
}

STAND_IN int pthread_join(pthread_t thread, void **result)
{
    if (watching)
        ledger.threads--;
    return NEXT(pthread_join)(thread, result);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
