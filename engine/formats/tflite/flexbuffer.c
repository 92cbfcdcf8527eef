/* The root of a flexbuffer is at its end, and offsets lead backwards. A type byte has the kind in
 * its upper six bits, and below them the logarithm of the width of what an offset leads to. */

#include "formats/tflite/flexbuffer.h"

#include <string.h>

enum {
    INT = 1,
    UINT,
    FLOAT,
    STRING = 5,
    INDIRECT = 6, /* this and the typed vectors have three kinds each: INT, UINT and FLOAT */
    MAP = 9,
    VECTOR,
    TYPED_VECTOR = 11,
    FIXED_VECTOR = 16, /* of two, three and four */
    BLOB = 25,
    BOOL,
    BOOL_VECTOR = 36
};

typedef struct flex {
    acl_arena *arena;
    acl_flat_file *payer, own;
} flex;

/* Where a value lies in its parent, and how wide it is there. */
typedef struct reference {
    uint64_t at;
    size_t width;
    unsigned type;
} reference;

static uint64_t load(flex *self, uint64_t at, uint64_t width)
{
    self->own.damaged |= width != 1 && width != 2 && width != 4 && width != 8;
    return acl_flat_load(&self->own, at, (size_t)width);
}

static uint64_t follow(flex *self, uint64_t at, uint64_t width)
{
    return at - load(self, at, width);
}

static size_t child_width(reference value)
{
    return (size_t)1 << (value.type & 3);
}

/* Whether so many items lie there, and may be read. */
static bool takes(flex *self, uint64_t at, uint64_t count, size_t width)
{
    self->own.damaged |= count > self->own.contents.size;
    acl_flat_span(&self->own, at, count * width);
    return !self->own.damaged && acl_flat_spend(self->payer, count);
}

/* In a map or an untyped vector, the type bytes follow the items. */
static reference item_of(flex *self, uint64_t items, uint64_t count, size_t width, uint64_t index)
{
    return (reference){items + index * width, width,
                       (unsigned)load(self, items + count * width + index, 1)};
}

/* Returns INT or FLOAT, or 0 if it is no number. */
static int read_number(flex *self, reference value, double *number, int64_t *integer)
{
    unsigned kind = value.type >> 2;
    if (kind >= INDIRECT && kind < MAP) {
        value = (reference){follow(self, value.at, value.width), child_width(value)};
        kind += INT - INDIRECT;
    }
    const uint64_t bits = load(self, value.at, value.width);
    if (kind == INT || kind == UINT || kind == BOOL) {
        const uint64_t sign = kind == INT ? UINT64_C(1) << (8 * value.width - 1) : 0;
        *integer = (int64_t)((bits ^ sign) - sign);
        *number = kind == INT ? (double)*integer : (double)bits;
        return INT;
    }
    if (kind != FLOAT || value.width < sizeof(float))
        return 0;
    if (value.width == sizeof(float))
        *number = acl_flat_float_of(bits);
    else
        memcpy(number, &bits, sizeof *number);
    return FLOAT;
}

static void read_numbers(flex *self, reference value, acl_flex_entry *entry)
{
    const unsigned kind = value.type >> 2;
    const bool is_fixed = kind >= FIXED_VECTOR && kind < BLOB;
    const bool is_typed = kind >= TYPED_VECTOR && kind <= TYPED_VECTOR + FLOAT - INT;
    uint64_t count = 1;
    entry->is_vector = is_fixed || is_typed || kind == VECTOR || kind == BOOL_VECTOR;
    if (entry->is_vector) {
        const unsigned item = is_fixed   ? INT + (kind - FIXED_VECTOR) % 3
                              : is_typed ? INT + kind - TYPED_VECTOR
                                         : BOOL;
        value = (reference){follow(self, value.at, value.width), child_width(value), item << 2};
        count = is_fixed ? 2 + (kind - FIXED_VECTOR) / 3
                         : load(self, value.at - value.width, value.width);
    }
    if (!takes(self, value.at, count, value.width))
        return;
    double *floats = ACL_NEW_ARRAY(self->arena, double, (size_t)count + 1);
    int64_t *ints = ACL_NEW_ARRAY(self->arena, int64_t, (size_t)count + 1);
    bool are_integers = true;
    for (size_t i = 0; i < count; i++) {
        const reference item =
            kind == VECTOR ? item_of(self, value.at, count, value.width, i)
                           : (reference){value.at + i * value.width, value.width, value.type};
        const int found = read_number(self, item, &floats[i], &ints[i]);
        if (!found)
            return;
        are_integers &= found == INT;
    }
    entry->count = (size_t)count;
    entry->floats = floats;
    entry->ints = are_integers ? ints : NULL;
}

static const char *text_at(flex *self, uint64_t at, uint64_t length)
{
    if (!takes(self, at, length, 1))
        return "";
    return acl_copy_string(self->arena, (const char *)self->own.contents.data + at, (size_t)length);
}

static const char *key_at(flex *self, uint64_t at)
{
    uint64_t length = 0;
    while (load(self, at + length, 1))
        length++;
    return text_at(self, at, length);
}

/* A map's values come after the offset of its keys, their width and their count. */
acl_flex_map acl_flex_read(acl_arena *arena, acl_flat_file *file, acl_bytes bytes)
{
    flex self = {arena, file, {.contents = bytes}};
    const uint64_t end = bytes.size, root_width = load(&self, end - 1, 1);
    const reference root = {end - 2 - root_width, (size_t)root_width,
                            (unsigned)load(&self, end - 2, 1)};
    const size_t width = child_width(root);
    const uint64_t values = follow(&self, root.at, root.width);
    const uint64_t count = load(&self, values - width, width);
    const uint64_t key_width = load(&self, values - 2 * width, width);
    const uint64_t keys = follow(&self, values - 3 * width, width);
    acl_flex_map map = {0};
    for (uint64_t i = 0; root.type >> 2 == MAP && i < count && takes(&self, values, 1, width);
         i++) {
        acl_flex_entry entry = {key_at(&self, follow(&self, keys + i * key_width, key_width))};
        const reference value = item_of(&self, values, count, width, i);
        if (value.type >> 2 == STRING) {
            const uint64_t at = follow(&self, value.at, width);
            entry.text =
                text_at(&self, at, load(&self, at - child_width(value), child_width(value)));
        } else {
            read_numbers(&self, value, &entry);
        }
        ACL_PUSH(arena, map, entry);
    }
    return self.own.damaged ? (acl_flex_map){0} : map;
}

const acl_flex_entry *acl_flex_numbers(acl_flex_map map, const char *key)
{
    for (size_t i = 0; i < map.count; i++)
        if (strcmp(map.items[i].key, key) == 0)
            return map.items[i].count > 0 ? &map.items[i] : NULL;
    return NULL;
}
