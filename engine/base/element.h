/* Single elements of any type, for code in which clarity matters more than speed. */

#ifndef ACL_BASE_ELEMENT_H
#define ACL_BASE_ELEMENT_H

#include <string.h>

#include "base/desc.h"

float acl_half_to_float(uint16_t half);
uint16_t acl_float_to_half(float value); /* to nearest, ties to even */

double acl_load_any(const acl_desc *desc, const void *data, int64_t index);

/* The real number that an element stands for: a quantised one is dequantised. Floats need no
 * alignment, here and in acl_convert(). */
static inline double acl_load(const acl_desc *desc, const void *data, int64_t index)
{
    if (desc->type != ACL_F32)
        return acl_load_any(desc, data, index);
    float number;
    memcpy(&number, (const char *)data + (size_t)index * sizeof number, sizeof number);
    return number;
}

/* A quantised element is value / scale in f32, rounded with ties to even. A plain integer is
 * truncated. Both saturate, and take NaN as zero. A bool is whether the value is not zero. */
void acl_store(const acl_desc *desc, void *data, int64_t index, double value);

/* Integers and bools as they are stored, exactly. Storing wraps around. */
int64_t acl_load_integer(acl_type type, const void *data, int64_t index);
void acl_store_integer(acl_type type, void *data, int64_t index, int64_t value);

/* Every element of `source`, into the type and quantisation of `to`. */
void acl_convert(const acl_desc *from, const void *source, const acl_desc *to, void *target);

#endif
