/* The scatters. The picks are sorted by their slices, so that one work-item makes all the updates
 * of an element, in their order. The result starts as a copy of the operand. */

enum { NOWHERE = INT_MAX, REPLACE = -1 };

__kernel void find_slices(int type, INDEXING, WRITES(slices), int picks)
{
    INPUT(int, indices);
    OUTPUT(int, slices);
    const int pick = get_global_id(0);
    if (pick >= picks)
        return;
    bool in_range;
    const int slice = FIND_SLICE(pick, &in_range);
    slices[pick] = in_range ? slice : NOWHERE;
}

#if IS_INTEGER
/* A mean that is rounded down is summed as quotients and remainders, which cannot overflow. */
static inline long2 divided_down(long term, int terms)
{
    const long rest = term % terms;
    return (long2)(term / terms - (rest < 0), rest < 0 ? rest + terms : rest);
}
#endif

/* A work-item to each element of the updates, in the order of sort.cl's `entries`. `kind` is a
 * reduction, or REPLACE. */
__kernel void update_slices(int type, READS(entries), READS(updates), WRITES(y), int picks,
                            divisor inner, int kind)
{
    INPUT(long2, entries);
    INPUT(uchar, updates);
    OUTPUT(uchar, y);
    int first = get_global_id(0);
    const int within = take_digit(&first, inner);
    if (first >= picks || entries[first].x == NOWHERE)
        return;
    const int slice = (int)entries[first].x, target = slice * (int)inner.x + within;
#define UPDATE(entry) LOAD_NUMBER(updates, (int)entries[entry].y *(int)inner.x + within)
    if (kind == REPLACE) {
        if (first + 1 == picks || entries[first + 1].x != slice)
            STORE_NUMBER(y, target, UPDATE(first));
        return;
    }
    if (first > 0 && entries[first - 1].x == slice)
        return;

    number total = LOAD_NUMBER(y, target);
    int end = first;
    for (; end < picks && entries[end].x == slice; end++) {
        total = reduce_pair(total, UPDATE(end), kind);
        if (KNOWN(type) == F16 && kind != MEAN) { /* each update is rounded */
            STORE_NUMBER(y, target, total);
            total = LOAD_NUMBER(y, target);
        }
    }
    if (kind == MEAN) {
        const int terms = end - first + 1;
#if IS_INTEGER
        ulong2 sums = as_ulong2(divided_down(LOAD_NUMBER(y, target), terms));
        for (int entry = first; entry < end; entry++)
            sums += as_ulong2(divided_down(UPDATE(entry), terms));
        total = as_long(sums.x + sums.y / terms);
#else
        total /= terms;
#endif
    }
    STORE_NUMBER(y, target, total);
}
