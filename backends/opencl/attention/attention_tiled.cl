/* Attention in local memory. A work-group of 16 by HEIGHT work-items makes 64 elements of HEIGHT *
 * ROWS tokens of the result, from 64 keys at a time. A work-item holds ROWS by 4 scores and as many
 * sums. */

#define LANES 16
#define SIDE 64
#define QUERIES (HEIGHT * ROWS)
#define PITCH (LANES + 1) /* in fours; it is odd, so that a column lies in all the banks */
#define EACH_ROW(r) UNROLLED (int r = 0; r < ROWS; r++)

/* Elements `first` to `first` + 63 of up to 64 tokens, with zeros where the tensor has none. */
static inline void stage(__local float4 *tile, int count, __global const element *tokens,
                         int stride, int tokens_left, int first, int size, int in_fours)
{
    const int lane = get_local_id(0);
#pragma unroll
    for (int i = 0; i < SIDE / HEIGHT; i++) {
        const int token = i * HEIGHT + get_local_id(1);
        if (i < count / HEIGHT)
            tile[token * PITCH + lane] =
                token < tokens_left
                    ? load_part(tokens + token * stride, first + 4 * lane, size, in_fours)
                    : (float4)0;
    }
}

static inline float add_products(float sum, float4 a, float4 b)
{
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

/* The work-item's keys are 16 apart. */
static inline void multiply(float4 *products, __local const float4 *queries,
                            __local const float4 *keys, int fours)
{
    for (int i = 0; i < fours; i++) {
        const float4 a = keys[i], b = keys[LANES * PITCH + i];
        const float4 c = keys[2 * LANES * PITCH + i], d = keys[3 * LANES * PITCH + i];
        EACH_ROW(r)
        {
            const float4 q = queries[r * PITCH + i], so_far = products[r];
            products[r] = (float4)(add_products(so_far.x, q, a), add_products(so_far.y, q, b),
                                   add_products(so_far.z, q, c), add_products(so_far.w, q, d));
        }
    }
}

static inline void weigh(float4 *sums, __local const float4 *weights, __local const float4 *values,
                         int count)
{
    for (int i = 0; 4 * i < count; i++, values += 4 * PITCH) {
        const float4 a = values[0], b = values[PITCH], c = values[2 * PITCH], d = values[3 * PITCH];
        EACH_ROW(r)
        {
            const float4 w = weights[r * PITCH + i];
            sums[r] = sums[r] + w.x * a + w.y * b + w.z * c + w.w * d;
        }
    }
}

/* For a tile of which a row sees only a part. A weight of 0 would not hide a value that is not
 * finite. */
static inline void weigh_spans(float4 *sums, __local const float4 *weights,
                               __local const float4 *values, const span *spans, int first_key)
{
    const int end = min(spans[ROWS - 1].end - first_key, SIDE);
    for (int i = max(spans[0].begin - first_key, 0); i < end; i++) {
        const float4 value = values[i * PITCH];
        EACH_ROW(r)
        {
            if (first_key + i >= spans[r].begin && first_key + i < spans[r].end)
                sums[r] += ((__local const float *)(weights + r * PITCH))[i] * value;
        }
    }
}

static inline float largest_of(float4 x)
{
    return fmax(fmax(x.x, x.y), fmax(x.z, x.w));
}

static inline float sum_of(float4 x)
{
    return (x.x + x.y) + (x.z + x.w);
}

static inline float seen_score(float product, problem p, __global const uchar *mask, int mask_start,
                               int token, span keys, int seen)
{
    return token < p.queries && seen >= keys.begin && seen < keys.end
               ? score_of(product, p, mask, mask_start, token, seen)
               : -INFINITY;
}

__kernel __attribute__((reqd_work_group_size(LANES, HEIGHT, 1))) void attend_in_tiles(OPERANDS)
{
    /* `tile` holds the keys and then the values. `notes` has a float for each query and lane. */
    __local float4 queries[QUERIES * PITCH], weights[QUERIES * PITCH], tile[SIDE * PITCH];
    __local float4 notes[QUERIES][LANES / 4];
    FIND_HEAD();
    const int lane = get_local_id(0), row = get_local_id(1) * ROWS;
    const int first_query = get_group_id(0) * QUERIES, token = first_query + row;
    const int first_element = get_group_id(1) * SIDE;
    const span top = keys_seen(p, length, first_query);
    const span bottom = keys_seen(p, length, first_query + QUERIES - 1);
    const int keys = bottom.end;
    query += first_query * p.query.token_stride;

    float largest[ROWS], totals[ROWS];
    float4 sums[ROWS];
    span spans[ROWS];
    EACH_ROW(r)
    {
        largest[r] = -INFINITY;
        totals[r] = 0;
        sums[r] = 0;
        spans[r] = keys_seen(p, length, token + r);
    }

    for (int first_key = top.begin; first_key < keys; first_key += SIDE) {
        float4 scores[ROWS] = {0};
        for (int depth = 0; depth < p.size; depth += SIDE) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (first_key == top.begin || p.size > SIDE)
                stage(queries, QUERIES, query, p.query.token_stride, p.queries - first_query, depth,
                      p.size, p.in_fours);
            stage(tile, SIDE, key + first_key * p.key.token_stride, p.key.token_stride,
                  keys - first_key, depth, p.size, p.in_fours);
            barrier(CLK_LOCAL_MEM_FENCE);
            multiply(scores, queries + row * PITCH, tile + lane * PITCH,
                     (min(p.size - depth, SIDE) + 3) / 4);
        }
        EACH_ROW(r)
        {
            const int4 seen = first_key + lane + LANES * (int4)(0, 1, 2, 3);
            scores[r] =
                (float4)(seen_score(scores[r].x, p, mask, mask_start, token + r, spans[r], seen.x),
                         seen_score(scores[r].y, p, mask, mask_start, token + r, spans[r], seen.y),
                         seen_score(scores[r].z, p, mask, mask_start, token + r, spans[r], seen.z),
                         seen_score(scores[r].w, p, mask, mask_start, token + r, spans[r], seen.w));
            ((__local float *)notes[row + r])[lane] = largest_of(scores[r]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        stage(tile, SIDE, value + first_key * p.value.token_stride, p.value.token_stride,
              keys - first_key, first_element, p.value_size, p.in_fours);
        EACH_ROW(r)
        {
            __local const float4 *note = notes[row + r];
            const float4 found = fmax(fmax(note[0], note[1]), fmax(note[2], note[3]));
            const float before = largest[r];
            largest[r] = fmax(before, largest_of(found));
            const float offset = offset_for(largest[r]), shrink = exp(before - offset);
            const float4 mine = exp(scores[r] - offset);
            totals[r] = totals[r] * shrink + sum_of(mine);
            sums[r] *= shrink;
            __local float *shared = (__local float *)(weights + (row + r) * PITCH) + lane;
            shared[0] = mine.x;
            shared[LANES] = mine.y;
            shared[2 * LANES] = mine.z;
            shared[3 * LANES] = mine.w;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (first_key < bottom.begin || top.end < min(first_key + SIDE, keys))
            weigh_spans(sums, weights + row * PITCH, tile + lane, spans, first_key);
        else
            weigh(sums, weights + row * PITCH, tile + lane, min(keys - first_key, SIDE));
    }

    EACH_ROW(r)
    {
        ((__local float *)notes[row + r])[lane] = totals[r];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ROW(r)
    {
        __local const float4 *note = notes[row + r];
        const float total = sum_of((note[0] + note[1]) + (note[2] + note[3]));
        if (token + r < p.queries)
            store_part(result + (token + r) * p.result.token_stride, first_element + 4 * lane,
                       p.value_size, p.in_fours,
                       weighted_mean(sums[r], total, p, mask, mask_start, token + r, spans[r]));
    }
}
