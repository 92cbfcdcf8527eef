/* A stable merge sort that keeps only the first entries of each line. An entry is a long2 of a key
 * and a position, so no two of a line are equal. */

enum { TILE = 1024, WAYS = 4 };

/* A line of `extent` elements is cut into `runs` of `span`. Each is sorted, and has room for its
 * first `kept` entries. */
#define RUNS divisor kept, divisor runs, int span, int extent, int line_stride

static inline bool precedes(long2 a, long2 b)
{
    return a.x < b.x || (a.x == b.x && a.y < b.y);
}

/* Batcher's bitonic sort, of the runs that fill a tile of 12 KiB. The span is a power of two. */
__kernel void sort_runs(READS(x), int type, divisor inner, int run_count, int largest_first,
                        WRITES(entries), RUNS)
{
    INPUT(uchar, x);
    OUTPUT(long2, entries);
    __local long keys[TILE];
    __local int positions[TILE];
    const int item = get_local_id(0), items = get_local_size(0), shift = popcount(span - 1);
    const int first_run = get_group_id(0) * (TILE >> shift);
    const int used = min(run_count - first_run, TILE >> shift) << shift;

    for (int i = item; i < used; i += items) {
        int outer = first_run + (i >> shift);
        const int position = take_digit(&outer, runs) * span + (i & (span - 1));
        const int within = take_digit(&outer, inner);
        long key = LONG_MAX;
        if (position < extent) {
            key = load_key(type, x, (outer * extent + position) * (int)inner.x + within);
            key = largest_first ? ~key : key;
        }
        keys[i] = key;
        positions[i] = position;
    }
    for (int size = 2; size <= span; size *= 2) {
        for (int gap = size / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int pair = item; pair < used / 2; pair += items) {
                /* A block's first round pairs mirror images, so that every block ascends. */
                const int low = 2 * pair - (pair & (gap - 1));
                const int high = low ^ (2 * gap == size ? size - 1 : gap);
                const long2 a = (long2)(keys[low], (long)positions[low]);
                const long2 b = (long2)(keys[high], (long)positions[high]);
                if (precedes(b, a)) {
                    keys[low] = b.x;
                    keys[high] = a.x;
                    positions[low] = (int)b.y;
                    positions[high] = (int)a.y;
                }
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = item; i < used; i += items) {
        int line = first_run + (i >> shift);
        const int run = take_digit(&line, runs), rank = i & (span - 1);
        if (rank < (int)kept.x && positions[i] < extent)
            entries[line * line_stride + run * (int)kept.x + rank] =
                (long2)(keys[i], (long)positions[i]);
    }
}

/* Merges each WAYS runs into one. A work-item finds an entry's new rank, by counting those that
 * precede it in the other runs. */
__kernel void merge_runs(READS(from), WRITES(to), int count, int merged_kept, RUNS)
{
    INPUT(long2, from);
    OUTPUT(long2, to);
    int line = get_global_id(0);
    if (line >= count)
        return;
    int rank = take_digit(&line, kept);
    const int run = take_digit(&line, runs), first_run = run - run % WAYS;
    if (rank >= extent - run * span)
        return;
    from += line * line_stride;
    const long2 entry = from[run * (int)kept.x + rank];
    for (int other = first_run; other < min(first_run + WAYS, (int)runs.x); other++) {
        int low = 0, high = other == run ? 0 : min((int)kept.x, extent - other * span);
        while (low < high && rank + low < merged_kept) {
            const int middle = (low + high) / 2;
            if (precedes(from[other * (int)kept.x + middle], entry))
                low = middle + 1;
            else
                high = middle;
        }
        rank += low;
    }
    if (rank < merged_kept)
        to[line * line_stride + run / WAYS * merged_kept + rank] = entry;
}

/* The results of top_k, as [outer, k, inner]. `type` is an integer type of the elements' size. */
__kernel void take_best(READS(x), int type, READS(entries), int line_stride, WRITES(values),
                        WRITES(indices), int count, divisor inner, divisor k, int extent)
{
    INPUT(uchar, x);
    INPUT(long2, entries);
    OUTPUT(uchar, values);
    OUTPUT(long, indices);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    int outer = i;
    const int within = take_digit(&outer, inner), rank = take_digit(&outer, k);
    const int position = (int)entries[(outer * (int)inner.x + within) * line_stride + rank].y;
    store_integer(type, values, i,
                  load_integer(type, x, (outer * extent + position) * (int)inner.x + within));
    if (indices)
        indices[i] = position;
}
