/* Elements as tensor files store them, and their way into the engine's types. */

#ifndef ACL_FORMATS_STORED_H
#define ACL_FORMATS_STORED_H

#include "base/desc.h"

typedef struct acl_stored_type {
    const char *safetensors_name;
    const char *npy_name; /* without the byte order; NULL if NumPy has no such type */
    size_t size;
    acl_type type; /* what it is, or what it is converted to */
} acl_stored_type;

/* NULL past the last. A type's own index is the entry that needs no conversion. */
const acl_stored_type *acl_stored_type_at(size_t index);

/* The elements in `stored->type`, aligned to it: `bytes` itself where that will do, and otherwise a
 * copy in the arena. Never NULL. */
const void *acl_stored_load(acl_arena *arena, const acl_stored_type *stored, bool big_endian,
                            const unsigned char *bytes, size_t count);

/* An unsigned number of up to 8 bytes. */
uint64_t acl_little_endian(const unsigned char *bytes, size_t size);

#endif
