/* Parses JSON with Jansson, into an arena.
 *
 * Jansson's lexer does not notice when an allocation fails: it drops a byte, and then gives a wrong
 * name, reads past its buffer, or aborts. An arena never returns a failure; it leaves for a guard.
 *
 * Jansson has one allocator for the whole process. So ours is installed only for the length of a
 * parse, and meanwhile passes the calls of other threads on to the program's own. */

#include "formats/tensors/json.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t allocator_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic json_malloc_t program_malloc;
static _Atomic json_free_t program_free;
static _Thread_local acl_arena *parsing_into;

static void *allocate(size_t size)
{
    return parsing_into ? acl_allocate(parsing_into, size, 1) : program_malloc(size);
}

static void deallocate(void *memory)
{
    if (!parsing_into)
        program_free(memory);
}

static void lock(void)
{
    pthread_mutex_lock(&allocator_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&allocator_lock);
}

/* Or a child could inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void hold_lock_across_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

/* Keys and values become C strings, so an escaped NUL is read as U+FFFD. */
static acl_bytes replace_nuls(acl_arena *arena, acl_bytes text)
{
    static const char nul[] = "\\u0000", replacement[] = "\\ufffd";
    enum { ESCAPE_BYTES = sizeof nul - 1 };
    unsigned char *copy = NULL;
    for (size_t at = 0; at + ESCAPE_BYTES <= text.size; at += text.data[at] == '\\' ? 2 : 1) {
        if (memcmp(text.data + at, nul, ESCAPE_BYTES) != 0)
            continue;
        if (!copy)
            copy = acl_duplicate(arena, text.data, text.size, 1);
        memcpy(copy + at, replacement, ESCAPE_BYTES);
    }
    return copy ? (acl_bytes){copy, text.size} : text;
}

typedef struct parse {
    acl_bytes text;
    json_t *root;
    json_error_t error;
} parse;

static void load(void *context)
{
    parse *self = context;
    self->root = json_loadb((const char *)self->text.data, self->text.size, JSON_REJECT_DUPLICATES,
                            &self->error);
}

static const char *complaint(const json_error_t *error)
{
    if (json_error_code(error) == json_error_premature_end_of_input)
        return "it ends too soon";
    return json_error_code(error) == json_error_end_of_input_expected ? "more follows its end"
                                                                      : error->text;
}

json_t *acl_json_parse(acl_arena *arena, acl_bytes text, acl_phrase *why)
{
    parse self = {replace_nuls(arena, text)};
    /* Jansson aborts on a fraction where the locale's decimal point has several bytes. */
    const locale_t before = acl_enter_c_locale();
    json_malloc_t old_malloc;
    json_free_t old_free;
    lock();
    json_get_alloc_funcs(&old_malloc, &old_free);
    program_malloc = old_malloc;
    program_free = old_free;
    json_set_alloc_funcs(allocate, deallocate);
    parsing_into = arena;
    const bool had_memory = acl_guard(load, &self);
    parsing_into = NULL;
    json_set_alloc_funcs(old_malloc, old_free);
    unlock();
    uselocale(before);
    if (!had_memory)
        acl_out_of_memory();
    if (!self.root)
        *why = acl_phrase_of("%s", complaint(&self.error));
    return self.root;
}
