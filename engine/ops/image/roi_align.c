/* roi_align and roi_pool: they cut each region of interest into bins, and pool within each. */

#include "ops/image/roi_align.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "graph/domain.h"
#include "graph/setting.h"
#include "ops/common/activation.h"
#include "ops/common/rules.h"
#include "ops/common/window.h"
#include "ops/registry.h"

enum { MOST_SAMPLES = 1024 };
enum { AVERAGE, MAXIMUM };
static const char *const mode_words[] = {"avg", "max", NULL};

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "[batch, channels, height, width], or as `layout` says."},
    {"rois", ACL_FLOAT_TYPES, 0,
     "[regions, 4]: left, top, right and bottom. A region that is not finite gives zeros."},
    {"batch_indices", ACL_INDEX_TYPES, 0,
     "The image of each region. One that is not in the batch is an error."},
    {0},
};

static const acl_attribute attributes[] = {
    {"size", ACL_INTS, ACL_POSITIVE, "1", "The bins of a region: one number, or [height, width]."},
    {"mode", ACL_CHOICE, 0, "avg",
     "The mean of a bin's samples or, as in ONNX, the largest weighted element in any of them.",
     mode_words},
    {"samples", ACL_INT, ACL_NOT_NEGATIVE, "0",
     "The samples along each axis of a bin, up to 1024. 0 means the bin's length, rounded up."},
    {"scale", ACL_FLOAT, 0, "1", "Takes the coordinates of `rois` to those of `x`."},
    {"half_pixel", ACL_FLAG, 0, "true",
     "Shifts the regions back by half an element. Without it they are at least 1 by 1."},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

static bool validate_regions(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, ACL_ROI_X, 4, 4, report))
        return false;
    const acl_desc *boxes = acl_node_input(node, ACL_ROI_BOXES);
    if (boxes->rank != 2 || boxes->shape[1] != 4)
        return acl_reject_operand(report, node, ACL_ROI_BOXES,
                                  "`rois` must have shape [regions, 4], but is %s",
                                  acl_operand_phrase(node, ACL_ROI_BOXES).text);
    size_t count = acl_node_ints(node, "size").count;
    if (count != 1 && count != 2)
        return acl_reject(report, node, "size", "`size` has %zu numbers; give 1 or 2", count);
    return acl_require_vector(node, ACL_ROI_IMAGES, boxes->shape[0], "region", ACL_ROI_BOXES,
                              report);
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (acl_node_int(node, "samples") > MOST_SAMPLES)
        return acl_reject(report, node, "samples", "`samples` is %" PRId64 ", over the limit of %d",
                          acl_node_int(node, "samples"), MOST_SAMPLES);
    return validate_regions(node, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    acl_ints size = acl_node_ints(node, "size");
    const acl_desc *x = acl_node_input(node, ACL_ROI_X);
    const bool channels_last = acl_node_channels_last(node);
    const int height = channels_last ? 1 : 2;
    acl_roi_align_params params = {
        .images = x->shape[0],
        .channels = x->shape[channels_last ? 3 : 1],
        .extents = {x->shape[height], x->shape[height + 1]},
        .size = {size.items[0], size.items[size.count - 1]},
        .scale = acl_node_real(node, acl_node_float(node, "scale")),
        .channels_last = channels_last,
    };
    if (node->op == &acl_op_roi_align) {
        params.samples = acl_node_int(node, "samples");
        params.is_max = acl_node_choice(node, "mode") == MAXIMUM;
        params.half_pixel = acl_node_flag(node, "half_pixel");
    }
    ACL_SET_PARAMS(node, params);

    acl_node_set_domain(node, &(acl_domain){ACL_ROI_IMAGES, "index", 1, 0, {0}, {x->shape[0] - 1}});
    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    result->shape[0] = acl_node_input(node, ACL_ROI_BOXES)->shape[0];
    result->shape[height] = params.size[0];
    result->shape[height + 1] = params.size[1];
    return true;
}

acl_roi_samples acl_roi_samples_of(const acl_node *node, const acl_data *data, int64_t region,
                                   int axis, int64_t bin)
{
    const acl_roi_align_params *params = node->params;
    const acl_desc *boxes = acl_node_input(node, ACL_ROI_BOXES);
    const void *corners = data->inputs[ACL_ROI_BOXES];
    double extent = (double)params->extents[axis];
    double begin = acl_load(boxes, corners, region * 4 + 1 - axis) * params->scale;
    double length = acl_load(boxes, corners, region * 4 + 3 - axis) * params->scale - begin;
    if (!(fabs(length) < 0x1p100) || extent == 0)
        return (acl_roi_samples){0};
    if (params->half_pixel)
        begin -= 0.5;
    else
        length = fmax(length, 1);

    /* Counted in the node's precision, in which a length that is meant to be whole comes out so. */
    length /= (double)params->size[axis];
    double count =
        params->samples > 0 ? (double)params->samples : ceil(acl_node_real(node, length));
    if (count < 1)
        return (acl_roi_samples){0};
    acl_roi_samples along = {.step = length / count, .count = count};
    along.first = begin + (double)bin * length + along.step / 2;
    if (params->samples == 0 && count > 1) { /* the step is at least a half */
        double skipped = acl_clamp(floor((-1 - along.first) / along.step), 0, count);
        along.first += skipped * along.step;
        count = fmin(count - skipped, 2 * extent + 8);
    }
    along.visited = (int64_t)count;
    return along;
}

bool acl_roi_locate(const acl_roi_samples *along, int64_t sample, int64_t extent,
                    acl_resize_source pair[2])
{
    double point = along->first + (double)sample * along->step;
    if (!(point >= -1 && point <= (double)extent))
        return false;
    point = acl_clamp(point, 0, (double)(extent - 1));
    int64_t low = (int64_t)point;
    pair[1] = (acl_resize_source){ACL_MIN(low + 1, extent - 1), point - (double)low};
    pair[0] = (acl_resize_source){low, 1 - pair[1].weight};
    return true;
}

int64_t acl_roi_image(const acl_node *node, const acl_data *data, int64_t region)
{
    const int64_t image = acl_load_integer(acl_node_input(node, ACL_ROI_IMAGES)->type,
                                           data->inputs[ACL_ROI_IMAGES], region);
    return image >= 0 && image < ((const acl_roi_align_params *)node->params)->images ? image : -1;
}

/* In x or in the result, whose items have so many `positions`. */
static int64_t index_of(const acl_roi_align_params *params, int64_t item, int64_t channel,
                        int64_t position, int64_t positions)
{
    return params->channels_last ? (item * positions + position) * params->channels + channel
                                 : (item * params->channels + channel) * positions + position;
}

static double pool_bin(const acl_node *node, const void *x, int64_t image, int64_t channel,
                       const acl_roi_samples *down, const acl_roi_samples *across)
{
    const acl_roi_align_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, ACL_ROI_X);
    int64_t height = params->extents[0], width = params->extents[1], inside = 0;
    double sum = 0, largest = -INFINITY, count = down->count * across->count;
    for (int64_t i = 0; i < down->visited; i++) {
        for (int64_t j = 0; j < across->visited; j++) {
            acl_resize_source rows[2], columns[2];
            if (!acl_roi_locate(down, i, height, rows) ||
                !acl_roi_locate(across, j, width, columns))
                continue;
            inside++;
            for (int corner = 0; corner < 4; corner++) {
                acl_resize_source row = rows[corner / 2], column = columns[corner % 2];
                int64_t index = index_of(params, image, channel,
                                         row.position * width + column.position, height * width);
                double term = row.weight * column.weight * acl_load(desc, x, index);
                sum += term;
                largest = term > largest || isnan(term) ? term : largest;
            }
        }
    }
    if (inside == 0)
        return 0;
    if (!params->is_max)
        return sum / count;
    return (double)inside < count && largest < 0 ? 0 : largest; /* samples outside are zeros */
}

static void pool_region(const acl_node *node, const acl_data *data, int64_t region)
{
    const acl_roi_align_params *params = node->params;
    int64_t bins = params->size[0] * params->size[1], image = acl_roi_image(node, data, region);
    for (int64_t bin = 0; bin < bins; bin++) {
        acl_roi_samples down = acl_roi_samples_of(node, data, region, 0, bin / params->size[1]);
        acl_roi_samples across = acl_roi_samples_of(node, data, region, 1, bin % params->size[1]);
        for (int64_t channel = 0; channel < params->channels; channel++) {
            double value =
                image < 0 ? 0
                          : pool_bin(node, data->inputs[ACL_ROI_X], image, channel, &down, &across);
            acl_store(acl_node_output(node, 0), data->outputs[0],
                      index_of(params, region, channel, bin, bins), value);
        }
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    for (int64_t region = 0; region < acl_node_output(node, 0)->shape[0]; region++)
        pool_region(node, data, region);
}

static double reads_per_result(const acl_node *node)
{
    const double samples = (double)((const acl_roi_align_params *)node->params)->samples;
    return 4 * samples * samples + 16 * acl_reads_whole_operand(node);
}

const acl_op acl_op_roi_align = {
    .name = "roi_align",
    .doc = "Pools each region of interest to a fixed size, from bilinear samples. The result is "
           "[regions, channels, height, width], or as `layout` says.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_SPATIAL,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
    .reads_per_result = reads_per_result,
};

/* ---- roi_pool: the largest of the whole elements in each bin ----------------------------------
 */

static const acl_attribute pool_attributes[] = {
    {"size", ACL_INTS, ACL_POSITIVE, "1", "The bins of a region: one number, or [height, width]."},
    {"scale", ACL_FLOAT, 0, "1", "Takes the coordinates of `rois` to those of `x`."},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

typedef struct stretch {
    int64_t first, end;
} stretch;

/* The elements of a bin along one axis. Each step is rounded as the frameworks round it. */
static stretch stretch_of(const acl_node *node, const acl_data *data, int64_t region, int axis,
                          int64_t bin)
{
    const acl_roi_align_params *params = node->params;
    double ends[2];
    for (int i = 0; i < 2; i++) {
        const double corner =
            acl_load_operand(node, data, ACL_ROI_BOXES, region * 4 + 2 * i + 1 - axis, 0);
        ends[i] = round(acl_node_real(node, corner * params->scale));
    }
    const double length = ends[1] - ends[0] + 1, extent = (double)params->extents[axis];
    if (!(fabs(length) < 0x1p100))
        return (stretch){0};
    const double step = acl_node_real(node, fmax(length, 1) / (double)params->size[axis]);
    const double first = ends[0] + floor(acl_node_real(node, (double)bin * step));
    const double end = ends[0] + ceil(acl_node_real(node, (double)(bin + 1) * step));
    return (stretch){(int64_t)acl_clamp(first, 0, extent), (int64_t)acl_clamp(end, 0, extent)};
}

enum { BLOCK = 16 }; /* channels */

/* For f32 with the channels last, which makes a loop for vectors. */
static void take_block(const acl_roi_align_params *params, const float *x, stretch down,
                       stretch across, float *y)
{
    float largest[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        largest[i] = -INFINITY;
    for (int64_t row = down.first; row < down.end; row++) {
        for (int64_t column = across.first; column < across.end; column++) {
            const float *pixel = x + (row * params->extents[1] + column) * params->channels;
#pragma GCC unroll 4
            for (int i = 0; i < BLOCK; i++)
                largest[i] = (pixel[i] > largest[i]) | isnan(pixel[i]) ? pixel[i] : largest[i];
        }
    }
    memcpy(y, largest, sizeof largest);
}

static void take_maxima(const acl_node *node, const acl_data *data, int64_t region, int64_t bin)
{
    const acl_roi_align_params params = *(const acl_roi_align_params *)node->params;
    const acl_desc desc = *acl_node_input(node, ACL_ROI_X), *result = acl_node_output(node, 0);
    const stretch down = stretch_of(node, data, region, 0, bin / params.size[1]);
    const stretch across = stretch_of(node, data, region, 1, bin % params.size[1]);
    const int64_t image = acl_roi_image(node, data, region), width = params.extents[1];
    const int64_t step = params.channels_last ? params.channels : 1;
    const bool is_empty = image < 0 || down.first == down.end || across.first == across.end;
    const int64_t bins = params.size[0] * params.size[1];
    int64_t channel = 0;
    if (desc.type == ACL_F32 && params.channels_last && !is_empty) {
        const float *x = (const float *)data->inputs[ACL_ROI_X] +
                         index_of(&params, image, 0, 0, params.extents[0] * width);
        float *y = (float *)data->outputs[0] + index_of(&params, region, 0, bin, bins);
        for (; channel + BLOCK <= params.channels; channel += BLOCK)
            take_block(&params, x + channel, down, across, y + channel);
    }
    for (; channel < params.channels; channel++) {
        const int64_t plane = index_of(&params, image, channel, 0, params.extents[0] * width);
        double largest = is_empty ? 0 : -INFINITY;
        bool has_nan = false;
        for (int64_t row = down.first; row < down.end && !is_empty; row++) {
            for (int64_t i = row * width + across.first; i < row * width + across.end; i++) {
                const double number = acl_load(&desc, data->inputs[ACL_ROI_X], plane + i * step);
                largest = ACL_MAX(number, largest);
                has_nan |= isnan(number);
            }
        }
        acl_store(result, data->outputs[0], index_of(&params, region, channel, bin, bins),
                  has_nan ? NAN : largest);
    }
}

void acl_roi_pool_regions(const acl_node *node, const acl_data *data, int64_t first, int64_t end)
{
    const acl_roi_align_params *params = node->params;
    for (int64_t region = first; region < end; region++)
        for (int64_t bin = 0; bin < params->size[0] * params->size[1]; bin++)
            take_maxima(node, data, region, bin);
}

static void reference_pool(const acl_node *node, const acl_data *data)
{
    acl_roi_pool_regions(node, data, 0, acl_node_output(node, 0)->shape[0]);
}

const acl_op acl_op_roi_pool = {
    .name = "roi_pool",
    .doc =
        "The largest element in each bin of each region of interest, or 0 if it has none. The "
        "corners are rounded to elements, which are both inside. The result is as `roi_align`'s.",
    .operands = operands,
    .attributes = pool_attributes,
    .flags = ACL_OP_SPATIAL,
    .validate = validate_regions,
    .infer = infer,
    .reference = reference_pool,
    .permute = acl_permute_spatial,
    .reads_per_result = acl_reads_whole_operand,
};
