/* The discrete Fourier transform, in passes over complex lines, with a work-item to each number. */

enum { RUN = 8 };

static inline real2 times(real2 a, real2 b)
{
    return (real2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* exp(i pi n / d), for n from 0 to 2 d. The angle is taken the short way, where it is more exact.
 */
static inline real2 root_of_unity(long n, long d, int sign)
{
    const real half_turns = (real)(n > d ? n - 2 * d : n) / d;
    return (real2)(cospi(half_turns), sign * sinpi(half_turns));
}

static inline real2 chirp(int j, int length, int sign)
{
    return root_of_unity((long)j * j % (2L * length), length, sign);
}

/* `sizes` are the transform's length, the extent of x's lines, the parts of its numbers, and the
 * sign of the chirp, or 0. The line after the last is the chirp's conjugate, wrapped around. In
 * half a spectrum, a frequency also stands for its mirror image. */
__kernel void fft_load(READS(x), WRITES(to), int count, divisor room, divisor inner, int4 sizes,
                       int lines, int read_extent, int is_half)
{
    INPUT(element, x);
    OUTPUT(real2, to);
    const int i = get_global_id(0), length = sizes.x, parts = sizes.z, sign = sizes.w;
    if (i >= count)
        return;
    int line = i;
    const int j = take_digit(&line, room), distance = min(j, (int)room.x - j);
    real2 value = 0;
    if (line == lines && distance < length) {
        value = chirp(distance, length, -sign) / (real)room.x;
    } else if (line < lines && j < read_extent) {
        const int within = take_digit(&line, inner);
        const int at = ((line * sizes.y + j) * (int)inner.x + within) * parts;
        const bool has_mirror = j > 0 && 2 * j != length;
        value.x = LOAD(x + at);
        value.y = parts == 2 && (has_mirror || !is_half) ? LOAD(x + at + 1) : 0;
        value *= (real)(is_half && has_mirror ? 2 : 1);
        value = sign ? times(value, chirp(j, length, sign)) : value;
    }
    to[i] = value;
}

/* Joins each `radix` transforms of length `done`, which lie `stride` apart. Horner's rule
 * multiplies the error of a root by the count of terms, so it takes only a RUN of them. */
__kernel void fft_pass(READS(from), WRITES(to), int count, divisor length, divisor done,
                       divisor radix, int stride, int sign)
{
    INPUT(real2, from);
    OUTPUT(real2, to);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    int line = i;
    int block = take_digit(&line, length);
    const int within = take_digit(&block, done), digit = take_digit(&block, radix);
    const int turn = 2 * (digit * done.x + within), order = done.x * radix.x;
    from += line * (int)length.x + block * (int)done.x + within;
    real2 sum = 0;
    for (int first = 0; first < (int)radix.x; first += RUN) {
        const real2 root = root_of_unity(turn, order, sign);
        int term = min(first + RUN, (int)radix.x) - 1;
        real2 run = from[term * stride];
        while (term-- > first)
            run = times(run, root) + from[term * stride];
        sum +=
            first ? times(run, root_of_unity((long)turn * first % (2L * order), order, sign)) : run;
    }
    to[i] = sum;
}

/* By the line after the last. */
__kernel void fft_multiply(READS(from), WRITES(to), int count, divisor length)
{
    INPUT(real2, from);
    OUTPUT(real2, to);
    const int i = get_global_id(0);
    int line = i;
    if (i < count)
        to[i] = times(from[i], from[count + take_digit(&line, length)]);
}

/* `sizes` are as for fft_load, but the second is the extent of the lines in `from`. */
__kernel void fft_store(READS(from), WRITES(y), int count, divisor extent, divisor inner,
                        int4 sizes, real divide_by)
{
    INPUT(real2, from);
    OUTPUT(element, y);
    const int i = get_global_id(0), parts = sizes.z, sign = sizes.w;
    if (i >= count)
        return;
    int outer = i;
    const int within = take_digit(&outer, inner), k = take_digit(&outer, extent);
    real2 value = from[(outer * (int)inner.x + within) * sizes.y + k];
    value = (sign ? times(value, chirp(k, sizes.x, sign)) : value) / divide_by;
    STORE(y + i * parts, value.x);
    if (parts == 2)
        STORE(y + 2 * i + 1, value.y);
}
