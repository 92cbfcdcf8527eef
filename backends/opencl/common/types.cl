/* Loads and stores single elements whose type is an argument. */

/* In the order of acl_type. */
enum { F32, F16, I8, U8, I16, U16, I32, U32, I64, BOOL, F64 };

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

static inline bool is_float(int type)
{
    return type <= F16 || type == F64;
}

static inline real load_real(int type, __global const uchar *x, int i)
{
    if (!is_float(type))
        return JOIN(convert_, REAL)(load_integer(type, x, i));
    if (IS_F64 && type == F64)
        return AT(const real, x, i);
    return type == F32 ? AT(const float, x, i) : vload_half(i, (__global const half *)x);
}

/* A key orders as its element does. The zeros have one, and NaN has LONG_MAX. It is made from the
 * bits, so it needs no doubles, and holds where subnormal numbers are flushed. */
static inline long load_key(int type, __global const uchar *x, int i)
{
    if (!is_float(type))
        return load_integer(type, x, i);
    const long stored = type == F32   ? (long)AT(const int, x, i) << 32
                        : type == F16 ? (long)AT(const short, x, i) << 48
                                      : AT(const long, x, i);
    const long infinity = (type == F32 ? 0x7f80L : type == F16 ? 0x7c00L : 0x7ff0L) << 48;
    const long magnitude = stored & LONG_MAX;
    return magnitude > infinity ? LONG_MAX : stored < 0 ? -magnitude : magnitude;
}
