/* The keys of an output's `boxes`, `mask` and `picture`, and what each takes. */

#include "graph/result_keys.h"

#include <float.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    YOLOX = 1 << ACL_BOXES_YOLOX,
    SSD = 1 << ACL_BOXES_SSD,
    ANCHORED = SSD | 1 << ACL_BOXES_MEDIAPIPE,
    PLAIN = 1 << ACL_BOXES_CORNERS | 1 << ACL_BOXES_CENTERS,
    DECODED = PLAIN | 1 << ACL_BOXES_YOLOV5 | 1 << ACL_BOXES_YOLOV8,
    MOST = ACL_MOST_KEY_NUMBERS,
};

static const char *const layouts[] = {"nchw", "nhwc", NULL};

static const acl_key_row box_keys[] = {
    {"decode", ACL_KEY_DECODE, ACL_FORM_WORD,
     WORDS("corners", "centers", "yolov5", "yolov8", "yolox", "ssd", "mediapipe")},
    {"layout", ACL_KEY_LAYOUT, ACL_FORM_WORD, WORDS("rows", "columns")},
    {"order", ACL_KEY_ORDER, ACL_FORM_WORD, WORDS("xy", "yx")},
    {"units", ACL_KEY_UNITS, ACL_FORM_WORD, WORDS("pixels", "normalized"), .codings = DECODED},
    {"scores", ACL_KEY_SCORES, ACL_FORM_OUTPUT, .codings = PLAIN | ANCHORED},
    {"classes", ACL_KEY_CLASSES, ACL_FORM_OUTPUT, .codings = PLAIN},
    {"count", ACL_KEY_COUNT, ACL_FORM_OUTPUT, .codings = PLAIN},
    {"extras", ACL_KEY_EXTRAS, ACL_FORM_INTEGERS, NULL, 1, 1, 0, 0, INT32_MAX},
    {"activation", ACL_KEY_ACTIVATION, ACL_FORM_WORD, WORDS("none", "sigmoid", "softmax")},
    {"background", ACL_KEY_BACKGROUND, ACL_FORM_INTEGERS, NULL, 1, 1, 0, -1, INT32_MAX},
    {"anchors", ACL_KEY_ANCHORS, ACL_FORM_CONSTANT, .codings = ANCHORED},
    {"strides", ACL_KEY_STRIDES, ACL_FORM_INTEGERS, NULL, 1, MOST, YOLOX | ANCHORED, 1, 65536},
    {"anchor_sizes", ACL_KEY_ANCHOR_SIZES, ACL_FORM_NUMBERS, NULL, 2, 2, SSD, 0.001, 1000},
    {"aspect_ratios", ACL_KEY_ASPECT_RATIOS, ACL_FORM_NUMBERS, NULL, 1, MOST, SSD, 0.001, 1000},
    {"scales", ACL_KEY_SCALES, ACL_FORM_NUMBERS, NULL, 4, 4, ANCHORED, 0.001, 100000},
    {"threshold", ACL_KEY_THRESHOLD, ACL_FORM_NUMBERS, NULL, 1, 1, 0, 0, 1},
    {"iou", ACL_KEY_IOU, ACL_FORM_NUMBERS, NULL, 1, 1, 0, 0, 1},
    {"per_class", ACL_KEY_PER_CLASS, ACL_FORM_FLAG},
    {"max_detections", ACL_KEY_MAX_DETECTIONS, ACL_FORM_INTEGERS, NULL, 1, 1, 0, 1, INT32_MAX},
    {0},
};

static const acl_key_row mask_keys[] = {
    {"decode", ACL_KEY_DECODE, ACL_FORM_WORD, WORDS("indices", "scores")},
    {"layout", ACL_KEY_LAYOUT, ACL_FORM_WORD, layouts},
    {"activation", ACL_KEY_ACTIVATION, ACL_FORM_WORD, WORDS("none", "sigmoid")},
    {"threshold", ACL_KEY_THRESHOLD, ACL_FORM_NUMBERS, NULL, 1, 1, 0, -FLT_MAX, FLT_MAX},
    {0},
};

static const acl_key_row picture_keys[] = {
    {"color", ACL_KEY_COLOR, ACL_FORM_WORD, WORDS("rgb", "bgr", "gray")},
    {"layout", ACL_KEY_LAYOUT, ACL_FORM_WORD, layouts},
    {"range", ACL_KEY_RANGE, ACL_FORM_NUMBERS, WORDS("auto"), 2, 2, 0, -FLT_MAX, FLT_MAX},
    {"mean", ACL_KEY_MEAN, ACL_FORM_NUMBERS, NULL, 1, 4, 0, -FLT_MAX, FLT_MAX},
    {"std", ACL_KEY_STD, ACL_FORM_NUMBERS, NULL, 1, 4, 0, -FLT_MAX, FLT_MAX},
    {0},
};

static const struct {
    const char *word;
    const acl_key_row *rows;
} kinds[] = {
    [ACL_OUTPUT_BOXES] = {"boxes", box_keys},
    [ACL_OUTPUT_MASK] = {"mask", mask_keys},
    [ACL_OUTPUT_PICTURE] = {"picture", picture_keys},
};

const char *acl_result_word(acl_output_kind kind)
{
    return kinds[kind].word;
}

const acl_key_row *acl_result_keys(acl_output_kind kind)
{
    return kinds[kind].rows;
}
