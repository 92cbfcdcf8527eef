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
    int safe_softmax; /* only with a mask */
    int in_fours;     /* both sizes are multiples of four, so every token is aligned */
    float scale;
} problem;

#define OPERANDS READS(query), READS(key), READS(value), READS(mask), WRITES(result), problem p

/* Moves each pointer to the head that the third axis of the launch stands for. */
#define FIND_HEAD()                                                                                \
    INPUT(element, query);                                                                         \
    INPUT(element, key);                                                                           \
    INPUT(element, value);                                                                         \
    INPUT(uchar, mask);                                                                            \
    OUTPUT(element, result);                                                                       \
    const int item = (int)get_global_id(2) / p.heads, head = (int)get_global_id(2) % p.heads;      \
    const int mask_start = start_of(p.mask, item, head);                                           \
    query += start_of(p.query, item, head);                                                        \
    key += start_of(p.key, item, head / p.sharing);                                                \
    value += start_of(p.value, item, head / p.sharing);                                            \
    result += start_of(p.result, item, head)

static inline int start_of(head_layout layout, int item, int head)
{
    return layout.start + item * layout.batch_stride + head * layout.head_stride;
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

/* How many keys a query sees. */
static inline int keys_for(problem p, int token)
{
    return p.causal ? min(token + 1, p.keys) : p.keys;
}

static inline float score_of(float product, problem p, __global const uchar *mask, int mask_start,
                             int token, int seen)
{
    const float score = product * p.scale;
    if (p.mask_kind == NO_MASK)
        return score;
    const int at = mask_start + token * p.mask.token_stride + seen * p.mask_key_stride;
    if (p.mask_kind == MASK_OF_BOOLS)
        return mask[at] ? score : -INFINITY;
    return score + LOAD((__global const element *)mask + at);
}

/* Whether a query gives zeros, as its keys are all masked. `total` is that of its weights. */
static inline bool gives_zeros(float total, problem p, __global const uchar *mask, int mask_start,
                               int token)
{
    bool all_masked = p.safe_softmax && !(total > 0);
    for (int seen = 0; all_masked && seen < keys_for(p, token); seen++)
        all_masked = score_of(0, p, mask, mask_start, token, seen) == -INFINITY;
    return all_masked;
}

/* What is taken from the scores. While every key so far is masked, their weights must be 0. */
static inline float offset_for(float largest)
{
    return largest == -INFINITY ? 0 : largest;
}
