/* Bounds-checked access to flatbuffers. */

#include "formats/tflite/flatbuffer.h"

#include <string.h>

#include "formats/tensors/stored.h"

static bool holds(acl_flat_file *file, uint64_t at, uint64_t size)
{
    if (at > file->contents.size || size > file->contents.size - at)
        file->damaged = true;
    return !file->damaged;
}

uint64_t acl_flat_load(acl_flat_file *file, uint64_t at, size_t size)
{
    return holds(file, at, size) ? acl_little_endian(file->contents.data + at, size) : 0;
}

float acl_flat_float_of(uint64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float number;
    memcpy(&number, &word, sizeof number);
    return number;
}

static uint64_t follow(acl_flat_file *file, uint64_t at)
{
    return at ? at + acl_flat_load(file, at, ACL_FLAT_OFFSET) : 0;
}

acl_flat_table acl_flat_open(acl_flat_file *file, acl_bytes contents)
{
    *file = (acl_flat_file){contents, false, 16 * (uint64_t)contents.size + 65536};
    return (acl_flat_table){file, acl_flat_load(file, 0, ACL_FLAT_OFFSET)};
}

bool acl_flat_spend(acl_flat_file *file, uint64_t amount)
{
    if (amount > file->allowance && !file->damaged)
        file->damaged = file->is_overspent = true;
    else if (!file->damaged)
        file->allowance -= amount;
    return !file->damaged;
}

acl_bytes acl_flat_span(acl_flat_file *file, uint64_t at, uint64_t size)
{
    return holds(file, at, size) ? (acl_bytes){file->contents.data + at, (size_t)size}
                                 : (acl_bytes){0};
}

/* A table starts with the distance back to its directory: two sizes, and each field's place. */
static uint64_t find(acl_flat_table table, int field)
{
    if (!table.at)
        return 0;
    uint64_t directory =
        table.at - (uint64_t)(int64_t)(int32_t)acl_flat_load(table.file, table.at, 4);
    uint64_t entry = 4 + 2 * (uint64_t)field;
    if (entry + 2 > acl_flat_load(table.file, directory, 2))
        return 0;
    uint64_t offset = acl_flat_load(table.file, directory + entry, 2);
    return offset ? table.at + offset : 0;
}

uint64_t acl_flat_unsigned(acl_flat_table table, int field, size_t size, uint64_t fallback)
{
    uint64_t at = find(table, field);
    return at ? acl_flat_load(table.file, at, size) : fallback;
}

int acl_flat_byte(acl_flat_table table, int field)
{
    return (int)acl_flat_unsigned(table, field, 1, 0);
}

int32_t acl_flat_int(acl_flat_table table, int field, int32_t fallback)
{
    return (int32_t)acl_flat_unsigned(table, field, 4, (uint32_t)fallback);
}

float acl_flat_float(acl_flat_table table, int field)
{
    return acl_flat_float_of(acl_flat_unsigned(table, field, 4, 0));
}

acl_flat_table acl_flat_child(acl_flat_table table, int field)
{
    return (acl_flat_table){table.file, follow(table.file, find(table, field))};
}

static acl_flat_vector find_vector(acl_flat_table table, int field, size_t item_size)
{
    uint64_t at = follow(table.file, find(table, field));
    uint64_t count = at ? acl_flat_load(table.file, at, 4) : 0;
    if (count == 0 || !holds(table.file, at + 4, count * item_size))
        return (acl_flat_vector){table.file, 0, 0, item_size};
    return (acl_flat_vector){table.file, at + 4, (size_t)count, item_size};
}

acl_flat_vector acl_flat_list(acl_flat_table table, int field, size_t item_size)
{
    acl_flat_vector vector = find_vector(table, field, item_size);
    if (!acl_flat_spend(table.file, (uint64_t)vector.count * item_size))
        vector.count = 0;
    return vector;
}

acl_bytes acl_flat_bytes(acl_flat_table table, int field)
{
    acl_flat_vector vector = find_vector(table, field, 1);
    return acl_flat_span(table.file, vector.at, vector.count);
}

const char *acl_flat_string(acl_arena *arena, acl_flat_table table, int field)
{
    acl_bytes text = acl_flat_bytes(table, field);
    if (text.size == 0 || !acl_flat_spend(table.file, text.size))
        return "";
    return acl_copy_string(arena, (const char *)text.data, text.size);
}

static uint64_t place_of(acl_flat_vector vector, size_t index)
{
    return index < vector.count ? vector.at + (uint64_t)index * vector.item_size : 0;
}

int64_t acl_flat_int_at(acl_flat_vector vector, size_t index)
{
    uint64_t at = place_of(vector, index);
    uint64_t bits = at ? acl_flat_load(vector.file, at, vector.item_size) : 0;
    return vector.item_size == 4 ? (int32_t)bits : (int64_t)bits;
}

float acl_flat_float_at(acl_flat_vector vector, size_t index)
{
    return acl_flat_float_of((uint64_t)acl_flat_int_at(vector, index));
}

acl_flat_table acl_flat_table_at(acl_flat_vector vector, size_t index)
{
    return (acl_flat_table){vector.file, follow(vector.file, place_of(vector, index))};
}
