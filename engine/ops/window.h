/* The geometry of a window that slides over one to three axes: convolution and pooling share it. */

#ifndef ACL_OPS_WINDOW_H
#define ACL_OPS_WINDOW_H

#include "graph/setting.h"

/* The choices of `layout`. With one or three spatial axes they still say where the channels are. */
enum { ACL_NCHW, ACL_NHWC };
/* The choices of `pad`. */
enum { ACL_PAD_SAME, ACL_PAD_SAME_LOWER, ACL_PAD_HALF };

extern const char *const acl_layout_words[];
extern const char *const acl_pad_words[];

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

#endif
