/* Mutates one field of an ONNX file, and mends the lengths of the messages around it. */

#include <stdlib.h>
#include <string.h>

#include "formats/onnx/wire.h"
#include "tests/fuzz/mutate.h"

/* From DATA on, a kind has no fields. */
typedef enum kind {
    MODEL,
    GRAPH,
    NODE,
    ATTRIBUTE,
    TENSOR,
    INFO,
    TYPE,
    TENSOR_TYPE,
    SHAPE,
    FLAT,
    DATA,
    OTHER
} kind;

static const struct {
    kind outer;
    unsigned number;
    kind inner;
} nesting[] = {
    {MODEL, 7, GRAPH},     {MODEL, 8, FLAT},  {GRAPH, 1, NODE},       {GRAPH, 5, TENSOR},
    {GRAPH, 11, INFO},     {GRAPH, 12, INFO}, {NODE, 5, ATTRIBUTE},   {ATTRIBUTE, 5, TENSOR},
    {ATTRIBUTE, 6, GRAPH}, {INFO, 2, TYPE},   {TYPE, 1, TENSOR_TYPE}, {TENSOR_TYPE, 2, SHAPE},
    {SHAPE, 1, FLAT},      {TENSOR, 4, DATA}, {TENSOR, 9, DATA},
};

enum { MOST_FIELDS = 2048, NO_FIELD = -1 };

typedef struct field {
    int parent;
    kind outer, inner;
    acl_wire_field wire;
    size_t start, body, end; /* of its tag, of what follows its length, and past it */
} field;

typedef struct file {
    fuzz_draft *draft;
    int count;
    field fields[MOST_FIELDS];
} file;

static kind kind_within(kind outer, const acl_wire_field *wire)
{
    for (size_t i = 0; i < ACL_COUNT(nesting) && wire->kind == ACL_WIRE_BYTES; i++)
        if (nesting[i].outer == outer && nesting[i].number == wire->number)
            return nesting[i].inner;
    return OTHER;
}

static void list_fields(file *self, acl_bytes message, kind outer, int parent)
{
    const unsigned char *data = self->draft->data;
    acl_wire_fault fault = {0};
    acl_wire wire = {message, &fault};
    acl_wire_field found;
    for (size_t start = (size_t)(message.data - data);
         self->count < MOST_FIELDS && acl_wire_next(&wire, &found);) {
        const size_t end = (size_t)(wire.rest.data - data);
        const kind inner = kind_within(outer, &found);
        self->fields[self->count++] =
            (field){parent, outer, inner, found, start, end - found.bytes.size, end};
        if (inner < DATA)
            list_fields(self, found.bytes, inner, self->count - 1);
        start = end;
    }
}

static size_t put_varint(unsigned char *bytes, uint64_t value)
{
    size_t size = 0;
    for (; value >= 128; value >>= 7)
        bytes[size++] = (unsigned char)(value | 128);
    bytes[size] = (unsigned char)value;
    return size + 1;
}

/* A field's tag, and then its value or its length. */
static size_t put_head(unsigned char *bytes, const field *of, uint64_t value)
{
    const size_t size = put_varint(bytes, of->wire.number << 3 | of->wire.kind);
    return size + put_varint(bytes + size, value);
}

static void replace_field(file *self, const field *old, const void *with, size_t size)
{
    fuzz_draft *draft = self->draft;
    const size_t size_before = draft->size;
    fuzz_replace(draft, old->start, old->end - old->start, with, size);
    for (int i = old->parent; i != NO_FIELD; i = self->fields[i].parent) {
        const field *outer = &self->fields[i];
        unsigned char head[20];
        const size_t length = outer->end - outer->body + draft->size - size_before;
        fuzz_replace(draft, outer->start, outer->body - outer->start, head,
                     put_head(head, outer, length));
    }
}

/* One with the same meaning, which may be itself. */
static const field *pick_alike(const file *self, const field *like)
{
    const field *picked = like;
    size_t seen = 0;
    for (const field *other = self->fields; other < self->fields + self->count; other++)
        if (other->outer == like->outer && other->wire.number == like->wire.number &&
            fuzz_one_in(self->draft->random, ++seen))
            picked = other;
    return picked;
}

/* With itself if it is kept, or else in its place. */
static void copy_alike(file *self, const field *old, bool is_kept)
{
    const field *other = pick_alike(self, old);
    const size_t size = other->end - other->start;
    unsigned char *copy = memcpy(malloc(size), self->draft->data + other->start, size);
    field place = *old;
    if (is_kept)
        place.start = place.end;
    replace_field(self, &place, copy, size);
    free(copy);
}

static void change_element(file *self, const field *data)
{
    acl_random *random = self->draft->random;
    const uint64_t bits =
        fuzz_one_in(random, 2) ? fuzz_word(random) : (uint64_t)fuzz_integer(random);
    const size_t size = data->end - data->body, width = size % 8 == 0 && bits >> 32 ? 8 : 4;
    const size_t at = fuzz_below(random, size / width) * width;
    memcpy(self->draft->data + data->body + at, &bits, ACL_MIN(width, size));
}

void fuzz_mutate_onnx(fuzz_draft *draft)
{
    acl_random *random = draft->random;
    file *self = malloc(sizeof *self);
    self->draft = draft;
    self->count = 0;
    list_fields(self, (acl_bytes){draft->data, draft->size}, MODEL, NO_FIELD);
    if (self->count == 0) {
        free(self);
        return;
    }

    const field *old = &self->fields[fuzz_below(random, (size_t)self->count)];
    for (int tries = 0; tries < 2 && old->inner != DATA && old->wire.kind == ACL_WIRE_BYTES;
         tries++)
        old = &self->fields[fuzz_below(random, (size_t)self->count)];
    unsigned char head[20];
    if (fuzz_one_in(random, 8))
        replace_field(self, old, "", 0);
    else if (fuzz_one_in(random, 8))
        copy_alike(self, old, true);
    else if (old->wire.kind == ACL_WIRE_VARINT)
        replace_field(self, old, head, put_head(head, old, (uint64_t)fuzz_integer(random)));
    else if (old->wire.kind == ACL_WIRE_FIXED32 || old->inner == DATA)
        change_element(self, old);
    else
        copy_alike(self, old, false);
    free(self);
}
