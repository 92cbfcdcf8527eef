/* Elements as tensor files store them, and their way into the engine's types. */

#ifndef ACL_FORMATS_TENSORS_STORED_H
#define ACL_FORMATS_TENSORS_STORED_H

#include "base/os/file.h"
#include "graph/weights.h"

typedef struct acl_stored_type {
    const char *safetensors_name;
    const char *npy_name; /* without the byte order; NULL if NumPy has no such type */
    size_t size;
    acl_type type;        /* what it is, or what it is converted to */
    unsigned packed_bits; /* where a byte holds several, the first in its low bits; or 0 */
    bool is_excess;       /* a packed one is signed, and stored plus half its range */
} acl_stored_type;

/* Unsigned integers of 2, 4 or 8 bits whose middle stands for 0. They are read as i8. */
const acl_stored_type *acl_stored_excess(unsigned bits);

/* NULL past the last. A type's own index is the entry that needs no conversion. */
const acl_stored_type *acl_stored_type_at(size_t index);

/* Integers of 2 or 4 bits, which are widened to bytes. */
const acl_stored_type *acl_stored_packed(unsigned bits, bool is_signed);

/* What integers of a type are called and can hold, where `bits` is 4 or 0 as in a declaration. */
typedef struct acl_integer_range {
    const char *name;
    int64_t lowest, highest;
} acl_integer_range;

acl_integer_range acl_range_of(acl_type type, int bits);

/* How a weights file holds 4-bit integers: as u8, two to a byte with the first in the low half.
 * Each row of the last axis starts a byte, so an odd one ends in an unused half. */
acl_desc acl_packed_rows_desc(const acl_desc *desc);
acl_named_tensor acl_pack_rows(acl_arena *arena, const acl_named_tensor *integers);
/* The i8 or u8 elements of `desc`, from a tensor that holds them so. */
const acl_lazy_constant *acl_unpacked_rows(acl_arena *arena, const acl_desc *desc,
                                           const acl_named_tensor *packed);
/* The same from a byte for each, all of which fit in 4 bits. */
const acl_lazy_constant *acl_narrow_bytes(acl_arena *arena, acl_type type, const void *bytes);

/* The elements in `stored->type`, aligned to it: `bytes` itself where that will do, and otherwise a
 * copy in the arena. Never NULL. */
const void *acl_stored_load(acl_arena *arena, const acl_stored_type *stored, bool big_endian,
                            const unsigned char *bytes, size_t count);

/* Whether so many elements, little-endian, are better left at `bytes` than loaded: they are many,
 * and loading would copy them. */
bool acl_stored_should_wait(const acl_stored_type *stored, const void *bytes, size_t count);
/* A lazy constant that loads little-endian elements, which need no alignment. */
const acl_lazy_constant *acl_stored_set_lazy(acl_arena *arena, const acl_stored_type *stored,
                                             const void *bytes);

/* A constant as a reader left it: with data, or with a lazy constant from acl_stored_set_lazy(). */
typedef struct acl_stored_tensor {
    const acl_desc *desc;
    const void **data;
    const acl_lazy_constant **lazy;
} acl_stored_tensor;

static inline acl_stored_tensor acl_stored_tensor_of(acl_named_tensor *tensor)
{
    return (acl_stored_tensor){&tensor->desc, &tensor->data, &tensor->lazy};
}

/* Ends the parsing of the arena's open files, so that no tensor points into their contents. Small
 * tensors and indices are copied, and the rest become lazy constants that read the file. False if a
 * file has changed meanwhile, which is reported. */
bool acl_stored_detach(acl_arena *arena, const acl_stored_tensor *tensors, size_t count,
                       acl_report *report);

/* A tensor that has been through acl_stored_detach() may have one resident copy, which lasts as
 * long as that arena. These two take any lazy constant, on any thread. The first gives the copy, or
 * NULL. The second offers `data` as the copy; if it is taken, then so is `storage`, which holds it.
 */
const void *acl_stored_resident(const acl_lazy_constant *lazy);
void acl_stored_offer(const acl_lazy_constant *lazy, acl_arena *storage, const void *data);
/* Gives such a tensor its data, if it has none. */
void acl_stored_settle(acl_arena *arena, acl_stored_tensor tensor);

/* An unsigned number of up to 8 bytes. */
uint64_t acl_little_endian(const unsigned char *bytes, size_t size);

#endif
