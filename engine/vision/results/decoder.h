/* Decoders: what validation makes of an output's `boxes`, `mask` or `picture`, given the shapes. */

#ifndef ACL_VISION_RESULTS_DECODER_H
#define ACL_VISION_RESULTS_DECODER_H

#include "graph/result_keys.h"

#define ACL_NO_CLASS (-1)

/* Where the numbers about each box lie in a tensor, in elements. */
typedef struct acl_box_table {
    size_t output;
    int64_t fields; /* for each box; 0 if there is no such table */
    int64_t start, item_step, box_step, field_step;
} acl_box_table;

/* Where the channels of each cell of a map lie, in elements. */
typedef struct acl_cell_grid {
    int width, height;
    int64_t channels;
    int64_t item_step, channel_step, y_step, x_step;
} acl_cell_grid;

typedef struct acl_decoder {
    const acl_result_spec *spec;
    size_t output;
    int64_t items;
    int64_t classes;    /* 0 where the tensor holds indices, which may be any */
    int64_t background; /* or ACL_NO_CLASS */

    /* The input that takes the picture. Without one, the result's own size stands in. */
    const acl_image_spec *image;
    int input_width, input_height;

    /* Of boxes. */
    acl_box_coding coding;
    int64_t box_count;
    acl_box_table places, objectness, scores, indices;
    const float *anchors; /* those of a constant, 4 numbers each; or NULL */

    /* Of a mask or a picture. */
    acl_cell_grid grid;
} acl_decoder;

/* For an output of a checked graph that has a spec. NULL if that does not fit its tensors, which is
 * reported, or if their shapes are not known. `anchors` is the checked constant that it names. */
const acl_decoder *acl_decoder_create(const acl_graph *graph, size_t output,
                                      const acl_value *anchors, acl_report *report);

/* NULL if the class has no name. Labels that are one too few leave out the background. */
const char *acl_class_label(const acl_presentation *presentation, size_t index);
/* If an output of a checked graph has more or fewer labels than classes, warns, and uses none. */
void acl_check_labels(acl_output *output, acl_report *report);

/* ---- For the parts of acl_decoder_create ---------------------------------------------------- */

typedef struct acl_fitting {
    const acl_graph *graph;
    const acl_output *output;
    const acl_desc *desc;
    const acl_result_spec *spec;
    int64_t input_batch; /* 0 if no input takes a picture */
    bool input_is_channels_last;
    acl_decoder *decoder;
    acl_report *report;
} acl_fitting;

/* Reports at the key, or at the whole declaration if it was not given; and returns false. */
bool acl_misfit(const acl_fitting *fitting, acl_key key, const char *format, ...) ACL_PRINTF(3, 4);

bool acl_fit_boxes(const acl_fitting *fitting, const acl_value *anchors);
bool acl_fit_mask(const acl_fitting *fitting);
bool acl_fit_picture(const acl_fitting *fitting);

#endif
