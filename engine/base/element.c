/* Loads, stores and converts single elements. */

#include "base/element.h"

#include <math.h>
#include <string.h>

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A half has 5 bits of exponent, biased by 15, and 10 of fraction; a float has 8, 127 and 23. */
enum { REBIAS = (127 - 15) << 23, DROPPED_BITS = 13, HALF_INFINITY = 0x7C00 };

float acl_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7FFF;
    if (magnitude < 0x400) /* subnormal: a count of 2^-24 */
        return float_of(sign | bits_of((float)magnitude * 0x1p-24F));
    if (magnitude >= HALF_INFINITY)
        return float_of(sign | 0x7F800000 | magnitude << DROPPED_BITS);
    return float_of(sign | ((magnitude << DROPPED_BITS) + REBIAS));
}

uint16_t acl_float_to_half(float value)
{
    uint32_t sign = bits_of(value) >> 16 & 0x8000;
    float magnitude = fabsf(value);
    if (isnan(value))
        return (uint16_t)(sign | HALF_INFINITY | 0x200);
    if (magnitude >= 65520.0F) /* halfway from the largest half to the next step */
        return (uint16_t)(sign | HALF_INFINITY);
    if (magnitude < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)lrintf(magnitude * 0x1p24F));
    uint32_t bits = bits_of(magnitude) - REBIAS;
    uint32_t odd = bits >> DROPPED_BITS & 1;
    return (uint16_t)(sign | (bits + 0xFFF + odd) >> DROPPED_BITS);
}

/* Rounding twice could land on a tie that the number is not on, so the first rounds to odd. */
static uint16_t double_to_half(double value)
{
    const float near = (float)value;
    uint32_t bits = bits_of(near);
    if (isfinite(near) && near != value)
        bits = (bits - (fabsf(near) > fabs(value))) | 1;
    return acl_float_to_half(float_of(bits));
}

/* The same two conversions without branches, in vectors that every processor has. They return how
 * many elements they took. */
typedef float f32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef int16_t i16x4 __attribute__((vector_size(8)));

static i32x4 choose(i32x4 mask, i32x4 chosen, i32x4 other)
{
    return (mask & chosen) | (~mask & other);
}

static int64_t f16_to_f32_x4(const char *from, float *to, int64_t count)
{
    const int64_t whole = count / 4 * 4;
    for (int64_t i = 0; i < whole; i += 4) {
        i16x4 halves;
        memcpy(&halves, from + (size_t)i * sizeof(int16_t), sizeof halves);
        const i32x4 x = __builtin_convertvector(halves, i32x4), magnitude = x & 0x7FFF;
        const f32x4 tiny = __builtin_convertvector(magnitude, f32x4) * 0x1p-24F;
        i32x4 bits = (magnitude << DROPPED_BITS) + REBIAS;
        bits |= (magnitude >= HALF_INFINITY) & 0x7F800000;
        bits = choose(magnitude < 0x400, (i32x4)tiny, bits) | (x & INT32_MIN);
        memcpy(to + i, &bits, sizeof bits);
    }
    return whole;
}

static int64_t f32_to_f16_x4(const char *from, uint16_t *to, int64_t count)
{
    const int64_t whole = count / 4 * 4;
    for (int64_t i = 0; i < whole; i += 4) {
        i32x4 x;
        memcpy(&x, from + (size_t)i * sizeof(float), sizeof x);
        const i32x4 magnitude = x & INT32_MAX;
        /* Added to 0.5, a number is rounded to a count of 2^-24 in the last bits. */
        const i32x4 tiny = (i32x4)((f32x4)magnitude + 0.5F) & 0x7FF;
        i32x4 bits = (magnitude - REBIAS + 0xFFF + (x >> DROPPED_BITS & 1)) >> DROPPED_BITS;
        bits = choose(magnitude < (int32_t)bits_of(0x1p-14F), tiny, bits);
        bits = choose(bits > HALF_INFINITY, (i32x4){0} + HALF_INFINITY, bits);
        bits |= ((magnitude > 0x7F800000) & 0x200) | (x >> 16 & ~0x7FFF);
        const i16x4 halves = __builtin_convertvector(bits, i16x4);
        memcpy(to + i, &halves, sizeof halves);
    }
    return whole;
}

int64_t acl_load_integer(acl_type type, const void *data, int64_t index)
{
    switch (type) {
    case ACL_I8:
        return ((const int8_t *)data)[index];
    case ACL_U8:
        return ((const uint8_t *)data)[index];
    case ACL_I16:
        return ((const int16_t *)data)[index];
    case ACL_U16:
        return ((const uint16_t *)data)[index];
    case ACL_I32:
        return ((const int32_t *)data)[index];
    case ACL_U32:
        return ((const uint32_t *)data)[index];
    case ACL_I64:
        return ((const int64_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index] != 0;
    }
}

void acl_store_integer(acl_type type, void *data, int64_t index, int64_t value)
{
    switch (acl_type_size(type)) {
    case 1:
        ((uint8_t *)data)[index] = type == ACL_BOOL ? value != 0 : (uint8_t)value;
        break;
    case 2:
        ((uint16_t *)data)[index] = (uint16_t)value;
        break;
    case 4:
        ((uint32_t *)data)[index] = (uint32_t)value;
        break;
    default:
        ((int64_t *)data)[index] = value;
    }
}

/* Which of a quantised tensor's scales applies to an element. */
static size_t channel_of(const acl_desc *desc, int64_t index)
{
    if (desc->quant.count == 1)
        return 0;
    int axis = desc->quant.axis;
    return (size_t)(index / acl_desc_span(desc, axis + 1, desc->rank) % desc->shape[axis]);
}

double acl_load_any(const acl_desc *desc, const void *data, int64_t index)
{
    if (desc->type == ACL_F32) {
        float number;
        memcpy(&number, (const char *)data + (size_t)index * sizeof number, sizeof number);
        return number;
    }
    if (desc->type == ACL_F16) {
        uint16_t half;
        memcpy(&half, (const char *)data + (size_t)index * sizeof half, sizeof half);
        return acl_half_to_float(half);
    }
    if (desc->type == ACL_F64) {
        double number;
        memcpy(&number, (const char *)data + (size_t)index * sizeof number, sizeof number);
        return number;
    }
    double stored = (double)acl_load_integer(desc->type, data, index);
    if (desc->quant.count == 0)
        return stored;
    size_t channel = channel_of(desc, index);
    return (stored - desc->quant.zero_points[channel]) * desc->quant.scales[channel];
}

static int64_t saturate(acl_type type, double value)
{
    int64_t lowest = acl_type_lowest(type), highest = acl_type_highest(type);
    if (isnan(value))
        return 0;
    return value <= (double)lowest ? lowest : value >= (double)highest ? highest : (int64_t)value;
}

void acl_store(const acl_desc *desc, void *data, int64_t index, double value)
{
    if (desc->type == ACL_F32) {
        ((float *)data)[index] = (float)value;
    } else if (desc->type == ACL_F16) {
        ((uint16_t *)data)[index] = double_to_half(value);
    } else if (desc->type == ACL_F64) {
        ((double *)data)[index] = value;
    } else if (desc->type == ACL_BOOL) {
        ((uint8_t *)data)[index] = value != 0;
    } else if (desc->quant.count == 0) {
        acl_store_integer(desc->type, data, index, saturate(desc->type, value));
    } else {
        size_t channel = channel_of(desc, index);
        double steps = isnan(value) ? 0 : rintf((float)value / desc->quant.scales[channel]);
        acl_store_integer(desc->type, data, index,
                          saturate(desc->type, steps + desc->quant.zero_points[channel]));
    }
}

void acl_convert(const acl_desc *from, const void *source, const acl_desc *to, void *target)
{
    const unsigned exact = ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL);
    int64_t count = acl_desc_count(from);
    if (count > 0 && acl_same_encoding(from, to)) {
        memcpy(target, source, (size_t)acl_desc_bytes(from));
    } else if (from->type == ACL_F32 && to->type == ACL_F16) { /* whole networks go this way */
        for (int64_t i = f32_to_f16_x4(source, target, count); i < count; i++)
            ((uint16_t *)target)[i] = acl_float_to_half((float)acl_load(from, source, i));
    } else if (from->type == ACL_F16 && to->type == ACL_F32) { /* and this way */
        for (int64_t i = f16_to_f32_x4(source, target, count); i < count; i++)
            ((float *)target)[i] = (float)acl_load(from, source, i);
    } else if (from->type == ACL_F64 && to->type == ACL_F32) {
        for (int64_t i = 0; i < count; i++) {
            double number;
            memcpy(&number, (const char *)source + (size_t)i * sizeof number, sizeof number);
            ((float *)target)[i] = (float)number;
        }
    } else if (from->type == ACL_F32 && to->type == ACL_F64) {
        for (int64_t i = 0; i < count; i++)
            ((double *)target)[i] = acl_load(&(const acl_desc){ACL_F32}, source, i);
    } else if (acl_desc_is(from, exact) && acl_desc_is(to, exact)) {
        for (int64_t i = 0; i < count; i++)
            acl_store_integer(to->type, target, i, acl_load_integer(from->type, source, i));
    } else {
        for (int64_t i = 0; i < count; i++)
            acl_store(to, target, i, acl_load(from, source, i));
    }
}

double acl_tensor_element(const acl_tensor *tensor, size_t index)
{
    if (!tensor || !tensor->data || index >= tensor->count)
        return NAN;
    acl_desc desc = acl_desc_of(tensor);
    return acl_load(&desc, tensor->data, (int64_t)index);
}
