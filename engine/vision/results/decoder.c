/* Ties an output's declaration to the input that takes the picture, and its classes to labels. */

#include "vision/results/decoder.h"

#include <inttypes.h>

#include "vision/preprocess.h"
#include "vision/results/classes.h"

bool acl_misfit(const acl_fitting *fitting, acl_key key, const char *format, ...)
{
    const acl_key_value *value = &fitting->spec->keys[key];
    va_list arguments;
    va_start(arguments, format);
    acl_report_add(fitting->report, ACL_INVALID, value->given ? value->where : fitting->spec->where,
                   (acl_subject){"output", fitting->output->name}, format, arguments);
    va_end(arguments);
    return false;
}

/* The input that results lie on: the first with an `image` key, or else the first that is shaped
 * like a picture. NULL if there is none. */
static const acl_input *picture_input(const acl_graph *graph)
{
    const acl_input *best = NULL;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_input *input = &graph->inputs.items[i];
        acl_image_axes axes;
        if (acl_image_is_declared(input->image))
            return input;
        if (acl_image_input_axes(NULL, input->value, &axes) &&
            (!best || input->value->desc.rank > best->value->desc.rank))
            best = input;
    }
    return best;
}

/* False if the input's shape is not known, or has an error of its own. */
static bool measure_input(acl_fitting *fitting)
{
    const acl_input *input = picture_input(fitting->graph);
    acl_image_axes axes;
    if (!input)
        return true;
    if (!input->value->known || !acl_image_input_axes(input->image, input->value, &axes))
        return false;
    const int64_t *shape = input->value->desc.shape;
    int64_t width = shape[axes.width_axis], height = shape[axes.height_axis];
    if (ACL_MIN(width, height) < 1 || ACL_MAX(width, height) > ACL_MAX_IMAGE_SIDE)
        return !acl_image_is_declared(input->image);
    if (input->image)
        fitting->decoder->image = input->image;
    fitting->decoder->input_width = (int)width;
    fitting->decoder->input_height = (int)height;
    fitting->input_batch = axes.batch_axis < 0 ? 1 : shape[axes.batch_axis];
    fitting->input_is_channels_last = axes.channel_axis > axes.width_axis;
    return true;
}

const acl_decoder *acl_decoder_create(const acl_graph *graph, size_t output,
                                      const acl_value *anchors, acl_report *report)
{
    static const acl_image_spec stretched;
    const acl_output *shown = &graph->outputs.items[output];
    const acl_result_spec *spec = shown->presentation.spec;
    acl_decoder *decoder = ACL_NEW(graph->arena, acl_decoder);
    *decoder = (acl_decoder){spec, output, .background = ACL_NO_CLASS, .image = &stretched};
    acl_fitting fitting = {graph, shown, &shown->value->desc, spec, .decoder = decoder, report};
    if (!shown->value->known || !measure_input(&fitting))
        return NULL;
    bool fits = spec->kind == ACL_OUTPUT_BOXES  ? acl_fit_boxes(&fitting, anchors)
                : spec->kind == ACL_OUTPUT_MASK ? acl_fit_mask(&fitting)
                                                : acl_fit_picture(&fitting);
    return fits ? decoder : NULL;
}

static bool labels_skip_background(const acl_presentation *presentation)
{
    const acl_decoder *decoder = presentation->decoder;
    return decoder && decoder->background != ACL_NO_CLASS &&
           (int64_t)presentation->label_count + 1 == decoder->classes;
}

const char *acl_class_label(const acl_presentation *presentation, size_t index)
{
    if (presentation->labels_misfit)
        return NULL;
    if (labels_skip_background(presentation)) {
        size_t background = (size_t)presentation->decoder->background;
        if (index == background)
            return NULL;
        index -= index > background;
    }
    return index < presentation->label_count ? presentation->labels[index] : NULL;
}

void acl_check_labels(acl_output *output, acl_report *report)
{
    acl_presentation *shown = &output->presentation;
    const acl_desc *desc = &output->value->desc;
    int64_t labels = (int64_t)shown->label_count;
    int64_t classes = shown->decoder ? shown->decoder->classes : 0;
    if (!shown->spec && output->value->known && acl_class_items(desc) > 0)
        classes = acl_desc_count(desc) / (int64_t)acl_class_items(desc);
    if (labels == 0 || classes == 0 || labels == classes || labels_skip_background(shown))
        return;
    shown->labels_misfit = true;
    bool has_boxes = shown->spec && shown->spec->kind == ACL_OUTPUT_BOXES;
    const char *remedy = "give one for each class";
    if (labels + 1 == classes)
        remedy = has_boxes ? "if class 0 is the background, say `background: 0`"
                           : "if class 0 is the background, add a first label for it";
    else if (labels == classes + 1)
        remedy = "if the first label is the background's, remove it";
    acl_report_warning(
        report, shown->labels_where,
        "output '%s' has %" PRId64 " label%s for %" PRId64 " class%s, so none is used; %s",
        output->name, labels, labels == 1 ? "" : "s", classes, classes == 1 ? "" : "es", remedy);
}
