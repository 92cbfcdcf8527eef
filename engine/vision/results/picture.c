/* From a tensor that holds a picture to its pixels, or straight to a PNG file. */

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

/* NaN becomes 0. */
static inline uint8_t to_byte(double level)
{
    return level > 0 ? (uint8_t)lround(ACL_MIN(level, 255)) : 0;
}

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
    result->picture = (acl_image){result->arena, self.width, self.height,
                                  .orientation = decoding->scene.orientation};
    uint8_t *next = acl_image_allocate(&result->picture, channels, channels);
    for (int y = 0; y < self.height; y++)
        for (int x = 0; x < self.width; x++)
            for (int channel = 0; channel < channels; channel++) {
                int from = swaps && channel < 3 ? 2 - channel : channel;
                *next++ = to_byte((level_at(&self, y, x, from) - levels.low) * gain);
            }
    acl_image_size(&result->picture, true, &result->width, &result->height);
    return true;
}

/* ---- A tensor that the graph does not describe ----------------------------------------------- */

static bool find_axes(const acl_desc *desc, acl_image_axes *axes)
{
    const acl_image_spec opaque = {0},
                         with_alpha = {.color = ACL_COLOR_RGB, .alpha = ACL_ALPHA_KEEP};
    const acl_image_spec *const readings[] = {&opaque, &with_alpha};
    for (size_t i = 0; i < ACL_COUNT(readings); i++)
        if (acl_image_find_axes(readings[i], desc, axes) &&
            (axes->batch_axis < 0 || desc->shape[axes->batch_axis] == 1))
            return acl_desc_count(desc) > 0;
    return false;
}

/* What turns an element into a level. A network that aims for [0, 1] overshoots, but not by far. */
static double find_gain(const acl_desc *desc, const void *data)
{
    const double plainly_bytes = 4;
    if (acl_desc_is(desc, ACL_INTEGER_TYPES))
        return 1;
    for (int64_t i = 0, count = acl_desc_count(desc); i < count; i++) {
        double value = acl_load(desc, data, i);
        if (value > plainly_bytes && isfinite(value))
            return 1;
    }
    return 255;
}

static void gather_pixels(acl_image *image, acl_desc desc, const void *data, acl_image_axes axes)
{
    if (desc.type == ACL_U8)
        desc.quant.count = 0;
    double gain = find_gain(&desc, data);
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(&desc, strides);
    int64_t channel_stride = axes.channel_axis < 0 ? 0 : strides[axes.channel_axis];

    const int channels = axes.channel_axis < 0 ? 1 : (int)desc.shape[axes.channel_axis];
    uint8_t *next = acl_image_allocate(image, channels, channels);
    for (int64_t y = 0; y < image->height; y++)
        for (int64_t x = 0; x < image->width; x++)
            for (int channel = 0; channel < image->channels; channel++) {
                int64_t index = y * strides[axes.height_axis] + x * strides[axes.width_axis] +
                                channel * channel_stride;
                *next++ = to_byte(acl_load(&desc, data, index) * gain);
            }
}

bool acl_png_write(acl_arena *arena, const char *path, const acl_desc *desc, const void *data,
                   acl_report *report)
{
    acl_image_axes axes;
    if (!find_axes(desc, &axes))
        return acl_report_error(report, ACL_IN_FILE(path),
                                "%s is not shaped like one picture of 1, 3 or 4 channels; save it "
                                "as .npy or .safetensors",
                                acl_desc_phrase(desc).text);
    int64_t width = desc->shape[axes.width_axis], height = desc->shape[axes.height_axis];
    acl_bytes file = {0};
    if (ACL_MAX(width, height) <= ACL_MAX_IMAGE_SIDE &&
        acl_desc_count(desc) <= ACL_MAX_IMAGE_PIXELS) {
        acl_image image = {.arena = arena, .width = (int)width, .height = (int)height};
        gather_pixels(&image, *desc, data, axes);
        file = acl_png_encode(&image);
    }
    if (file.size == 0)
        return acl_report_error(report, ACL_IN_FILE(path),
                                "%s is too large to write as PNG; save it as .npy or .safetensors",
                                acl_desc_phrase(desc).text);
    return acl_file_write(arena, path, &file, 1, report);
}
