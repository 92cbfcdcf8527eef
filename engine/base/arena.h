/* Arenas own all memory and every other resource, so that nothing is freed piece by piece.
 *
 * Allocation never returns NULL. When memory runs out, control leaves for the innermost
 * acl_guard(), whose caller destroys the arenas. So hand each resource (a mapping, a parser) to
 * acl_arena_defer() before allocating again, and never allocate on a pool's threads. */

#ifndef ACL_BASE_ARENA_H
#define ACL_BASE_ARENA_H

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ACL_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define ACL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ACL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ACL_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A cache line, and the widest vector. */
#define ACL_ALIGNMENT 64

typedef struct acl_arena acl_arena;

/* Calls body(context). Returns false if memory ran out on the way. */
bool acl_guard(void (*body)(void *context), void *context);
/* Leaves for the innermost guard: for when a library reports that it ran out of memory. */
_Noreturn void acl_out_of_memory(void);
/* For a program that uses arenas outside any guard: what is called instead. It must not return. */
void acl_set_last_resort(void (*give_up)(void));

/* An arena of its own, or NULL if memory ran out. */
acl_arena *acl_arena_create(void);
/* An arena that is destroyed with its parent, unless it is destroyed first. */
acl_arena *acl_arena_child(acl_arena *parent);
/* Makes a child an arena of its own. */
void acl_arena_detach(acl_arena *arena);
/* Gives an arena another parent. */
void acl_arena_move(acl_arena *child, acl_arena *parent);
/* Destroys the children, calls what was deferred (last first), and frees the memory. */
void acl_arena_destroy(acl_arena *arena);
/* The same, but the arena stays, and keeps its chunks and mappings for what is allocated next. */
void acl_arena_reset(acl_arena *arena);
/* If memory runs out here, `release` is called before leaving. */
void acl_arena_defer(acl_arena *arena, void (*release)(void *resource), void *resource);
/* Calls `visit` on each resource that was deferred with `release`. */
void acl_arena_visit(const acl_arena *arena, void (*release)(void *resource),
                     void (*visit)(void *resource, void *context), void *context);

/* Says that about so many bytes of buffers will follow, so that they may share huge pages. */
void acl_arena_expect(acl_arena *arena, uint64_t bytes);
/* Gives back what was set aside for buffers that did not come. */
void acl_arena_trim(acl_arena *arena);
/* The size of its buffers and large arrays, without those of its children. */
uint64_t acl_arena_bytes(const acl_arena *arena);

/* Zeroed memory for `count` elements; the product is checked. */
void *acl_allocate(acl_arena *arena, size_t count, size_t size);
/* Memory for tensor data and packed weights: aligned to ACL_ALIGNMENT, and not zeroed. */
void *acl_allocate_buffer(acl_arena *arena, uint64_t bytes);
void *acl_duplicate(acl_arena *arena, const void *items, size_t count, size_t size);

#define ACL_NEW(arena, type) ((type *)acl_allocate(arena, 1, sizeof(type)))
#define ACL_NEW_ARRAY(arena, type, count) ((type *)acl_allocate(arena, count, sizeof(type)))

/* Text in an arena. Formatting does not depend on the locale. */
char *acl_copy_string(acl_arena *arena, const char *text, size_t length);
char *acl_format(acl_arena *arena, const char *format, ...) ACL_PRINTF(2, 3);
char *acl_vformat(acl_arena *arena, const char *format, va_list arguments) ACL_PRINTF(2, 0);

/* A growing list, empty when zeroed. */
#define ACL_LIST(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ACL_PUSH(arena, list, ...)                                                                 \
    do {                                                                                           \
        if ((list).count == (list).capacity)                                                       \
            (list).items =                                                                         \
                acl_grow(arena, (list).items, &(list).capacity, sizeof((list).items[0]));          \
        (list).items[(list).count] = (__VA_ARGS__);                                                \
        (list).count++;                                                                            \
    } while (0)

void *acl_grow(acl_arena *arena, const void *items, size_t *capacity, size_t size);

/* A reference-counted arena, which lasts until the last of its owners releases it. */
typedef struct acl_shared {
    acl_arena *arena;
    atomic_size_t owners;
} acl_shared;

/* The caller is its first owner. */
acl_shared *acl_shared_create(acl_arena *arena);
void acl_shared_release(acl_shared *shared);
/* A new arena, of which `owner` is the first owner. */
acl_shared *acl_shared_create_for(acl_arena *owner);
/* Makes `owner` one of its owners, until it is destroyed. */
void acl_shared_hold(acl_shared *shared, acl_arena *owner);

#endif
