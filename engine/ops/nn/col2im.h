/* col2im, as back ends see it. */

#ifndef ACL_OPS_NN_COL2IM_H
#define ACL_OPS_NN_COL2IM_H

#include "ops/common/window.h"

/* Its `params` is the acl_window that slides over the RESULT, which is channels-first. A plane is
 * one channel of one image. This makes those from `first` up to but not including `end`, with
 * node->scratch_bytes of scratch. */
void acl_col2im_planes(const acl_node *node, const acl_data *data, int64_t first, int64_t end);

#endif
