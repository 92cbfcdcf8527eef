/* Reductions, softmax and arg_max of quantised tensors, by work-group reduction. */

static inline long reduce_integers(long a, long b, int kind)
{
    return kind == LARGEST ? max(a, b) : kind == SMALLEST ? min(a, b) : a + b;
}

DEFINE_GROUP_REDUCE(group_reduce_integers, long, reduce_integers)

/* `start` is the reduction's identity. */
__kernel void reduce_quantised(READS(x), encoding from, requantisation to, WRITES(y), int kind,
                               int start, float multiplier, LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    REDUCTION_BUFFER(long, exchange);
    const line_share t = FIND_SHARE();

    long total = start;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        total = reduce_integers(total, load_steps(from, x, t.first + place(along, k)), kind);
    total = group_reduce_integers(exchange, t, total, kind);
    if (t.leads)
        store_one(to, y, t.line,
                  kind == LARGEST || kind == SMALLEST
                      ? recoded(from, to, (int)total)
                      : round_steps(to.rule, convert_float(total) * multiplier));
}

/* `powers` are by the distance from a line's largest element. */
__kernel void softmax_quantised(READS(x), encoding from, requantisation to, WRITES(y),
                                READS(powers), float multiplier, LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    INPUT(int, powers);
    REDUCTION_BUFFER(long, exchange);
    const line_share t = FIND_SHARE();

    int largest = INT_MIN;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        largest = max(largest, load_steps(from, x, t.first + k * along.step));
    largest = (int)group_reduce_integers(exchange, t, largest, LARGEST);
    long sum = 0;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        sum += powers[largest - load_steps(from, x, t.first + k * along.step)];
    const float share =
        divide(multiplier, convert_float(group_reduce_integers(exchange, t, sum, SUM)));
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int i = t.first + k * along.step;
        const float power = (float)powers[largest - load_steps(from, x, i)];
        store_one(to, y, i, round_steps(to.rule, power * share));
    }
}

/* An entry has an element in its upper half, and below that what breaks a tie. */
__kernel void arg_max_quantised(READS(x), encoding from, WRITES(y), int index_type, int largest,
                                int last_wins, LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    REDUCTION_BUFFER(long, exchange);
    const line_share t = FIND_SHARE();

    const int flip = last_wins ? 0 : INT_MAX;
    long best = LONG_MIN;
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int steps = load_steps(from, x, t.first + k * along.step);
        best = max(best, upsample(largest ? steps : -steps, (uint)(k ^ flip)));
    }
    best = group_reduce_integers(exchange, t, best, LARGEST);
    if (t.leads)
        store_integer(index_type, y, t.line, (best & INT_MAX) ^ flip);
}
