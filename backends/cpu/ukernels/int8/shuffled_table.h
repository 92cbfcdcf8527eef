/* A table of 256 bytes, for a vector layer that can only look in rows of 16. The layer provides:
 *
 *   bytes_load_row(from)          16 bytes, repeated along the vector
 *   bytes_shuffle(row, indices)   what an index's low 4 bits find, or 0 if it is negative
 *   bytes_fall_by_row(indices)    each less 16, as a signed byte that saturates */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_SHUFFLED_TABLE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_SHUFFLED_TABLE_H

#define BYTES_LOOK_UP

/* In each half of the table, a row is held XORed with the one before. An index that falls by 16 at
 * each row then gathers those up to its own, and all but that one cancel. */
typedef struct bytes_table {
    vec_bytes rows[16];
} bytes_table;

static inline void bytes_load_table(const uint8_t *table, bytes_table *loaded)
{
    vec_bytes previous = {0};
    for (size_t i = 0; i < 16; i++) {
        const vec_bytes row = bytes_load_row(table + 16 * i);
        loaded->rows[i] = i % 8 ? row ^ previous : row;
        previous = row;
    }
}

static inline vec_bytes bytes_look_up(const bytes_table *loaded, vec_bytes x)
{
    vec_bytes indices[2] = {x, x ^ 0x80};
    vec_bytes y = {0};
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++) {
        y ^= bytes_shuffle(loaded->rows[i], indices[i / 8]);
        indices[i / 8] = bytes_fall_by_row(indices[i / 8]);
    }
    return y;
}

#endif
