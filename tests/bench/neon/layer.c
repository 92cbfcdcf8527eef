/* Runs one layer between two marks for counter.c, and holds its result against the definition. */

#include "tests/bench/neon/layer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SAMPLES = 1000,
    SPARE_FLOATS = 16 /* XNNPACK reads beyond its input */,
    NOT_APPLICABLE = 77
};

static const float *random_floats(size_t count)
{
    static unsigned state = 1;
    float *numbers = calloc(count + SPARE_FLOATS, sizeof *numbers);
    if (!numbers)
        abort();
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        numbers[i] = (float)(state >> 8) * 0x1p-23F - 1;
    }
    return numbers;
}

static double expected_at(const layer *self, size_t index)
{
    const size_t filter = index % self->filters, pixel = index / self->filters;
    const size_t depth = self->channels / self->groups, taps = self->kernel * self->kernel;
    const size_t top = pixel / self->output_width * self->stride - self->kernel / 2;
    const size_t left = pixel % self->output_width * self->stride - self->kernel / 2;
    const float *x = self->x + (self->groups > 1 ? filter : 0);
    double sum = self->bias[filter];
    for (size_t tap = 0; tap < taps; tap++) {
        const size_t row = top + tap / self->kernel, column = left + tap % self->kernel;
        if (row >= self->height || column >= self->width)
            continue;
        for (size_t i = 0; i < depth; i++)
            sum += (double)x[(row * self->width + column) * self->channels + i] *
                   self->weights[(filter * taps + tap) * depth + i];
    }
    return fmax(sum, 0);
}

/* Under emulation, all of the result would take too long. A prime step visits every region. */
static int check(const layer *self, const float *y)
{
    const size_t count = self->output_height * self->output_width * self->filters;
    const size_t terms = self->kernel * self->kernel * self->channels / self->groups;
    for (size_t i = 0; i < SAMPLES; i++) {
        const size_t index = count - 1 - i * 104729 % count;
        const double expected = expected_at(self, index);
        if (!(fabs(y[index] - expected) <= 1e-4 * sqrt((double)terms))) {
            fprintf(stderr, "element %zu is %g, not %g\n", index, y[index], expected);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

int main(int count, char **words)
{
    layer self = {0};
    size_t *const extents[] = {&self.height, &self.width,  &self.channels, &self.filters,
                               &self.kernel, &self.stride, &self.groups};
    if (count != 9) {
        fprintf(stderr, "usage: %s ALGORITHM HEIGHT WIDTH CHANNELS FILTERS KERNEL STRIDE GROUPS\n",
                words[0]);
        return EXIT_FAILURE;
    }
    for (int i = 2; i < count; i++)
        *extents[i - 2] = strtoul(words[i], NULL, 10);
    self.output_height = (self.height - 1) / self.stride + 1;
    self.output_width = (self.width - 1) / self.stride + 1;
    self.x = random_floats(self.height * self.width * self.channels);
    self.weights =
        random_floats(self.filters * self.kernel * self.kernel * self.channels / self.groups);
    self.bias = random_floats(self.filters);

    const char *algorithm = engine_prepare(&self, words[1]);
    if (!algorithm)
        return NOT_APPLICABLE;
    getppid();
    engine_run();
    getppid();
    printf("algorithm %s\n", algorithm);
    return check(&self, engine_result());
}
