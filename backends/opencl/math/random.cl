/* Random numbers as engine/ops/math/random.h states them, two to a work-item. */

/* Draw `index` of the generator of engine/base/random.h. */
static inline ulong bits_at(ulong state, int index)
{
    ulong mixed = state + (ulong)(index + 1) * 0x9e3779b97f4a7c15UL;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9UL;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebUL;
    return mixed ^ (mixed >> 31);
}

static inline real fraction_at(ulong state, int index)
{
    const int digits = IS_F64 ? 53 : 24;
    return ldexp((real)(bits_at(state, index) >> (64 - digits)), -digits);
}

/* `a` and `b` are the mean and the deviation, or the ends of the range. */
__kernel void draw(ulong seed, ulong stream, int is_normal, real a, real b, WRITES(y), int count)
{
    OUTPUT(element, y);
    const int first = get_global_id(0) * 2;
    const ulong state = bits_at(bits_at(seed, 0) ^ stream, 0);
    const real2 fractions = (real2)(fraction_at(state, first), fraction_at(state, first + 1));
    real2 pair;
    if (is_normal)
        pair = a + b * sqrt(-2 * log(1 - fractions.x)) *
                       (real2)(cospi(2 * fractions.y), sinpi(2 * fractions.y));
    else /* b - a could overflow */
        pair = fmax(fma(fractions, (real2)b, fma(fractions, (real2)(-a), (real2)a)), a);

    for (int i = first; i < min(first + 2, count); i++, pair = pair.yx) {
        STORE(y + i, pair.x);
        if (!is_normal && LOAD(y + i) >= b)
            STORE(y + i, a);
    }
}
