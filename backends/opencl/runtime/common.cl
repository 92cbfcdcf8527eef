/* What every program starts with: elements, buffers and division. */

/* Some drivers ignore -w, and count their warnings on the host's standard error. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#endif

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

/* A loop over registers. ROLLED comes from acl_cl_roll_on_processors(). */
#if ROLLED
#define UNROLLED _Pragma("unroll 1") for
#else
#define UNROLLED _Pragma("unroll") for
#endif

/* `bits` is an element of any type, for kernels that only move data. */
#if ELEMENT_BYTES == 1
#define bits uchar
#elif ELEMENT_BYTES == 2
#define bits ushort
#elif ELEMENT_BYTES == 4
#define bits uint
#else
#define bits ulong
#endif

/* Arithmetic is in `real`. A program without IS_F64 names no double, since a device may have none.
 */
#ifdef IS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define LITERAL(digits) digits
#else
#define IS_F64 0
#define REAL float
#define LITERAL(digits) digits##f
#endif
typedef REAL real;
typedef JOIN(REAL, 2) real2;
typedef JOIN(REAL, 4) real4;

/* An `element` is a float in memory. f16 values are only loaded and stored, which every device can
 * do; their arithmetic is in f32. LOAD_N takes 2, 3, 4, 8 or 16 elements from any address, and the
 * _ALIGNED forms 2, 4, 8 or 16 from a multiple of that many, which is much faster on some devices.
 */
#if ELEMENT_BYTES == 2
#define element half
#define LOAD(at) vload_half(0, at)
#define STORE(at, value) vstore_half(value, 0, at)
#define LOAD_N(n, at) JOIN(vload_half, n)(0, at)
#define LOAD_ALIGNED(n, at) JOIN(vloada_half, n)(0, at)
#define STORE_ALIGNED(n, at, value) JOIN(vstorea_half, n)(value, 0, at)
#else
#define element REAL
#define LOAD(at) (*(at))
#define STORE(at, value) (*(at) = (value))
#define LOAD_N(n, at) JOIN(vload, n)(0, at)
#define LOAD_ALIGNED(n, at) (*(__global const JOIN(REAL, n) *)(at))
#define STORE_ALIGNED(n, at, value) (*(__global JOIN(REAL, n) *)(at) = (value))
#endif

/* A buffer is two parameters: an allocation, and an offset into it in units of 64 bytes. A kernel
 * declares READS(x) or WRITES(y), and its body starts with INPUT(element, x) or OUTPUT(element, y).
 * An absent operand is then a null pointer. */
#define READS(name) __global const uchar *restrict name##_base, uint name##_offset
#define WRITES(name) __global uchar *restrict name##_base, uint name##_offset
#define INPUT(type, name)                                                                          \
    __global const type *restrict name =                                                           \
        (__global const type *)(name##_base + (size_t)name##_offset * 64)
#define OUTPUT(type, name)                                                                         \
    __global type *restrict name = (__global type *)(name##_base + (size_t)name##_offset * 64)
/* For one through which work-items pass values across a barrier. A compiler may move the loads of a
 * `restrict` pointer past that. */
#define SHARES(name) __global uchar *name##_base, uint name##_offset
#define SHARED(type, name)                                                                         \
    __global type *name = (__global type *)(name##_base + (size_t)name##_offset * 64)

/* A number with what it takes to divide by it quickly; `.x` is the number itself. */
typedef uint4 divisor;

/* For n from 0 to 2^31 - 1. */
static inline int quotient(int n, divisor d)
{
    return (int)((mul_hi((uint)n, d.y) + (uint)n) >> d.z);
}

/* Takes the last digit off `*n`, which counts in base d. */
static inline int take_digit(int *n, divisor d)
{
    int rest = quotient(*n, d), digit = *n - rest * (int)d.x;
    *n = rest;
    return digit;
}
