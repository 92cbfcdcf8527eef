/* Where each output position of a resize comes from: the coordinate rules and the filters. */

#include <math.h>

#include "ops/common/activation.h"
#include "ops/image/resize.h"

double acl_interpolation_weight(acl_interpolation mode, double cubic_a, double distance)
{
    double x = fabs(distance);
    if (mode == ACL_INTERPOLATE_LINEAR)
        return fmax(1 - x, 0);
    if (x <= 1)
        return ((cubic_a + 2) * x - (cubic_a + 3)) * x * x + 1;
    return x < 2 ? cubic_a * (x - 1) * (x - 2) * (x - 2) : 0;
}

/* How many times wider than usual the filter is. */
static double widening(const acl_resize_params *params, const acl_resize_axis *axis)
{
    return params->antialias && axis->from > axis->to ? axis->from / axis->to : 1;
}

int64_t acl_resize_taps(const acl_resize_params *params, const acl_resize_axis *axis)
{
    if (!axis->changes || axis->output == 0 || params->mode == ACL_INTERPOLATE_NEAREST)
        return 1;
    double radius = params->mode == ACL_INTERPOLATE_LINEAR ? 1 : 2;
    return 2 * (int64_t)ceil(radius * widening(params, axis));
}

/* x steps of from / to. */
static double stepped(const acl_resize_params *params, double x, double from, double to)
{
    switch (params->arithmetic) {
    case ACL_RESIZE_EXACT:
        break;
    case ACL_RESIZE_F32:
        return (float)(x * (float)(from / to));
    case ACL_RESIZE_FIXED_POINT:
        return x * (floor(from * 0x1p16 / to) + 1) * 0x1p-16;
    }
    return x * from / to;
}

/* A distance in the output, as one in the input. `scales` are f32, so 3 / 0.6 must be rounded to
 * f32 to be 5. That matters only to the nearest mode, and only while f32 can tell halves apart. */
static double unscaled(const acl_resize_params *params, const acl_resize_axis *axis, double x)
{
    double quotient = stepped(params, x, axis->from, axis->to);
    bool rounds =
        params->has_scales && params->mode == ACL_INTERPOLATE_NEAREST && quotient < 0x1p20;
    return rounds ? (float)quotient : quotient;
}

/* The point in the input that an output position stands for. Element i is at point i. */
static double point_of(const acl_resize_params *params, const acl_resize_axis *axis, double x)
{
    double last_input = (double)(axis->input - 1), last_output = (double)(axis->output - 1);
    double centred = unscaled(params, axis, x + 0.5) - 0.5;
    double crop = (axis->roi_end - axis->roi_begin) * last_input;
    switch (params->coordinates) {
    case ACL_HALF_PIXEL:
        break;
    case ACL_HALF_PIXEL_SYMMETRIC:
        return centred + ((double)axis->input - unscaled(params, axis, (double)axis->output)) / 2;
    case ACL_PYTORCH_HALF_PIXEL:
        return axis->output > 1 ? centred : 0;
    case ACL_ALIGN_CORNERS:
        return axis->output > 1 ? stepped(params, x, last_input, last_output) : 0;
    case ACL_TF_HALF_PIXEL_CORNERS:
        return axis->output > 1 ? stepped(params, x + 0.5, last_input, last_output) : centred + 0.5;
    case ACL_ASYMMETRIC:
        return unscaled(params, axis, x);
    case ACL_TF_HALF_PIXEL_FOR_NN:
        return centred + 0.5;
    case ACL_TF_CROP_AND_RESIZE:
        return axis->roi_begin * last_input +
               (axis->output > 1 ? x * crop / last_output : crop / 2);
    }
    return centred;
}

static double nearest(acl_nearest_rounding rounding, double point)
{
    switch (rounding) {
    case ACL_NEAREST_PREFER_FLOOR:
        return ceil(point - 0.5);
    case ACL_NEAREST_PREFER_CEIL:
        return floor(point + 0.5);
    case ACL_NEAREST_FLOOR:
        return floor(point);
    case ACL_NEAREST_CEIL:
        break;
    }
    return ceil(point);
}

static void filter(const acl_resize_params *params, const acl_resize_axis *axis, double point,
                   acl_resize_source *sources)
{
    int64_t first = (int64_t)floor(point) + 1 - axis->taps / 2;
    double width = widening(params, axis), total = 0;
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        int64_t position = first + tap, inside = ACL_MAX(ACL_MIN(position, axis->input - 1), 0);
        double weight = acl_interpolation_weight(params->mode, params->cubic_a,
                                                 ((double)position - point) / width);
        if (params->exclude_outside && position != inside)
            weight = 0;
        sources[tap] = (acl_resize_source){inside, weight};
        total += weight;
    }
    for (int64_t tap = 0; tap < axis->taps && total != 0; tap++)
        sources[tap].weight /= total;
}

bool acl_resize_sources(const acl_resize_params *params, int axis, int64_t position,
                        acl_resize_source *sources)
{
    const acl_resize_axis *along = &params->axes[axis];
    if (!along->changes) {
        *sources = (acl_resize_source){position, 1};
        return true;
    }
    double point = point_of(params, along, (double)position), last = (double)(along->input - 1);
    if (params->coordinates == ACL_TF_CROP_AND_RESIZE && !(point >= 0 && point <= last))
        return false;
    if (params->mode == ACL_INTERPOLATE_NEAREST)
        *sources =
            (acl_resize_source){(int64_t)acl_clamp(nearest(params->rounding, point), 0, last), 1};
    else
        filter(params, along, point, sources);
    return true;
}
