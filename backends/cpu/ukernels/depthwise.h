/* Depthwise convolution with a sliding window. One vector of channels rolls along several rows of
 * the result at once. Each column of the input is loaded once and added to all the sums that are
 * open, one for each window that covers it; the oldest sum is then complete, and a new one opens.
 *
 * So a row may have any width and any padding. Every sum takes its terms in the same order, column
 * by column, however many rows go together. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_DEPTHWISE_H
#define ACL_BACKENDS_CPU_UKERNELS_DEPTHWISE_H

#include "backends/cpu/ukernels/common.h"

enum { SLIDE_ROWS = REGISTERS == 32 ? 4 : 2, WIDEST_SLIDE = 7 };
enum { SLIDE_LINES = (SLIDE_ROWS - 1) * ACL_SLIDING_STRIDES + WIDEST_SLIDE };

/* The constants of an instance. */
typedef struct slide_shape {
    int rows, height, width, stride;
} slide_shape;

/* What rolls along the rows. */
typedef struct slider {
    const char *x[SLIDE_LINES];
    char *y[SLIDE_ROWS];
    ptrdiff_t from, to; /* bytes into each row of x and of y */
    const scalar *weights;
    vec held[3 * 3], bias, low, high;
    vec sums[SLIDE_ROWS][WIDEST_SLIDE]; /* the oldest first */
} slider;

TEMPLATE int open_sums(slide_shape shape)
{
    return (shape.width - 1) / shape.stride + 1;
}

/* Whether the weights stay in registers, beside the sums, an input for each row and the clamp. */
TEMPLATE bool holds_weights(slide_shape shape)
{
    const int taps = shape.height * shape.width;
    return taps <= 3 * 3 && taps + shape.rows * (open_sums(shape) + 1) + 3 <= REGISTERS;
}

TEMPLATE vec add_tap(vec input, vec weight, vec sum)
{
#ifdef VEC_HAS_FMA_IN_ORDER
    return vec_fma_in_order(input, weight, sum);
#else
    return vec_fma(input, weight, sum);
#endif
}

/* Adds the column that is tap `last_tap` of the oldest window. */
TEMPLATE void add_column(slide_shape shape, slider *self, int last_tap)
{
    const int last_sum = last_tap / shape.stride;
    vec inputs[SLIDE_LINES];
    UNROLLED (int line = 0; line < shape.height; line++) {
        UNROLLED (int row = 0; row < shape.rows; row++)
            if (line < shape.stride || row == shape.rows - 1)
                inputs[row * shape.stride + line] =
                    vec_load((const scalar *)(self->x[row * shape.stride + line] + self->from));
        UNROLLED (int sum = 0; sum <= last_sum; sum++) {
            const int tap = line * shape.width + last_tap - sum * shape.stride;
            const vec weight =
                holds_weights(shape) ? self->held[tap] : vec_load(self->weights + tap * LANES);
            UNROLLED (int row = 0; row < shape.rows; row++)
                self->sums[row][sum] =
                    add_tap(inputs[row * shape.stride + line], weight, self->sums[row][sum]);
        }
    }
}

/* Takes the last `stride` columns under one output, the first of which is `column`. Only a step
 * `at_edge` may be in the padding, or before the first output. */
TEMPLATE void slide_step(slide_shape shape, slider *self, const acl_sliding_rows *job, bool at_edge,
                         ptrdiff_t column)
{
    UNROLLED (int i = 0; i < shape.stride; i++) {
        if (!at_edge || (size_t)(column + i) < job->input_width)
            add_column(shape, self, shape.width - shape.stride + i);
        self->from += (ptrdiff_t)(job->x_stride * sizeof(scalar));
    }
    if (!at_edge || self->to >= 0)
        UNROLLED (int row = 0; row < shape.rows; row++)
            vec_store((scalar *)(self->y[row] + self->to),
                      vec_min(self->high, vec_max(self->low, self->sums[row][0])));
    self->to += (ptrdiff_t)(job->y_stride * sizeof(scalar));
    UNROLLED (int row = 0; row < shape.rows; row++) {
        UNROLLED (int sum = 1; sum < open_sums(shape); sum++)
            self->sums[row][sum - 1] = self->sums[row][sum];
        self->sums[row][open_sums(shape) - 1] = self->bias;
    }
    /* Or the compiler would step a pointer for each row, and run out of registers. */
    __asm__("" : "+r"(self->from), "+r"(self->to));
}

TEMPLATE void slide_along(slide_shape shape, slider *self, const acl_sliding_rows *job)
{
    /* After as many steps as there are open sums, each is back in its own register. */
    const int turns = shape.width == 3 ? open_sums(shape) : 1;
    const ptrdiff_t lead = open_sums(shape) - 1, first = shape.width - shape.stride - job->pad;
    const ptrdiff_t end = first + (ptrdiff_t)job->output_width * shape.stride;
    const ptrdiff_t first_plain = ACL_MAX(first, 0);
    const ptrdiff_t last_plain = ACL_MIN(end, (ptrdiff_t)job->input_width) - turns * shape.stride;

    ptrdiff_t column = first - lead * shape.stride;
    self->from = column * (ptrdiff_t)(job->x_stride * sizeof(scalar));
    self->to = -lead * (ptrdiff_t)(job->y_stride * sizeof(scalar));
    UNROLLED (int row = 0; row < shape.rows; row++)
        UNROLLED (int sum = 0; sum < open_sums(shape); sum++)
            self->sums[row][sum] = self->bias;
    for (;; column += shape.stride) {
        if (column >= first_plain)
            for (; column <= last_plain; column += turns * shape.stride)
                UNROLLED (int turn = 0; turn < turns; turn++)
                    slide_step(shape, self, job, false, 0);
        if (column == end)
            return;
        slide_step(shape, self, job, true, column);
    }
}

/* A last vector that would reach beyond the channels steps back, and makes some of them again. */
TEMPLATE void slide_together(slide_shape shape, acl_sliding_rows job, size_t first_row)
{
    slider self;
    self.weights = job.weights;
    self.low = vec_splat((scalar)job.low);
    self.high = vec_splat((scalar)job.high);
    for (size_t next = 0; next < job.channels; next += LANES) {
        const size_t channel = ACL_MIN(next, job.channels - LANES);
        UNROLLED (int line = 0; line < (shape.rows - 1) * shape.stride + shape.height; line++)
            self.x[line] =
                (const char *)job.x[first_row * shape.stride + line] + channel * sizeof(scalar);
        UNROLLED (int row = 0; row < shape.rows; row++)
            self.y[row] =
                (char *)((scalar *)job.y + (first_row + row) * job.y_row_stride + channel);
        if (holds_weights(shape))
            UNROLLED (int tap = 0; tap < shape.height * shape.width; tap++)
                self.held[tap] = vec_load(self.weights + tap * LANES);
        self.bias = job.bias ? vec_load((const scalar *)job.bias + channel) : vec_splat(0);
        slide_along(shape, &self, &job);
        self.weights += shape.height * shape.width * LANES;
    }
}

TEMPLATE void slide(int width, int stride, const acl_sliding_rows *job)
{
    const int together = width == WIDEST_SLIDE && stride == 1 ? SLIDE_ROWS / 2 : SLIDE_ROWS;
    if (job->is_flat) {
        slide_together((slide_shape){1, 1, width, stride}, *job, 0);
        return;
    }
    size_t row = 0;
    /* Where only one row is missing from the last group, it steps back likewise. */
    if (together > 1 && job->rows >= (size_t)together)
        for (; row + together - (together > 2) <= job->rows; row += together)
            slide_together((slide_shape){together, width, width, stride}, *job,
                           ACL_MIN(row, job->rows - together));
    for (; row < job->rows; row++)
        slide_together((slide_shape){1, width, width, stride}, *job, row);
}

#define SLIDE_INSTANCE(width, stride)                                                              \
    static void slide_##width##_by_##stride(const acl_sliding_rows *job)                           \
    {                                                                                              \
        slide(width, stride, job);                                                                 \
    }

SLIDE_INSTANCE(3, 1)
SLIDE_INSTANCE(3, 2)
SLIDE_INSTANCE(5, 1)
SLIDE_INSTANCE(5, 2)
SLIDE_INSTANCE(7, 1)
SLIDE_INSTANCE(7, 2)

/* Convolution over any window, for groups that fit in a vector: depthwise is the group of one.
 *
 * Every product stays in the lane of its input channel, so no lane idles and nothing is shuffled
 * for each tap. A group of g has g sums, or turns, in each lane, one for each of its filters. Only
 * when all taps are in is each turn rotated into the lanes of its filters. */

/* The sums in registers: DEPTHWISE_PIXELS by one turn, or GROUPED_PIXELS by TURNS. */
enum { DEPTHWISE_PIXELS = 8, GROUPED_PIXELS = REGISTERS == 16 ? 3 : 6, TURNS = 4 };

/* Filter i of each group finds its sum of this turn in the group's lane (i + turn) mod group. */
TEMPLATE vec_bits rotation(int group, int turn)
{
    vec_bits lane = {0};
    UNROLLED (int i = 0; i < LANES; i++)
        lane[i] = i;
    return (lane & (int16_t)-group) | ((lane + (int16_t)turn) & (int16_t)(group - 1));
}

TEMPLATE void lanewise_vector(int pixels, int turns, const acl_lanewise_pixels *job, size_t first,
                              size_t channel, size_t lanes)
{
    const size_t taps = job->taps;
    const void *const *x = job->x + first * taps;
    const scalar *weights = (const scalar *)job->weights + channel * job->group * taps;
    vec totals[DEPTHWISE_PIXELS];
    UNROLLED (int p = 0; p < pixels; p++)
        totals[p] = load_bias(&job->epilogue, channel, lanes);

    for (size_t turn = 0; turn < job->group; turn += turns, weights += turns * taps * LANES) {
        vec sums[DEPTHWISE_PIXELS][TURNS];
        UNROLLED (int p = 0; p < pixels; p++)
            UNROLLED (int t = 0; t < turns; t++)
                sums[p][t] = vec_splat(0);
        for (size_t tap = 0; tap < taps; tap++) {
            vec inputs[DEPTHWISE_PIXELS];
            UNROLLED (int p = 0; p < pixels; p++)
                inputs[p] = load_lanes((const scalar *)x[p * taps + tap] + channel, lanes);
            UNROLLED (int t = 0; t < turns; t++) {
                const vec weight = vec_load(weights + (t * taps + tap) * LANES);
                UNROLLED (int p = 0; p < pixels; p++)
                    sums[p][t] = vec_fma(inputs[p], weight, sums[p][t]);
            }
        }
        UNROLLED (int t = 0; t < turns; t++) {
            const vec_bits from = rotation((int)job->group, (int)turn + t);
            UNROLLED (int p = 0; p < pixels; p++)
                totals[p] =
                    vec_add(totals[p], turns == 1 ? sums[p][t] : vec_permute(sums[p][t], from));
        }
    }
    UNROLLED (int p = 0; p < pixels; p++)
        finish(&job->epilogue, totals[p], job->y, (first + p) * job->channels + channel, lanes);
}

TEMPLATE void lanewise_pixels(int pixels, int turns, const acl_lanewise_pixels *job, size_t first)
{
    size_t channel = 0;
    for (; channel + LANES <= job->channels; channel += LANES)
        lanewise_vector(pixels, turns, job, first, channel, LANES);
    if (channel < job->channels)
        lanewise_vector(pixels, turns, job, first, channel, job->channels % LANES);
}

TEMPLATE void lanewise_all(int pixels, int turns, acl_lanewise_pixels job)
{
    size_t first = 0;
    for (; first + pixels <= job.pixels; first += pixels)
        lanewise_pixels(pixels, turns, &job, first);
    for (; first < job.pixels; first++)
        lanewise_pixels(1, turns, &job, first);
}

static void lanewise(const acl_lanewise_pixels *job)
{
    if (job->group == 1)
        lanewise_all(DEPTHWISE_PIXELS, 1, *job);
    else
        lanewise_all(GROUPED_PIXELS, TURNS, *job);
}

#endif
