/* RGB pixels to draw on. Whatever falls outside them is cut off. */

#ifndef ACL_VISION_DRAWING_CANVAS_H
#define ACL_VISION_DRAWING_CANVAS_H

#include "base/arena.h"

typedef struct acl_canvas {
    acl_arena *arena; /* for what drawing needs on the way */
    int width, height;
    uint8_t *pixels; /* three bytes each, with no gaps between rows */
} acl_canvas;

/* `right` and `bottom` are just outside it. */
typedef struct acl_rectangle {
    int left, top, right, bottom;
} acl_rectangle;

typedef uint32_t acl_rgb; /* 0xRRGGBB */

enum { ACL_BLACK = 0x000000, ACL_WHITE = 0xffffff, ACL_OPAQUE = 255 };

/* It is 0 by 0 if they do not meet. */
acl_rectangle acl_rectangle_overlap(acl_rectangle a, acl_rectangle b);

/* The pixels across a line, and across a dot of the font: more on a larger picture. */
int acl_canvas_scale(const acl_canvas *canvas);

void acl_canvas_blend(const acl_canvas *canvas, int x, int y, acl_rgb color, int opacity);
void acl_canvas_fill(const acl_canvas *canvas, acl_rectangle area, acl_rgb color);
/* The lines lie inside `area`. */
void acl_canvas_outline(const acl_canvas *canvas, acl_rectangle area, int thickness, acl_rgb color);

#endif
