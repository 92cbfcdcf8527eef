/* The loops of one type. all.h includes this for each, having defined:
 *
 *   T              the type of an element
 *   NAME(word)     a name of its own
 *   U              for an integer, the unsigned type in which it wraps around
 *   LOWEST, HIGHEST   an integer's range */

/* clang-tidy takes all simd loops to be alike, and int8_t to be a character. */
/* NOLINTBEGIN(bugprone-branch-clone, bugprone-signed-char-misuse, cert-str34-c) */

#ifdef U
#define WIDE whole
#define WRAPPED(a, op, b) ((T)((U)(a)op(U)(b)))
#define IS_NAN(x) false
#else
#define WIDE real
#define WRAPPED(a, op, b) ((a)op(b))
#define IS_NAN(x) ((x) != (x))
#endif
#define LESSER(a, b) ((a) < (b) || IS_NAN(a) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) || IS_NAN(a) ? (a) : (b))

#ifdef U

/* A divisor of 0 gives 0, and one of -1 wraps around. A double holds a quotient of 32 bits exactly,
 * and has vector division. */
static inline T NAME(quotient)(T a, T b)
{
    const bool is_trivial = b == 0 || (LOWEST < 0 && b == (T)-1);
    const T divisor = is_trivial ? 1 : b;
    const T quotient = sizeof(T) <= 4 ? (T)((double)a / (double)divisor) : (T)(a / divisor);
    return is_trivial ? WRAPPED(a, *, b) : quotient;
}

static inline T NAME(remainder)(T a, T b, bool is_floored)
{
    const T rest = b == 0 ? 0 : WRAPPED(a, -, WRAPPED(NAME(quotient)(a, b), *, b));
    return is_floored && LOWEST < 0 && rest != 0 && (rest ^ b) >> (8 * sizeof(T) - 1)
               ? (T)(rest + b)
               : rest;
}

static inline T NAME(shifted)(T a, T b, bool goes_left)
{
    const U last = 8 * sizeof(T) - 1, count = (U)b > last ? last : (U)b;
    const T shifted = goes_left ? (T)((U)a << count) : (T)(a >> count);
    return (U)b > last && (goes_left || LOWEST == 0) ? 0 : shifted;
}

#endif

static void NAME(compare)(acl_binary_kind kind, const T *a, const T *b, uint8_t *y, size_t count)
{
    switch (kind) {
        LOOP_FOR(ACL_BINARY_EQUAL, a[i] == b[i]);
        LOOP_FOR(ACL_BINARY_NOT_EQUAL, a[i] != b[i]);
        LOOP_FOR(ACL_BINARY_LESS, a[i] < b[i]);
        LOOP_FOR(ACL_BINARY_LESS_EQUAL, a[i] <= b[i]);
    default:
        break;
    }
}

static void NAME(compare_with)(acl_binary_kind kind, const T *a, T b, uint8_t *y, size_t count)
{
    switch (kind) {
        LOOP_FOR(ACL_BINARY_EQUAL, a[i] == b);
        LOOP_FOR(ACL_BINARY_NOT_EQUAL, a[i] != b);
        LOOP_FOR(ACL_BINARY_LESS, a[i] < b);
        LOOP_FOR(ACL_BINARY_LESS_EQUAL, a[i] <= b);
        LOOP_FOR(ACL_BINARY_GREATER, a[i] > b);
        LOOP_FOR(ACL_BINARY_GREATER_EQUAL, a[i] >= b);
    default:
        break;
    }
}

static void NAME(with_number)(acl_binary_kind kind, const void *operand, const void *number,
                              void *result, size_t count)
{
    const T *a = operand, b = *(const T *)number;
    T *y = result;
    switch (kind) {
        LOOP_FOR(ACL_BINARY_ADD, WRAPPED(a[i], +, b));
        LOOP_FOR(ACL_BINARY_SUB, WRAPPED(a[i], -, b));
        LOOP_FOR(ACL_BINARY_MUL, WRAPPED(a[i], *, b));
    default:
        NAME(compare_with)(kind, a, b, result, count);
    }
}

static void NAME(arithmetic)(acl_binary_kind kind, const T *a, const T *b, T *y, size_t count)
{
    switch (kind) {
        LOOP_FOR(ACL_BINARY_ADD, WRAPPED(a[i], +, b[i]));
        LOOP_FOR(ACL_BINARY_SUB, WRAPPED(a[i], -, b[i]));
        LOOP_FOR(ACL_BINARY_MUL, WRAPPED(a[i], *, b[i]));
        LOOP_FOR(ACL_BINARY_MIN, LESSER(a[i], b[i]));
        LOOP_FOR(ACL_BINARY_MAX, GREATER(a[i], b[i]));
#ifdef U
        LOOP_FOR(ACL_BINARY_DIV, NAME(quotient)(a[i], b[i]));
        LOOP_FOR(ACL_BINARY_MOD, NAME(remainder)(a[i], b[i], true));
        LOOP_FOR(ACL_BINARY_FMOD, NAME(remainder)(a[i], b[i], false));
        LOOP_FOR(ACL_BINARY_AND, a[i] & b[i]);
        LOOP_FOR(ACL_BINARY_OR, a[i] | b[i]);
        LOOP_FOR(ACL_BINARY_XOR, a[i] ^ b[i]);
        LOOP_FOR(ACL_BINARY_SHIFT_LEFT, NAME(shifted)(a[i], b[i], true));
        LOOP_FOR(ACL_BINARY_SHIFT_RIGHT, NAME(shifted)(a[i], b[i], false));
    default:
        for (size_t i = 0; i < count; i++)
            y[i] = (T)acl_binary_on_integers(kind, a[i], b[i]);
#else
        LOOP_FOR(ACL_BINARY_DIV, a[i] / b[i]);
        LOOP_FOR(ACL_BINARY_PRELU, a[i] < 0 ? a[i] * b[i] : a[i]);
    default:
        for (size_t i = 0; i < count; i++)
            y[i] = (T)acl_binary_on_floats(kind, a[i], b[i]);
#endif
    }
}

static void NAME(binary)(acl_binary_kind kind, const void *a, const void *b, void *y, size_t count)
{
    if (kind == ACL_BINARY_GREATER || kind == ACL_BINARY_GREATER_EQUAL)
        NAME(compare)
    (kind == ACL_BINARY_GREATER ? ACL_BINARY_LESS : ACL_BINARY_LESS_EQUAL, b, a, y, count);
    else if (acl_binary_compares(kind)) NAME(compare)(kind, a, b, y, count);
    else NAME(arithmetic)(kind, a, b, y, count);
}

static void NAME(clamp)(const void *operand, const void *bounds, void *result, size_t count)
{
    const T *x = operand, low = ((const T *)bounds)[0], high = ((const T *)bounds)[1];
    T *y = result;
    EACH (size_t i = 0; i < count; i++) {
        const T raised = x[i] < low ? low : x[i];
        y[i] = raised > high ? high : raised;
    }
}

#if defined(U) && (LOWEST == 0 || LOWEST == INT64_MIN) /* one type serves each size */
#define CHOICES .choose = NAME(choose), .keep_or_replace = NAME(keep_or_replace),

static void NAME(choose)(const uint8_t *conditions, const void *a, const void *b, void *result,
                         size_t count)
{
    T *y = result;
    EACH (size_t i = 0; i < count; i++) {
        const T first = (T) - (conditions[i] != 0); /* a choice would be a branch */
        y[i] = (((const T *)a)[i] & first) | (((const T *)b)[i] & ~first);
    }
}

static void NAME(keep_or_replace)(const uint8_t *conditions, bool keeps, const void *x,
                                  const void *number, void *result, size_t count)
{
    const T other = *(const T *)number;
    const T flip = (T)(keeps - 1);
    T *y = result;
    EACH (size_t i = 0; i < count; i++) {
        const T kept = (T) - (conditions[i] != 0) ^ flip;
        y[i] = (((const T *)x)[i] & kept) | (other & ~kept);
    }
}

#else
#define CHOICES
#endif

static void NAME(widen)(const void *x, acl_wide *y, size_t count)
{
    EACH (size_t i = 0; i < count; i++)
        y[i].WIDE = ((const T *)x)[i];
}

static void NAME(from_wholes)(const acl_wide *x, void *y, size_t count)
{
    EACH (size_t i = 0; i < count; i++)
        ((T *)y)[i] = (T)x[i].whole;
}

static void NAME(from_reals)(const acl_wide *x, void *y, size_t count)
{
    EACH (size_t i = 0; i < count; i++) {
        const double real = x[i].real;
#ifdef U
        const bool fits = real > (double)LOWEST && real < (double)HIGHEST;
        const T beyond = real > 0 ? HIGHEST : real < 0 ? LOWEST : 0, whole = (T)(fits ? real : 0);
        ((T *)y)[i] = fits ? whole : beyond;
#else
        ((T *)y)[i] = (T)real;
#endif
    }
}

static void NAME(to_bools)(const void *x, uint8_t *y, size_t count)
{
    EACH (size_t i = 0; i < count; i++)
        y[i] = ((const T *)x)[i] != 0;
}

TEMPLATE void NAME(scan_as)(acl_scan_strip strip, acl_reduce_kind kind)
{
    __typeof__(strip.totals->WIDE) *totals = &strip.totals->WIDE, lone = totals[0];
    /* An exclusive scan is the inclusive one, a step later. */
    const size_t steps = strip.extent - strip.exclusive;
    T *result = strip.y;
    for (size_t i = 0; strip.exclusive && i < strip.lines; i++)
        result[i] = (T)lone;
    for (size_t step = 0; step < steps && strip.lines == 1; step++) {
        lone = COMBINED(WIDE)(kind, lone, ((const T *)strip.x)[(ptrdiff_t)step * strip.stride]);
        result[(ptrdiff_t)(step + strip.exclusive) * strip.stride] = (T)lone;
    }
    for (size_t step = 0; step < steps && strip.lines > 1; step++) {
        const T *x = (const T *)strip.x + (ptrdiff_t)step * strip.stride;
        T *y = result + (ptrdiff_t)(step + strip.exclusive) * strip.stride;
        EACH (size_t i = 0; i < strip.lines; i++)
            y[i] = (T)(totals[i] = COMBINED(WIDE)(kind, totals[i], x[i]));
    }
}

static void NAME(scan)(const acl_scan_strip *strip)
{
    if (strip->multiplies)
        NAME(scan_as)(*strip, ACL_REDUCE_PROD);
    else
        NAME(scan_as)(*strip, ACL_REDUCE_SUM);
}

#ifndef U

TEMPLATE void NAME(rotate_as)(acl_rotation job, size_t step, size_t apart)
{
    for (size_t row = 0; row < job.rows; row++) {
        const T *x = (const T *)job.x + row * job.size;
        const T *cosines = (const T *)job.cosines + row * job.angle_stride;
        const T *sines = (const T *)job.sines + row * job.angle_stride;
        T *y = (T *)job.y + row * job.size;
        EACH (size_t i = 0; i < job.pairs; i++) {
            const T a = x[i * step], b = x[i * step + apart];
            y[i * step] = a * cosines[i] - b * sines[i];
            y[i * step + apart] = a * sines[i] + b * cosines[i];
        }
        if (job.size > 2 * job.pairs)
            memcpy(y + 2 * job.pairs, x + 2 * job.pairs, (job.size - 2 * job.pairs) * sizeof(T));
    }
}

static void NAME(rotate)(const acl_rotation *rows)
{
    if (rows->interleaved)
        NAME(rotate_as)(*rows, 2, 1);
    else
        NAME(rotate_as)(*rows, 1, rows->pairs);
}

#endif

#ifndef IS_F32

static bool NAME(unary)(acl_unary_kind kind, const void *operand, void *result, size_t count)
{
    const T *x = operand;
    T *y = result;
    switch (kind) {
#ifdef U
        LOOP_FOR(ACL_UNARY_ABS, x[i] > 0 ? x[i] : WRAPPED(0, -, x[i]));
        LOOP_FOR(ACL_UNARY_NEG, WRAPPED(0, -, x[i]));
        LOOP_FOR(ACL_UNARY_SIGN, (T)(x[i] > 0 ? 1 : x[i] ? -1 : 0));
    case ACL_UNARY_FLOOR:
    case ACL_UNARY_CEIL:
        LOOP_FOR(ACL_UNARY_ROUND, x[i]);
#else
        LOOP_FOR(ACL_UNARY_ABS, fabs(x[i]));
        LOOP_FOR(ACL_UNARY_NEG, -x[i]);
        LOOP_FOR(ACL_UNARY_SIGN, fabs(x[i]) > 0 ? copysign(1, x[i]) : x[i]);
        LOOP_FOR(ACL_UNARY_FLOOR, floor(x[i]));
        LOOP_FOR(ACL_UNARY_CEIL, ceil(x[i]));
        LOOP_FOR(ACL_UNARY_ROUND, nearbyint(x[i]));
        LOOP_FOR(ACL_UNARY_SQRT, sqrt(x[i]));
        LOOP_FOR(ACL_UNARY_RECIPROCAL, 1 / x[i]);
        LOOP_FOR(ACL_UNARY_EXP, exp_f64(x[i]));
        LOOP_FOR(ACL_UNARY_LOG, log_f64(x[i]));
    case ACL_UNARY_SIN:
    case ACL_UNARY_COS:
        return waves_f64(x, y, count, kind == ACL_UNARY_COS);
#endif
    default:
        return false;
    }
    return true;
}

static void NAME(reduce_row)(acl_reduce_kind kind, const void *terms, size_t count, acl_wide *total)
{
    const T *x = terms;
    if (kind == ACL_REDUCE_SUM) {
#ifdef U
        uint64_t sum = (uint64_t)total->whole;
#else
        double sum = total->real;
#endif
        EACH_INTO(+ : sum)
        for (size_t i = 0; i < count; i++)
            sum += (__typeof__(sum))x[i];
        total->WIDE = (__typeof__(total->WIDE))sum;
        return;
    }
    if (kind == ACL_REDUCE_PROD) {
        for (size_t i = 0; i < count; i++)
            total->WIDE = COMBINED(WIDE)(kind, total->WIDE, x[i]);
        return;
    }
    T extreme = x[0];
#ifdef U /* compilers see these as reductions by themselves */
    if (kind == ACL_REDUCE_MAX)
        for (size_t i = 0; i < count; i++)
            extreme = ACL_MAX(extreme, x[i]);
    else
        for (size_t i = 0; i < count; i++)
            extreme = ACL_MIN(extreme, x[i]);
#else
    const T sign = kind == ACL_REDUCE_MAX ? 1 : -1;
    T most = sign * extreme;
    int64_t has_nan = 0;
    PRAGMA(omp simd reduction(max : most) reduction(| : has_nan))
    for (size_t i = 0; i < count; i++) {
        most = sign * x[i] > most ? sign * x[i] : most;
        has_nan |= IS_NAN(x[i]);
    }
    extreme = has_nan ? NAN : sign * most;
#endif
    total->WIDE = COMBINED(WIDE)(kind, total->WIDE, extreme);
}

static void NAME(reduce_columns)(acl_reduce_kind kind, const void *terms, size_t count,
                                 acl_wide *totals)
{
    const T *x = terms;
    __typeof__(totals->WIDE) *y = &totals->WIDE;
    switch (kind) {
        LOOP_FOR(ACL_REDUCE_SUM, COMBINED(WIDE)(ACL_REDUCE_SUM, y[i], x[i]));
        LOOP_FOR(ACL_REDUCE_PROD, COMBINED(WIDE)(ACL_REDUCE_PROD, y[i], x[i]));
        LOOP_FOR(ACL_REDUCE_MAX, COMBINED(WIDE)(ACL_REDUCE_MAX, y[i], x[i]));
        LOOP_FOR(ACL_REDUCE_MIN, COMBINED(WIDE)(ACL_REDUCE_MIN, y[i], x[i]));
    default:
        break;
    }
}

#endif

static const acl_typed_kernels NAME(kernels) = {.binary = NAME(binary),
                                                .clamp = NAME(clamp),
                                                .with_number = NAME(with_number),
                                                .widen = NAME(widen),
                                                .from_wholes = NAME(from_wholes),
                                                .from_reals = NAME(from_reals),
                                                .to_bools = NAME(to_bools),
                                                .scan = NAME(scan),
#ifndef U
                                                .rotate = NAME(rotate),
#endif
#ifndef IS_F32
                                                .unary = NAME(unary),
                                                .reduce_row = NAME(reduce_row),
                                                .reduce_columns = NAME(reduce_columns),
#endif
                                                CHOICES};

/* NOLINTEND(bugprone-branch-clone, bugprone-signed-char-misuse, cert-str34-c) */

#undef CHOICES
#undef T
#undef U
#undef NAME
#undef LOWEST
#undef HIGHEST
#undef IS_F32
#undef WIDE
#undef WRAPPED
#undef IS_NAN
#undef LESSER
#undef GREATER
