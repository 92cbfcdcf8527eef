/* Text on a picture: a small font, and captions of a class's name and a figure. */

#ifndef ACL_VISION_DRAWING_CAPTION_H
#define ACL_VISION_DRAWING_CAPTION_H

#include "vision/drawing/canvas.h"

/* The font is proportional, and has printable ASCII. Its height is in dots: capitals take the first
 * seven rows, and the rest is for descenders. */
enum { ACL_FONT_HEIGHT = 9 };

int acl_font_width(const char *text); /* in dots */
/* Each dot is `scale` pixels across. */
void acl_font_write(const acl_canvas *canvas, int left, int top, int scale, const char *text,
                    acl_rgb color);

typedef struct acl_caption {
    const char *text;
    int width, height; /* of the plate; 0 if the canvas is too small for any */
} acl_caption;

/* `label` is UTF-8, or NULL. It is spelt in the font's letters, and shortened to fit the canvas. */
acl_caption acl_caption_of(const acl_canvas *canvas, size_t class_index, const char *label,
                           const char *figure);
void acl_caption_draw(const acl_canvas *canvas, const acl_caption *caption, acl_rectangle plate,
                      acl_rgb color);

#endif
