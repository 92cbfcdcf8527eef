/* The micro-kernels of typed_ukernels.h, for every type. Whoever includes this defines
 * TYPED_VECTOR_BYTES and TYPED_TILE_VECTORS, for the GEMMs; and F64_FMA(a, b, c), for vectors a and
 * c and a number b, if the instruction set has that. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_TYPED_ALL_H
#define ACL_BACKENDS_CPU_UKERNELS_TYPED_ALL_H

#include <string.h>

#include "backends/cpu/typed_ukernels.h"

/* A loop whose turns do not depend on each other, and one whose turns meet only in a variable. */
#define PRAGMA(text) _Pragma(#text)
#define EACH PRAGMA(omp simd) for
#define EACH_INTO(reduced) PRAGMA(omp simd reduction(reduced))

#define LOOP_FOR(kind, element)                                                                    \
    case kind:                                                                                     \
        EACH (size_t i = 0; i < count; i++)                                                        \
            y[i] = (element);                                                                      \
        break

#include "backends/cpu/ukernels/typed/f64.h"

TEMPLATE int64_t combined_whole(acl_reduce_kind kind, int64_t a, int64_t b)
{
    if (kind == ACL_REDUCE_MAX || kind == ACL_REDUCE_MIN)
        return kind == ACL_REDUCE_MAX ? ACL_MAX(a, b) : ACL_MIN(a, b);
    return (int64_t)(kind == ACL_REDUCE_PROD ? (uint64_t)a * (uint64_t)b
                                             : (uint64_t)a + (uint64_t)b);
}

TEMPLATE double combined_real(acl_reduce_kind kind, double a, double b)
{
    if (kind == ACL_REDUCE_MAX || kind == ACL_REDUCE_MIN)
        return (kind == ACL_REDUCE_MAX ? a > b : a < b) | (a != a) ? a : b;
    return kind == ACL_REDUCE_PROD ? a * b : a + b;
}

#define JOINED(prefix, word) prefix##word
#define COMBINED(member) JOINED(combined_, member)

#define NAME(word) i8_##word
#define T int8_t
#define U unsigned
#define LOWEST INT8_MIN
#define HIGHEST INT8_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) u8_##word
#define T uint8_t
#define U unsigned
#define LOWEST 0
#define HIGHEST UINT8_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) i16_##word
#define T int16_t
#define U unsigned
#define LOWEST INT16_MIN
#define HIGHEST INT16_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) u16_##word
#define T uint16_t
#define U unsigned
#define LOWEST 0
#define HIGHEST UINT16_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) i32_##word
#define T int32_t
#define U uint32_t
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) u32_##word
#define T uint32_t
#define U uint32_t
#define LOWEST 0
#define HIGHEST UINT32_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) i64_##word
#define T int64_t
#define U uint64_t
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) f32_##word
#define T float
#define IS_F32
#include "backends/cpu/ukernels/typed/loops.h"

#define NAME(word) f64_##word
#define T double
#include "backends/cpu/ukernels/typed/loops.h"

/* The two zeros are equal, and a NaN is not equal to itself. */
TEMPLATE bool are_equal_f16(uint16_t a, uint16_t b)
{
    const uint16_t size = a & 0x7fff, either = (a | b) & 0x7fff;
    return ((a == b) & (size <= 0x7c00)) | (either == 0);
}

static void f16_binary(acl_binary_kind kind, const void *a, const void *b, void *y, size_t count)
{
    const uint8_t differs = kind == ACL_BINARY_NOT_EQUAL;
    EACH (size_t i = 0; i < count; i++)
        ((uint8_t *)y)[i] =
            are_equal_f16(((const uint16_t *)a)[i], ((const uint16_t *)b)[i]) ^ differs;
}

static void f16_with_number(acl_binary_kind kind, const void *a, const void *number, void *y,
                            size_t count)
{
    const uint8_t differs = kind == ACL_BINARY_NOT_EQUAL;
    const uint16_t b = *(const uint16_t *)number;
    /* No element is 1 under the mask of a NaN. */
    const uint16_t mask = !are_equal_f16(b, b) ? 0 : are_equal_f16(b, 0) ? 0x7fff : 0xffff;
    const uint16_t wanted = mask ? b & mask : 1;
    EACH (size_t i = 0; i < count; i++)
        ((uint8_t *)y)[i] = ((((const uint16_t *)a)[i] & mask) == wanted) ^ differs;
}

static bool f16_unary(acl_unary_kind kind, const void *x, void *y, size_t count)
{
    if (kind != ACL_UNARY_ABS)
        return false;
    EACH (size_t i = 0; i < count; i++)
        ((uint16_t *)y)[i] = ((const uint16_t *)x)[i] & 0x7fff;
    return true;
}

static const acl_typed_kernels f16_kernels = {f16_binary, f16_with_number, f16_unary};

enum { TYPED_TILE_ROWS = 6 };

#define PLAIN_FMA(a, b, c) ((a) * (b) + (c))
#ifndef F64_FMA
#define F64_FMA PLAIN_FMA
#endif

#define NAME(word) f64_##word
#define T double
#define TYPE ACL_F64
#define MULTIPLY_ADD F64_FMA
#include "backends/cpu/ukernels/typed/gemm.h"

#define NAME(word) i32_##word
#define T uint32_t
#define TYPE ACL_I32
#define MULTIPLY_ADD PLAIN_FMA
#include "backends/cpu/ukernels/typed/gemm.h"

#define NAME(word) i64_##word
#define T uint64_t
#define TYPE ACL_I64
#define MULTIPLY_ADD PLAIN_FMA
#include "backends/cpu/ukernels/typed/gemm.h"

static const acl_typed_table typed_kernels = {
    .of = {[ACL_F32] = &f32_kernels,
           [ACL_F16] = &f16_kernels,
           [ACL_F64] = &f64_kernels,
           [ACL_I8] = &i8_kernels,
           [ACL_U8] = &u8_kernels,
           [ACL_I16] = &i16_kernels,
           [ACL_U16] = &u16_kernels,
           [ACL_I32] = &i32_kernels,
           [ACL_U32] = &u32_kernels,
           [ACL_I64] = &i64_kernels,
           [ACL_BOOL] = &u8_kernels},
    .gemm = {[ACL_F64] = &f64_gemm, [ACL_I32] = &i32_gemm, [ACL_I64] = &i64_gemm},
    .activate_f64 = activate_f64,
};

#endif
