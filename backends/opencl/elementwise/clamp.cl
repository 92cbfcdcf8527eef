/* The clamps that are no activation: of integers, and to bounds that are operands. */

/* NaN stays NaN, and where the bounds cross the upper one wins. */
__kernel void clamp_each(int type, READS(x), READS(lows), number low, READS(highs), number high,
                         WRITES(y), int count)
{
    INPUT(uchar, x);
    INPUT(uchar, lows);
    INPUT(uchar, highs);
    OUTPUT(uchar, y);
    low = lows ? LOAD_NUMBER(lows, 0) : low;
    high = highs ? LOAD_NUMBER(highs, 0) : high;
    FOR_EACH_OF_FOUR(i, count)
    {
        const number value = LOAD_NUMBER(x, i), raised = value < low ? low : value;
        STORE_NUMBER(y, i, raised > high ? high : raised);
    }
}
