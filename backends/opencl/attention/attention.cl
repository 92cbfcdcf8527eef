/* What the attention kernels share. They make one pass over the keys, with an online softmax: a
 * query keeps the largest score so far, and scales its sums down whenever that grows, so the scores
 * are never stored. */

typedef struct head_layout {
    int start, batch_stride, head_stride, token_stride;
} head_layout;

enum { NO_MASK, MASK_OF_NUMBERS, MASK_OF_BOOLS };

typedef struct problem {
    head_layout query, key, value, mask, result;
    int heads, sharing, queries, keys, size, value_size;
    int mask_kind, mask_key_stride, causal;
    /* Query i sees the keys from i + behind and, if it is causal, those before i + ahead. With
     * `aligns_ends`, i counts from the key at which the first query stands. */
    int behind, ahead, aligns_ends;
    int lengths_are_long;
    int safe_softmax; /* only with a mask */
    int in_fours;     /* both sizes are multiples of four, so every token is aligned */
    float scale, softcap;
} problem;

#define OPERANDS                                                                                   \
    READS(query), READS(key), READS(value), READS(mask), READS(lengths), WRITES(result), problem p

/* Moves each pointer to the head that the third axis of the launch stands for, and finds
 * how many keys its item has. */
#define FIND_HEAD()                                                                                \
    INPUT(element, query);                                                                         \
    INPUT(element, key);                                                                           \
    INPUT(element, value);                                                                         \
    INPUT(uchar, mask);                                                                            \
    INPUT(int, lengths);                                                                           \
    OUTPUT(element, result);                                                                       \
    const int item = (int)get_global_id(2) / p.heads, head = (int)get_global_id(2) % p.heads;      \
    const int mask_start = start_of(p.mask, item, head), length = length_of(p, lengths, item);     \
    query += start_of(p.query, item, head);                                                        \
    key += start_of(p.key, item, head / p.sharing);                                                \
    value += start_of(p.value, item, head / p.sharing);                                            \
    result += start_of(p.result, item, head)

static inline int start_of(head_layout layout, int item, int head)
{
    return layout.start + item * layout.batch_stride + head * layout.head_stride;
}

static inline int length_of(problem p, __global const int *lengths, int item)
{
    if (!lengths)
        return p.keys;
    const long given = p.lengths_are_long ? ((__global const long *)lengths)[item] : lengths[item];
    return (int)clamp(given, 0L, (long)p.keys);
}

/* Elements i to i + 3 of a token, with zeros past its end. */
static inline float4 load_part(__global const element *token, int i, int size, int in_fours)
{
    if (i >= size)
        return 0;
    if (in_fours)
        return LOAD_ALIGNED(4, token + i);
    return (float4)(LOAD(token + i), i + 1 < size ? LOAD(token + i + 1) : 0,
                    i + 2 < size ? LOAD(token + i + 2) : 0, i + 3 < size ? LOAD(token + i + 3) : 0);
}

static inline void store_part(__global element *token, int i, int size, int in_fours, float4 part)
{
    if (in_fours && i < size)
        STORE_ALIGNED(4, token + i, part);
    for (int k = i; !in_fours && k < min(i + 4, size); k++, part = part.yzwx)
        STORE(token + k, part.x);
}

typedef struct span {
    int begin, end;
} span;

/* Before the mask has its say. Neither end falls as the token rises. */
static inline span keys_seen(problem p, int length, int token)
{
    const int place = min(token, p.queries - 1) + (p.aligns_ends ? length - p.queries : 0);
    const int end = p.causal ? clamp(place + p.ahead, 0, length) : length;
    return (span){clamp(place + p.behind, 0, end), end};
}

static inline float product_of(__global const element *query, __global const element *key,
                               problem p)
{
    float4 products = 0;
#pragma unroll 4
    for (int i = 0; i < p.size; i += 4)
        products += load_part(query, i, p.size, p.in_fours) * load_part(key, i, p.size, p.in_fours);
    return (products.x + products.y) + (products.z + products.w);
}

static inline float score_of(float product, problem p, __global const uchar *mask, int mask_start,
                             int token, int seen)
{
    float score = product * p.scale;
    if (p.softcap > 0)
        score = p.softcap * tanh(score / p.softcap);
    if (p.mask_kind == NO_MASK)
        return score;
    const int at = mask_start + token * p.mask.token_stride + seen * p.mask_key_stride;
    if (p.mask_kind == MASK_OF_BOOLS)
        return mask[at] ? score : -INFINITY;
    return score + LOAD((__global const element *)mask + at);
}

/* `total` is that of the weights. A query that sees no key, or only masked ones, gives zeros. */
static inline float4 weighted_mean(float4 sums, float total, problem p, __global const uchar *mask,
                                   int mask_start, int token, span keys)
{
    bool all_masked = (p.safe_softmax || keys.begin == keys.end) && !(total > 0);
    for (int seen = keys.begin; all_masked && seen < keys.end; seen++)
        all_masked = score_of(0, p, mask, mask_start, token, seen) == -INFINITY;
    return all_masked ? (float4)0 : sums / total;
}

/* What is taken from the scores. While every key so far is masked, their weights must be 0. */
static inline float offset_for(float largest)
{
    return largest == -INFINITY ? 0 : largest;
}
