/* Descriptors: a tensor's type, shape and quantisation, without its data. */

#ifndef ACL_BASE_DESC_H
#define ACL_BASE_DESC_H

#include "aclengine.h"
#include "base/arena.h"
#include "base/text.h"

#define ACL_TYPE_COUNT (ACL_F64 + 1)

/* Sets of types. */
#define ACL_TYPE_BIT(type) (1U << (type))
#define ACL_FLOAT_TYPES (ACL_TYPE_BIT(ACL_F32) | ACL_TYPE_BIT(ACL_F16) | ACL_TYPE_BIT(ACL_F64))
#define ACL_INDEX_TYPES (ACL_TYPE_BIT(ACL_I32) | ACL_TYPE_BIT(ACL_I64))
#define ACL_INTEGER_TYPES                                                                          \
    (ACL_TYPE_BIT(ACL_I8) | ACL_TYPE_BIT(ACL_U8) | ACL_TYPE_BIT(ACL_I16) | ACL_TYPE_BIT(ACL_U16) | \
     ACL_TYPE_BIT(ACL_U32) | ACL_INDEX_TYPES)
/* Any integer type with a scale. The bits above stand for types without one. */
#define ACL_QUANTISED_TYPES ACL_TYPE_BIT(ACL_TYPE_COUNT)
#define ACL_NUMBER_TYPES (ACL_FLOAT_TYPES | ACL_INTEGER_TYPES)
#define ACL_ALL_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL) | ACL_QUANTISED_TYPES)

/* The most bytes in one tensor, and the largest extent. It is the same on every machine, and keeps
 * products of a few sizes far from overflow. */
#define ACL_MAX_TENSOR_BYTES (INT64_C(1) << 36)

/* q stands for scale * (q - zero_point). */
typedef struct acl_quantisation {
    size_t count; /* 0: not quantised; 1: per tensor; more: one for each index of `axis` */
    const float *scales;
    const int32_t *zero_points; /* as many as scales */
    int axis;
} acl_quantisation;

/* Dense and row-major. Zero is a legal extent, and a legal rank. */
typedef struct acl_desc {
    acl_type type;
    int rank;
    int64_t shape[ACL_MAX_RANK];
    acl_quantisation quant;
} acl_desc;

/* In any letter case. */
bool acl_type_parse(const char *name, acl_type *type);
bool acl_type_is_float(acl_type type);
/* The range of an integer type, or of bool. */
int64_t acl_type_lowest(acl_type type);
int64_t acl_type_highest(acl_type type);
/* "f32 or f16" */
acl_phrase acl_types_phrase(unsigned types);

/* Whether no extent is negative, and the tensor is within ACL_MAX_TENSOR_BYTES with its zero
 * extents taken as 1. The functions below need that; validation sees to it. */
bool acl_desc_fits(const acl_desc *desc);
static inline int64_t acl_desc_count(const acl_desc *desc)
{
    int64_t count = 1;
    for (int axis = 0; axis < desc->rank; axis++)
        count *= desc->shape[axis];
    return count;
}
int64_t acl_desc_bytes(const acl_desc *desc);
/* The product of the extents from axis `first` up to, but not including, axis `end`. */
int64_t acl_desc_span(const acl_desc *desc, int first, int end);
/* In elements. */
void acl_desc_strides(const acl_desc *desc, int64_t strides[ACL_MAX_RANK]);

bool acl_desc_is(const acl_desc *desc, unsigned types);
bool acl_same_shape(const acl_desc *a, const acl_desc *b);
bool acl_same_quantisation(const acl_quantisation *a, const acl_quantisation *b);
/* The same type and quantisation. */
bool acl_same_encoding(const acl_desc *a, const acl_desc *b);

/* With scales of its own, in the arena. */
acl_desc acl_desc_copy(acl_arena *arena, const acl_desc *desc);
/* Axis i of the result is axis perm[i] of `desc`. */
acl_desc acl_desc_transposed(const acl_desc *desc, const int *perm);

/* "f32[1,6,8,8]" */
acl_phrase acl_desc_phrase(const acl_desc *desc);
/* "f32", or "u8 (scale 0.5, zero point 128)" */
acl_phrase acl_encoding_phrase(const acl_desc *desc);

/* To and from the public form. */
acl_tensor acl_tensor_of(const char *name, const acl_desc *desc, void *data);
acl_desc acl_desc_of(const acl_tensor *tensor);

/* For sizes that are not negative. */
static inline int64_t acl_divide_up(int64_t size, int64_t block)
{
    return (size + block - 1) / block;
}

static inline int64_t acl_round_up(int64_t size, int64_t block)
{
    return acl_divide_up(size, block) * block;
}

#endif
