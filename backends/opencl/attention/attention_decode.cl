/* Attention for a few queries over many keys. A work-group makes 128 elements of one token of the
 * result, from one split of the keys that it sees.
 *
 * It takes the keys a work-item to each for their scores, and then in rows of 16 work-items, which
 * read the values of 16 keys across. Each row has a softmax of its own until the end. */

#define LANES 16
#define FOURS (2 * LANES)
#define LARGEST_GROUP 256

/* Of the keys that a row or a split has weighed: their largest score, and their total weight. */
typedef float2 softmax;

static inline softmax merge(softmax so_far, float4 *sums, softmax other, float4 other_sums)
{
    const float largest = fmax(so_far.x, other.x), offset = offset_for(largest);
    const float own = exp(so_far.x - offset), others = exp(other.x - offset);
    *sums = *sums * own + other_sums * others;
    return (softmax)(largest, so_far.y * own + other.y * others);
}

/* With more than one split, `partials` gets FOURS sums and then a softmax for each work-group. */
__kernel void attend_to_split(OPERANDS, WRITES(partials), int splits)
{
    __local float scores[LARGEST_GROUP];
    __local float4 row_sums[LARGEST_GROUP / LANES][FOURS];
    __local softmax row_softmax[LARGEST_GROUP / LANES];
    FIND_HEAD();
    OUTPUT(float4, partials);
    const int id = get_local_id(0), group = get_local_size(0), lane = id % LANES, row = id / LANES;
    const int token = get_group_id(0) / splits, split = get_group_id(0) % splits;
    const int first = get_group_id(1) * FOURS * 4, mine = first + 4 * lane;
    const span all = keys_seen(p, length, token);
    const int share = (all.end - all.begin + splits - 1) / splits;
    const int begin = all.begin + split * share, end = min(begin + share, all.end);
    query += token * p.query.token_stride;

    softmax state = (softmax)(-INFINITY, 0);
    float4 low = 0, high = 0;
    for (int first_key = begin; first_key < end; first_key += group) {
        const int seen = first_key + id;
        scores[id] = seen < end ? score_of(product_of(query, key + seen * p.key.token_stride, p), p,
                                           mask, mask_start, token, seen)
                                : -INFINITY;
        barrier(CLK_LOCAL_MEM_FENCE);
        float largest = state.x;
        for (int i = 0; i < LANES; i++)
            largest = fmax(largest, scores[row * LANES + i]);
        const float offset = offset_for(largest), shrink = exp(state.x - offset);
        state = (softmax)(largest, state.y * shrink);
        low *= shrink;
        high *= shrink;
        const int count = min(end - first_key - row * LANES, LANES);
#pragma unroll 4
        for (int i = row * LANES; i < row * LANES + count; i++) {
            __global const element *weighed = value + (first_key + i) * p.value.token_stride;
            const float weight = exp(scores[i] - offset);
            state.y += weight;
            low += weight * load_part(weighed, mine, p.value_size, p.in_fours);
            high += weight * load_part(weighed, mine + 4 * LANES, p.value_size, p.in_fours);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    row_sums[row][lane] = low;
    row_sums[row][LANES + lane] = high;
    if (lane == 0)
        row_softmax[row] = state;
    barrier(CLK_LOCAL_MEM_FENCE);

    partials += ((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) +
                 get_group_id(0)) *
                (FOURS + 1);
    for (int four = id; four < FOURS; four += group) {
        float4 sums = row_sums[0][four];
        softmax whole = row_softmax[0];
        for (int i = 1; i < group / LANES; i++)
            whole = merge(whole, &sums, row_softmax[i], row_sums[i][four]);
        if (splits == 1)
            store_part(result + token * p.result.token_stride, first + 4 * four, p.value_size,
                       p.in_fours, weighted_mean(sums, whole.y, p, mask, mask_start, token, all));
        else
            partials[four] = sums;
        if (splits > 1 && four == 0)
            partials[FOURS] = whole.xyxy;
    }
}

/* A work-item makes four elements. */
__kernel void merge_splits(OPERANDS, READS(partials), int splits, int all_heads)
{
    const int four = get_global_id(0), token = get_global_id(1);
    if (4 * four >= p.value_size || token >= p.queries || get_global_id(2) >= all_heads)
        return;
    FIND_HEAD();
    INPUT(float4, partials);
    const int parts = (p.value_size + 4 * FOURS - 1) / (4 * FOURS);
    partials +=
        ((get_global_id(2) * parts + four / FOURS) * p.queries + token) * splits * (FOURS + 1);
    float4 sums = 0;
    softmax whole = (softmax)(-INFINITY, 0);
    for (int i = 0; i < splits; i++, partials += FOURS + 1)
        whole = merge(whole, &sums, partials[FOURS].xy, partials[four % FOURS]);
    store_part(
        result + token * p.result.token_stride, 4 * four, p.value_size, p.in_fours,
        weighted_mean(sums, whole.y, p, mask, mask_start, token, keys_seen(p, length, token)));
}
