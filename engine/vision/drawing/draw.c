/* Draws boxes, and finds each one's caption a place where it hides the least. */

#include <math.h>

#include "vision/drawing/caption.h"
#include "vision/drawing/draw.h"
#include "vision/drawing/palette.h"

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
