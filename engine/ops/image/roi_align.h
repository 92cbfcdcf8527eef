/* roi_align and roi_pool, as back ends see it. */

#ifndef ACL_OPS_IMAGE_ROI_ALIGN_H
#define ACL_OPS_IMAGE_ROI_ALIGN_H

#include "ops/image/resize.h"

enum { ACL_ROI_X, ACL_ROI_BOXES, ACL_ROI_IMAGES };

/* Pairs are down, and then across. */
typedef struct acl_roi_align_params {
    int64_t images, channels;
    int64_t extents[2], size[2]; /* of an image, and the bins of a region */
    int64_t samples;             /* along each axis of a bin; 0 for its length, rounded up */
    double scale;
    bool is_max, half_pixel, channels_last;
} acl_roi_align_params;

/* The `count` samples of a bin along one axis. Only those from `first` on, `visited` in number, can
 * be near the input: so a huge region costs no more than the input's size. */
typedef struct acl_roi_samples {
    double first, step;
    double count;
    int64_t visited;
} acl_roi_samples;

acl_roi_samples acl_roi_samples_of(const acl_node *node, const acl_data *data, int64_t region,
                                   int axis, int64_t bin);
/* The two elements around a sample; false if it is too far outside to count. */
bool acl_roi_locate(const acl_roi_samples *along, int64_t sample, int64_t extent,
                    acl_resize_source pair[2]);
/* -1 if it is not in the batch, which only a run without checks lets through. */
int64_t acl_roi_image(const acl_node *node, const acl_data *data, int64_t region);

/* Runs roi_pool on the regions from `first` up to but not including `end`. */
void acl_roi_pool_regions(const acl_node *node, const acl_data *data, int64_t first, int64_t end);

#endif
