/* For kernels that serve every type. A `number` is a long in a program with IS_INTEGER, which takes
 * bools too, and otherwise a `real`. Their first argument is the `type` of their tensors. */

#ifdef IS_INTEGER
typedef long number;
#define KNOWN(type) (type)
#define LOAD_NUMBER(x, i) load_integer(type, x, i)
#define STORE_NUMBER(y, i, value) store_integer(type, y, i, value)
#define PLUS(a, b) as_long((ulong)(a) + (ulong)(b))
#define TIMES(a, b) as_long((ulong)(a) * (ulong)(b))
#define MAGNITUDE(a) as_long(abs(a))
#define IS_NAN(a) false
#else
#define IS_INTEGER 0
typedef real number;
/* The type as a constant, where the program has only one. */
#define KNOWN(type) (IS_F64 ? F64 : ELEMENT_BYTES == 2 ? F16 : F32)
#define LOAD_NUMBER(x, i) LOAD((__global const element *)(x) + (i))
#define STORE_NUMBER(y, i, value) STORE((__global element *)(y) + (i), value)
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define MAGNITUDE(a) fabs(a)
#define IS_NAN(a) isnan(a)
#endif

/* In the order of acl_reduce_kind. */
enum { SUM, MEAN, LARGEST, SMALLEST, PRODUCT, L1, L2, SUM_SQUARE };

/* Integers wrap around. */
static inline number reduce_pair(number a, number b, int kind)
{
    if (kind == LARGEST || kind == SMALLEST)
        return (kind == LARGEST ? b > a : b < a) || IS_NAN(b) ? b : a;
    return kind == PRODUCT ? TIMES(a, b) : PLUS(a, b);
}
