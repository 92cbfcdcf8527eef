/* Elements as tensor files store them, and their way into the engine's types. */

#include "formats/tensors/stored.h"

#include <stdatomic.h>
#include <string.h>

enum { STORED_BF16 = ACL_TYPE_COUNT };
enum { STRETCH = 32 }; /* compilers vectorise a loop of fixed length */

static const acl_stored_type types[] = {
    [ACL_F32] = {"F32", "f4", 4, ACL_F32},      [ACL_F16] = {"F16", "f2", 2, ACL_F16},
    [ACL_I8] = {"I8", "i1", 1, ACL_I8},         [ACL_U8] = {"U8", "u1", 1, ACL_U8},
    [ACL_I16] = {"I16", "i2", 2, ACL_I16},      [ACL_U16] = {"U16", "u2", 2, ACL_U16},
    [ACL_I32] = {"I32", "i4", 4, ACL_I32},      [ACL_U32] = {"U32", "u4", 4, ACL_U32},
    [ACL_I64] = {"I64", "i8", 8, ACL_I64},      [ACL_BOOL] = {"BOOL", "b1", 1, ACL_BOOL},
    [STORED_BF16] = {"BF16", NULL, 2, ACL_F32}, [ACL_F64] = {"F64", "f8", 8, ACL_F64},
};

const acl_stored_type *acl_stored_type_at(size_t index)
{
    return index < ACL_COUNT(types) ? &types[index] : NULL;
}

const acl_stored_type *acl_stored_packed(unsigned bits, bool is_signed)
{
    static const acl_stored_type packed[2][2] = {
        {{"U2", NULL, 1, ACL_U8, 2}, {"I2", NULL, 1, ACL_I8, 2}},
        {{"U4", NULL, 1, ACL_U8, 4}, {"I4", NULL, 1, ACL_I8, 4}},
    };
    return &packed[bits == 4][is_signed];
}

const acl_stored_type *acl_stored_excess(unsigned bits)
{
    static const acl_stored_type excess[] = {{"U2", NULL, 1, ACL_I8, 2, true},
                                             {"U4", NULL, 1, ACL_I8, 4, true},
                                             {"U8", NULL, 1, ACL_I8, 8, true}};
    return &excess[bits / 4];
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

static void from_bf16(const unsigned char *restrict bytes, size_t count, float *restrict floats)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)(bytes[2 * i] | bytes[2 * i + 1] << 8) << 16;
        memcpy(&floats[i], &bits, sizeof bits);
    }
}

/* Kernels count on 0 and 1, and a file may hold any byte. */
static void from_bool(const unsigned char *bytes, size_t count, unsigned char *flags)
{
    for (size_t i = 0; i < count; i++)
        flags[i] = bytes[i] != 0;
}

static void unpack_pairs(const unsigned char *restrict bytes, unsigned char flip,
                         unsigned char sign, unsigned char *restrict to)
{
    for (size_t i = 0; i < STRETCH / 2; i++) {
        to[2 * i] = (unsigned char)(((bytes[i] & 15) ^ flip) - sign);
        to[2 * i + 1] = (unsigned char)(((bytes[i] >> 4) ^ flip) - sign);
    }
}

/* From element `first` on. */
static void unpack(const acl_stored_type *stored, const unsigned char *bytes, size_t first,
                   size_t count, unsigned char *to)
{
    const unsigned bits = stored->packed_bits, sign = stored->type == ACL_I8 ? 1U << (bits - 1) : 0;
    const unsigned flip = stored->is_excess ? 0 : sign;
    const size_t paired = bits == 4 && first % 2 == 0 ? count - count % STRETCH : 0;
    for (size_t i = 0; i < paired; i += STRETCH)
        unpack_pairs(bytes + (first + i) / 2, (unsigned char)flip, (unsigned char)sign, to + i);
    for (size_t i = paired; i < count; i++) {
        const uint64_t at = (uint64_t)(first + i) * bits;
        const unsigned field = (bytes[at / 8] >> (at % 8)) & ((1U << bits) - 1);
        to[i] = (unsigned char)((field ^ flip) - sign);
    }
}

static bool needs_converting(const acl_stored_type *stored)
{
    return stored != &types[stored->type] || stored->type == ACL_BOOL;
}

static void convert(const acl_stored_type *stored, const unsigned char *bytes, size_t count,
                    void *to)
{
    if (stored == &types[STORED_BF16]) {
        size_t done = 0;
        for (; count - done >= STRETCH; done += STRETCH)
            from_bf16(bytes + 2 * done, STRETCH, (float *)to + done);
        from_bf16(bytes + 2 * done, count - done, (float *)to + done);
    } else if (stored->packed_bits) {
        unpack(stored, bytes, 0, count, to);
    } else if (stored->type == ACL_BOOL) {
        from_bool(bytes, count, to);
    } else {
        memcpy(to, bytes, count * stored->size);
    }
}

static bool is_usable_in_place(const acl_stored_type *stored, const void *bytes)
{
    return !needs_converting(stored) && (uintptr_t)bytes % stored->size == 0;
}

const void *acl_stored_load(acl_arena *arena, const acl_stored_type *stored, bool big_endian,
                            const unsigned char *bytes, size_t count)
{
    static const int64_t nothing = 0;
    if (count == 0)
        return &nothing;
    if (big_endian)
        bytes = swapped(arena, bytes, count, stored->size);
    if (is_usable_in_place(stored, bytes))
        return bytes;
    void *elements = allocate_elements(arena, count, acl_type_size(stored->type));
    convert(stored, bytes, count, elements);
    return elements;
}

/* ---- Lazy constants -------------------------------------------------------------------------- */

/* Validation looks at every index that is a constant. */
static bool may_be_lazy(acl_type type, size_t count)
{
    return count > ACL_SMALL_TENSOR && type != ACL_I32 && type != ACL_I64;
}

bool acl_stored_should_wait(const acl_stored_type *stored, const void *bytes, size_t count)
{
    return may_be_lazy(stored->type, count) && !is_usable_in_place(stored, bytes);
}

typedef struct resident {
    acl_arena *storage;
    const void *data;
} resident;

typedef struct stored_lazy {
    acl_lazy_constant lazy;
    const acl_stored_type *stored;
    const unsigned char *bytes; /* unless they are in a file */
    acl_file *file;
    size_t offset;
    bool may_be_resident;
    resident *_Atomic resident;
} stored_lazy;

static void write_packed(const stored_lazy *self, size_t first, size_t count, unsigned char *to)
{
    const size_t each = 8 / self->stored->packed_bits;
    unsigned char piece[4096];
    for (size_t done = 0, part; done < count; done += part) {
        const size_t at = (first + done) / each, skipped = (first + done) % each;
        part = ACL_MIN(count - done, sizeof piece * each - skipped);
        if (self->file)
            acl_file_copy(self->file, self->offset + at, (skipped + part + each - 1) / each, piece);
        unpack(self->stored, self->file ? piece : self->bytes + at, skipped, part, to + done);
    }
}

static void write_stored(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const stored_lazy *self = (const stored_lazy *)lazy;
    const size_t size = self->stored->size;
    if (self->stored->packed_bits) {
        write_packed(self, first, count, to);
    } else if (!self->file) {
        convert(self->stored, self->bytes + first * size, count, to);
    } else if (!needs_converting(self->stored)) {
        acl_file_copy(self->file, self->offset + first * size, count * size, to);
    } else {
        unsigned char piece[16 * 1024];
        for (size_t done = 0, part; done < count; done += part) {
            part = ACL_MIN(count - done, sizeof piece / size);
            acl_file_copy(self->file, self->offset + (first + done) * size, part * size, piece);
            convert(self->stored, piece, part, (char *)to + done * acl_type_size(lazy->type));
        }
    }
}

const acl_lazy_constant *acl_stored_set_lazy(acl_arena *arena, const acl_stored_type *stored,
                                             const void *bytes)
{
    stored_lazy *self = ACL_NEW(arena, stored_lazy);
    self->lazy =
        (acl_lazy_constant){write_stored, stored->type, .bits = (int)stored->packed_bits % 8};
    self->stored = stored;
    self->bytes = bytes;
    return &self->lazy;
}

/* NULL unless it may have a resident copy. */
static stored_lazy *as_detached(const acl_lazy_constant *lazy)
{
    stored_lazy *self = lazy && lazy->write == write_stored ? (stored_lazy *)lazy : NULL;
    return self && self->may_be_resident ? self : NULL;
}

const void *acl_stored_resident(const acl_lazy_constant *lazy)
{
    stored_lazy *self = as_detached(lazy);
    const resident *copy = self ? atomic_load(&self->resident) : NULL;
    return copy ? copy->data : NULL;
}

void acl_stored_offer(const acl_lazy_constant *lazy, acl_arena *storage, const void *data)
{
    stored_lazy *self = as_detached(lazy);
    if (!self)
        return;
    resident *none = NULL,
             *copy = acl_duplicate(storage, &(resident){storage, data}, 1, sizeof *copy);
    if (atomic_compare_exchange_strong(&self->resident, &none, copy))
        acl_arena_detach(storage);
}

static void release_resident(void *resource)
{
    stored_lazy *self = resource;
    const resident *copy = atomic_load(&self->resident);
    if (copy)
        acl_arena_destroy(copy->storage);
}

static size_t count_of(acl_stored_tensor tensor)
{
    return (size_t)acl_desc_count(tensor.desc);
}

void acl_stored_settle(acl_arena *arena, acl_stored_tensor tensor)
{
    const acl_lazy_constant *lazy = *tensor.lazy;
    if (*tensor.data || !lazy)
        return;
    *tensor.data = acl_stored_resident(lazy);
    if (*tensor.data)
        return;
    acl_arena *storage = acl_arena_child(arena);
    void *data = allocate_elements(storage, count_of(tensor), acl_type_size(lazy->type));
    lazy->write(lazy, 0, count_of(tensor), data);
    acl_stored_offer(lazy, storage, data);
    *tensor.data = data;
}

/* ---- Rows of 4-bit integers ------------------------------------------------------------------ */

acl_integer_range acl_range_of(acl_type type, int bits)
{
    if (bits != 4)
        return (acl_integer_range){acl_type_name(type), acl_type_lowest(type),
                                   acl_type_highest(type)};
    return type == ACL_I8 ? (acl_integer_range){"i4", -8, 7} : (acl_integer_range){"u4", 0, 15};
}

static size_t row_length(const acl_desc *desc)
{
    return desc->rank > 0 ? (size_t)desc->shape[desc->rank - 1] : 1;
}

acl_desc acl_packed_rows_desc(const acl_desc *desc)
{
    acl_desc packed = {ACL_U8, desc->rank};
    for (int axis = 0; axis < desc->rank; axis++)
        packed.shape[axis] = acl_divide_up(desc->shape[axis], axis == desc->rank - 1 ? 2 : 1);
    return packed;
}

acl_named_tensor acl_pack_rows(acl_arena *arena, const acl_named_tensor *integers)
{
    const acl_desc desc = acl_packed_rows_desc(&integers->desc);
    const size_t length = row_length(&integers->desc), count = (size_t)acl_desc_count(&desc);
    unsigned char *packed = acl_allocate_buffer(arena, count), *to = packed;
    for (const unsigned char *row = integers->data; to < packed + count; row += length)
        for (size_t i = 0; i < length; i += 2)
            *to++ = (unsigned char)((row[i] & 15) | (i + 1 < length ? row[i + 1] << 4 : 0));
    return (acl_named_tensor){integers->name, desc, packed};
}

typedef struct unpacked_rows {
    acl_lazy_constant lazy;
    const acl_lazy_constant *bytes;
    size_t length; /* of a row; or of the whole, where rows leave no gaps */
} unpacked_rows;

static void write_unpacked(const acl_lazy_constant *lazy, size_t first, size_t count, void *to)
{
    const unpacked_rows *self = (const unpacked_rows *)lazy;
    unsigned char piece[16 * 1024];
    for (size_t done = 0, part; done < count; done += part) {
        const size_t row = (first + done) / self->length, along = (first + done) % self->length;
        part = ACL_MIN(ACL_MIN(count - done, self->length - along), 2 * sizeof piece - along % 2);
        self->bytes->write(self->bytes, row * ((self->length + 1) / 2) + along / 2,
                           (along % 2 + part + 1) / 2, piece);
        unpack(acl_stored_packed(4, lazy->type == ACL_I8), piece, along % 2, part,
               (unsigned char *)to + done);
    }
}

const acl_lazy_constant *acl_unpacked_rows(acl_arena *arena, const acl_desc *desc,
                                           const acl_named_tensor *packed)
{
    const unpacked_rows self = {
        {write_unpacked, desc->type, .bits = 4},
        packed->data ? acl_stored_set_lazy(arena, &types[ACL_U8], packed->data) : packed->lazy,
        row_length(desc) % 2 ? row_length(desc) : (size_t)acl_desc_count(desc)};
    return acl_duplicate(arena, &self, 1, sizeof self);
}

const acl_lazy_constant *acl_narrow_bytes(acl_arena *arena, acl_type type, const void *bytes)
{
    const stored_lazy self = {{write_stored, type, .bits = 4}, &types[type], bytes};
    return acl_duplicate(arena, &self, 1, sizeof self);
}

/* ---- Letting go of the files' contents ------------------------------------------------------ */

/* What the tensors that cannot be lazy have taken of a file. */
typedef struct copies {
    uint64_t bytes;
    unsigned char *whole;
} copies;

/* Tensors may share their bytes. So that copies stay in proportion to the file, those that would
 * outgrow it point into one copy of it all. */
static const void *copy_of(acl_arena *arena, acl_file *file, copies *made, size_t offset,
                           size_t size)
{
    const size_t file_size = acl_file_bytes(file).size;
    made->bytes += size;
    if (made->bytes <= file_size) {
        void *copy = acl_allocate_buffer(arena, size);
        acl_file_copy(file, offset, size, copy);
        return copy;
    }
    if (!made->whole) {
        made->whole = acl_allocate_buffer(arena, file_size);
        acl_file_copy(file, 0, file_size, made->whole);
    }
    return made->whole + offset;
}

static void detach(acl_arena *arena, acl_file_list files, copies *made, acl_stored_tensor tensor)
{
    stored_lazy *lazy = (stored_lazy *)*tensor.lazy;
    const uintptr_t address = (uintptr_t)(lazy ? lazy->bytes : *tensor.data);
    for (size_t i = 0; i < files.count; i++) {
        const acl_bytes contents = acl_file_bytes(files.items[i]);
        const size_t offset = address - (uintptr_t)contents.data;
        if (offset >= contents.size)
            continue;
        if (!lazy && !may_be_lazy(tensor.desc->type, count_of(tensor))) {
            *tensor.data = copy_of(arena, files.items[i], &made[i], offset,
                                   (size_t)acl_desc_bytes(tensor.desc));
            return;
        }
        acl_file_keep_open(files.items[i]);
        if (!lazy)
            *tensor.lazy = acl_stored_set_lazy(arena, &types[tensor.desc->type], NULL);
        lazy = (stored_lazy *)*tensor.lazy;
        lazy->bytes = *tensor.data = NULL;
        lazy->file = files.items[i];
        lazy->offset = offset;
        break;
    }
    if (lazy && !lazy->may_be_resident) {
        lazy->may_be_resident = true;
        acl_arena_defer(arena, release_resident, lazy);
    }
}

bool acl_stored_detach(acl_arena *arena, const acl_stored_tensor *tensors, size_t count,
                       acl_report *report)
{
    const acl_file_list files = acl_open_files(arena);
    copies *made = ACL_NEW_ARRAY(arena, copies, files.count);
    for (size_t i = 0; i < count; i++)
        detach(arena, files, made, tensors[i]);
    const bool are_unchanged = acl_files_are_unchanged(arena, report);
    acl_files_drop_contents(arena);
    return are_unchanged;
}
