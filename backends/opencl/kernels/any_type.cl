/* Elementwise operators whose types are arguments, so that one program serves them all. An item
 * makes four elements, and integers are worked on as 64 bits. */

/* In the order of acl_type. */
enum { F32, F16, I8, U8, I16, U16, I32, U32, I64, BOOL };

#define AT(type, x, i) (((__global type *)(x))[i])
#define FOR_EACH_OF_FOUR(i, count)                                                                 \
    for (int i = get_global_id(0) * 4, end = min(i + 4, count); i < end; i++)

static inline long load_integer(int type, __global const uchar *x, int i)
{
    switch (type) {
    case I8:
        return AT(const char, x, i);
    case U8:
        return x[i];
    case I16:
        return AT(const short, x, i);
    case U16:
        return AT(const ushort, x, i);
    case I32:
        return AT(const int, x, i);
    case U32:
        return AT(const uint, x, i);
    case I64:
        return AT(const long, x, i);
    default:
        return x[i] != 0;
    }
}

/* It wraps around. */
static inline void store_integer(int type, __global uchar *y, int i, long value)
{
    if (type == BOOL)
        y[i] = value != 0;
    else if (type <= U8)
        y[i] = (uchar)value;
    else if (type <= U16)
        AT(ushort, y, i) = (ushort)value;
    else if (type <= U32)
        AT(uint, y, i) = (uint)value;
    else
        AT(long, y, i) = value;
}

static inline float load_float(int type, __global const uchar *x, int i)
{
    if (type > F16)
        return convert_float(load_integer(type, x, i));
    return type == F32 ? AT(const float, x, i) : vload_half(i, (__global const half *)x);
}

static inline long saturated(float x, long lowest, long highest)
{
    if (isnan(x))
        return 0;
    return x <= (float)lowest ? lowest : x >= (float)highest ? highest : (long)x;
}

/* `lowest` and `highest` are the range of an integer result. */
__kernel void cast(READS(x), int from, int to, long lowest, long highest, WRITES(y), int count)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    FOR_EACH_OF_FOUR(i, count)
    {
        if (to == F32)
            AT(float, y, i) = load_float(from, x, i);
        else if (to == F16)
            vstore_half(load_float(from, x, i), i, (__global half *)y);
        else if (from > F16)
            store_integer(to, y, i, load_integer(from, x, i));
        else if (to == BOOL) /* by the bits: a device may take a subnormal number for zero */
            y[i] = (as_uint(load_float(from, x, i)) << 1) != 0;
        else
            store_integer(to, y, i, saturated(load_float(from, x, i), lowest, highest));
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
