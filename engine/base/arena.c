/* Arena allocation, and the guard that catches running out of memory. */

#include "base/arena.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/pages.h"
#include "base/text.h"

/* Large buffers are mapped, because free() would not always give their memory back. */
enum { CHUNK_BYTES = 32 * 1024, LEAST_MAPPED = 128 * 1024, LARGEST_SLAB = 64 * 1024 * 1024 };

/* So many bytes are quicker to get as one huge page than as small ones. */
enum { WORTH_A_HUGE_PAGE = ACL_HUGE_PAGE_BYTES / 3 };

/* Under AddressSanitizer nothing shares a chunk or is mapped, so that it sees every overrun. The
 * tests of faults share nothing either, so that any one allocation can be made to fail. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_SHARED = 0, MAY_MAP = false };
#elif defined(ACL_ARENA_SHARES_NOTHING)
enum { LARGEST_SHARED = 0, MAY_MAP = true };
#else
enum { LARGEST_SHARED = CHUNK_BYTES / 8, MAY_MAP = true };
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

typedef struct slab {
    struct slab *next;
    acl_pages pages;
} slab;

struct acl_arena {
    acl_arena *children, *next_sibling;
    acl_arena **link; /* what points to it in its parent's list, or NULL */
    deferred *deferred;
    chunk *chunks;             /* each holds one large array */
    chunk *shared, *spare;     /* of CHUNK_BYTES: in use, and zeroed for later */
    unsigned char *free_bytes; /* the unused end of the newest shared chunk */
    size_t free_count;

    slab *slabs;       /* mappings; buffers have taken `slab_used` bytes of the first */
    slab *spare_slabs; /* those from before the last reset, whose pages need no faulting in */
    size_t slab_used;
    size_t least_slab; /* 0 if each large buffer is mapped by itself */
    uint64_t bytes;
    bool was_reset;
};

static _Thread_local jmp_buf *innermost_guard;
static void (*last_resort)(void) = abort;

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
    if (!innermost_guard)
        last_resort();
    longjmp(*innermost_guard, 1);
}

void acl_set_last_resort(void (*give_up)(void))
{
    last_resort = give_up;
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
    acl_arena_move(child, parent);
    return child;
}

void acl_arena_move(acl_arena *child, acl_arena *parent)
{
    acl_arena_detach(child);
    child->next_sibling = parent->children;
    if (child->next_sibling)
        child->next_sibling->link = &child->next_sibling;
    child->link = &parent->children;
    parent->children = child;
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

static void free_chunks(chunk *piece)
{
    for (chunk *next; piece; piece = next) {
        next = piece->next;
        free(piece);
    }
}

static void free_slabs(slab *mapping)
{
    for (slab *next; mapping; mapping = next) {
        next = mapping->next;
        acl_pages_shrink(&mapping->pages, 0);
        free(mapping);
    }
}

static void release_resources(acl_arena *arena)
{
    for (acl_arena *child = arena->children, *next; child; child = next) {
        next = child->next_sibling;
        acl_arena_destroy(child);
    }
    for (deferred *entry = arena->deferred, *next; entry; entry = next) {
        next = entry->next;
        entry->release(entry->resource);
        free(entry);
    }
    free_chunks(arena->chunks);
    free_slabs(arena->spare_slabs);
}

void acl_arena_destroy(acl_arena *arena)
{
    if (!arena)
        return;
    release_resources(arena);
    free_slabs(arena->slabs);
    free_chunks(arena->shared);
    free_chunks(arena->spare);
    acl_arena_detach(arena);
    free(arena);
}

void acl_arena_reset(acl_arena *arena)
{
    release_resources(arena);
    size_t used = CHUNK_BYTES - arena->free_count;
    for (chunk *piece; (piece = arena->shared); used = CHUNK_BYTES) {
        memset(piece->bytes, 0, used);
        arena->shared = piece->next;
        piece->next = arena->spare;
        arena->spare = piece;
    }
    *arena = (acl_arena){.next_sibling = arena->next_sibling,
                         .link = arena->link,
                         .spare = arena->spare,
                         .spare_slabs = arena->slabs,
                         .was_reset = true};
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

void acl_arena_visit(const acl_arena *arena, void (*release)(void *resource),
                     void (*visit)(void *resource, void *context), void *context)
{
    for (const deferred *entry = arena->deferred; entry; entry = entry->next)
        if (entry->release == release)
            visit(entry->resource, context);
}

static void *add_chunk(chunk **list, chunk *piece)
{
    if (!piece)
        acl_out_of_memory();
    piece->next = *list;
    *list = piece;
    return piece->bytes;
}

static void add_shared_chunk(acl_arena *arena)
{
    chunk *spare = arena->spare;
    arena->spare = spare ? spare->next : NULL;
    arena->free_bytes =
        add_chunk(&arena->shared, spare ? spare : calloc(1, sizeof(chunk) + CHUNK_BYTES));
    arena->free_count = CHUNK_BYTES;
}

void *acl_allocate(acl_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        acl_out_of_memory();
    if (bytes == 0)
        bytes = 1;
    if (bytes > CHUNK_BYTES / 8)
        arena->bytes += bytes;
    if (bytes > LARGEST_SHARED)
        return add_chunk(&arena->chunks, calloc(1, sizeof(chunk) + bytes));

    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->free_count)
        add_shared_chunk(arena);
    void *memory = arena->free_bytes;
    arena->free_bytes += bytes;
    arena->free_count -= bytes;
    return memory;
}

void acl_arena_expect(acl_arena *arena, uint64_t bytes)
{
    if (bytes >= WORTH_A_HUGE_PAGE) /* with a little more for alignment */
        arena->least_slab = (size_t)ACL_MIN(bytes + CHUNK_BYTES, LARGEST_SLAB);
}

void acl_arena_trim(acl_arena *arena)
{
    if (arena->slabs && arena->least_slab)
        acl_pages_shrink(&arena->slabs->pages, arena->slab_used);
}

uint64_t acl_arena_bytes(const acl_arena *arena)
{
    return arena->bytes;
}

/* The smallest that will do, unless it is far too large; or NULL. */
static slab *take_spare_slab(acl_arena *arena, size_t bytes)
{
    slab **best = NULL;
    for (slab **link = &arena->spare_slabs; *link; link = &(*link)->next) {
        const size_t size = (*link)->pages.size;
        if (size >= bytes && size / 4 <= bytes && (!best || size < (*best)->pages.size))
            best = link;
    }
    slab *taken = best ? *best : NULL;
    if (taken)
        *best = taken->next;
    return taken;
}

static slab *map_slab(size_t bytes)
{
    slab *mapping = malloc(sizeof *mapping);
    if (mapping && acl_pages_map(&mapping->pages, bytes))
        return mapping;
    free(mapping);
    acl_out_of_memory();
}

static void add_slab(acl_arena *arena, size_t bytes)
{
    acl_arena_trim(arena);
    bytes = ACL_MAX(bytes, arena->least_slab);
    if (arena->least_slab && bytes % ACL_HUGE_PAGE_BYTES >= WORTH_A_HUGE_PAGE)
        bytes = acl_round_up_to(bytes, ACL_HUGE_PAGE_BYTES);
    slab *mapping = take_spare_slab(arena, bytes);
    if (!mapping) /* with room for the next time, when a size from data may be a little larger */
        mapping = map_slab(bytes + (arena->was_reset ? bytes / 8 : 0));
    mapping->next = arena->slabs;
    arena->slabs = mapping;
    arena->slab_used = 0;
}

static void *take_from_slab(acl_arena *arena, size_t bytes)
{
    bytes = acl_round_up_to(bytes, ACL_ALIGNMENT);
    if (!arena->slabs || bytes > arena->slabs->pages.size - arena->slab_used)
        add_slab(arena, bytes);
    void *memory = arena->slabs->pages.start + arena->slab_used;
    arena->slab_used += bytes;
    return memory;
}

void *acl_allocate_buffer(acl_arena *arena, uint64_t bytes)
{
    if (bytes > PTRDIFF_MAX)
        acl_out_of_memory();
    arena->bytes += bytes;
    const size_t size = bytes ? (size_t)bytes : 1;
    if (MAY_MAP && (arena->least_slab || size >= LEAST_MAPPED))
        return take_from_slab(arena, size);
    if (size + ACL_ALIGNMENT <= LARGEST_SHARED && arena->shared) {
        unsigned char *room = acl_allocate(arena, size + ACL_ALIGNMENT - alignof(max_align_t), 1);
        return room + -(uintptr_t)room % ACL_ALIGNMENT;
    }
    void *memory;
    if (posix_memalign(&memory, ACL_ALIGNMENT, size) != 0)
        acl_out_of_memory();
    acl_arena_defer(arena, free, memory);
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

/* ---- Reference counting ---------------------------------------------------------------------- */

acl_shared *acl_shared_create(acl_arena *arena)
{
    acl_shared *shared = ACL_NEW(arena, acl_shared);
    shared->arena = arena;
    atomic_init(&shared->owners, 1);
    return shared;
}

void acl_shared_release(acl_shared *shared)
{
    if (atomic_fetch_sub(&shared->owners, 1) == 1)
        acl_arena_destroy(shared->arena);
}

static void release_shared(void *shared)
{
    acl_shared_release(shared);
}

acl_shared *acl_shared_create_for(acl_arena *owner)
{
    acl_shared *shared = acl_shared_create(acl_arena_child(owner));
    acl_arena_detach(shared->arena);
    acl_arena_defer(owner, release_shared, shared);
    return shared;
}

void acl_shared_hold(acl_shared *shared, acl_arena *owner)
{
    atomic_fetch_add(&shared->owners, 1);
    acl_arena_defer(owner, release_shared, shared);
}
