/* The indirection buffer: pointers to the input under a window, which take the place of im2col. */

#ifndef ACL_BACKENDS_CPU_GEMM_INDIRECTION_H
#define ACL_BACKENDS_CPU_GEMM_INDIRECTION_H

#include "backends/cpu/work.h"
#include "ops/common/window.h"

/* Under each output pixel lie `runs` runs of neighbouring elements. A run is one tap's channels or,
 * if the taps are joined, those of a whole row of the window. */
typedef struct acl_indirection {
    acl_window window;
    size_t element_bytes, runs, taps_per_run;
    const size_t *offsets; /* of each run from the first, in a window that is inside the input */
    const void *zeros;     /* a run of padding */
    size_t spare;          /* elements that one pixel may need for runs that cross an edge */
} acl_indirection;

/* Joining needs a width that is not dilated. */
acl_indirection acl_indirection_of(acl_arena *arena, const acl_window *window, size_t element_bytes,
                                   bool joined);

/* Writes [pixels][runs] pointers. Pixels are counted through the batch and all three axes. */
void acl_indirection_fill(const acl_indirection *indirection, const void *x, acl_range pixels,
                          const void **pointers, void *spare);

/* The place of an output pixel. */
typedef struct acl_pixel {
    int64_t image, at[ACL_WINDOW_AXES];
} acl_pixel;

acl_pixel acl_pixel_at(const acl_window *window, size_t index);

static inline void acl_pixel_advance(const acl_window *window, acl_pixel *pixel)
{
    for (int axis = ACL_WIDTH; axis >= ACL_DEPTH; axis--) {
        if (++pixel->at[axis] < window->axes[axis].output)
            return;
        pixel->at[axis] = 0;
    }
    pixel->image++;
}

/* How many pixels, from this one to the end of its row, have their windows inside the input. */
size_t acl_stretch_inside(const acl_window *window, const acl_pixel *pixel);

/* The input position that an output's tap meets, which may be in the padding. */
static inline int64_t acl_tap_position(const acl_window_axis *axis, int64_t output, int64_t tap)
{
    return output * axis->stride + tap * axis->dilation - axis->pad_begin;
}

static inline bool acl_is_inside(const acl_window_axis *axis, int64_t position)
{
    return position >= 0 && position < axis->input;
}

/* The index of an input pixel's first element. */
static inline size_t acl_input_index(const acl_window *window, int64_t image, int64_t plane,
                                     int64_t row, int64_t column)
{
    const acl_window_axis *axes = window->axes;
    const int64_t line = (image * axes[ACL_DEPTH].input + plane) * axes[ACL_HEIGHT].input + row;
    return (size_t)((line * axes[ACL_WIDTH].input + column) * window->channels);
}

/* Whether each output pixel sees just the input pixel in its own place. */
bool acl_is_pointwise(const acl_window *window);
size_t acl_output_pixels(const acl_window *window);
size_t acl_tap_count(const acl_window *window);

#endif
