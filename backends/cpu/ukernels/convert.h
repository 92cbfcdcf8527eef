/* Conversions between f32 and the other types. What does not fill a vector, and the types that not
 * every instruction set can convert, go one by one. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_CONVERT_H
#define ACL_BACKENDS_CPU_UKERNELS_CONVERT_H

#include "backends/cpu/ukernels/half.h"
#include "base/element.h"

/* Towards zero, and within the bounds. NaN gives 0. */
TEMPLATE vec_bits to_integers(vec x, float low, float high)
{
    const vec bounded = clamp(x, low, high);
    return __builtin_convertvector(IF_LANES(bounded <= vec_splat(high), bounded, vec_splat(0)),
                                   vec_bits);
}

TEMPLATE vec load_as_floats(acl_type type, const void *x, size_t index)
{
    switch (type) {
    case ACL_F16:
        return vec_load_f16((const uint16_t *)x + index);
    case ACL_U8:
        return from_integers(vec_load_u8((const uint8_t *)x + index));
    case ACL_I8:
        return from_integers((vec_load_u8((const uint8_t *)x + index) ^ 128) - 128);
    case ACL_BOOL:
        return vec_min(vec_splat(1), from_integers(vec_load_u8((const uint8_t *)x + index)));
    case ACL_U16:
        return from_integers(vec_load_u16((const uint16_t *)x + index));
    case ACL_I16:
        return from_integers((vec_load_u16((const uint16_t *)x + index) ^ 32768) - 32768);
    case ACL_I32:
        return from_integers((vec_bits)vec_load((const float *)x + index));
    default:
        return vec_load((const float *)x + index);
    }
}

TEMPLATE void store_from_floats(acl_type type, void *y, size_t index, vec x)
{
    switch (type) {
    case ACL_F16:
        vec_store_f16((uint16_t *)y + index, x);
        break;
    case ACL_U8:
        vec_store_u8((uint8_t *)y + index, to_integers(x, 0, UINT8_MAX));
        break;
    case ACL_I8:
        vec_store_u8((uint8_t *)y + index, to_integers(x, INT8_MIN, INT8_MAX) & UINT8_MAX);
        break;
    case ACL_BOOL:
        vec_store_u8((uint8_t *)y + index, (vec_bits)((vec_bits)magnitude(x) > 0) & 1);
        break;
    case ACL_U16:
        vec_store_u16((uint16_t *)y + index, to_integers(x, 0, UINT16_MAX));
        break;
    case ACL_I16:
        vec_store_u16((uint16_t *)y + index, to_integers(x, INT16_MIN, INT16_MAX) & UINT16_MAX);
        break;
    case ACL_I32: /* whose largest number is no float */
        vec_store((float *)y + index,
                  IF_LANES(x >= vec_splat(0x1p31F), (vec)((vec_bits){0} + INT32_MAX),
                           (vec)to_integers(x, -0x1p31F, 0x1.fffffep30F)));
        break;
    default:
        vec_store((float *)y + index, x);
    }
}

#define EACH_VECTOR_TYPE(INSTANCE)                                                                 \
    INSTANCE(ACL_F32);                                                                             \
    INSTANCE(ACL_F16);                                                                             \
    INSTANCE(ACL_I8);                                                                              \
    INSTANCE(ACL_U8);                                                                              \
    INSTANCE(ACL_I16);                                                                             \
    INSTANCE(ACL_U16);                                                                             \
    INSTANCE(ACL_I32);                                                                             \
    INSTANCE(ACL_BOOL)

/* Long runs of bytes wait for memory on both sides, unless both are asked for. */
enum { BYTES_AHEAD = 1024 };

#define TO_F32_INSTANCE(type)                                                                      \
    case type:                                                                                     \
        for (; ((type) == ACL_BOOL || (type) == ACL_U8 || (type) == ACL_I8) &&                     \
               i + BYTES_AHEAD < count;                                                            \
             i += LANES) {                                                                         \
            __builtin_prefetch((const char *)x + i + BYTES_AHEAD);                                 \
            __builtin_prefetch(y + i + BYTES_AHEAD / 2, 1);                                        \
            vec_store(y + i, load_as_floats(type, x, i));                                          \
        }                                                                                          \
        for (; i + LANES <= count; i += LANES)                                                     \
            vec_store(y + i, load_as_floats(type, x, i));                                          \
        break

static void to_f32(acl_type type, const void *x, float *y, size_t count)
{
    size_t i = 0;
    switch (type) {
        EACH_VECTOR_TYPE(TO_F32_INSTANCE);
    default:
        break;
    }
    for (const acl_desc desc = {.type = type}; i < count; i++)
        y[i] = (float)acl_load(&desc, x, (int64_t)i);
}

#define FROM_F32_INSTANCE(type)                                                                    \
    case type:                                                                                     \
        for (; i + LANES <= count; i += LANES)                                                     \
            store_from_floats(type, y, i, vec_load(x + i));                                        \
        break

static void from_f32(acl_type type, const float *x, void *y, size_t count)
{
    const acl_desc desc = {.type = type};
    size_t i = 0;
    switch (type) {
        EACH_VECTOR_TYPE(FROM_F32_INSTANCE);
    default:
        break;
    }
    for (; i < count; i++)
        acl_store(&desc, y, (int64_t)i, x[i]);
}

#endif
