/* Rules that the operators which move elements share. */

#ifndef ACL_OPS_COMMON_MOVEMENT_H
#define ACL_OPS_COMMON_MOVEMENT_H

#include <string.h>

#include "ops/common/rules.h"

/* The operands of most: one tensor of any type. */
extern const acl_operand acl_moved_operands[];

/* The reference code of a view, for where its result needs a buffer of its own. */
void acl_view_reference(const acl_node *node, const acl_data *data);

/* The axes that a node's lists of numbers are for, counted from the front. */
typedef struct acl_listed_axes {
    int count;
    int items[ACL_MAX_RANK];
} acl_listed_axes;

/* From `axes`, for a tensor of `rank`; if that is not given, the first `fallback` axes. */
bool acl_list_axes(const acl_node *node, int rank, int fallback, acl_listed_axes *axes,
                   acl_report *report);
/* For `permute`: sets `axes` to the places that the listed axes move to. */
bool acl_permute_listed_axes(acl_node *node, const acl_listed_axes *axes, const int *perm,
                             int rank);

/* That the first operand has no scale for each index of `axis`, along which elements move. */
bool acl_require_scales_stay(const acl_node *node, int axis, acl_report *report);

/* One element of any type, in the first bytes. */
typedef struct acl_filler {
    unsigned char bytes[sizeof(int64_t)];
} acl_filler;

/* The element that stands for 0 in the first operand. Its channels must agree on one. */
bool acl_find_zero(const acl_node *node, acl_filler *zero, acl_report *report);

/* The integer type of the same size, in which to move elements. */
static inline acl_type acl_bits_type(acl_type type)
{
    static const acl_type by_size[] = {[1] = ACL_U8, [2] = ACL_U16, [4] = ACL_U32, [8] = ACL_I64};
    return by_size[acl_type_size(type)];
}

static inline void acl_move_element(void *target, int64_t to, const void *source, int64_t from,
                                    size_t size)
{
    memcpy((char *)target + (size_t)to * size, (const char *)source + (size_t)from * size, size);
}

/* The same for a loop whose size is not a constant: the commonest sizes need no call. */
static inline void acl_move_cell(void *target, int64_t to, const void *source, int64_t from,
                                 size_t size)
{
    if (size == sizeof(float))
        acl_move_element(target, to, source, from, sizeof(float));
    else if (size == sizeof(int64_t))
        acl_move_element(target, to, source, from, sizeof(int64_t));
    else
        acl_move_element(target, to, source, from, size);
}

#endif
