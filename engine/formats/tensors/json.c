/* Parses JSON with Jansson, whose lexer does not notice when its buffer for a token cannot grow: it
 * drops the byte, and then gives a wrong name, reads past the buffer, or aborts.
 *
 * So it is given `["PADDING",TEXT]`, with padding longer than any token of the text. The buffer
 * then grows only inside the padding, where a lost byte does no harm, and parsing stops there if
 * memory has run out.
 *
 * Only errno tells of that, and malloc() may set it and still succeed, when it finds another way to
 * grow the heap. So a parse that fails with ENOMEM is tried again, in the heap that has grown. */

#include "formats/tensors/json.h"

#include <errno.h>
#include <string.h>

#include "base/c_locale.h"

enum { PIECE_AFTER_PADDING = 2, MOST_TRIES = 16 };

typedef struct feed {
    acl_bytes pieces[5]; /* one without data is spaces */
    size_t next;
} feed;

static void release(void *value)
{
    json_decref(value);
}

json_t *acl_json_own(acl_arena *arena, json_t *value)
{
    if (!value)
        acl_out_of_memory();
    acl_arena_defer(arena, release, value);
    return value;
}

/* No token is longer than the stretch from one quote to the next. */
static size_t longest_stretch(acl_bytes text)
{
    size_t longest = 0, start = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == '\\') {
            at++;
        } else if (text.data[at] == '"') {
            longest = ACL_MAX(longest, at - start);
            start = at;
        }
    }
    return ACL_MAX(longest, text.size - start);
}

/* It never gives parts of two pieces at once. */
static size_t give(void *buffer, size_t room, void *context)
{
    feed *self = context;
    while (self->next < ACL_COUNT(self->pieces) && self->pieces[self->next].size == 0)
        self->next++;
    if (self->next == ACL_COUNT(self->pieces) ||
        (self->next <= PIECE_AFTER_PADDING && errno == ENOMEM))
        return 0;
    acl_bytes *piece = &self->pieces[self->next];
    const size_t size = ACL_MIN(room, piece->size);
    piece->size -= size;
    if (piece->data) {
        memcpy(buffer, piece->data, size);
        piece->data += size;
    } else {
        memset(buffer, ' ', size);
    }
    return size;
}

static acl_bytes literal(const char *text)
{
    return (acl_bytes){(const unsigned char *)text, strlen(text)};
}

json_t *acl_json_parse(acl_arena *arena, acl_bytes text, acl_phrase *why)
{
    /* The buffer grows at powers of two, so odd padding keeps the closing quote off them. */
    const size_t padding = (longest_stretch(text) + 2) | 1;
    const feed whole = {{literal("[\""), {NULL, padding}, literal("\","), text, literal("]")}};
    feed input;
    json_error_t error;
    json_t *pair;
    bool ran_out;
    int tries = 0;
    /* Jansson aborts on a fraction where the locale's decimal point has several bytes. */
    const locale_t before = acl_enter_c_locale();
    do {
        input = whole;
        errno = 0;
        pair = json_load_callback(give, &input, JSON_REJECT_DUPLICATES, &error);
        ran_out = !pair && (errno == ENOMEM || error.text[0] == '\0');
    } while (ran_out && ++tries < MOST_TRIES);
    uselocale(before);
    if (ran_out)
        acl_out_of_memory();
    if (pair && json_array_size(acl_json_own(arena, pair)) == 2)
        return json_array_get(pair, 1);
    const bool ended = input.pieces[ACL_COUNT(input.pieces) - 1].size == 0;
    *why = acl_phrase_of("%s", pair    ? "more follows its end"
                               : ended ? "it ends too soon"
                                       : error.text);
    return NULL;
}
