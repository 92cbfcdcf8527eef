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
    for (int seen = 0; seen < keys_for(p, token); seen++) {
        float4 products = 0;
        for (int i = 0; i < p.size; i += 4)
            products += load_part(query, i, p.size, p.in_fours) *
                        load_part(key + seen * p.key.token_stride, i, p.size, p.in_fours);
        const float product = (products.x + products.y) + (products.z + products.w);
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
    const bool is_zero = gives_zeros(total, p, mask, mask_start, token);
#pragma unroll
    for (int i = 0; i < PARTS; i++)
        store_part(result + token * p.result.token_stride, first + 4 * i, p.value_size, p.in_fours,
                   is_zero ? (float4)0 : sums[i] / total);
}
