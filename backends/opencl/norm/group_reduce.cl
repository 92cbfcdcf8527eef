/* Work-group reduction: several work-items share one line of a tensor, and combine their values
 * through local memory. */

#define LARGEST_GROUP 256
#define CHUNK 16

/* `line_walk` gives where each line starts, and `along` where its elements are from there. */
#define LINES walk line_walk, int line_count, walk along, int extent, int lanes, int by_columns
#define FIND_SHARE() find_share(line_walk, line_count, extent, lanes, by_columns)
/* The local memory of a reduction, declared at the top of a kernel. */
#define REDUCTION_BUFFER(type, name) __local type name[2 * LARGEST_GROUP]

typedef struct line_share {
    int line, first; /* the line's index, and the offset of its first element */
    int extent;      /* 0 past the last line, where work-items only reach the barriers */
    int lane, lanes; /* this work-item takes elements lane, lane + lanes and so on */
    int first_item, item_stride; /* lane k is first_item + k * item_stride */
    bool leads;                  /* this work-item writes the results of which a line has one */
} line_share;

/* Neighbouring work-items read neighbouring elements: of one row, or else of several columns. */
static inline line_share find_share(walk line_walk, int line_count, int extent, int lanes,
                                    int by_columns)
{
    const int item = get_local_id(0), lines = get_local_size(0) / lanes;
    const int index = by_columns ? item % lines : item / lanes;
    line_share t;
    t.line = get_group_id(0) * lines + index;
    t.first = place(line_walk, min(t.line, line_count - 1));
    t.extent = t.line < line_count ? extent : 0;
    t.lane = by_columns ? item / lines : item % lanes;
    t.lanes = lanes;
    t.first_item = by_columns ? index : index * lanes;
    t.item_stride = by_columns ? lines : 1;
    t.leads = t.lane == 0 && t.line < line_count;
    return t;
}

/* Defines a function that reduces the values of the work-items that share a line, and gives each
 * the result. Every work-item of the work-group must call it. Chunks of 16 are reduced first, in
 * one half of the buffer, and then their results in the other; so two barriers are enough, even for
 * calls in a row. */
#define DEFINE_GROUP_REDUCE(name, type, combine)                                                   \
    static inline type name(__local type *exchange, line_share t, type value, int how)             \
    {                                                                                              \
        __local type *values = exchange + t.first_item, *chunks = values + LARGEST_GROUP;          \
        values[t.lane * t.item_stride] = value;                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (t.lane % CHUNK == 0) {                                                                 \
            for (int k = 1; k < min(t.lanes, CHUNK); k++)                                          \
                value = combine(value, values[(t.lane + k) * t.item_stride], how);                 \
            chunks[t.lane * t.item_stride] = value;                                                \
        }                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        value = chunks[0];                                                                         \
        for (int k = CHUNK; k < t.lanes; k += CHUNK)                                               \
            value = combine(value, chunks[k * t.item_stride], how);                                \
        return value;                                                                              \
    }

DEFINE_GROUP_REDUCE(group_reduce, number, reduce_pair)
