/* The colours of the classes in one picture. */

#ifndef ACL_VISION_DRAWING_PALETTE_H
#define ACL_VISION_DRAWING_PALETTE_H

#include "vision/drawing/canvas.h"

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
