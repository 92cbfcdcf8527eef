/* Strided and broadcast indexing: finds the elements of a tensor, one or four at a time. */

#define MOST_INNER_AXES 7

/* An index is a number with a digit for each axis, and each digit has a stride. */
typedef struct walk {
    int inner_axes, outer_stride;
    int step;     /* the stride of the innermost axis */
    int in_fours; /* four indices from a multiple of four differ along that axis alone */
    divisor extents[MOST_INNER_AXES]; /* the innermost first */
    int strides[MOST_INNER_AXES + 1]; /* the last is padding */
} walk;

/* Inlined and unrolled, so that the walk stays among the arguments and is not copied to memory. */
__attribute__((always_inline)) static inline int place(walk w, int index)
{
    if (w.inner_axes == 0)
        return index * w.outer_stride;
    int offset = 0;
#pragma unroll
    for (int i = 0; i < MOST_INNER_AXES; i++)
        if (i < w.inner_axes)
            offset += take_digit(&index, w.extents[i]) * w.strides[i];
    return offset + index * w.outer_stride;
}

/* In the functions below i is a multiple of four that is less than `count`. Lanes past the end
 * repeat the last element, and are not stored. */

static inline real4 gather_four(__global const element *x, int4 at)
{
    return (real4)(LOAD(x + at.x), LOAD(x + at.y), LOAD(x + at.z), LOAD(x + at.w));
}

static inline int4 four_indices(int i, int count)
{
    return min(i + (int4)(0, 1, 2, 3), (int4)(count - 1));
}

static inline real4 load_four(__global const element *x, int i, int count)
{
    return i + 4 <= count ? LOAD_ALIGNED(4, x + i) : gather_four(x, four_indices(i, count));
}

/* For a broadcast, whose step is 0 or 1. */
__attribute__((always_inline)) static inline real4 broadcast_four(__global const element *x, walk w,
                                                                  int i, int count)
{
    const int first = place(w, i);
    if (w.in_fours && i + 4 <= count)
        return w.step ? LOAD_ALIGNED(4, x + first) : (real4)LOAD(x + first);
    const int4 at = four_indices(i, count);
    return gather_four(x, (int4)(first, place(w, at.y), place(w, at.z), place(w, at.w)));
}

static inline void store_four(__global element *y, int i, int count, real4 values)
{
    if (i + 4 <= count) {
        STORE_ALIGNED(4, y + i, values);
        return;
    }
    STORE(y + i, values.x);
    if (i + 1 < count)
        STORE(y + i + 1, values.y);
    if (i + 2 < count)
        STORE(y + i + 2, values.z);
}
