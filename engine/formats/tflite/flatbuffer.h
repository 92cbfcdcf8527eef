/* Reads a flatbuffer in place, whatever its bytes are.
 *
 * Nothing here fails. What is absent reads as its default or as empty. So does what lies outside
 * the file, which is then marked as damaged. */

#ifndef ACL_FORMATS_TFLITE_FLATBUFFER_H
#define ACL_FORMATS_TFLITE_FLATBUFFER_H

#include "base/os/file.h"

typedef struct acl_flat_file {
    acl_bytes contents;
    bool damaged;
    /* How much more may be visited. A small file can point at one part any number of times. */
    uint64_t allowance;
    bool is_overspent; /* that ran out, which counts as damage */
} acl_flat_file;

/* `at` is 0 in a table that is absent. */
typedef struct acl_flat_table {
    acl_flat_file *file;
    uint64_t at;
} acl_flat_table;

/* All its items are within the file. */
typedef struct acl_flat_vector {
    acl_flat_file *file;
    uint64_t at;
    size_t count, item_size;
} acl_flat_vector;

enum { ACL_FLAT_OFFSET = 4 }; /* the size of an item in a vector of tables */

acl_flat_table acl_flat_open(acl_flat_file *file, acl_bytes contents);
/* Takes from the allowance. False if the file is damaged, as it is once that is used up. */
bool acl_flat_spend(acl_flat_file *file, uint64_t amount);
/* Bytes by their place in the file. */
acl_bytes acl_flat_span(acl_flat_file *file, uint64_t at, uint64_t size);
/* An unsigned number of up to 8 bytes, likewise; and the f32 that has such bits. */
uint64_t acl_flat_load(acl_flat_file *file, uint64_t at, size_t size);
float acl_flat_float_of(uint64_t bits);

/* Fields are numbered from 0, in the schema's order. */
uint64_t acl_flat_unsigned(acl_flat_table table, int field, size_t size, uint64_t fallback);
int acl_flat_byte(acl_flat_table table, int field);
int32_t acl_flat_int(acl_flat_table table, int field, int32_t fallback);
float acl_flat_float(acl_flat_table table, int field);
acl_flat_table acl_flat_child(acl_flat_table table, int field);
acl_flat_vector acl_flat_list(acl_flat_table table, int field, size_t item_size);
/* A vector of bytes, which costs nothing of the allowance. */
acl_bytes acl_flat_bytes(acl_flat_table table, int field);
const char *acl_flat_string(acl_arena *arena, acl_flat_table table, int field);

/* Items of 4 and 8 bytes are signed, and smaller ones are not. */
int64_t acl_flat_int_at(acl_flat_vector vector, size_t index);
float acl_flat_float_at(acl_flat_vector vector, size_t index);
acl_flat_table acl_flat_table_at(acl_flat_vector vector, size_t index);

#endif
