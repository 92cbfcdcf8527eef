/* From a picture to an input. Resizing gives bytes, so that range, mean, deviation, type and
 * quantisation together are one table of 256 elements for each channel. */

#include "vision/preprocess.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/element.h"
#include "vision/resize.h"

enum { LEVELS = 256 };

/* One item of the input. Strides are in bytes. */
typedef struct canvas {
    char *data;
    int width, height, channels;
    size_t element_size, x_stride, y_stride, channel_stride;
    const char *tables[4];
    uint8_t fill[4];
    acl_rows rows;
    acl_placement placement;
} canvas;

static double number_for(const acl_channel_numbers *numbers, int channel, double fallback)
{
    return numbers->count == 0 ? fallback : numbers->items[numbers->count == 1 ? 0 : channel];
}

static const char *make_table(acl_arena *arena, const acl_image_spec *spec, const acl_desc *input,
                              int channel)
{
    acl_desc desc = {.type = input->type, .rank = 1, .shape = {LEVELS}};
    if (input->quant.count > 0) {
        int index = input->quant.count > 1 ? channel : 0;
        desc.quant =
            (acl_quantisation){1, input->quant.scales + index, input->quant.zero_points + index};
    }
    bool plain_integer = acl_desc_is(&desc, ACL_INTEGER_TYPES);
    bool takes_bytes = (plain_integer || acl_type_size(desc.type) == 1) &&
                       spec->range.count + spec->mean.count + spec->std.count == 0;
    double low = number_for(&spec->range, 0, 0);
    double high = number_for(&spec->range, 1, plain_integer ? 255 : 1);
    double mean = number_for(&spec->mean, channel, 0), std = number_for(&spec->std, channel, 1);

    char *table = acl_allocate_buffer(arena, LEVELS * acl_type_size(desc.type));
    for (int level = 0; level < LEVELS; level++) {
        double value = (low + (high - low) * level / 255 - mean) / std;
        if (takes_bytes)
            acl_store_integer(desc.type, table, level, desc.type == ACL_I8 ? level - 128 : level);
        else
            acl_store(&desc, table, level, plain_integer ? nearbyint(value) : value);
    }
    return table;
}

static inline void look_up(const char *table, const uint8_t *levels, size_t step, int count,
                           char *to, size_t stride, size_t size)
{
#pragma GCC unroll 4
    for (int x = 0; x < count; x++, levels += step, to += stride)
        memcpy(to, table + *levels * size, size);
}

/* Writes `count` elements of a channel from (x, y) on. The levels are `step` bytes apart. */
static void paint(const canvas *item, int channel, int x, int y, int count, const uint8_t *levels,
                  size_t step)
{
    if (count == 0)
        return;
    const char *table = item->tables[channel];
    char *to =
        item->data + channel * item->channel_stride + y * item->y_stride + x * item->x_stride;
    if (item->element_size == 1)
        look_up(table, levels, step, count, to, item->x_stride, 1);
    else if (item->element_size == 2)
        look_up(table, levels, step, count, to, item->x_stride, 2);
    else if (item->element_size == 4)
        look_up(table, levels, step, count, to, item->x_stride, 4);
    else
        look_up(table, levels, step, count, to, item->x_stride, 8);
}

static void paint_row(const void *context, int y, uint8_t *pixels)
{
    static const uint8_t opaque = 255;
    const canvas *item = context;
    const acl_rows *rows = &item->rows;
    acl_span across = item->placement.x;
    if (rows->premultiplied)
        acl_unpremultiply(pixels, (size_t)across.count, rows->pixel_size);
    for (int channel = 0; channel < item->channels; channel++) {
        bool stored = rows->offsets[channel] != ACL_NO_ALPHA;
        paint(item, channel, across.offset, item->placement.y.offset + y, across.count,
              stored ? pixels + rows->offsets[channel] : &opaque,
              stored ? (size_t)rows->pixel_size : 0);
    }
}

static void paint_border(const canvas *item)
{
    acl_span across = item->placement.x, down = item->placement.y;
    int right = across.offset + across.count;
    for (int channel = 0; channel < item->channels; channel++)
        for (int y = 0; y < item->height; y++) {
            const uint8_t *fill = &item->fill[channel];
            bool beside = y >= down.offset && y < down.offset + down.count;
            paint(item, channel, 0, y, beside ? across.offset : right, fill, 0);
            paint(item, channel, right, y, item->width - right, fill, 0);
        }
}

static canvas canvas_of(const acl_desc *desc, acl_image_axes axes, size_t item, void *data)
{
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(desc, strides);
    size_t size = acl_type_size(desc->type);
    bool has_channels = axes.channel_axis >= 0;
    return (canvas){
        .data = (char *)data + item * (size_t)strides[0] * size,
        .width = (int)desc->shape[axes.width_axis],
        .height = (int)desc->shape[axes.height_axis],
        .channels = has_channels ? (int)desc->shape[axes.channel_axis] : 1,
        .element_size = size,
        .x_stride = (size_t)strides[axes.width_axis] * size,
        .y_stride = (size_t)strides[axes.height_axis] * size,
        .channel_stride = has_channels ? (size_t)strides[axes.channel_axis] * size : 0,
    };
}

/* Pillow filters down before across where that saves much work. It rounds and clamps between the
 * two, so the order shows. */
static bool filters_down_first(const acl_image_spec *spec, const canvas *item)
{
    int64_t rows_lost = item->rows.height - item->placement.y.scaled;
    int64_t columns_lost = item->rows.width - item->placement.x.scaled;
    return spec->like == ACL_LIKE_PILLOW && spec->filter != ACL_FILTER_NEAREST && rows_lost > 0 &&
           rows_lost > 2 * columns_lost && columns_lost != 0;
}

/* Of both the picture and the input, which changes only the order of the work. */
static void transpose(canvas *item)
{
    const canvas old = *item;
    item->width = old.height;
    item->height = old.width;
    item->x_stride = old.y_stride;
    item->y_stride = old.x_stride;
    item->placement = (acl_placement){old.placement.y, old.placement.x};
    acl_rows_transpose(&item->rows);
}

bool acl_preprocess(acl_arena *scratch, const acl_image *image, const acl_image_spec *spec,
                    const acl_value *input, size_t item, void *data, acl_report *report)
{
    static const acl_image_spec defaults;
    acl_image_axes axes;
    if (!acl_image_spec_validate(acl_image_is_declared(spec) ? spec : NULL, input, report) ||
        !acl_image_input_axes(spec, input, &axes))
        return false;
    if (spec && spec->range_is_unknown)
        return acl_report_failure(
            report, ACL_BAD_ARGUMENT, spec->where,
            "nothing says which range of values input '%s' takes a picture in; give --preset NAME "
            "or --range LOW,HIGH (often 0,1 or -1,1 or 0,255) as the model was trained, or load "
            "it with the options of those names",
            input->name);
    if (spec && spec->range.count == 0 &&
        !acl_image_spec_check_units(spec, input, ACL_BAD_ARGUMENT, report))
        return false;
    int64_t batch = axes.batch_axis < 0 ? 1 : input->desc.shape[axes.batch_axis];
    if ((uint64_t)item >= (uint64_t)batch)
        return acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                                  "input '%s' has a batch of %" PRId64 ", so it has no item %zu",
                                  input->name, batch, item);
    spec = spec ? spec : &defaults;

    canvas target = canvas_of(&input->desc, axes, item, data);
    for (int channel = 0; channel < target.channels; channel++) {
        target.tables[channel] = make_table(scratch, spec, &input->desc, channel);
        target.fill[channel] = (uint8_t)number_for(&spec->fill, channel, 0);
    }
    int width, height;
    acl_image_size(image, !spec->ignore_orientation, &width, &height);
    target.placement = acl_place_picture(spec, width, height, target.width, target.height);
    bool resized = target.placement.x.scaled != width || target.placement.y.scaled != height;
    target.rows = acl_rows_of(image, spec, target.channels, target.fill, resized);
    if (filters_down_first(spec, &target))
        transpose(&target);

    acl_resize(scratch, &target.rows, spec->filter, spec->like, target.placement, paint_row,
               &target);
    paint_border(&target);
    return true;
}
