/* Tints each class of a mask, outlines it, and names it in a legend. */

#include <stdlib.h>

#include "base/text.h"
#include "vision/drawing/caption.h"
#include "vision/drawing/draw.h"
#include "vision/drawing/palette.h"

enum { TINT = 115, SHADE = 150 }; /* opacities: of a class, and of black on what a crop hid */

typedef struct tint {
    size_t class_index; /* first, so that an index serves as a key */
    acl_rgb color;
} tint;

typedef struct painting {
    const acl_canvas *canvas;
    const int32_t *classes;
    tint *tints; /* by class, without the background */
    size_t tint_count;
} painting;

static bool is_background(const acl_segment *segment)
{
    static const char *const names[] = {
        "background", "_background_", "__background__", "bg", "unlabeled", "unlabelled", "void"};
    if (!segment->label)
        return segment->index == 0;
    for (size_t i = 0; i < ACL_COUNT(names); i++)
        if (acl_same_word(segment->label, names[i]))
            return true;
    return false;
}

static int by_class(const void *a, const void *b)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    return (first > second) - (first < second);
}

/* NULL for the background. */
static const tint *find_tint(const painting *self, size_t class_index)
{
    return bsearch(&class_index, self->tints, self->tint_count, sizeof(tint), by_class);
}

/* Beyond the picture's edge, the class at the edge goes on. */
static int32_t class_at(const painting *self, int x, int y)
{
    x = ACL_MAX(0, ACL_MIN(x, self->canvas->width - 1));
    y = ACL_MAX(0, ACL_MIN(y, self->canvas->height - 1));
    return self->classes[(size_t)y * (size_t)self->canvas->width + (size_t)x];
}

static bool is_near_border(const painting *self, int x, int y, int reach)
{
    int32_t own = class_at(self, x, y);
    return class_at(self, x - reach, y) != own || class_at(self, x + reach, y) != own ||
           class_at(self, x, y - reach) != own || class_at(self, x, y + reach) != own;
}

static void paint(const painting *self)
{
    const acl_canvas *canvas = self->canvas;
    int scale = acl_canvas_scale(canvas);
    for (int y = 0; y < canvas->height; y++)
        for (int x = 0; x < canvas->width; x++) {
            int32_t class_index = class_at(self, x, y);
            const tint *found = class_index < 0 ? NULL : find_tint(self, (size_t)class_index);
            if (found)
                acl_canvas_blend(canvas, x, y, found->color,
                                 is_near_border(self, x, y, scale) ? ACL_OPAQUE : TINT);
            else if (class_index < 0)
                acl_canvas_blend(canvas, x, y, ACL_BLACK, SHADE);
        }
}

/* ---- The legend ----------------------------------------------------------------------------- */

static int64_t tinted_pixels(const painting *self, acl_rectangle area)
{
    int64_t count = 0;
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++)
            count += find_tint(self, (size_t)class_at(self, x, y)) != NULL;
    return count;
}

/* The corner where the legend hides the least of the mask. */
static acl_rectangle place_legend(const painting *self, int width, int height)
{
    acl_rectangle best = {0};
    int64_t least = INT64_MAX;
    for (int corner = 0; corner < 4; corner++) {
        int left = corner % 2 ? self->canvas->width - width : 0;
        int top = corner / 2 ? self->canvas->height - height : 0;
        acl_rectangle area = {left, top, left + width, top + height};
        int64_t hidden = tinted_pixels(self, area);
        if (hidden < least) {
            least = hidden;
            best = area;
        }
    }
    return best;
}

static acl_caption caption_of(const acl_canvas *canvas, const acl_segment *segment)
{
    double percent = 100 * (double)segment->pixels / ((double)canvas->width * canvas->height);
    const char *share = percent < 1 ? "<1%" : acl_format(canvas->arena, "%.0f%%", percent);
    return acl_caption_of(canvas, segment->index, segment->label, share);
}

/* It names the largest classes: as many as have a colour each, and fit in half the height. */
static void draw_legend(const painting *self, const acl_segment *segments, size_t count)
{
    const acl_canvas *canvas = self->canvas;
    acl_caption captions[ACL_PALETTE_SIZE];
    acl_rgb colors[ACL_PALETTE_SIZE];
    int rows = 0, width = 0, height = 0;
    for (size_t i = 0; i < count && rows < ACL_PALETTE_SIZE; i++) {
        const tint *found = find_tint(self, segments[i].index);
        if (!found)
            continue;
        acl_caption caption = caption_of(canvas, &segments[i]);
        if (height + caption.height > canvas->height / 2)
            break;
        width = ACL_MAX(width, caption.width);
        height += caption.height;
        captions[rows] = caption;
        colors[rows++] = found->color;
    }

    acl_rectangle plate = place_legend(self, width, height);
    for (int row = 0; row < rows; row++) {
        plate.bottom = plate.top + captions[row].height;
        acl_caption_draw(canvas, &captions[row], plate, colors[row]);
        plate.top = plate.bottom;
    }
}

void acl_draw_mask(const acl_canvas *canvas, const int32_t *classes, const acl_segment *segments,
                   size_t count)
{
    painting self = {canvas, classes, ACL_NEW_ARRAY(canvas->arena, tint, count)};
    acl_palette palette = {0};
    for (size_t i = 0; i < count; i++)
        if (!is_background(&segments[i]))
            self.tints[self.tint_count++] =
                (tint){segments[i].index, acl_palette_color(&palette, segments[i].index)};
    qsort(self.tints, self.tint_count, sizeof(tint), by_class);
    paint(&self);
    draw_legend(&self, segments, count);
}
