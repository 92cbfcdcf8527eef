/* Draws boxes with their captions, and masks with a legend, each placed where it hides the least.
 */

#include "vision/drawing/draw.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "vision/drawing/caption.h"

/* ---- Boxes ----------------------------------------------------------------------------------- */

/* More captions than this would only hide each other, and the picture. */
enum { MOST_CAPTIONS = 100 };

typedef struct mark {
    acl_rgb color;
    acl_rectangle box, plate;
    acl_caption caption;
} mark;

static int clamp(int value, int least, int most)
{
    return ACL_MAX(least, ACL_MIN(value, most));
}

/* At least one pixel each way, so that no detection is invisible. */
static acl_rectangle box_of(const acl_canvas *canvas, const acl_detection *detection)
{
    int left = clamp((int)lroundf(detection->left), 0, canvas->width - 1);
    int top = clamp((int)lroundf(detection->top), 0, canvas->height - 1);
    return (acl_rectangle){left, top,
                           clamp((int)lroundf(detection->right), left + 1, canvas->width),
                           clamp((int)lroundf(detection->bottom), top + 1, canvas->height)};
}

static int64_t shared_pixels(acl_rectangle a, acl_rectangle b)
{
    acl_rectangle both = acl_rectangle_overlap(a, b);
    return (int64_t)(both.right - both.left) * (both.bottom - both.top);
}

/* Of the places at the box's corners, the first that covers least of the better ones' captions. */
static acl_rectangle place_caption(const acl_canvas *canvas, const mark *marks, size_t index)
{
    acl_rectangle box = marks[index].box, best = {0};
    int width = marks[index].caption.width, height = marks[index].caption.height;
    const int lefts[] = {box.left, box.right - width};
    const int tops[] = {box.top - height, box.top, box.bottom, box.bottom - height};

    int64_t least = INT64_MAX;
    for (size_t i = 0; i < ACL_COUNT(tops) * ACL_COUNT(lefts) && least > 0; i++) {
        int left = clamp(lefts[i % ACL_COUNT(lefts)], 0, canvas->width - width);
        int top = tops[i / ACL_COUNT(lefts)];
        top = top < 0 ? box.top : top; /* there is no room above */
        top = ACL_MIN(top, canvas->height - height);
        acl_rectangle plate = {left, top, left + width, top + height};
        int64_t covered = 0;
        for (size_t better = 0; better < index; better++)
            covered += shared_pixels(plate, marks[better].plate);
        if (covered < least) {
            least = covered;
            best = plate;
        }
    }
    return best;
}

/* A thin lining of the opposite lightness keeps a line visible on a ground of its own colour. */
static void outline(const acl_canvas *canvas, const mark *self)
{
    int scale = acl_canvas_scale(canvas);
    acl_rgb lining = acl_ink_on(self->color) == ACL_BLACK ? 0x202020 : 0xe0e0e0;
    acl_canvas_outline(canvas, self->box, scale + 1 + scale / 4, lining);
    acl_canvas_outline(canvas, self->box, scale, self->color);
}

void acl_draw_boxes(const acl_canvas *canvas, const acl_detection *detections, size_t count)
{
    mark *marks = ACL_NEW_ARRAY(canvas->arena, mark, count);
    acl_palette palette = {0};
    for (size_t i = 0; i < count; i++)
        marks[i] = (mark){acl_palette_color(&palette, detections[i].index),
                          box_of(canvas, &detections[i])};

    size_t captioned = ACL_MIN(count, MOST_CAPTIONS);
    for (size_t i = 0; i < captioned; i++) {
        const char *score = acl_format(canvas->arena, "%.2f", detections[i].score);
        marks[i].caption = acl_caption_of(canvas, detections[i].index, detections[i].label, score);
        marks[i].plate = place_caption(canvas, marks, i);
    }

    /* The better lie on top of the worse, and every caption on top of the lines. */
    for (size_t i = count; i-- > 0;)
        outline(canvas, &marks[i]);
    for (size_t i = captioned; i-- > 0;)
        acl_caption_draw(canvas, &marks[i].caption, marks[i].plate, marks[i].color);
}

/* ---- Masks ----------------------------------------------------------------------------------- */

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
    x = clamp(x, 0, self->canvas->width - 1);
    y = clamp(y, 0, self->canvas->height - 1);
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
