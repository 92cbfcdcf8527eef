/* Checks an input's `image` key: against its shape, and for a `mean` or a `std` in other units than
 * the `range` beside it. */

#include <inttypes.h>
#include <math.h>

#include "vision/preprocess.h"

static const acl_image_spec defaults;

typedef struct checker {
    const acl_image_spec *spec;
    const acl_value *input;
    acl_report *report;
    bool valid;
} checker;

/* Points at `where` if that is somewhere, and otherwise at the `image` key or the input. */
ACL_PRINTF(3, 4) static void reject(checker *check, acl_location where, const char *format, ...)
{
    if (!where.source)
        where = check->spec->where.source ? check->spec->where : check->input->where;
    va_list arguments;
    va_start(arguments, format);
    acl_report_add(check->report, ACL_INVALID, where, (acl_subject){"input", check->input->name},
                   format, arguments);
    va_end(arguments);
    check->valid = false;
}

static void reject_shape(checker *check)
{
    static const char *const colors[] = {"", "rgb", "bgr", "gray"};
    static const char *const places[] = {"before or after", "before", "after"};
    const acl_image_spec *spec = check->spec;
    const acl_desc *desc = &check->input->desc;
    if (desc->rank < 2 || desc->rank > 4 ||
        (desc->rank == 2 && acl_image_takes_channels(spec, 1))) {
        reject(check, ACL_NOWHERE,
               "%s cannot hold a picture, which needs a shape such as [1,3,224,224]; give it a "
               "tensor, or declare a picture's shape and reshape it in the graph",
               acl_desc_phrase(desc).text);
        return;
    }

    bool keeps_alpha = spec->alpha == ACL_ALPHA_KEEP;
    acl_phrase needed = {""}, reason = {""};
    for (int channels = 1; channels <= 4; channels++)
        if (acl_image_takes_channels(spec, channels))
            acl_phrase_append(&needed, "%s%d", needed.text[0] ? " or " : "", channels);
    if (spec->color != ACL_COLOR_INFERRED)
        acl_phrase_append(&reason, " with `color: %s`", colors[spec->color]);
    if (keeps_alpha)
        acl_phrase_append(&reason, " %s `alpha: keep`", reason.text[0] ? "and" : "with");

    acl_image_spec with_alpha = *spec, any_layout = *spec;
    with_alpha.alpha = ACL_ALPHA_KEEP;
    any_layout.layout = ACL_PLANES_INFERRED;
    acl_image_axes axes;
    const char *remedy = acl_image_find_axes(&any_layout, desc, &axes)   ? "change `layout`"
                         : acl_image_find_axes(&with_alpha, desc, &axes) ? "say `alpha: keep`"
                         : reason.text[0] ? "change that or the shape"
                                          : "change the shape, or give it a tensor";
    reject(
        check, ACL_NOWHERE,
        "%s cannot hold a picture, which%s needs a channel axis of %s %s its height and width; %s",
        acl_desc_phrase(desc).text, reason.text, needed.text, places[spec->layout], remedy);
}

static void check_tensor(checker *check, acl_image_axes axes)
{
    const acl_desc *desc = &check->input->desc;
    int64_t height = desc->shape[axes.height_axis], width = desc->shape[axes.width_axis];
    if (height == 0 || width == 0 || ACL_MAX(height, width) > ACL_MAX_IMAGE_SIDE)
        reject(check, ACL_NOWHERE, "%s cannot hold a picture, whose sides must be from 1 to %d",
               acl_desc_phrase(desc).text, ACL_MAX_IMAGE_SIDE);
    if (desc->quant.count > 1 && desc->quant.axis != axes.channel_axis)
        reject(check, ACL_NOWHERE,
               "its scales run along axis %d; give a picture one scale, or one for each channel",
               desc->quant.axis);
}

/* `side` is the shorter side of the input, or not positive if that is unknown. */
static void check_resize(checker *check, int64_t side)
{
    const acl_image_spec *spec = check->spec;
    if (spec->resize == 0)
        return;
    if (spec->fit != ACL_FIT_CROP)
        reject(check, spec->resize_where,
               "`resize` is the shorter side before a crop; add `fit: crop`, or remove it");
    else if (spec->resize < 0 || spec->resize > ACL_MAX_IMAGE_SIDE)
        reject(check, spec->resize_where, "`resize` is %" PRId64 ", but must be from 1 to %d",
               spec->resize, ACL_MAX_IMAGE_SIDE);
    else if (spec->resize < side)
        reject(check, spec->resize_where,
               "`resize` is %" PRId64 ", which is smaller than the crop; make it at least %" PRId64,
               spec->resize, side);
}

static void check_finite(checker *check, const char *key, const acl_channel_numbers *numbers)
{
    for (size_t i = 0; i < ACL_MIN(numbers->count, ACL_COUNT(numbers->items)); i++)
        if (!isfinite(numbers->items[i])) {
            reject(check, numbers->where, "`%s` holds %g; give finite numbers", key,
                   numbers->items[i]);
            return;
        }
}

/* `channels` is not positive if it is unknown. */
static void check_numbers(checker *check, const char *key, const acl_channel_numbers *numbers,
                          int64_t channels)
{
    if (numbers->count > 1 && channels > 0 && numbers->count != (size_t)channels)
        reject(check, numbers->where, "`%s` has %zu numbers for %" PRId64 " channel%s; give 1%s",
               key, numbers->count, channels, channels == 1 ? "" : "s",
               channels == 1 ? "" : ", or one for each");
    check_finite(check, key, numbers);
}

static void check_levels(checker *check, int64_t channels)
{
    const acl_image_spec *spec = check->spec;
    if (spec->range.count != 0 && spec->range.count != 2)
        reject(check, spec->range.where,
               "`range` needs 2 numbers, not %zu: what bytes 0 and 255 become, as in [0, 1]",
               spec->range.count);
    else if (spec->range.count == 2 && spec->range.items[0] == spec->range.items[1])
        reject(check, spec->range.where,
               "`range` turns every byte into %g; give 2 different numbers", spec->range.items[0]);
    check_finite(check, "range", &spec->range);
    check_numbers(check, "mean", &spec->mean, channels);
    check_numbers(check, "std", &spec->std, channels);
    check_numbers(check, "fill", &spec->fill, channels);

    for (size_t i = 0; i < ACL_COUNT(spec->std.items); i++) {
        if (i < spec->std.count && spec->std.items[i] == 0)
            reject(check, spec->std.where, "`std` holds 0, but it is a divisor; 1 changes nothing");
        double fill = i < spec->fill.count ? spec->fill.items[i] : 0;
        if (isfinite(fill) && (fill < 0 || fill > 255 || fill != floor(fill)))
            reject(check, spec->fill.where,
                   "`fill` holds %g, but is in bytes; give whole numbers from 0 to 255", fill);
    }
}

bool acl_image_spec_validate(const acl_image_spec *spec, const acl_value *input, acl_report *report)
{
    if (spec && !acl_image_is_declared(spec))
        return true;
    checker check = {spec ? spec : &defaults, input, report, true};
    const acl_desc *desc = &input->desc;
    int64_t channels = 0, side = 0;
    acl_image_axes axes;
    if (acl_image_input_axes(spec, input, &axes)) {
        check_tensor(&check, axes);
        channels = axes.channel_axis < 0 ? 1 : desc->shape[axes.channel_axis];
        side = ACL_MIN(desc->shape[axes.height_axis], desc->shape[axes.width_axis]);
    } else {
        reject_shape(&check);
    }
    if (desc->type == ACL_BOOL)
        reject(&check, ACL_NOWHERE, "bool cannot hold a picture; make its type u8 or f32");
    check_resize(&check, side);
    check_levels(&check, channels);
    return check.valid;
}

/* ---- Units ----------------------------------------------------------------------------------- */

/* Fractions stay below this, and the means and deviations of bytes above it. */
#define PLAINLY_BYTES 4

static double largest(const acl_channel_numbers *numbers)
{
    double found = 0;
    for (size_t i = 0; i < numbers->count; i++)
        if (fabs(numbers->items[i]) > fabs(found))
            found = numbers->items[i];
    return found;
}

bool acl_image_implies_unit_range(const acl_image_spec *spec)
{
    bool implies = spec->std.count > 0;
    for (size_t i = 0; i < spec->std.count; i++)
        implies &= spec->std.items[i] > 0 && spec->std.items[i] < 1;
    for (size_t i = 0; i < spec->mean.count; i++)
        implies &= spec->mean.items[i] >= 0 && spec->mean.items[i] <= 1;
    return implies;
}

bool acl_image_spec_check_units(const acl_image_spec *spec, const acl_value *input,
                                acl_status status, acl_report *report)
{
    if (spec->range_is_unknown)
        return true;
    bool has_range = spec->range.count == 2;
    double low = has_range ? spec->range.items[0] : 0;
    double high = has_range                                      ? spec->range.items[1]
                  : acl_desc_is(&input->desc, ACL_INTEGER_TYPES) ? 255
                                                                 : 1;
    double reach = fmax(fabs(low), fabs(high));
    const struct {
        const char *key;
        const acl_channel_numbers *numbers;
    } keys[] = {{"mean", &spec->mean}, {"std", &spec->std}};
    for (size_t i = 0; i < ACL_COUNT(keys); i++) {
        double number = largest(keys[i].numbers), size = fabs(number);
        bool in_bytes = reach <= PLAINLY_BYTES && size > PLAINLY_BYTES;
        bool in_fractions = reach >= 127 && size > 0 && size < 1;
        if (!in_bytes && !in_fractions)
            continue;
        return acl_report_failure(
            report, status, keys[i].numbers->where,
            "input '%s': `%s` holds %g, as if for %s, but `range` is %s[%g, %g]; "
            "say `range: %s`, or %s `%s` by 255",
            input->name, keys[i].key, number,
            in_bytes ? "bytes from 0 to 255" : "fractions from 0 to 1",
            has_range ? "" : "by default ", low, high, in_bytes ? "[0, 255]" : "[0, 1]",
            in_bytes ? "divide" : "multiply", keys[i].key);
    }
    return true;
}
