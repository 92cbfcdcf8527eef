/* Rounds a layer's weights, one output channel at a time, and corrects its bias. */

#include "tools/quantize/scheme.h"

#include <float.h>
#include <math.h>

#include "base/element.h"
#include "ops/nn/conv.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

enum { LARGEST_WEIGHT = 127, LARGEST_INPUT = 255 };

/* Keeps the product of two scales a normal number. */
#define LEAST_SCALE 1e-18

/* A dense layer is a convolution with one tap. */
static acl_conv_params geometry_of(const acl_node *layer)
{
    if (layer->op == &acl_op_conv)
        return *(const acl_conv_params *)layer->params;
    const acl_fully_connected_params *dense = layer->params;
    const acl_window_axis point = {1, 1, 1, 1, 1};
    return (acl_conv_params){.window = {.channels = dense->depth, .axes = {point, point, point}},
                             .filters = dense->units,
                             .groups = 1,
                             .filter_stride = dense->unit_stride,
                             .channel_stride = dense->depth_stride,
                             .filter_axis = dense->unit_axis};
}

int quantize_input_channel_axis(const acl_node *layer)
{
    return layer->op == &acl_op_conv ? acl_node_channel_axis(layer)
                                     : acl_node_input(layer, ACL_LAYER_X)->rank - 1;
}

/* How often a tap meets the input, and not its padding. */
static double coverage_of(const acl_window *window, int64_t tap)
{
    double coverage = 1;
    for (int i = ACL_WINDOW_AXES; i-- > 0; tap /= window->axes[i].kernel) {
        const acl_window_axis *axis = &window->axes[i];
        int64_t first = tap % axis->kernel * axis->dilation - axis->pad_begin, inside = 0;
        for (int64_t at = first; at < first + axis->output * axis->stride; at += axis->stride)
            inside += at >= 0 && at < axis->input;
        coverage *= (double)inside / (double)axis->output;
    }
    return coverage;
}

typedef struct rounding {
    acl_conv_params geometry;
    int64_t channels, taps; /* of one filter */
    const float *weights;
    int8_t *rounded;
    const double *input_means, *coverages;
} rounding;

static int64_t index_of(const rounding *self, int64_t filter, int64_t channel, int64_t tap)
{
    return filter * self->geometry.filter_stride + channel * self->geometry.channel_stride +
           tap * self->geometry.tap_stride;
}

static double peak_of(const rounding *self, int64_t filter)
{
    float peak = 0;
    for (int64_t channel = 0; channel < self->channels; channel++)
        for (int64_t tap = 0; tap < self->taps; tap++)
            peak = ACL_MAX(peak, fabsf(self->weights[index_of(self, filter, channel, tap)]));
    return peak;
}

/* Returns what the filter's results lose by it, on average. */
static double round_filter(const rounding *self, int64_t filter, double scale)
{
    int64_t group = filter / (self->geometry.filters / self->geometry.groups);
    const double *means = self->input_means + group * self->channels;
    double loss = 0;
    for (int64_t channel = 0; channel < self->channels; channel++) {
        for (int64_t tap = 0; tap < self->taps; tap++) {
            int64_t at = index_of(self, filter, channel, tap);
            double steps = rint(self->weights[at] / scale);
            self->rounded[at] = (int8_t)acl_clamp(steps, -LARGEST_WEIGHT, LARGEST_WEIGHT);
            loss += (self->weights[at] - self->rounded[at] * scale) * means[channel] *
                    self->coverages[tap];
        }
    }
    return loss;
}

quantize_weights quantize_layer(acl_arena *arena, const acl_node *layer, float input_scale,
                                const double *input_means, acl_type bias_type)
{
    const acl_value *weight = acl_node_value(layer, ACL_LAYER_WEIGHT);
    const acl_value *bias = acl_node_value(layer, ACL_LAYER_BIAS);
    const acl_conv_params geometry = geometry_of(layer);
    const size_t filters = (size_t)geometry.filters;
    const int64_t count = acl_desc_count(&weight->desc), depth = count / geometry.filters;
    const int64_t channels = geometry.window.channels / geometry.groups, taps = depth / channels;

    double *coverages = ACL_NEW_ARRAY(arena, double, (size_t)taps);
    for (int64_t tap = 0; tap < taps; tap++)
        coverages[tap] = coverage_of(&geometry.window, tap);
    const rounding self = {
        geometry,    channels, taps, weight->data, acl_allocate_buffer(arena, (uint64_t)count),
        input_means, coverages};
    float *scales = ACL_NEW_ARRAY(arena, float, filters);
    void *biases = acl_allocate(arena, filters, acl_type_size(bias_type));
    quantize_weights result = {{"weight", weight->desc, self.rounded},
                               {"bias", {bias_type, 1, {geometry.filters}}, biases}};
    result.weight.desc.type = ACL_I8;
    result.weight.desc.quant = (acl_quantisation){
        filters, scales, ACL_NEW_ARRAY(arena, int32_t, filters), geometry.filter_axis};

    /* A channel that is nearly dead has tiny weights beside its bias. It gets a coarser scale, so
     * that the bias takes at most half of what the largest sum and its correction leave. */
    double room =
        fmax(INT32_MAX - (double)depth * LARGEST_INPUT * (LARGEST_WEIGHT + 2), 0x1p24) / 2;
    for (int64_t filter = 0; filter < geometry.filters; filter++) {
        double offset = bias ? acl_load(&bias->desc, bias->data, filter) : 0;
        double scale = peak_of(&self, filter) / LARGEST_WEIGHT;
        if (bias_type == ACL_I32)
            scale = fmax(scale, fabs(offset) / input_scale / room);
        scales[filter] = (float)acl_clamp(scale, LEAST_SCALE, FLT_MAX);
        offset += round_filter(&self, filter, scales[filter]);
        acl_store(&result.bias.desc, biases, filter,
                  bias_type == ACL_I32 ? rint(offset / input_scale / scales[filter]) : offset);
    }
    return result;
}
