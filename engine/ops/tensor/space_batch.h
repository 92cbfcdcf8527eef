/* space_to_batch and batch_to_space, as back ends see them. */

#ifndef ACL_OPS_TENSOR_SPACE_BATCH_H
#define ACL_OPS_TENSOR_SPACE_BATCH_H

#include "ops/common/movement.h"

/* Position p of the wide tensor is position (p + before) / block of the batched one, in the phase
 * (p + before) % block. */
typedef struct acl_phase_axis {
    int64_t wide, batched; /* the extents */
    int64_t block, before;
} acl_phase_axis;

/* The batched tensor's first axis is [the phase on each spatial axis..., image]. */
typedef struct acl_space_batch_params {
    bool channels_last;
    int64_t images, channels; /* of the wide tensor */
    int rank;                 /* how many spatial axes there are */
    acl_phase_axis axes[ACL_MAX_RANK];
    acl_filler zero; /* what space_to_batch pads with */
} acl_space_batch_params;

/* The wide tensor's element for one of the batched tensor, or -1 if that is padded or cropped. */
int64_t acl_space_batch_partner(const acl_space_batch_params *params, int64_t index);

#endif
