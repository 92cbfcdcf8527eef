/* Results, drawn over the picture that they lie on. */

#ifndef ACL_VISION_DRAWING_DRAW_H
#define ACL_VISION_DRAWING_DRAW_H

#include "aclengine.h"
#include "vision/drawing/canvas.h"

/* The detections are best first. */
void acl_draw_boxes(const acl_canvas *canvas, const acl_detection *detections, size_t count);

/* `classes` has one for each pixel of the canvas, and the segments are largest first. */
void acl_draw_mask(const acl_canvas *canvas, const int32_t *classes, const acl_segment *segments,
                   size_t count);

#endif
