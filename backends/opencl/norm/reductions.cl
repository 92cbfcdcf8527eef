/* Softmax, normalisation, reductions and arg_max of floats, by work-group reduction. */

__kernel void softmax(READS(x), WRITES(y), int logarithmic, LINES)
{
    INPUT(element, x);
    OUTPUT(element, y);
    REDUCTION_BUFFER(float, exchange);
    const line_share t = FIND_SHARE();

    float largest = -INFINITY, sum = 0;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        largest = fmax(largest, LOAD(x + t.first + k * along.step));
    largest = group_reduce(exchange, t, largest, LARGEST);
    for (int k = t.lane; k < t.extent; k += t.lanes)
        sum += exp(LOAD(x + t.first + k * along.step) - largest);
    sum = group_reduce(exchange, t, sum, SUM);

    const float share = 1 / sum, log_sum = log(sum);
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int at = t.first + k * along.step;
        const float score = LOAD(x + at) - largest;
        STORE(y + at, logarithmic ? score - log_sum : exp(score) * share);
    }
}

/* The mean is taken about the first element, and the variance about the mean, so that nothing
 * cancels. The walks of the weight and the bias start from an element's offset in x. */
__kernel void normalise(READS(x), READS(weight), walk weight_walk, READS(bias), walk bias_walk,
                        WRITES(y), WRITES(means), WRITES(scales), int centres, float epsilon, LINES)
{
    INPUT(element, x);
    INPUT(element, weight);
    INPUT(element, bias);
    OUTPUT(element, y);
    OUTPUT(float, means);
    OUTPUT(float, scales);
    REDUCTION_BUFFER(float, exchange);
    const line_share t = FIND_SHARE();

    const float first = t.extent > 0 ? LOAD(x + t.first) : 0, origin = isfinite(first) ? first : 0;
    float sum = 0, squares = 0;
    for (int k = t.lane; centres && k < t.extent; k += t.lanes)
        sum += LOAD(x + t.first + place(along, k)) - origin;
    sum = group_reduce(exchange, t, sum, SUM);
    const float mean = centres ? origin + sum / extent : 0;
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const float deviation = LOAD(x + t.first + place(along, k)) - mean;
        squares += deviation * deviation;
    }
    const float scale = rsqrt(group_reduce(exchange, t, squares, SUM) / extent + epsilon);

    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int at = t.first + place(along, k);
        const float factor = weight ? LOAD(weight + place(weight_walk, at)) : 1;
        const float shift = bias ? LOAD(bias + place(bias_walk, at)) : 0;
        STORE(y + at, (LOAD(x + at) - mean) * scale * factor + shift);
    }
    if (t.leads && means)
        means[t.line] = mean;
    if (t.leads && scales)
        scales[t.line] = scale;
}

static inline float identity_of(int kind)
{
    return kind == LARGEST ? -INFINITY : kind == SMALLEST ? INFINITY : kind == PRODUCT ? 1 : 0;
}

static inline float term_of(float x, int kind)
{
    return kind == L1 ? fabs(x) : kind > L1 ? x * x : x;
}

static inline float finished(float total, int kind, int terms)
{
    return kind == MEAN ? total / terms : kind == L2 ? sqrt(total) : total;
}

/* With `partials`, the work-groups along the second axis take a part of each line, and leave their
 * totals there as [parts, lines] for reduce_parts. */
__kernel void reduce(READS(x), WRITES(y), WRITES(partials), int kind, LINES)
{
    INPUT(element, x);
    OUTPUT(element, y);
    OUTPUT(float, partials);
    REDUCTION_BUFFER(float, exchange);
    const line_share t = FIND_SHARE();
    const int part = get_group_id(1), stride = t.lanes * get_num_groups(1);

    float total = identity_of(kind);
    for (int k = part * t.lanes + t.lane; k < t.extent; k += stride)
        total = reduce_pair(total, term_of(LOAD(x + t.first + place(along, k)), kind), kind);
    total = group_reduce(exchange, t, total, kind);
    if (t.leads && partials)
        partials[part * line_count + t.line] = total;
    else if (t.leads)
        STORE(y + t.line, finished(total, kind, extent));
}

__kernel void reduce_parts(READS(partials), WRITES(y), int kind, int terms, LINES)
{
    INPUT(float, partials);
    OUTPUT(element, y);
    REDUCTION_BUFFER(float, exchange);
    const line_share t = FIND_SHARE();

    float total = identity_of(kind);
    for (int k = t.lane; k < t.extent; k += t.lanes)
        total = reduce_pair(total, partials[t.first + k * along.step], kind);
    total = group_reduce(exchange, t, total, kind);
    if (t.leads)
        STORE(y + t.line, finished(total, kind, terms));
}

/* A contender is a rank and a position. Ranks order as the numbers do, but NaN is above them all,
 * and the zeros are equal. */
static inline int rank_of(float x, int largest)
{
    const int magnitude = as_int(x) & INT_MAX;
    if (isnan(x))
        return INT_MAX;
    return (as_int(x) < 0) == (largest != 0) ? -magnitude : magnitude;
}

static inline int2 winner(int2 a, int2 b, int last_wins)
{
    if (a.x == b.x)
        return (int2)(a.x, last_wins ? max(a.y, b.y) : min(a.y, b.y));
    return a.x > b.x ? a : b;
}

DEFINE_GROUP_REDUCE(group_reduce_winners, int2, winner)

/* An index takes `words` ints, of which the upper is 0. */
__kernel void arg_max(READS(x), WRITES(y), int words, int largest, int last_wins, LINES)
{
    INPUT(element, x);
    OUTPUT(int, y);
    REDUCTION_BUFFER(int2, exchange);
    const line_share t = FIND_SHARE();

    int2 best = (int2)(INT_MIN, 0);
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int rank = rank_of(LOAD(x + t.first + k * along.step), largest);
        best = winner(best, (int2)(rank, k), last_wins);
    }
    best = group_reduce_winners(exchange, t, best, last_wins);
    if (t.leads)
        y[t.line * words] = best.y;
    if (t.leads && words == 2)
        y[t.line * words + 1] = 0;
}
