/* A layer on the XNNPACK of Debian 12, which chooses the algorithm. */

#include <cmath>
#include <vector>
#include <xnnpack.h>

#include "tests/bench/neon/layer.h"

static xnn_operator_t convolution;
static std::vector<float> y;

const char *engine_prepare(const layer *self, const char *)
{
    const size_t pad = self->kernel / 2;
    y.resize(self->output_height * self->output_width * self->filters);
    const bool is_ready =
        xnn_initialize(nullptr) == xnn_status_success &&
        xnn_create_convolution2d_nhwc_f32(
            pad, pad, pad, pad, self->kernel, self->kernel, self->stride, self->stride, 1, 1,
            self->groups, self->channels / self->groups, self->filters / self->groups,
            self->channels, self->filters, self->weights, self->bias, 0, INFINITY, 0,
            &convolution) == xnn_status_success &&
        xnn_setup_convolution2d_nhwc_f32(convolution, 1, self->height, self->width, self->x,
                                         y.data(), nullptr) == xnn_status_success;
    return is_ready ? "its own choice" : nullptr;
}

void engine_run()
{
    xnn_run_operator(convolution, nullptr);
}

const float *engine_result()
{
    return y.data();
}
