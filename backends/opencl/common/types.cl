/* Loads and stores single elements whose type is an argument. */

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
