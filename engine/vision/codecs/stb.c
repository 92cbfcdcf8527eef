/* stb_image and stb_image_write, made to use arenas and never to abort.
 *
 * Every block that they allocate is on a list that an arena owns. So they can be left at any point,
 * when memory runs out or an assertion fails, and nothing leaks. */

#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "vision/codecs/codec.h"

typedef union block {
    struct {
        union block *previous, *next;
    };
    max_align_t alignment;
} block;

/* One call into stb. */
typedef struct session {
    block blocks;        /* the head of a ring */
    uint64_t most_bytes; /* in one block */
    jmp_buf escape;
} session;

/* stb's hooks take no context. */
static _Thread_local session *current;

static _Noreturn void escape(void)
{
    longjmp(current->escape, 1);
}

static void *adopt(block *fresh)
{
    if (!fresh)
        acl_out_of_memory();
    fresh->previous->next = fresh;
    fresh->next->previous = fresh;
    return fresh + 1;
}

static size_t block_bytes(size_t size)
{
    if (size > current->most_bytes)
        escape();
    if (size > SIZE_MAX - sizeof(block))
        acl_out_of_memory();
    return sizeof(block) + size;
}

/* Zeroed, so that what a damaged file leaves unwritten is the same each time. */
static void *allocate(size_t size)
{
    block *fresh = calloc(1, block_bytes(size));
    if (fresh) {
        fresh->previous = &current->blocks;
        fresh->next = current->blocks.next;
    }
    return adopt(fresh);
}

static void *reallocate(void *memory, size_t size)
{
    return memory ? adopt(realloc((block *)memory - 1, block_bytes(size))) : allocate(size);
}

static void release(void *memory)
{
    if (!memory)
        return;
    block *old = (block *)memory - 1;
    old->previous->next = old->next;
    old->next->previous = old->previous;
    free(old);
}

static void release_all(void *resource)
{
    block *head = resource;
    for (block *at = head->next, *next; at != head; at = next) {
        next = at->next;
        free(at);
    }
}

static void begin(acl_arena *arena, uint64_t most_bytes)
{
    current = ACL_NEW(arena, session);
    current->blocks.previous = current->blocks.next = &current->blocks;
    current->most_bytes = most_bytes;
    acl_arena_defer(arena, release_all, &current->blocks);
}

/* The static analyser sees only the declarations: the libraries' findings are not ours. */
#ifndef __clang_analyzer__
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif

#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_WRITE_NO_STDIO
#ifdef __ARM_NEON
#define STBI_NEON
#endif
#define STBI_MALLOC allocate
#define STBI_REALLOC reallocate
#define STBI_FREE release
#define STBI_ASSERT(condition) ((condition) ? (void)0 : escape())
#define STBIW_MALLOC allocate
#define STBIW_REALLOC reallocate
#define STBIW_FREE release
#define STBIW_ASSERT STBI_ASSERT

/* They declare static functions that these options leave undefined, which is said at the end of
 * the file, and so cannot be silenced for the headers alone. */
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>
#include <stb_image_write.h>

bool acl_stb_decode(const acl_image_reader *reader, int channels)
{
    acl_image *image = reader->image;
    acl_bytes contents = reader->contents;
    if (contents.size > INT_MAX)
        return acl_reader_unsupported(reader, "files of 2 GiB or more");

    /* Buffers grow by doubling, a pixel has at most 8 bytes, and JPEG rounds up to whole blocks. */
    uint64_t pixels = (uint64_t)(image->width + 32) * (uint64_t)(image->height + 32);
    begin(image->arena, 2 * (8 * pixels + contents.size) + (1 << 20));
    if (setjmp(current->escape))
        return acl_reader_damaged(reader, "its data does not agree with its header");

    int width = 0, height = 0, stored = 0;
    image->pixels = stbi_load_from_memory(contents.data, (int)contents.size, &width, &height,
                                          &stored, channels);
    if (!image->pixels) {
        const char *cause = stbi_failure_reason();
        if (cause && strcmp(cause, "too large") == 0)
            return acl_report_error(reader->report, ACL_IN_FILE(reader->name),
                                    "this picture is too large to decode; scale it down first");
        return acl_reader_damaged(reader, cause && *cause ? cause : "its data is wrong");
    }
    image->channels = image->pixel_size = channels ? channels : stored;
    image->stride = (size_t)width * (size_t)image->pixel_size;
    return acl_reader_set_size(reader, width, height);
}

typedef struct encoded {
    acl_arena *arena;
    acl_bytes file;
} encoded;

/* A PNG file comes in one piece. */
static void keep_file(void *context, void *bytes, int size)
{
    encoded *result = context;
    result->file = (acl_bytes){acl_duplicate(result->arena, bytes, (size_t)size, 1), (size_t)size};
}

/* Trying five filters on each row takes longer, and makes a photograph hardly smaller. */
static void choose_png_settings(void)
{
    enum { FILTER_UP = 2, LOWEST_LEVEL = 5 };
    stbi_write_force_png_filter = FILTER_UP;
    stbi_write_png_compression_level = LOWEST_LEVEL;
}

acl_bytes acl_png_encode(const acl_image *image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT; /* the settings are variables of this file */
    pthread_once(&once, choose_png_settings);
    begin(image->arena, INT_MAX);
    if (setjmp(current->escape))
        return (acl_bytes){0};
    encoded result = {image->arena};
    stbi_write_png_to_func(keep_file, &result, image->width, image->height, image->channels,
                           image->pixels, (int)image->stride);
    return result.file;
}
