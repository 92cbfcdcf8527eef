/* The keys of an output's `boxes`, `mask` and `picture`: one table for reading, writing and
 * checking.
 */

#ifndef ACL_GRAPH_RESULT_KEYS_H
#define ACL_GRAPH_RESULT_KEYS_H

#include "graph/graph.h"

typedef enum acl_key {
    ACL_KEY_DECODE,
    ACL_KEY_LAYOUT,
    ACL_KEY_ORDER,
    ACL_KEY_UNITS,
    ACL_KEY_SCORES,
    ACL_KEY_CLASSES,
    ACL_KEY_COUNT,
    ACL_KEY_EXTRAS,
    ACL_KEY_ACTIVATION,
    ACL_KEY_BACKGROUND,
    ACL_KEY_ANCHORS,
    ACL_KEY_STRIDES,
    ACL_KEY_ANCHOR_SIZES,
    ACL_KEY_ASPECT_RATIOS,
    ACL_KEY_SCALES,
    ACL_KEY_THRESHOLD,
    ACL_KEY_IOU,
    ACL_KEY_PER_CLASS,
    ACL_KEY_MAX_DETECTIONS,
    ACL_KEY_COLOR,
    ACL_KEY_RANGE,
    ACL_KEY_MEAN,
    ACL_KEY_STD,
    ACL_KEY_TOTAL,
} acl_key;

/* What the keys' words stand for, in their order. */
typedef enum acl_box_coding {
    ACL_BOXES_CORNERS,
    ACL_BOXES_CENTERS,
    ACL_BOXES_YOLOV5,
    ACL_BOXES_YOLOV8,
    ACL_BOXES_YOLOX,
    ACL_BOXES_SSD,
    ACL_BOXES_MEDIAPIPE,
} acl_box_coding;
enum { ACL_MASK_INDICES, ACL_MASK_SCORES };
enum { ACL_BOXES_IN_ROWS, ACL_BOXES_IN_COLUMNS };
enum { ACL_CHANNELS_FIRST, ACL_CHANNELS_LAST };
enum { ACL_ORDER_XY, ACL_ORDER_YX };
enum { ACL_UNITS_PIXELS, ACL_UNITS_NORMALIZED };
enum { ACL_SCORES_AS_GIVEN, ACL_SCORES_SIGMOID, ACL_SCORES_SOFTMAX };

typedef enum acl_key_form {
    ACL_FORM_WORD,
    ACL_FORM_FLAG,
    ACL_FORM_INTEGERS,
    ACL_FORM_NUMBERS, /* or one of the key's words, if it has any */
    ACL_FORM_OUTPUT,  /* the name of an output, or of a value that then becomes one */
    ACL_FORM_CONSTANT,
} acl_key_form;

#define ACL_MOST_KEY_NUMBERS 16

typedef struct acl_key_row {
    const char *name;
    acl_key key;
    acl_key_form form;
    const char *const *words; /* ends in NULL */
    uint8_t fewest, most;     /* numbers */
    uint8_t codings;          /* of `boxes`: a bit for each `decode` that reads it; 0 for all */
    double lowest, highest;
} acl_key_row;

/* What a key was given. */
typedef struct acl_key_value {
    bool given;
    acl_location where;
    size_t choice; /* the index of a word or of an output; or a flag */
    size_t count;
    const double *numbers;
    const acl_value *constant; /* of the source graph */
} acl_key_value;

typedef struct acl_result_spec {
    acl_output_kind kind;
    acl_location where;
    acl_key_value keys[ACL_KEY_TOTAL];
} acl_result_spec;

/* For boxes, masks and pictures: the word that declares them, and their rows, which end in {0}. */
const char *acl_result_word(acl_output_kind kind);
const acl_key_row *acl_result_keys(acl_output_kind kind);

static inline size_t acl_key_choice(const acl_result_spec *spec, acl_key key, size_t fallback)
{
    return spec->keys[key].given ? spec->keys[key].choice : fallback;
}

/* One number stands for every index. */
static inline double acl_key_number(const acl_result_spec *spec, acl_key key, size_t index,
                                    double fallback)
{
    const acl_key_value *value = &spec->keys[key];
    return value->count == 0 ? fallback : value->numbers[value->count == 1 ? 0 : index];
}

#endif
