/* Softmax, normalisation, reductions and arg_max, by work-group reduction. */

#if !IS_INTEGER
__kernel void softmax(READS(x), WRITES(y), int logarithmic, LINES)
{
    INPUT(element, x);
    OUTPUT(element, y);
    REDUCTION_BUFFER(real, exchange);
    const line_share t = FIND_SHARE();

    real largest = -INFINITY, sum = 0;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        largest = fmax(largest, LOAD(x + t.first + k * along.step));
    largest = group_reduce(exchange, t, largest, LARGEST);
    for (int k = t.lane; k < t.extent; k += t.lanes)
        sum += exp(LOAD(x + t.first + k * along.step) - largest);
    sum = group_reduce(exchange, t, sum, SUM);

    const real share = 1 / sum, log_sum = log(sum);
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int at = t.first + k * along.step;
        const real score = LOAD(x + at) - largest;
        STORE(y + at, logarithmic ? score - log_sum : exp(score) * share);
    }
}

/* The mean is taken about the first element, and the variance about the mean, so that nothing
 * cancels. The walks of the weight and the bias start from an element's offset in x. */
__kernel void normalise(READS(x), READS(weight), walk weight_walk, READS(bias), walk bias_walk,
                        WRITES(y), WRITES(means), WRITES(scales), int centres, real epsilon, LINES)
{
    INPUT(element, x);
    INPUT(element, weight);
    INPUT(element, bias);
    OUTPUT(element, y);
    OUTPUT(float, means);
    OUTPUT(float, scales);
    REDUCTION_BUFFER(real, exchange);
    const line_share t = FIND_SHARE();

    const real first = t.extent > 0 ? LOAD(x + t.first) : 0, origin = isfinite(first) ? first : 0;
    real sum = 0, squares = 0;
    for (int k = t.lane; centres && k < t.extent; k += t.lanes)
        sum += LOAD(x + t.first + place(along, k)) - origin;
    sum = group_reduce(exchange, t, sum, SUM);
    const real mean = centres ? origin + sum / extent : 0;
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const real deviation = LOAD(x + t.first + place(along, k)) - mean;
        squares += deviation * deviation;
    }
    const real scale = rsqrt(group_reduce(exchange, t, squares, SUM) / extent + epsilon);

    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int at = t.first + place(along, k);
        const real factor = weight ? LOAD(weight + place(weight_walk, at)) : 1;
        const real shift = bias ? LOAD(bias + place(bias_walk, at)) : 0;
        STORE(y + at, (LOAD(x + at) - mean) * scale * factor + shift);
    }
    if (t.leads && means)
        means[t.line] = mean;
    if (t.leads && scales)
        scales[t.line] = scale;
}

/* A line of zeros stays so. */
__kernel void lp_norm(READS(x), WRITES(y), int p, real least, LINES)
{
    INPUT(element, x);
    OUTPUT(element, y);
    REDUCTION_BUFFER(real, exchange);
    const line_share t = FIND_SHARE();

    /* Squares are taken of fractions of the largest, so that they neither overflow nor vanish. */
    real largest = 0, sum = 0;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        largest = fmax(largest, fabs(LOAD(x + t.first + k * along.step)));
    largest = group_reduce(exchange, t, largest, LARGEST);
    const real unit = largest > 0 && isfinite(largest) ? largest : 1;
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const real size = fabs(LOAD(x + t.first + k * along.step)) / unit;
        sum += p == 1 ? size : size * size;
    }
    sum = group_reduce(exchange, t, sum, SUM);

    const real units = p == 1 ? sum : sqrt(sum);
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int at = t.first + k * along.step;
        const real value = LOAD(x + at);
        STORE(y + at, units * unit < least ? value / least : units == 0 ? 0 : value / unit / units);
    }
}

/* A work-item to each element of [outer, channels, inner]. */
__kernel void lrn(READS(x), WRITES(y), int count, divisor inner, divisor channels, int before,
                  int after, real bias, real scale, real beta)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    int rest = quotient(i, inner);
    const int channel = take_digit(&rest, channels);
    real squares = 0;
    for (int k = -min(before, channel); k <= min(after, (int)channels.x - 1 - channel); k++) {
        const real neighbour = LOAD(x + i + k * (int)inner.x);
        squares += neighbour * neighbour;
    }
    STORE(y + i, LOAD(x + i) / pow(bias + scale * squares, beta));
}
#endif

static inline number term_of(number x, int kind)
{
    return kind == L1 ? MAGNITUDE(x) : kind > L1 ? TIMES(x, x) : x;
}

static inline number finished(number total, int kind, int terms)
{
#if IS_INTEGER
    return kind == MEAN && terms > 0 ? total / terms : total;
#else
    return kind == MEAN ? total / terms : kind == L2 ? sqrt(total) : total;
#endif
}

/* With `partials`, the work-groups along the second axis take a part of each line, and leave their
 * totals there as [parts, lines] for reduce_parts. */
__kernel void reduce(int type, READS(x), WRITES(y), WRITES(partials), int kind, number identity,
                     LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    OUTPUT(number, partials);
    REDUCTION_BUFFER(number, exchange);
    const line_share t = FIND_SHARE();
    const int part = get_group_id(1), stride = t.lanes * get_num_groups(1);

    number total = identity;
    for (int k = part * t.lanes + t.lane; k < t.extent; k += stride)
        total = reduce_pair(total, term_of(LOAD_NUMBER(x, t.first + place(along, k)), kind), kind);
    total = group_reduce(exchange, t, total, kind);
    if (t.leads && partials)
        partials[part * line_count + t.line] = total;
    else if (t.leads)
        STORE_NUMBER(y, t.line, finished(total, kind, extent));
}

__kernel void reduce_parts(int type, READS(partials), WRITES(y), int kind, number identity,
                           int terms, LINES)
{
    INPUT(number, partials);
    OUTPUT(uchar, y);
    REDUCTION_BUFFER(number, exchange);
    const line_share t = FIND_SHARE();

    number total = identity;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        total = reduce_pair(total, partials[t.first + k * along.step], kind);
    total = group_reduce(exchange, t, total, kind);
    if (t.leads)
        STORE_NUMBER(y, t.line, finished(total, kind, terms));
}

/* A contender is a rank and a position. */
static inline long2 winner(long2 a, long2 b, int last_wins)
{
    if (a.x == b.x)
        return (long2)(a.x, last_wins ? max(a.y, b.y) : min(a.y, b.y));
    return a.x > b.x ? a : b;
}

DEFINE_GROUP_REDUCE(group_reduce_winners, long2, winner)

/* NaN wins in both directions. */
__kernel void arg_max(int type, READS(x), WRITES(y), int index_type, int largest, int last_wins,
                      LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    REDUCTION_BUFFER(long2, exchange);
    const line_share t = FIND_SHARE();

    long2 best = (long2)(LONG_MIN, last_wins ? 0 : INT_MAX);
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const long key = load_key(KNOWN(type), x, t.first + k * along.step);
        const long rank = largest || (!IS_INTEGER && key == LONG_MAX) ? key : ~key;
        best = winner(best, (long2)(rank, (long)k), last_wins);
    }
    best = group_reduce_winners(exchange, t, best, last_wins);
    if (t.leads)
        store_integer(index_type, y, t.line, best.y);
}
