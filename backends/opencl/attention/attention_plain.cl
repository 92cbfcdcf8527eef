/* Attention without local memory. */

#define PARTS 8

/* A work-item makes 32 elements of one token of the result, in as many registers. */
__kernel void attend_plainly(OPERANDS, int all_heads)
{
    const int token = get_global_id(0), first = get_global_id(1) * PARTS * 4;
    if (token >= p.queries || first >= p.value_size || get_global_id(2) >= all_heads)
        return;
    FIND_HEAD();
    query += token * p.query.token_stride;

    float largest = -INFINITY, total = 0;
    float4 sums[PARTS] = {0};
    const span keys = keys_seen(p, length, token);
    for (int seen = keys.begin; seen < keys.end; seen++) {
        const float product = product_of(query, key + seen * p.key.token_stride, p);
        const float score = score_of(product, p, mask, mask_start, token, seen);
        if (score > largest) {
            const float shrink = exp(largest - score);
            largest = score;
            total *= shrink;
#pragma unroll
            for (int i = 0; i < PARTS; i++)
                sums[i] *= shrink;
        }
        const float weight = exp(score - offset_for(largest));
        total += weight;
#pragma unroll
        for (int i = 0; i < PARTS; i++)
            sums[i] += weight * load_part(value + seen * p.value.token_stride, first + 4 * i,
                                          p.value_size, p.in_fours);
    }
#pragma unroll
    for (int i = 0; i < PARTS; i++)
        store_part(result + token * p.result.token_stride, first + 4 * i, p.value_size, p.in_fours,
                   weighted_mean(sums[i], total, p, mask, mask_start, token, keys));
}
