/* Where a picture lands in an input when it is stretched, cropped or letterboxed, and resizing the
 * part that is shown, as Pillow or OpenCV would. */

#ifndef ACL_VISION_RESIZE_H
#define ACL_VISION_RESIZE_H

#include "vision/rows.h"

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

/* Takes row `y` of the shown part, and may overwrite it. */
typedef void acl_row_sink(const void *context, int y, uint8_t *pixels);

/* Hands each row to `sink`, from the top. It reads only the pixels that those rows depend on, and
 * holds only as many rows as the filter spans. */
void acl_resize(acl_arena *scratch, const acl_rows *rows, acl_filter filter, acl_like like,
                acl_placement placement, acl_row_sink *sink, const void *context);

#endif
