/* Division that is correctly rounded, which OpenCL's need not be. */

/* A finite magnitude other than 0 is (.x / 2^23) * 2^(.y - 127), with .x from 2^23 to 2^24. */
static inline int2 normalised(int magnitude)
{
    if (magnitude >> 23)
        return (int2)((magnitude & 0x7fffff) | 0x800000, magnitude >> 23);
    const int shift = clz(magnitude) - 8;
    return (int2)(magnitude << shift, 1 - shift);
}

static inline float divide(float a, float b)
{
    const int infinity = 0x7f800000, sign = (as_int(a) ^ as_int(b)) & INT_MIN;
    const int top = as_int(a) & INT_MAX, bottom = as_int(b) & INT_MAX;
    if (top > infinity || bottom > infinity || (top == bottom && (top == 0 || top == infinity)))
        return NAN;
    if (top == infinity || bottom == 0)
        return as_float(sign | infinity);
    if (top == 0 || bottom == infinity)
        return as_float(sign);

    int2 n = normalised(top);
    const int2 d = normalised(bottom);
    if (n.x < d.x)
        n = (int2)(2 * n.x, n.y - 1);
    const int exponent = n.y - d.y + 127;
    if (exponent >= 255)
        return as_float(sign | infinity);

    /* The device's quotient is a few units off, so the low 32 bits hold the whole remainder. One
     * more step of division leaves it within one unit, and the rest is exact. */
    int digits = (int)((float)n.x / (float)d.x * 0x1p23f);
    int rest = as_int(((uint)n.x << 23) - (uint)digits * (uint)d.x);
    const int more = (int)rint((float)rest / (float)d.x);
    digits += more;
    rest -= more * d.x;
    if (rest < 0) {
        digits--;
        rest += d.x;
    }

    /* Two more bits: a half, and whether anything follows it. A subnormal drops further ones. */
    digits = 4 * digits + (2 * rest >= d.x ? 2 : 0) + (rest != 0 && 2 * rest != d.x);
    const int dropped = 2 + clamp(1 - exponent, 0, 26);
    const int kept = (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    return as_float(sign | ((max(exponent - 1, 0) << 23) + kept));
}
