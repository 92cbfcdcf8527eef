/* The geometry of a window that slides over one to three axes: convolution and pooling share it. */

#ifndef ACL_OPS_COMMON_WINDOW_H
#define ACL_OPS_COMMON_WINDOW_H

#include "graph/setting.h"

/* The choices of `layout`. With one or three spatial axes they still say where the channels are. */
enum { ACL_NCHW, ACL_NHWC };
/* The choices of `pad`. */
enum { ACL_PAD_SAME, ACL_PAD_SAME_LOWER, ACL_PAD_HALF, ACL_PAD_VALID };

extern const char *const acl_layout_words[];
extern const char *const acl_pad_words[];

/* Rows for the table of an operator that has channels, and of one that slides a window. */
/* clang-format off */
#define ACL_LAYOUT_ATTRIBUTE                                                                       \
    {"layout", ACL_CHOICE, 0, "nchw",                                                              \
     "Whether the channels come straight after the batch, or last.", acl_layout_words}

#define ACL_DILATION_ATTRIBUTE                                                                     \
    {"dilation", ACL_INTS, ACL_POSITIVE, "1",                                                      \
     "The distance between taps: one number, or one for each axis."}

#define ACL_WINDOW_ATTRIBUTES                                                                      \
    {"pad", ACL_INTS_OR_CHOICE, ACL_NOT_NEGATIVE, "0",                                             \
     "One number, one for each axis, or all the begins and then all the ends. `same` and "         \
     "`same_lower` pad to ceil(extent / stride) results, with the odd one at the end or at the "   \
     "beginning; `half` puts half the dilated kernel on each side; `valid` is 0.", acl_pad_words}, \
    ACL_DILATION_ATTRIBUTE,                                                                        \
    ACL_LAYOUT_ATTRIBUTE
/* clang-format on */

/* Output position o and tap k meet input position o * stride + k * dilation - pad_begin. */
typedef struct acl_window_axis {
    int64_t input, output;
    int64_t kernel, stride, dilation;
    int64_t pad_begin, pad_end;
} acl_window_axis;

enum { ACL_DEPTH, ACL_HEIGHT, ACL_WIDTH, ACL_WINDOW_AXES };

/* There are always three axes: those that a tensor lacks come first, with extents of 1. */
typedef struct acl_window {
    int spatial_rank;
    bool channels_last;
    int64_t batch, channels; /* of the input */
    acl_window_axis axes[ACL_WINDOW_AXES];
} acl_window;

bool acl_node_channels_last(const acl_node *node);
/* The axis of the first operand that holds its channels. */
int acl_node_channel_axis(const acl_node *node);

/* That the first operand has one to three spatial axes, and that `kernel`, `stride`, `dilation` and
 * `pad` have as many numbers as those call for. */
bool acl_window_validate(const acl_node *node, acl_report *report);
/* The same for one list, which may give the begins and then the ends if it `has_ends`. */
bool acl_window_validate_count(const acl_node *node, const char *key, bool has_ends,
                               acl_report *report);
/* What one number for all spatial axes, or one for each, says of an axis. */
int64_t acl_window_setting(acl_ints numbers, int spatial_axis);

/* A window on the first operand, without its padding and its outputs' extents. */
acl_window acl_window_over(const acl_node *node, acl_ints kernel, acl_ints stride);
/* Pads an axis as `pad` says. `span` is the extent of the dilated kernel. */
void acl_window_set_padding(const acl_node *node, int spatial_axis, int64_t span,
                            acl_window_axis *axis);
/* Lays a window over the first operand, or reports that it does not fit. With `ceil_mode` the last
 * window may overhang the padding, provided that it does not start beyond the input. */
bool acl_window_infer(const acl_node *node, acl_ints kernel, acl_ints stride, bool ceil_mode,
                      acl_window *window, acl_report *report);
acl_desc acl_window_result(const acl_window *window, acl_type type, int64_t channels);

/* Positions and taps are counted through depth, height and width. */
int64_t acl_window_inputs(const acl_window *window);
int64_t acl_window_outputs(const acl_window *window);
int64_t acl_window_taps(const acl_window *window); /* at most INT64_MAX */

/* Where an element is, in a tensor of the window's layout with so many channels and positions. */
static inline int64_t acl_window_index(const acl_window *window, int64_t channels,
                                       int64_t positions, int64_t image, int64_t channel,
                                       int64_t position)
{
    return window->channels_last ? (image * positions + position) * channels + channel
                                 : (image * channels + channel) * positions + position;
}

/* A window at one output position. On each axis, tap k is at origin + k * dilation. */
typedef struct acl_placement {
    int64_t origin[ACL_WINDOW_AXES];
    int64_t first[ACL_WINDOW_AXES], end[ACL_WINDOW_AXES]; /* the taps that meet the input */
    int64_t padded_taps[ACL_WINDOW_AXES];                 /* how many meet it or its padding */
} acl_placement;

acl_placement acl_window_place(const acl_window *window, int64_t output_position);

/* One of the taps that meet the input, and the position that it meets. */
typedef struct acl_tap {
    int64_t along[ACL_WINDOW_AXES]; /* which tap it is on each axis */
    int64_t position;
} acl_tap;

/* for (bool more = acl_tap_first(...); more; more = acl_tap_next(...)) */
bool acl_tap_first(const acl_window *window, const acl_placement *placement, acl_tap *tap);
bool acl_tap_next(const acl_window *window, const acl_placement *placement, acl_tap *tap);

#endif
