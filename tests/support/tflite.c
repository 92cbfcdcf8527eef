/* Writes a flatbuffer in which every field is one word, from the root on. */

#include "tests/support/tflite.h"

#include <string.h>

/* Makes the word at `from` point to the next that is written. */
static void point_here(tflite_sample *self, size_t from)
{
    self->words[from] = (uint32_t)(4 * (self->used - from));
}

/* These return where the fields, or the items, start. A field that is 0 in `present` is absent. */
static size_t add_table(tflite_sample *self, size_t from, size_t count, unsigned present)
{
    uint16_t directory[16] = {(uint16_t)(4 + 2 * count), (uint16_t)(4 + 4 * count)};
    for (size_t i = 0; i < count; i++)
        directory[2 + i] = present >> i & 1 ? (uint16_t)(4 + 4 * i) : 0;
    memcpy(&self->words[self->used], directory, sizeof directory);
    self->used += sizeof directory / 4;
    point_here(self, from);
    self->words[self->used] = sizeof directory;
    self->used += 1 + count;
    return self->used - count;
}

static size_t add_vector(tflite_sample *self, size_t from, uint32_t count, size_t word_count,
                         const uint32_t *items)
{
    point_here(self, from);
    self->words[self->used++] = count;
    if (items)
        memcpy(&self->words[self->used], items, 4 * word_count);
    self->used += word_count;
    return self->used - word_count;
}

static size_t add_tensor(tflite_sample *self, size_t from, char name)
{
    size_t tensor = add_table(self, from, 4, 0xf);
    self->weight_shape_at = add_vector(self, tensor, 1, 1, (uint32_t[]){2});
    add_vector(self, tensor + 3, 1, 1, (uint32_t[]){(uint32_t)name});
    return tensor;
}

void tflite_write_sample(tflite_sample *self)
{
    *self = (tflite_sample){0};
    memcpy(&self->words[1], "TFL3", 4);
    self->used = 2;
    size_t model = add_table(self, 0, 5, 0x17);
    self->words[model] = 3;
    self->code_at = add_table(self, add_vector(self, model + 1, 1, 1, NULL), 1, 1);
    size_t subgraph = add_table(self, add_vector(self, model + 2, 1, 1, NULL), 4, 0xf);
    size_t tensors = add_vector(self, subgraph, 3, 3, NULL);
    add_tensor(self, tensors, 'x');
    add_tensor(self, tensors + 1, 'y');
    self->buffer_index_at = add_tensor(self, tensors + 2, 'w') + 2;
    self->words[self->buffer_index_at] = 1;
    add_vector(self, subgraph + 1, 1, 1, (uint32_t[]){0});
    add_vector(self, subgraph + 2, 1, 1, (uint32_t[]){1});
    size_t add = add_table(self, add_vector(self, subgraph + 3, 1, 1, NULL), 3, 7);
    self->operands_at = add_vector(self, add + 1, 2, 2, (uint32_t[]){0, 2});
    add_vector(self, add + 2, 1, 1, (uint32_t[]){1});
    size_t buffers = add_vector(self, model + 4, 2, 2, NULL);
    add_table(self, buffers, 0, 0);
    add_vector(self, add_table(self, buffers + 1, 1, 1), 8, 2,
               (uint32_t[]){0x3f800000, 0x40000000});
}
