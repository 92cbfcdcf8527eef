/* Elements as tensor files store them, and their way into the engine's types. */

#include "formats/stored.h"

#include <string.h>

enum { STORED_BF16 = ACL_TYPE_COUNT, STORED_F64 };

static const acl_stored_type types[] = {
    [ACL_F32] = {"F32", "f4", 4, ACL_F32},      [ACL_F16] = {"F16", "f2", 2, ACL_F16},
    [ACL_I8] = {"I8", "i1", 1, ACL_I8},         [ACL_U8] = {"U8", "u1", 1, ACL_U8},
    [ACL_I16] = {"I16", "i2", 2, ACL_I16},      [ACL_U16] = {"U16", "u2", 2, ACL_U16},
    [ACL_I32] = {"I32", "i4", 4, ACL_I32},      [ACL_U32] = {"U32", "u4", 4, ACL_U32},
    [ACL_I64] = {"I64", "i8", 8, ACL_I64},      [ACL_BOOL] = {"BOOL", "b1", 1, ACL_BOOL},
    [STORED_BF16] = {"BF16", NULL, 2, ACL_F32}, [STORED_F64] = {"F64", "f8", 8, ACL_F32},
};

const acl_stored_type *acl_stored_type_at(size_t index)
{
    return index < ACL_COUNT(types) ? &types[index] : NULL;
}

uint64_t acl_little_endian(const unsigned char *bytes, size_t size)
{
    uint64_t number = 0;
    while (size > 0)
        number = number << 8 | bytes[--size];
    return number;
}

static void *allocate_elements(acl_arena *arena, size_t count, size_t size)
{
    if (count > SIZE_MAX / size)
        acl_out_of_memory();
    return acl_allocate_buffer(arena, count * size);
}

static const unsigned char *swapped(acl_arena *arena, const unsigned char *bytes, size_t count,
                                    size_t size)
{
    unsigned char *copy = allocate_elements(arena, count, size);
    for (size_t i = 0; i < count * size; i++)
        copy[i] = bytes[i ^ (size - 1)];
    return copy;
}

static const void *from_bf16(acl_arena *arena, const unsigned char *bytes, size_t count)
{
    float *floats = allocate_elements(arena, count, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)(bytes[2 * i] | bytes[2 * i + 1] << 8) << 16;
        memcpy(&floats[i], &bits, sizeof bits);
    }
    return floats;
}

static const void *from_f64(acl_arena *arena, const unsigned char *bytes, size_t count)
{
    float *floats = allocate_elements(arena, count, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        double number;
        memcpy(&number, bytes + i * sizeof number, sizeof number);
        floats[i] = (float)number;
    }
    return floats;
}

/* Kernels count on 0 and 1, and a file may hold any byte. */
static const void *from_bool(acl_arena *arena, const unsigned char *bytes, size_t count)
{
    unsigned char *flags = allocate_elements(arena, count, 1);
    for (size_t i = 0; i < count; i++)
        flags[i] = bytes[i] != 0;
    return flags;
}

const void *acl_stored_load(acl_arena *arena, const acl_stored_type *stored, bool big_endian,
                            const unsigned char *bytes, size_t count)
{
    static const int64_t nothing = 0;
    if (count == 0)
        return &nothing;
    if (big_endian)
        bytes = swapped(arena, bytes, count, stored->size);
    if (stored == &types[STORED_BF16])
        return from_bf16(arena, bytes, count);
    if (stored == &types[STORED_F64])
        return from_f64(arena, bytes, count);
    if (stored->type == ACL_BOOL)
        return from_bool(arena, bytes, count);
    if ((uintptr_t)bytes % stored->size == 0)
        return bytes;
    return memcpy(allocate_elements(arena, count, stored->size), bytes, count * stored->size);
}
