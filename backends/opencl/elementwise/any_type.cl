/* Elementwise operators whose types are arguments, so that one program serves them all. A work-item
 * makes four elements, and integers are worked on as 64 bits. */

static inline long saturated(real x, long lowest, long highest)
{
    if (isnan(x))
        return 0;
    return x <= (real)lowest ? lowest : x >= (real)highest ? highest : (long)x;
}

/* `lowest` and `highest` are the range of an integer result. To or from f64, it needs IS_F64. */
__kernel void cast(READS(x), int from, int to, long lowest, long highest, WRITES(y), int count)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    FOR_EACH_OF_FOUR(i, count)
    {
        if (to == F32)
            AT(float, y, i) = load_real(from, x, i);
        else if (to == F16)
            vstore_half(load_real(from, x, i), i, (__global half *)y);
        else if (IS_F64 && to == F64)
            AT(real, y, i) = load_real(from, x, i);
        else if (!is_float(from))
            store_integer(to, y, i, load_integer(from, x, i));
        else if (to == BOOL) /* by the bits: a device may take a subnormal number for zero */
            y[i] = load_key(from, x, i) != 0;
        else
            store_integer(to, y, i, saturated(load_real(from, x, i), lowest, highest));
    }
}

static inline long wrapping_product(long a, long b)
{
    return as_long((ulong)a * (ulong)b);
}

/* A negative exponent gives a fraction, which is truncated. */
static inline long whole_power(long base, long exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    long power = 1;
    for (ulong rest = exponent; rest > 0; rest >>= 1) {
        power = rest & 1 ? wrapping_product(power, base) : power;
        base = wrapping_product(base, base);
    }
    return power;
}

/* A divisor of 0 is undefined, and one of -1 too where the quotient overflows. */
static inline long divided(long a, long b, int kind)
{
    if (b == 0 || b == -1)
        return kind == DIV ? wrapping_product(a, b) : 0;
    const long whole = a / b, rest = a - whole * b;
    if (kind == DIV)
        return whole;
    return kind == MOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline long combined(long a, long b, int kind)
{
    switch (kind) {
    case ADD:
        return as_long((ulong)a + (ulong)b);
    case MUL:
        return wrapping_product(a, b);
    case SUB:
        return as_long((ulong)a - (ulong)b);
    case MINIMUM:
        return min(a, b);
    case MAXIMUM:
        return max(a, b);
    case POW:
        return whole_power(a, b);
    case PRELU:
        return a < 0 ? wrapping_product(a, b) : a;
    case DIV:
    case MOD:
    case FMOD:
        return divided(a, b, kind);
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case SHIFT_LEFT:
        return (ulong)b < 64 ? as_long((ulong)a << b) : 0;
    case SHIFT_RIGHT:
        return a >> min((ulong)b, 63UL);
    default:
        return holds(kind, a<b, a == b, a> b);
    }
}

__kernel void combine_integers(READS(a), walk a_walk, READS(b), walk b_walk, int kind, int a_type,
                               int b_type, int y_type, WRITES(y), int count)
{
    INPUT(uchar, a);
    INPUT(uchar, b);
    OUTPUT(uchar, y);
    FOR_EACH_OF_FOUR(i, count)
    {
        const long left = load_integer(a_type, a, place(a_walk, i));
        const long right = load_integer(b_type, b, place(b_walk, i));
        store_integer(y_type, y, i, combined(left, right, kind));
    }
}

__kernel void invert(READS(x), int type, WRITES(y), int count)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    FOR_EACH_OF_FOUR(i, count)
    {
        const long value = load_integer(type, x, i);
        store_integer(type, y, i, type == BOOL ? !value : ~value);
    }
}

/* `kind` is an acl_unary_kind. Those that round leave an integer as it is. */
__kernel void function_of_integers(READS(x), int kind, int type, WRITES(y), int count)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    FOR_EACH_OF_FOUR(i, count)
    {
        const long value = load_integer(type, x, i);
        const bool negates = kind == ACL_UNARY_NEG || (kind == ACL_UNARY_ABS && value < 0);
        store_integer(type, y, i,
                      kind == ACL_UNARY_SIGN ? clamp(value, -1L, 1L)
                      : negates              ? wrapping_product(value, -1)
                                             : value);
    }
}

/* `type` is an integer type of the elements' size. */
__kernel void choose(READS(condition), walk condition_walk, READS(a), walk a_walk, READS(b),
                     walk b_walk, int type, WRITES(y), int count)
{
    INPUT(uchar, condition);
    INPUT(uchar, a);
    INPUT(uchar, b);
    OUTPUT(uchar, y);
    FOR_EACH_OF_FOUR(i, count)
    {
        const long value = condition[place(condition_walk, i)]
                               ? load_integer(type, a, place(a_walk, i))
                               : load_integer(type, b, place(b_walk, i));
        store_integer(type, y, i, value);
    }
}
