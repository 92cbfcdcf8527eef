/* Padding, as back ends see it. */

#ifndef ACL_OPS_TENSOR_PAD_H
#define ACL_OPS_TENSOR_PAD_H

#include "ops/common/movement.h"

enum { ACL_PAD_X, ACL_PAD_VALUE };

typedef enum acl_border {
    ACL_BORDER_CONSTANT,
    ACL_BORDER_REFLECT,
    ACL_BORDER_EDGE,
    ACL_BORDER_WRAP,
    ACL_BORDER_SYMMETRIC,
} acl_border;

/* `kept` indices of the operand, from `first` on, land in the result from index `before` on. The
 * border is made from them alone, and unless it is constant there is at least one. */
typedef struct acl_pad_axis {
    int64_t input, output;
    int64_t first, kept, before;
} acl_pad_axis;

typedef struct acl_pad_params {
    acl_border border;
    acl_filler zero; /* the constant, if the node has no `value` */
    int rank;        /* at least 1; neighbouring axes that are left alone are merged */
    acl_pad_axis axes[ACL_MAX_RANK];
} acl_pad_params;

static inline bool acl_pad_leaves_alone(const acl_pad_axis *axis)
{
    return axis->kept == axis->input && axis->kept == axis->output;
}

/* The operand's index for an index of the result, or -1 for the constant. */
int64_t acl_pad_source(const acl_pad_axis *axis, acl_border border, int64_t index);

#endif
