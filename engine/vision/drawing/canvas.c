/* Draws dots and rectangles on a picture, and gives out colours that are easy to tell apart. */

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

/* ---- The palette ----------------------------------------------------------------------------- */

/* Neighbours differ in both hue and lightness. There are no greys, which photographs are full of.
 */
static const acl_rgb colors[ACL_PALETTE_SIZE] = {
    0x20e040, /* green */
    0xf02828, /* red */
    0x20d8f8, /* cyan */
    0xf828c8, /* magenta */
    0xffe020, /* yellow */
    0x2050f0, /* blue */
    0xff8810, /* orange */
    0x8020d0, /* purple */
    0xb8ff60, /* lime */
    0x981038, /* wine */
    0x90ffd8, /* mint */
    0x905010, /* brown */
    0xffa8c0, /* pink */
    0x007870, /* teal */
    0xb0a0ff, /* lavender */
    0x102080, /* navy */
    0xfff0c0, /* cream */
};

acl_rgb acl_palette_color(acl_palette *palette, size_t class_index)
{
    size_t own = class_index % ACL_PALETTE_SIZE;
    for (size_t step = 0; step < ACL_PALETTE_SIZE; step++) {
        size_t place = (own + step) % ACL_PALETTE_SIZE;
        if (palette->taken[place] && palette->owners[place] != class_index)
            continue;
        palette->taken[place] = true;
        palette->owners[place] = class_index;
        return colors[place];
    }
    return colors[own];
}

acl_rgb acl_ink_on(acl_rgb color)
{
    uint32_t luma = 299 * (color >> 16) + 587 * (color >> 8 & 0xff) + 114 * (color & 0xff);
    return luma >= 128 * 1000 ? ACL_BLACK : ACL_WHITE;
}
