/* Grid sample: interpolates the input at points that another tensor gives. */

#include "ops/image/grid_sample.h"

#include <math.h>

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const char *const padding_words[] = {"zeros", "border", "reflection", NULL};

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, 0, "A batch, channels, and one or more spatial axes."},
    {"grid", ACL_FLOAT_TYPES, 0,
     "[batch, the result's spatial extents..., a coordinate for each spatial axis], last axis "
     "first: (x, y). From -1 to 1 spans the input. A point with a NaN gives 0."},
    {0},
};

static const acl_attribute attributes[] = {
    {"mode", ACL_CHOICE, 0, "linear", "How to interpolate.", acl_interpolation_words},
    {"padding", ACL_CHOICE, 0, "zeros", "What lies beyond the input.", padding_words},
    {"align_corners", ACL_FLAG, 0, "false",
     "Whether -1 and 1 are the centres of the corner elements, and not their outer edges."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GRID_X);
    const acl_desc *grid = acl_node_input(node, ACL_GRID_POINTS);
    if (!acl_require_rank(node, ACL_GRID_X, 3, ACL_MAX_RANK, report) ||
        !acl_require_rank(node, ACL_GRID_POINTS, x->rank, x->rank, report))
        return false;
    if (grid->shape[0] != x->shape[0])
        return acl_reject_operand(report, node, ACL_GRID_POINTS,
                                  "%s and %s must have the same batch extent",
                                  acl_operand_phrase(node, ACL_GRID_X).text,
                                  acl_operand_phrase(node, ACL_GRID_POINTS).text);
    if (grid->shape[grid->rank - 1] != x->rank - 2)
        return acl_reject_operand(
            report, node, ACL_GRID_POINTS,
            "the last extent of %s must be %d: a coordinate for each spatial axis of %s",
            acl_operand_phrase(node, ACL_GRID_POINTS).text, x->rank - 2,
            acl_operand_phrase(node, ACL_GRID_X).text);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, ACL_GRID_X);
    const acl_desc *grid = acl_node_input(node, ACL_GRID_POINTS);
    acl_grid_sample_params params = {
        .spatial_rank = x->rank - 2,
        .batch = x->shape[0],
        .channels = x->shape[1],
        .inputs = acl_desc_span(x, 2, x->rank),
        .points = acl_desc_span(grid, 1, grid->rank - 1),
        .mode = (acl_interpolation)acl_node_choice(node, "mode"),
        .padding = (acl_grid_padding)acl_node_choice(node, "padding"),
        .align_corners = acl_node_flag(node, "align_corners"),
        .in_f64 = x->type == ACL_F64,
    };
    ACL_SET_PARAMS(node, params);

    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    for (int axis = 2; axis < x->rank; axis++)
        result->shape[axis] = grid->shape[axis - 1];
    return true;
}

typedef struct neighbours {
    int count;
    acl_resize_source items[4];
} neighbours;

/* The element that stands at a position, or -1 for a zero. */
static int64_t padded(const acl_grid_sample_params *params, int64_t position, int64_t extent)
{
    if (position >= 0 && position < extent)
        return position;
    if (params->padding == ACL_GRID_ZEROS)
        return -1;
    if (params->padding == ACL_GRID_BORDER || extent == 1)
        return position < 0 ? 0 : extent - 1;
    /* The mirrors stand on the outermost elements, or half a step beyond them. */
    int64_t period = params->align_corners ? 2 * extent - 2 : 2 * extent;
    int64_t phase = (position % period + period) % period;
    return phase < extent ? phase : period - phase - !params->align_corners;
}

static double rounded(const acl_grid_sample_params *params, double number)
{
    return params->in_f64 ? number : (float)number;
}

int acl_grid_neighbours(const acl_grid_sample_params *params, double coordinate, int64_t extent,
                        acl_resize_source items[4])
{
    if (isnan(coordinate) || extent == 0)
        return 0;
    double from_edge = rounded(params, acl_clamp(coordinate + 1, -0x1p40, 0x1p40));
    double point = params->align_corners ? from_edge * (double)(extent - 1) / 2
                                         : (from_edge * (double)extent - 1) / 2;
    point = acl_clamp(point, -0x1p52, 0x1p52);

    bool is_nearest = params->mode == ACL_INTERPOLATE_NEAREST;
    int radius = params->mode == ACL_INTERPOLATE_CUBIC ? 2 : 1;
    int64_t first = is_nearest ? (int64_t)nearbyint(rounded(params, point))
                               : (int64_t)floor(point) + 1 - radius;
    int count = 0;
    for (int tap = 0; tap < (is_nearest ? 1 : 2 * radius); tap++) {
        int64_t position = padded(params, first + tap, extent);
        double distance = (double)(first + tap) - point;
        if (position >= 0)
            items[count++] = (acl_resize_source){
                position, is_nearest ? 1 : acl_interpolation_weight(params->mode, -0.75, distance)};
    }
    return count;
}

/* `plane` counts through the batch and the channels. */
static double interpolate(const acl_desc *desc, const void *x, int64_t plane,
                          const neighbours *around)
{
    int axes = desc->rank - 2, terms = 1;
    for (int axis = 0; axis < axes; axis++)
        terms *= around[axis].count;

    double sum = 0;
    for (int term = 0; term < terms; term++) {
        int64_t index = plane;
        double weight = 1;
        for (int axis = 0, rest = term; axis < axes; rest /= around[axis++].count) {
            const acl_resize_source *source = &around[axis].items[rest % around[axis].count];
            index = index * desc->shape[2 + axis] + source->position;
            weight *= source->weight;
        }
        sum += weight * acl_load(desc, x, index);
    }
    return sum;
}

static void sample_at(const acl_node *node, const acl_data *data, int64_t image, int64_t point)
{
    const acl_grid_sample_params *params = node->params;
    const acl_desc *x = acl_node_input(node, ACL_GRID_X);
    int64_t last_coordinate = (image * params->points + point + 1) * params->spatial_rank - 1;
    neighbours around[ACL_MAX_RANK] = {0};
    for (int axis = 0; axis < params->spatial_rank; axis++) {
        double coordinate = acl_load(acl_node_input(node, ACL_GRID_POINTS),
                                     data->inputs[ACL_GRID_POINTS], last_coordinate - axis);
        around[axis].count =
            acl_grid_neighbours(params, coordinate, x->shape[2 + axis], around[axis].items);
    }
    for (int64_t channel = 0; channel < params->channels; channel++) {
        int64_t plane = image * params->channels + channel;
        acl_store(acl_node_output(node, 0), data->outputs[0], plane * params->points + point,
                  interpolate(x, data->inputs[ACL_GRID_X], plane, around));
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_grid_sample_params *params = node->params;
    for (int64_t image = 0; image < params->batch; image++)
        for (int64_t point = 0; point < params->points; point++)
            sample_at(node, data, image, point);
}

/* Those of the cubic mode. */
static double reads_per_result(const acl_node *node)
{
    return pow(4, acl_node_input(node, 0)->rank - 2);
}

const acl_op acl_op_grid_sample = {
    .name = "grid_sample",
    .doc = "Interpolates every channel at the points of a grid.",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .reads_per_result = reads_per_result,
};
