/* Finds the slice of a tensor that a tuple of indices names, for the gathers and the scatters. */

/* A pick's slice is where `start` takes it, and then a stride on for each step of each index. */
typedef struct indexing {
    divisor tuples; /* picks take them in turn */
    int depth, are_long, unused[2];
    int extents[8], strides[8];
} indexing;

#define INDEXING READS(indices), indexing by, walk start
#define FIND_SLICE(pick, in_range) find_slice(indices, by, start, pick, in_range)

/* A negative index counts from the end, and one out of range is taken as the nearer end. */
__attribute__((always_inline)) static inline int
find_slice(__global const int *indices, indexing by, walk start, int pick, bool *in_range)
{
    int slice = place(start, pick);
    const int first = take_digit(&pick, by.tuples) * by.depth;
    *in_range = true;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        if (i < by.depth) {
            long index =
                by.are_long ? ((__global const long *)indices)[first + i] : indices[first + i];
            index += index < 0 ? by.extents[i] : 0;
            *in_range &= index >= 0 && index < by.extents[i];
            slice += (int)clamp(index, 0L, (long)by.extents[i] - 1) * by.strides[i];
        }
    }
    return slice;
}
