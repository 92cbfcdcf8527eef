/* Resizes the shown part of a picture, as Pillow or OpenCV would. */

#ifndef ACL_VISION_RESIZE_H
#define ACL_VISION_RESIZE_H

#include "vision/placement.h"
#include "vision/rows.h"

/* Takes row `y` of the shown part, and may overwrite it. */
typedef void acl_row_sink(const void *context, int y, uint8_t *pixels);

/* Hands each row to `sink`, from the top. It reads only the pixels that those rows depend on, and
 * holds only as many rows as the filter spans. */
void acl_resize(acl_arena *scratch, const acl_rows *rows, acl_filter filter, acl_like like,
                acl_placement placement, acl_row_sink *sink, const void *context);

#endif
