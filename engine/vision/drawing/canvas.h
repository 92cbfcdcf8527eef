/* RGB pixels to draw on, and the colours of classes. Whatever falls outside the pixels is cut off.
 */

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

enum { ACL_PALETTE_SIZE = 17 };

/* Start it zeroed. */
typedef struct acl_palette {
    bool taken[ACL_PALETTE_SIZE];
    size_t owners[ACL_PALETTE_SIZE];
} acl_palette;

/* A class has the same colour in every picture, unless one that asked earlier has taken it: then it
 * gets the next that is free. Classes share a colour only when none is. */
acl_rgb acl_palette_color(acl_palette *palette, size_t class_index);

/* Black or white, whichever reads better on `color`. */
acl_rgb acl_ink_on(acl_rgb color);

#endif
