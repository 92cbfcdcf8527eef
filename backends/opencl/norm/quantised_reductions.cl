/* Reductions and softmax of quantised tensors, by work-group reduction. */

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
        total = reduce_pair(total, load_steps(from, x, t.first + place(along, k)), kind);
    total = group_reduce(exchange, t, total, kind);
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
    largest = (int)group_reduce(exchange, t, largest, LARGEST);
    long sum = 0;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        sum += powers[largest - load_steps(from, x, t.first + k * along.step)];
    const float share = divide(multiplier, convert_float(group_reduce(exchange, t, sum, SUM)));
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int i = t.first + k * along.step;
        const float power = (float)powers[largest - load_steps(from, x, i)];
        store_one(to, y, i, round_steps(to.rule, power * share));
    }
}
