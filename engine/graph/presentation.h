/* What a graph says about its two ends: how a picture becomes an input, and how to show an output.
 */

#ifndef ACL_GRAPH_PRESENTATION_H
#define ACL_GRAPH_PRESENTATION_H

#include "base/desc.h"
#include "base/diagnostics/report.h"

typedef enum acl_fit { ACL_FIT_STRETCH, ACL_FIT_CROP, ACL_FIT_LETTERBOX } acl_fit;
typedef enum acl_filter { ACL_FILTER_BILINEAR, ACL_FILTER_BICUBIC, ACL_FILTER_NEAREST } acl_filter;
typedef enum acl_like { ACL_LIKE_PILLOW, ACL_LIKE_OPENCV } acl_like;
typedef enum acl_color {
    ACL_COLOR_INFERRED,
    ACL_COLOR_RGB,
    ACL_COLOR_BGR,
    ACL_COLOR_GRAY
} acl_color;
typedef enum acl_planes { ACL_PLANES_INFERRED, ACL_PLANES_NCHW, ACL_PLANES_NHWC } acl_planes;
typedef enum acl_align { ACL_ALIGN_CENTER, ACL_ALIGN_TOP_LEFT } acl_align;
/* What becomes of transparency: it is dropped, kept as a last channel, or blended onto `fill`. */
typedef enum acl_alpha { ACL_ALPHA_DROP, ACL_ALPHA_KEEP, ACL_ALPHA_BLEND } acl_alpha;

/* A key that takes one number, or one for each channel. */
typedef struct acl_channel_numbers {
    size_t count; /* 0 if it was not given */
    double items[4];
    acl_location where;
} acl_channel_numbers;

/* An input's `image` key. Zeroed, it holds the defaults. */
typedef struct acl_image_spec {
    acl_location where;
    acl_fit fit;
    int64_t
        resize; /* for a crop, the shorter side before it; 0 for just enough to cover the input */
    acl_location resize_where;
    acl_align align;          /* where a letterbox puts the picture */
    acl_channel_numbers fill; /* bytes: a letterbox's border, and what alpha is blended onto */
    acl_filter filter;
    acl_like like;
    acl_color color;
    acl_planes layout;
    acl_alpha alpha;
    bool ignore_orientation;   /* `exif: false` */
    acl_channel_numbers range; /* two numbers: what bytes 0 and 255 become */
    acl_channel_numbers mean, std;
    bool range_is_unknown; /* `range: unknown`: the input refuses pictures */
    bool has_other_keys;   /* than `range` */
} acl_image_spec;

/* Whether an input is meant for pictures. `{range: unknown}` alone says no more than no key does.
 */
static inline bool acl_image_is_declared(const acl_image_spec *spec)
{
    return spec && (!spec->range_is_unknown || spec->has_other_keys);
}

bool acl_image_takes_channels(const acl_image_spec *spec, int64_t channels);

/* -1 where there is no such axis. */
typedef struct acl_image_axes {
    int batch_axis, channel_axis, height_axis, width_axis;
} acl_image_axes;

/* Whether a tensor can hold pictures, and how. Extents may be ACL_FREE_EXTENT, and `spec` may be
 * NULL for the defaults. */
bool acl_image_find_axes(const acl_image_spec *spec, const acl_desc *desc, acl_image_axes *axes);
/* The same for a valid input. The axes follow its declaration where it has one, so that a free
 * extent does not become the channels by being bound to 3. */
struct acl_value;
bool acl_image_input_axes(const acl_image_spec *spec, const struct acl_value *input,
                          acl_image_axes *axes);

/* The keys of an output, beside `from`. */
typedef struct acl_presentation {
    const char *labels_file; /* `labels: FILE`, or NULL */
    acl_location labels_where;
    const char *const *labels; /* `labels: [...]`, or the file's lines once it is read */
    size_t label_count;
    bool labels_misfit; /* validation found more or fewer classes, so no name can be trusted */
    bool softmax;       /* show the scores as probabilities */
    /* `boxes`, `mask` or `picture` as it was written, and what validation made of it; or NULL. */
    const struct acl_result_spec *spec;
    const struct acl_decoder *decoder;
} acl_presentation;

#endif
