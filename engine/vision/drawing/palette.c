/* Gives out colours that are easy to tell apart. */

#include "vision/drawing/palette.h"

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
