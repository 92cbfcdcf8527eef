/* From a tensor that holds a picture to its pixels. */

#include <math.h>

#include "base/element.h"
#include "vision/results/result.h"

/* The part of one item that shows the picture, and not a letterbox's border. */
typedef struct window {
    const acl_cell_grid *grid;
    acl_desc desc;
    const void *data;
    int64_t start;
    int width, height;
    double mean[4], std[4];
} window;

typedef struct range {
    double low, high;
} range;

/* The first cell that shows the picture along an axis; `count` gets their number. */
static int first_cell(const acl_scene_axis *axis, int cells, int *count)
{
    double scale = (double)cells / axis->input_size;
    int first = ACL_MIN((int)lround(fmax(axis->start, 0) * scale), cells - 1);
    int end = (int)lround(fmin(axis->start + axis->scaled, axis->input_size) * scale);
    *count = ACL_MAX(end - first, 1);
    return first;
}

static window open_window(const acl_decoding *decoding)
{
    const acl_decoder *decoder = decoding->decoder;
    const acl_scene *scene = &decoding->scene;
    const acl_tensor *tensor = &decoding->outputs[decoder->output];
    const acl_cell_grid *grid = &decoder->grid;
    window self = {grid, acl_desc_of(tensor), tensor->data};
    int left = first_cell(scene->transposed ? &scene->y : &scene->x, grid->width, &self.width);
    int top = first_cell(scene->transposed ? &scene->x : &scene->y, grid->height, &self.height);
    self.start = decoding->item * grid->item_step + top * grid->y_step + left * grid->x_step;
    for (size_t channel = 0; channel < (size_t)grid->channels; channel++) {
        self.mean[channel] = acl_key_number(decoder->spec, ACL_KEY_MEAN, channel, 0);
        self.std[channel] = acl_key_number(decoder->spec, ACL_KEY_STD, channel, 1);
    }
    return self;
}

static inline double level_at(const window *self, int y, int x, int channel)
{
    const acl_cell_grid *grid = self->grid;
    int64_t index =
        self->start + y * grid->y_step + x * grid->x_step + channel * grid->channel_step;
    return acl_load(&self->desc, self->data, index) * self->std[channel] + self->mean[channel];
}

static range measure(const window *self)
{
    range found = {INFINITY, -INFINITY};
    for (int y = 0; y < self->height; y++)
        for (int x = 0; x < self->width; x++)
            for (int channel = 0; channel < self->grid->channels; channel++) {
                double level = level_at(self, y, x, channel);
                if (isfinite(level))
                    found = (range){fmin(found.low, level), fmax(found.high, level)};
            }
    return found;
}

/* What becomes bytes 0 and 255. Where the graph does not say, bytes are taken as they are stored,
 * and real numbers are in the input's units. */
static range choose_range(window *self, const acl_decoder *decoder)
{
    const acl_key_value *keys = decoder->spec->keys, *given = &keys[ACL_KEY_RANGE];
    const acl_image_spec *input = decoder->image;
    bool normalised = keys[ACL_KEY_MEAN].given || keys[ACL_KEY_STD].given;
    if (given->given)
        return given->count ? (range){given->numbers[0], given->numbers[1]} : measure(self);
    if (self->desc.type == ACL_BOOL)
        return (range){0, 1};
    if (!normalised &&
        (acl_desc_is(&self->desc, ACL_INTEGER_TYPES) || acl_type_size(self->desc.type) == 1)) {
        self->desc.quant.count = 0;
        return self->desc.type == ACL_I8 ? (range){-128, 127} : (range){0, 255};
    }
    if (input->range.count == 2 && (normalised || input->mean.count + input->std.count == 0))
        return (range){input->range.items[0], input->range.items[1]};
    return (range){0, 1};
}

static bool is_blue_first(const acl_decoder *decoder)
{
    const acl_key_value *color = &decoder->spec->keys[ACL_KEY_COLOR];
    return decoder->grid.channels >= 3 &&
           (color->given ? ACL_COLOR_RGB + color->choice : decoder->image->color) == ACL_COLOR_BGR;
}

bool acl_decode_picture(const acl_decoding *decoding, acl_result *result)
{
    window self = open_window(decoding);
    range levels = choose_range(&self, decoding->decoder);
    double gain = levels.high == levels.low ? 0 : 255 / (levels.high - levels.low);
    bool swaps = is_blue_first(decoding->decoder);
    int channels = (int)self.grid->channels;
    size_t stride = (size_t)self.width * (size_t)channels;
    uint8_t *next = acl_allocate_buffer(result->arena, (uint64_t)stride * (uint64_t)self.height);
    result->picture = (acl_image){.arena = result->arena,
                                  .width = self.width,
                                  .height = self.height,
                                  .channels = channels,
                                  .pixel_size = channels,
                                  .stride = stride,
                                  .pixels = next,
                                  .orientation = decoding->scene.orientation};
    for (int y = 0; y < self.height; y++)
        for (int x = 0; x < self.width; x++)
            for (int channel = 0; channel < channels; channel++) {
                int from = swaps && channel < 3 ? 2 - channel : channel;
                double byte = (level_at(&self, y, x, from) - levels.low) * gain;
                *next++ = byte > 0 ? (uint8_t)lround(ACL_MIN(byte, 255)) : 0;
            }
    acl_image_size(&result->picture, true, &result->width, &result->height);
    return true;
}
