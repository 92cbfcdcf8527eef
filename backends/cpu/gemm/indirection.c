/* Fills the indirection buffer, and walks the output pixels of a window. */

#include "backends/cpu/gemm/indirection.h"

#include <string.h>

size_t acl_output_pixels(const acl_window *window)
{
    const acl_window_axis *axes = window->axes;
    return (size_t)(window->batch * axes[0].output * axes[1].output * axes[2].output);
}

size_t acl_tap_count(const acl_window *window)
{
    return (size_t)(window->axes[0].kernel * window->axes[1].kernel * window->axes[2].kernel);
}

bool acl_is_pointwise(const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel != 1 || axis->stride != 1 || axis->pad_begin != 0 || axis->pad_end != 0)
            return false;
    }
    return true;
}

acl_pixel acl_pixel_at(const acl_window *window, size_t index)
{
    acl_pixel pixel;
    for (int axis = ACL_WIDTH; axis >= ACL_DEPTH; axis--) {
        pixel.at[axis] = (int64_t)(index % (size_t)window->axes[axis].output);
        index /= (size_t)window->axes[axis].output;
    }
    pixel.image = (int64_t)index;
    return pixel;
}

static bool holds_window(const acl_window_axis *axis, int64_t output)
{
    return acl_tap_position(axis, output, 0) >= 0 &&
           acl_tap_position(axis, output, axis->kernel - 1) < axis->input;
}

/* NULL if the window is larger than the input, and so is never inside it. */
static const size_t *offsets_of(acl_arena *arena, const acl_indirection *indirection)
{
    const acl_window_axis *axes = indirection->window.axes;
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        if ((axes[axis].kernel - 1) * axes[axis].dilation >= axes[axis].input)
            return NULL;

    size_t *offsets = ACL_NEW_ARRAY(arena, size_t, indirection->runs);
    for (size_t run = 0; run < indirection->runs; run++) {
        const int64_t tap = (int64_t)(run * indirection->taps_per_run), line = tap / axes[2].kernel;
        offsets[run] = acl_input_index(
            &indirection->window, 0, line / axes[1].kernel * axes[0].dilation,
            line % axes[1].kernel * axes[1].dilation, tap % axes[2].kernel * axes[2].dilation);
    }
    return offsets;
}

acl_indirection acl_indirection_of(acl_arena *arena, const acl_window *window, size_t element_bytes,
                                   bool joined)
{
    const acl_window_axis *width = &window->axes[ACL_WIDTH];
    const size_t channels = (size_t)window->channels;
    acl_indirection indirection = {.window = *window,
                                   .element_bytes = element_bytes,
                                   .taps_per_run = joined ? (size_t)width->kernel : 1};
    indirection.runs = acl_tap_count(window) / indirection.taps_per_run;
    indirection.offsets = offsets_of(arena, &indirection);
    indirection.zeros =
        ACL_NEW_ARRAY(arena, char, indirection.taps_per_run *channels *element_bytes);
    if (joined && !(holds_window(width, 0) && holds_window(width, width->output - 1)))
        indirection.spare = acl_tap_count(window) * channels;
    return indirection;
}

static int64_t bytes_of_pixel(const acl_indirection *indirection)
{
    return indirection->window.channels * (int64_t)indirection->element_bytes;
}

/* A joined run that crosses an edge is copied, with zeros for what is beyond it. */
static const char *joined_run(const acl_indirection *indirection, const char *line, int64_t first,
                              char **spare)
{
    const int64_t pixel_bytes = bytes_of_pixel(indirection),
                  length = (int64_t)indirection->taps_per_run;
    const int64_t begin = ACL_MAX(first, 0);
    const int64_t end = ACL_MIN(first + length, indirection->window.axes[ACL_WIDTH].input);
    if (end - begin == length)
        return line + first * pixel_bytes;
    if (end <= begin)
        return indirection->zeros;

    char *copy = *spare;
    *spare += length * pixel_bytes;
    memset(copy, 0, (size_t)(length * pixel_bytes));
    memcpy(copy + (begin - first) * pixel_bytes, line + begin * pixel_bytes,
           (size_t)((end - begin) * pixel_bytes));
    return copy;
}

static void locate_at_edge(const acl_indirection *indirection, const char *x,
                           const acl_pixel *pixel, const void **pointers, char **spare)
{
    const acl_window *window = &indirection->window;
    const acl_window_axis *depth = &window->axes[ACL_DEPTH], *height = &window->axes[ACL_HEIGHT];
    const acl_window_axis width = window->axes[ACL_WIDTH];
    const bool joined = indirection->taps_per_run > 1;
    const int64_t runs_per_line = joined ? 1 : width.kernel;

    for (int64_t d = 0; d < depth->kernel; d++) {
        for (int64_t h = 0; h < height->kernel; h++) {
            const int64_t plane = acl_tap_position(depth, pixel->at[ACL_DEPTH], d);
            const int64_t row = acl_tap_position(height, pixel->at[ACL_HEIGHT], h);
            const bool inside = acl_is_inside(depth, plane) && acl_is_inside(height, row);
            const char *line = inside ? x + acl_input_index(window, pixel->image, plane, row, 0) *
                                                indirection->element_bytes
                                      : NULL;
            for (int64_t w = 0; w < runs_per_line; w++) {
                const int64_t column = acl_tap_position(&width, pixel->at[ACL_WIDTH], w);
                if (line && joined)
                    *pointers++ = joined_run(indirection, line, column, spare);
                else if (line && acl_is_inside(&width, column))
                    *pointers++ = line + column * bytes_of_pixel(indirection);
                else
                    *pointers++ = indirection->zeros;
            }
        }
    }
}

size_t acl_stretch_inside(const acl_window *window, const acl_pixel *pixel)
{
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        if (!holds_window(&window->axes[axis], pixel->at[axis]))
            return 0;
    const acl_window_axis *width = &window->axes[ACL_WIDTH];
    const int64_t column = pixel->at[ACL_WIDTH];
    const int64_t room = width->input - 1 - acl_tap_position(width, column, width->kernel - 1);
    return (size_t)ACL_MIN(room / width->stride + 1, width->output - column);
}

static void locate_inside(const acl_indirection *indirection, const char *x, const acl_pixel *pixel,
                          size_t count, const void **pointers)
{
    const acl_window_axis *axes = indirection->window.axes;
    const size_t runs = indirection->runs,
                 step = (size_t)(axes[2].stride * bytes_of_pixel(indirection));
    x += acl_input_index(&indirection->window, pixel->image,
                         acl_tap_position(&axes[0], pixel->at[0], 0),
                         acl_tap_position(&axes[1], pixel->at[1], 0),
                         acl_tap_position(&axes[2], pixel->at[2], 0)) *
         indirection->element_bytes;
    for (size_t run = 0; run < runs; run++) {
        const char *first = x + indirection->offsets[run] * indirection->element_bytes;
        for (size_t i = 0; i < count; i++)
            pointers[i * runs + run] = first + i * step;
    }
}

void acl_indirection_fill(const acl_indirection *indirection, const void *x, acl_range pixels,
                          const void **pointers, void *spare)
{
    char *next_spare = spare;
    acl_pixel pixel = acl_pixel_at(&indirection->window, pixels.begin);
    for (size_t left = pixels.end - pixels.begin; left > 0;) {
        const size_t inside = acl_stretch_inside(&indirection->window, &pixel);
        const size_t count = inside > 0 ? ACL_MIN(inside, left) : 1;
        if (inside > 0)
            locate_inside(indirection, x, &pixel, count, pointers);
        else
            locate_at_edge(indirection, x, &pixel, pointers, &next_spare);
        pointers += count * indirection->runs;
        left -= count;
        pixel.at[ACL_WIDTH] += (int64_t)count - 1;
        acl_pixel_advance(&indirection->window, &pixel);
    }
}
