/* Where a picture lands in an input: the geometry of stretching, cropping and letterboxing. */

#ifndef ACL_VISION_PLACEMENT_H
#define ACL_VISION_PLACEMENT_H

#include <stdint.h>

#include "graph/presentation.h"

/* Along one axis, the picture is scaled to `scaled` pixels. Of those, `count` from `first` on are
 * shown, and they start at `offset` in the input. */
typedef struct acl_span {
    int64_t scaled, first;
    int count, offset;
} acl_span;

typedef struct acl_placement {
    acl_span x, y;
} acl_placement;

/* All four sizes are from 1 to ACL_MAX_IMAGE_SIDE. */
acl_placement acl_place_picture(const acl_image_spec *spec, int width, int height, int input_width,
                                int input_height);

#endif
