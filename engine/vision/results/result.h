/* Results: the boxes, the mask or the picture that one item of an output stands for. */

#ifndef ACL_VISION_RESULTS_RESULT_H
#define ACL_VISION_RESULTS_RESULT_H

#include <string.h>

#include "vision/results/scene.h"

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
static inline const char *acl_result_label(const acl_decoding *decoding, acl_result *result,
                                           size_t index)
{
    const char *label = acl_class_label(decoding->presentation, index);
    return label ? acl_copy_string(result->arena, label, strlen(label)) : NULL;
}

#endif
