/* Scenes: how a model's input lies on the picture that it was made from, as that is shown. */

#ifndef ACL_VISION_RESULTS_SCENE_H
#define ACL_VISION_RESULTS_SCENE_H

#include "ops/image/boxes.h"
#include "vision/image.h"
#include "vision/results/decoder.h"

/* One axis of the picture as it is shown. */
typedef struct acl_scene_axis {
    int size;
    int input_size; /* of the input's axis that runs along it */
    /* The picture was scaled to `scaled` pixels, of which the first lay at `start` in the input. */
    double scaled, start;
    bool reversed;
} acl_scene_axis;

typedef struct acl_scene {
    acl_scene_axis x, y;
    /* Under `exif: false` the model saw the picture as it is stored. This turns it upright. */
    int orientation;
    bool transposed; /* the picture's x is the input's y */
} acl_scene;

/* With no image, the scene is the input itself. */
acl_scene acl_scene_of(const acl_decoder *decoder, const acl_image *image);

/* Where the centre of one of the picture's pixels lies, as a fraction of the input. It is outside 0
 * to 1 if a crop hid it. */
double acl_scene_fraction(const acl_scene_axis *axis, int pixel);
/* From fractions of the input to pixels of the picture, within its edges. */
acl_box acl_scene_box(const acl_scene *scene, acl_box box);

#endif
