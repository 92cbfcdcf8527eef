/* Statistics of the lines of a quantised tensor: reductions, softmax and arg_max. */

static inline long fold_integers(long a, long b, int kind)
{
    return kind == LARGEST ? max(a, b) : kind == SMALLEST ? min(a, b) : a + b;
}

DEFINE_POOL(pool_integers, long, fold_integers)

/* `start` is the outcome of no elements. */
__kernel void reduce_steps(READS(x), encoding from, outcome to, WRITES(y), int kind, int start,
                           float multiplier, LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    BOARD(long, board);
    const team t = JOIN_TEAM();

    long total = start;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        total = fold_integers(total, load_steps(from, x, t.first + place(along, k)), kind);
    total = pool_integers(board, t, total, kind);
    if (t.leads)
        store_one(to, y, t.line,
                  kind == LARGEST || kind == SMALLEST
                      ? recoded(from, to, (int)total)
                      : round_steps(to.rule, convert_float(total) * multiplier));
}

/* `powers` are by the distance from a line's largest element. */
__kernel void softmax_steps(READS(x), encoding from, outcome to, WRITES(y), READS(powers),
                            float multiplier, LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    INPUT(int, powers);
    BOARD(long, board);
    const team t = JOIN_TEAM();

    int largest = INT_MIN;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        largest = max(largest, load_steps(from, x, t.first + k * along.step));
    largest = (int)pool_integers(board, t, largest, LARGEST);
    long sum = 0;
    for (int k = t.lane; k < t.extent; k += t.lanes)
        sum += powers[largest - load_steps(from, x, t.first + k * along.step)];
    const float share = divide(multiplier, convert_float(pool_integers(board, t, sum, SUM)));
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int i = t.first + k * along.step;
        const float power = (float)powers[largest - load_steps(from, x, i)];
        store_one(to, y, i, round_steps(to.rule, power * share));
    }
}

/* An entry has an element in its upper half, and below that what breaks a tie. */
__kernel void arg_max_steps(READS(x), encoding from, WRITES(y), int index_type, int largest,
                            int last_wins, LINES)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    BOARD(long, board);
    const team t = JOIN_TEAM();

    const int flip = last_wins ? 0 : INT_MAX;
    long best = LONG_MIN;
    for (int k = t.lane; k < t.extent; k += t.lanes) {
        const int steps = load_steps(from, x, t.first + k * along.step);
        best = max(best, upsample(largest ? steps : -steps, (uint)(k ^ flip)));
    }
    best = pool_integers(board, t, best, LARGEST);
    if (t.leads)
        store_integer(index_type, y, t.line, (best & INT_MAX) ^ flip);
}
