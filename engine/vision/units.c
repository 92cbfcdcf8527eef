/* Finds a `mean` or a `std` in bytes beside a `range` in fractions, and the other way round. */

#include "vision/units.h"

#include <math.h>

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

void acl_image_spec_check_units(const acl_image_spec *spec, const acl_value *input,
                                acl_report *report)
{
    if (spec->range_is_unknown)
        return;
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
        acl_report_warning(report, keys[i].numbers->where,
                           "input '%s': `%s` holds %g, as if for %s, but `range` is %s[%g, %g]; "
                           "say `range: %s`, or %s `%s` by 255",
                           input->name, keys[i].key, number,
                           in_bytes ? "bytes from 0 to 255" : "fractions from 0 to 1",
                           has_range ? "" : "by default ", low, high,
                           in_bytes ? "[0, 255]" : "[0, 1]", in_bytes ? "divide" : "multiply",
                           keys[i].key);
        return;
    }
}
