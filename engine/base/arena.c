/* Arenas, and the guard that catches their running out of memory. */

#include "base/arena.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"

enum { CHUNK_BYTES = 32 * 1024, HUGE_PAGE_BYTES = 2 * 1024 * 1024 };

/* Under AddressSanitizer nothing shares a chunk, so that it sees every overrun. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_SHARED = 0 };
#else
enum { LARGEST_SHARED = CHUNK_BYTES / 8 };
#endif

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *resource);
    void *resource;
} deferred;

typedef struct chunk {
    struct chunk *next;
    max_align_t bytes[];
} chunk;

struct acl_arena {
    acl_arena *children, *next_sibling;
    acl_arena **link; /* what points to it in its parent's list, or NULL */
    deferred *deferred;
    chunk *chunks;
    unsigned char *free_bytes; /* the unused end of the newest shared chunk */
    size_t free_count;
};

static _Thread_local jmp_buf *innermost_guard;

bool acl_guard(void (*body)(void *context), void *context)
{
    jmp_buf landing;
    jmp_buf *const outer = innermost_guard;
    if (setjmp(landing)) {
        innermost_guard = outer;
        return false;
    }
    innermost_guard = &landing;
    body(context);
    innermost_guard = outer;
    return true;
}

void acl_out_of_memory(void)
{
    longjmp(*innermost_guard, 1);
}

acl_arena *acl_arena_create(void)
{
    return calloc(1, sizeof(acl_arena));
}

acl_arena *acl_arena_child(acl_arena *parent)
{
    acl_arena *child = acl_arena_create();
    if (!child)
        acl_out_of_memory();
    child->next_sibling = parent->children;
    if (child->next_sibling)
        child->next_sibling->link = &child->next_sibling;
    child->link = &parent->children;
    parent->children = child;
    return child;
}

void acl_arena_detach(acl_arena *arena)
{
    if (!arena->link)
        return;
    *arena->link = arena->next_sibling;
    if (arena->next_sibling)
        arena->next_sibling->link = arena->link;
    arena->link = NULL;
}

void acl_arena_destroy(acl_arena *arena)
{
    if (!arena)
        return;
    for (acl_arena *child = arena->children, *next; child; child = next) {
        next = child->next_sibling;
        acl_arena_destroy(child);
    }
    for (deferred *entry = arena->deferred, *next; entry; entry = next) {
        next = entry->next;
        entry->release(entry->resource);
        free(entry);
    }
    for (chunk *piece = arena->chunks, *next; piece; piece = next) {
        next = piece->next;
        free(piece);
    }
    acl_arena_detach(arena);
    free(arena);
}

void acl_arena_defer(acl_arena *arena, void (*release)(void *resource), void *resource)
{
    deferred *entry = malloc(sizeof *entry);
    if (!entry) {
        release(resource);
        acl_out_of_memory();
    }
    *entry = (deferred){arena->deferred, release, resource};
    arena->deferred = entry;
}

static void *add_chunk(acl_arena *arena, size_t bytes)
{
    chunk *piece = calloc(1, sizeof(chunk) + bytes);
    if (!piece)
        acl_out_of_memory();
    piece->next = arena->chunks;
    arena->chunks = piece;
    return piece->bytes;
}

void *acl_allocate(acl_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        acl_out_of_memory();
    if (bytes == 0)
        bytes = 1;
    if (bytes > LARGEST_SHARED)
        return add_chunk(arena, bytes);

    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->free_count) {
        arena->free_bytes = add_chunk(arena, CHUNK_BYTES);
        arena->free_count = CHUNK_BYTES;
    }
    void *memory = arena->free_bytes;
    arena->free_bytes += bytes;
    arena->free_count -= bytes;
    return memory;
}

void *acl_allocate_buffer(acl_arena *arena, uint64_t bytes)
{
    /* Huge pages spare a large buffer most of its page faults and TLB misses. */
    bool huge = bytes >= HUGE_PAGE_BYTES;
    void *memory;
    size_t alignment = huge ? HUGE_PAGE_BYTES : ACL_ALIGNMENT;
    if (bytes > PTRDIFF_MAX || posix_memalign(&memory, alignment, bytes ? (size_t)bytes : 1) != 0)
        acl_out_of_memory();
    acl_arena_defer(arena, free, memory);
#ifdef MADV_HUGEPAGE
    if (huge)
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void *acl_duplicate(acl_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = acl_allocate(arena, count, size);
    return count && size ? memcpy(copy, items, count * size) : copy;
}

void *acl_grow(acl_arena *arena, const void *items, size_t *capacity, size_t size)
{
    size_t larger = *capacity ? *capacity * 2 : 2;
    void *copy = acl_allocate(arena, larger, size);
    if (*capacity)
        memcpy(copy, items, *capacity * size);
    *capacity = larger;
    return copy;
}

char *acl_copy_string(acl_arena *arena, const char *text, size_t length)
{
    char *copy = acl_allocate(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *acl_vformat(acl_arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = acl_vprint(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        acl_out_of_memory();
    char *text = acl_allocate(arena, (size_t)length + 1, 1);
    acl_vprint(text, (size_t)length + 1, format, arguments);
    return text;
}

char *acl_format(acl_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = acl_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
