/* Dots and rectangles on a picture. */

#include "vision/drawing/canvas.h"

#include <math.h>

acl_rectangle acl_rectangle_overlap(acl_rectangle a, acl_rectangle b)
{
    acl_rectangle both = {ACL_MAX(a.left, b.left), ACL_MAX(a.top, b.top), ACL_MIN(a.right, b.right),
                          ACL_MIN(a.bottom, b.bottom)};
    return both.left < both.right && both.top < both.bottom ? both : (acl_rectangle){0};
}

/* 1 for a thumbnail, 2 for 640 by 480, 3 for 1920 by 1080 and 7 for 4000 by 3000. */
int acl_canvas_scale(const acl_canvas *canvas)
{
    double side = sqrt((double)canvas->width * canvas->height);
    int in_a_strip = 1 + ACL_MIN(canvas->width, canvas->height) / 100;
    return ACL_MIN(1 + (int)((side + 200) / 550), in_a_strip);
}

void acl_canvas_blend(const acl_canvas *canvas, int x, int y, acl_rgb color, int opacity)
{
    if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height)
        return;
    uint8_t *pixel = canvas->pixels + 3 * ((size_t)y * (size_t)canvas->width + (size_t)x);
    for (int channel = 0; channel < 3; channel++) {
        int level = (int)(color >> (16 - 8 * channel) & 0xff);
        int sum = level * opacity + pixel[channel] * (ACL_OPAQUE - opacity);
        pixel[channel] = (uint8_t)((sum + ACL_OPAQUE / 2) / ACL_OPAQUE);
    }
}

void acl_canvas_fill(const acl_canvas *canvas, acl_rectangle area, acl_rgb color)
{
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++)
            acl_canvas_blend(canvas, x, y, color, ACL_OPAQUE);
}

void acl_canvas_outline(const acl_canvas *canvas, acl_rectangle area, int thickness, acl_rgb color)
{
    const acl_rectangle sides[] = {
        {area.left, area.top, area.right, area.top + thickness},
        {area.left, area.bottom - thickness, area.right, area.bottom},
        {area.left, area.top, area.left + thickness, area.bottom},
        {area.right - thickness, area.top, area.right, area.bottom},
    };
    for (size_t i = 0; i < ACL_COUNT(sides); i++)
        acl_canvas_fill(canvas, acl_rectangle_overlap(sides[i], area), color);
}
