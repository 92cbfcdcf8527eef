/* Pooling regions of interest, as back ends see it. */

#ifndef ACL_OPS_IMAGE_ROI_ALIGN_H
#define ACL_OPS_IMAGE_ROI_ALIGN_H

#include "graph/setting.h"

enum { ACL_ROI_X, ACL_ROI_BOXES, ACL_ROI_IMAGES };

typedef struct acl_roi_align_params {
    int64_t size[2]; /* the bins of a region: down, and across */
    int64_t samples; /* along each axis of a bin; 0 for its length, rounded up */
    double scale;
    bool is_max, half_pixel;
} acl_roi_align_params;

#endif
