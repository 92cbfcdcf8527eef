/* Rotary embedding. A work-item makes one element, from its own and its partner's. */

__kernel void rotary(READS(x), READS(cosines), READS(sines), WRITES(y), walk angles, int count,
                     divisor size, int pairs, int interleaved)
{
    INPUT(element, x);
    INPUT(element, cosines);
    INPUT(element, sines);
    OUTPUT(element, y);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    int row = i;
    const int column = take_digit(&row, size);
    real result = LOAD(x + i);
    if (column < 2 * pairs) {
        const bool is_second = interleaved ? column & 1 : column >= pairs;
        const int pair = interleaved ? column >> 1 : column - is_second * pairs;
        const int at = place(angles, row) * pairs + pair, apart = interleaved ? 1 : pairs;
        const real partner = is_second ? LOAD(x + i - apart) : -LOAD(x + i + apart);
        result = result * LOAD(cosines + at) + partner * LOAD(sines + at);
    }
    STORE(y + i, result);
}
