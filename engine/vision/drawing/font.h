/* A small proportional font for printable ASCII, at any whole scale. */

#ifndef ACL_VISION_DRAWING_FONT_H
#define ACL_VISION_DRAWING_FONT_H

#include "vision/drawing/canvas.h"

/* In dots. Capitals take the first seven rows, and the rest is for descenders. */
enum { ACL_FONT_HEIGHT = 9 };

int acl_font_width(const char *text); /* in dots */
/* Each dot is `scale` pixels across. */
void acl_font_write(const acl_canvas *canvas, int left, int top, int scale, const char *text,
                    acl_rgb color);

#endif
