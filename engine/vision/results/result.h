/* Results: the boxes, the mask or the picture that one item of an output stands for. */

#ifndef ACL_VISION_RESULTS_RESULT_H
#define ACL_VISION_RESULTS_RESULT_H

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

/* How a model's input lies on the picture that it was made from. */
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

struct acl_result {
    acl_arena *arena; /* holds all of it */
    acl_output_kind kind;
    int width, height;
    ACL_LIST(acl_detection) detections;
    acl_tensor mask;
    ACL_LIST(acl_segment) segments;
    acl_image picture;
};

/* One item to decode. */
typedef struct acl_decoding {
    acl_arena *scratch;
    const acl_presentation *presentation;
    const acl_decoder *decoder;
    const acl_tensor *outputs; /* all of the graph's */
    int64_t item;
    acl_scene scene;
    const double *threshold, *iou; /* in place of the graph's, or NULL */
    acl_report *report;
} acl_decoding;

/* Each fills in its part of a result that has an arena and the scene's size. */
bool acl_decode_boxes(const acl_decoding *decoding, acl_result *result);
bool acl_decode_mask(const acl_decoding *decoding, acl_result *result);
bool acl_decode_picture(const acl_decoding *decoding, acl_result *result);

/* A copy, because a result outlives its model. */
const char *acl_result_label(const acl_decoding *decoding, acl_result *result, size_t index);

/* Writes a tensor that is shaped like one picture of 1, 3 or 4 channels. u8 is written as it is;
 * real numbers run from 0 to 1, or to 255 if they plainly do. */
bool acl_png_write(acl_arena *arena, const char *path, const acl_desc *desc, const void *data,
                   acl_report *report);

#endif
