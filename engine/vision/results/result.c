/* Maps results back onto their picture: undoes a stretch, a crop or a letterbox, and any EXIF
 * orientation that the model did not see. */

#include "vision/results/result.h"

#include <math.h>
#include <string.h>

#include "vision/resize.h"

/* For each EXIF orientation, whether the shown x and y run against the stored axes they follow. */
static const struct {
    bool x, y;
} reversals[] = {
    [1] = {false, false}, [2] = {true, false}, [3] = {true, true}, [4] = {false, true},
    [5] = {false, false}, [6] = {true, false}, [7] = {true, true}, [8] = {false, true},
};

static acl_scene_axis axis_of(int size, int input_size, acl_span span)
{
    return (acl_scene_axis){size, input_size, (double)span.scaled,
                            (double)(span.offset - span.first)};
}

acl_scene acl_scene_of(const acl_decoder *decoder, const acl_image *image)
{
    int across = decoder->input_width, down = decoder->input_height;
    int width = across, height = down, orientation = 1;
    acl_placement placement = {{across, 0, across, 0}, {down, 0, down, 0}};
    if (image) {
        acl_image_size(image, !decoder->image->ignore_orientation, &width, &height);
        placement = acl_place_picture(decoder->image, width, height, across, down);
        orientation = decoder->image->ignore_orientation ? image->orientation : 1;
    }
    acl_scene_axis x = axis_of(width, across, placement.x), y = axis_of(height, down, placement.y);
    bool transposed = orientation >= 5;
    acl_scene scene = {transposed ? y : x, transposed ? x : y, orientation, transposed};
    scene.x.reversed = reversals[orientation].x;
    scene.y.reversed = reversals[orientation].y;
    return scene;
}

double acl_scene_fraction(const acl_scene_axis *axis, int pixel)
{
    double centre = (axis->reversed ? axis->size - 1 - pixel : pixel) + 0.5;
    return (axis->start + centre * axis->scaled / axis->size) / axis->input_size;
}

static float pixel_at(const acl_scene_axis *axis, double fraction)
{
    double along = (fraction * axis->input_size - axis->start) / axis->scaled;
    double pixel = fmin(fmax(along, 0), 1) * axis->size;
    return (float)(axis->reversed ? axis->size - pixel : pixel);
}

acl_box acl_scene_box(const acl_scene *scene, acl_box box)
{
    if (scene->transposed)
        box = (acl_box){box.left, box.top, box.right, box.bottom};
    float left = pixel_at(&scene->x, box.left), right = pixel_at(&scene->x, box.right);
    float top = pixel_at(&scene->y, box.top), bottom = pixel_at(&scene->y, box.bottom);
    return (acl_box){fminf(top, bottom), fminf(left, right), fmaxf(top, bottom),
                     fmaxf(left, right)};
}

const char *acl_result_label(const acl_decoding *decoding, acl_result *result, size_t index)
{
    const char *label = acl_class_label(decoding->presentation, index);
    return label ? acl_copy_string(result->arena, label, strlen(label)) : NULL;
}
