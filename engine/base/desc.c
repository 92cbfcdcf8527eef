/* Element types, and arithmetic on descriptors. */

#include "base/desc.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
    int64_t lowest, highest;
} type_facts[ACL_TYPE_COUNT] = {
    [ACL_F32] = {"f32", 4},
    [ACL_F16] = {"f16", 2},
    [ACL_I8] = {"i8", 1, INT8_MIN, INT8_MAX},
    [ACL_U8] = {"u8", 1, 0, UINT8_MAX},
    [ACL_I16] = {"i16", 2, INT16_MIN, INT16_MAX},
    [ACL_U16] = {"u16", 2, 0, UINT16_MAX},
    [ACL_I32] = {"i32", 4, INT32_MIN, INT32_MAX},
    [ACL_U32] = {"u32", 4, 0, UINT32_MAX},
    [ACL_I64] = {"i64", 8, INT64_MIN, INT64_MAX},
    [ACL_BOOL] = {"bool", 1, 0, 1},
    [ACL_F64] = {"f64", 8},
};

const char *acl_type_name(acl_type type)
{
    return (unsigned)type < ACL_TYPE_COUNT ? type_facts[type].name : NULL;
}

size_t acl_type_size(acl_type type)
{
    return (unsigned)type < ACL_TYPE_COUNT ? type_facts[type].size : 0;
}

bool acl_type_parse(const char *name, acl_type *type)
{
    for (int i = 0; i < ACL_TYPE_COUNT; i++) {
        if (acl_same_word(name, type_facts[i].name)) {
            *type = (acl_type)i;
            return true;
        }
    }
    return false;
}

bool acl_type_is_float(acl_type type)
{
    return ACL_TYPE_BIT(type) & ACL_FLOAT_TYPES;
}

int64_t acl_type_lowest(acl_type type)
{
    return type_facts[type].lowest;
}

int64_t acl_type_highest(acl_type type)
{
    return type_facts[type].highest;
}

acl_phrase acl_types_phrase(unsigned types)
{
    const char *words[ACL_TYPE_COUNT + 2] = {0};
    size_t count = 0;
    for (int i = 0; i < ACL_TYPE_COUNT; i++)
        if (types & ACL_TYPE_BIT(i))
            words[count++] = type_facts[i].name;
    if (types & ACL_QUANTISED_TYPES)
        words[count] = "a quantised type";
    return acl_phrase_choices(words);
}

bool acl_desc_fits(const acl_desc *desc)
{
    if (desc->rank < 0 || desc->rank > ACL_MAX_RANK)
        return false;
    int64_t bytes = (int64_t)acl_type_size(desc->type);
    for (int axis = 0; axis < desc->rank; axis++) {
        int64_t extent = desc->shape[axis];
        if (extent < 0 || __builtin_mul_overflow(bytes, ACL_MAX(extent, 1), &bytes) ||
            bytes > ACL_MAX_TENSOR_BYTES)
            return false;
    }
    return true;
}

int64_t acl_desc_span(const acl_desc *desc, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= desc->shape[axis];
    return count;
}

int64_t acl_desc_bytes(const acl_desc *desc)
{
    return acl_desc_count(desc) * (int64_t)acl_type_size(desc->type);
}

void acl_desc_strides(const acl_desc *desc, int64_t strides[ACL_MAX_RANK])
{
    int64_t stride = 1;
    for (int axis = desc->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= desc->shape[axis];
    }
}

bool acl_desc_is(const acl_desc *desc, unsigned types)
{
    return types & (desc->quant.count ? ACL_QUANTISED_TYPES : ACL_TYPE_BIT(desc->type));
}

bool acl_same_shape(const acl_desc *a, const acl_desc *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

bool acl_same_quantisation(const acl_quantisation *a, const acl_quantisation *b)
{
    if (a->count != b->count || (a->count > 1 && a->axis != b->axis))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->scales[i] != b->scales[i] || a->zero_points[i] != b->zero_points[i])
            return false;
    return true;
}

bool acl_same_encoding(const acl_desc *a, const acl_desc *b)
{
    return a->type == b->type && acl_same_quantisation(&a->quant, &b->quant);
}

acl_desc acl_desc_copy(acl_arena *arena, const acl_desc *desc)
{
    acl_desc copy = *desc;
    const size_t count = desc->quant.count;
    if (count > 0) {
        copy.quant.scales = acl_duplicate(arena, desc->quant.scales, count, sizeof(float));
        copy.quant.zero_points =
            acl_duplicate(arena, desc->quant.zero_points, count, sizeof(int32_t));
    }
    return copy;
}

acl_desc acl_desc_transposed(const acl_desc *desc, const int *perm)
{
    acl_desc result = *desc;
    for (int axis = 0; axis < desc->rank; axis++) {
        result.shape[axis] = desc->shape[perm[axis]];
        if (desc->quant.count > 1 && perm[axis] == desc->quant.axis)
            result.quant.axis = axis;
    }
    return result;
}

acl_phrase acl_desc_phrase(const acl_desc *desc)
{
    acl_phrase phrase = acl_phrase_of("%s[", acl_type_name(desc->type));
    for (int axis = 0; axis < desc->rank; axis++) {
        if (desc->shape[axis] == ACL_FREE_EXTENT)
            acl_phrase_append(&phrase, "%s?", axis ? "," : "");
        else
            acl_phrase_append(&phrase, "%s%" PRId64, axis ? "," : "", desc->shape[axis]);
    }
    acl_phrase_append(&phrase, "]");
    return phrase;
}

acl_phrase acl_encoding_phrase(const acl_desc *desc)
{
    const char *type = acl_type_name(desc->type);
    const acl_quantisation *quant = &desc->quant;
    if (quant->count == 0)
        return acl_phrase_of("%s", type);
    if (quant->count > 1)
        return acl_phrase_of("%s (%zu scales along axis %d)", type, quant->count, quant->axis);
    return acl_phrase_of("%s (scale %g, zero point %d)", type, quant->scales[0],
                         (int)quant->zero_points[0]);
}

acl_tensor acl_tensor_of(const char *name, const acl_desc *desc, void *data)
{
    acl_tensor tensor = {
        .name = name,
        .type = desc->type,
        .rank = desc->rank,
        .data = data,
        .scale_count = desc->quant.count,
        .scales = desc->quant.scales,
        .zero_points = desc->quant.zero_points,
        .channel_axis = desc->quant.axis,
    };
    memcpy(tensor.shape, desc->shape, (size_t)desc->rank * sizeof(int64_t));
    if (acl_desc_fits(desc)) {
        /* A 32-bit program can check a graph that it cannot run. */
        tensor.count = (size_t)ACL_MIN((uint64_t)acl_desc_count(desc), SIZE_MAX);
        tensor.bytes = (size_t)ACL_MIN((uint64_t)acl_desc_bytes(desc), SIZE_MAX);
    }
    return tensor;
}

acl_desc acl_desc_of(const acl_tensor *tensor)
{
    acl_desc desc = {
        .type = tensor->type,
        .rank = tensor->rank,
        .quant = {tensor->scale_count, tensor->scales, tensor->zero_points, tensor->channel_axis},
    };
    memcpy(desc.shape, tensor->shape, sizeof desc.shape);
    return desc;
}
