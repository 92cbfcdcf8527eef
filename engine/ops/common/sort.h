/* Sorting by keys that order as the numbers they were made from. */

#ifndef ACL_OPS_COMMON_SORT_H
#define ACL_OPS_COMMON_SORT_H

#include <math.h>

#include "base/element.h"

typedef struct acl_keyed {
    uint64_t key;
    int64_t index;
} acl_keyed;

/* The two zeros have one key. So have all NaNs, and it is the largest. */
static inline uint32_t acl_float_key(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    const uint32_t sign = UINT32_C(1) << 31, size = bits & ~sign;
    return isnan(number) ? UINT32_MAX : bits & sign ? sign - size : sign + size;
}

static inline uint64_t acl_double_key(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    const uint64_t sign = UINT64_C(1) << 63, size = bits & ~sign;
    return isnan(number) ? UINT64_MAX : bits & sign ? sign - size : sign + size;
}

static inline uint64_t acl_element_key(acl_type type, const void *data, int64_t index)
{
    if (type == ACL_F32)
        return acl_float_key(((const float *)data)[index]);
    if (type == ACL_F64)
        return acl_double_key(((const double *)data)[index]);
    if (type == ACL_F16)
        return acl_float_key(acl_half_to_float(((const uint16_t *)data)[index]));
    const int64_t number =
        type == ACL_I64 ? ((const int64_t *)data)[index] : acl_load_integer(type, data, index);
    return (uint64_t)number ^ UINT64_C(1) << 63;
}

/* Smallest first; equal keys keep their order. `spare` has room for as many items. */
void acl_sort_keyed(acl_keyed *items, acl_keyed *spare, size_t count);

#endif
