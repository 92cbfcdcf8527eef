/* Reads the flexbuffer in which a custom operator keeps its options, whatever its bytes are. */

#ifndef ACL_FORMATS_TFLITE_FLEXBUFFER_H
#define ACL_FORMATS_TFLITE_FLEXBUFFER_H

#include "formats/tflite/flatbuffer.h"

/* Text, or numbers: one, a flag or a vector. What is none of these has neither. */
typedef struct acl_flex_entry {
    const char *key, *text;
    size_t count;
    const double *floats;
    const int64_t *ints; /* the same numbers, if all were written as integers */
    bool is_vector;
} acl_flex_entry;

typedef ACL_LIST(acl_flex_entry) acl_flex_map;

/* The root's entries; none unless it is a sound map. They are paid for from `file`'s allowance. */
acl_flex_map acl_flex_read(acl_arena *arena, acl_flat_file *file, acl_bytes bytes);
/* NULL unless the key has at least one number. */
const acl_flex_entry *acl_flex_numbers(acl_flex_map map, const char *key);

#endif
