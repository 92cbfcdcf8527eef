/* Reads a declaration's `scale`, `zero_point` and `axis`. */

#include <float.h>
#include <math.h>

#include "formats/yaml/reader.h"

static bool read_constant_name(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                               acl_yaml_ref ref, const char *key, acl_value **constant)
{
    *constant = acl_yaml_use(reader, scope, ref, key).value;
    if ((*constant)->broken)
        return false;
    return (*constant)->kind == ACL_CONSTANT ||
           acl_yaml_error(reader, ref,
                          "'%s' takes numbers or the name of a constant, and '%s' is known only at "
                          "run time",
                          key, ref.item->text);
}

/* Each of these fills all `count` places, from a list of as many or from one number. */

static bool read_scales(acl_yaml_reader *reader, acl_yaml_ref ref, float *scales, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref element = acl_yaml_element(reader, ref, i % acl_yaml_length(ref));
        double scale;
        if (!acl_yaml_float(reader, element, "scale", &scale))
            return false;
        scales[i] = fabs(scale) > FLT_MAX ? INFINITY : (float)scale;
    }
    return true;
}

static bool read_zero_points(acl_yaml_reader *reader, acl_yaml_ref ref, int32_t *zero_points,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref element = acl_yaml_element(reader, ref, i % acl_yaml_length(ref));
        int64_t zero_point;
        if (!acl_yaml_int_within(reader, element, "zero_point", INT32_MIN, INT32_MAX, &zero_point))
            return false;
        zero_points[i] = (int32_t)zero_point;
    }
    return true;
}

static bool read_axis(acl_yaml_reader *reader, acl_yaml_ref ref, acl_declaration *declared)
{
    int64_t axis;
    if (!acl_yaml_int_within(reader, ref, "axis", -ACL_MAX_RANK, ACL_MAX_RANK - 1, &axis))
        return false;
    if (axis < 0 && axis >= -declared->desc.rank)
        axis += declared->desc.rank;
    declared->desc.quant.axis = (int)axis;
    return true;
}

bool acl_yaml_read_quantisation(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                const acl_yaml_field fields[3], acl_declaration *declared)
{
    const acl_yaml_field *scale = &fields[0], *zero_point = &fields[1], *axis = &fields[2];
    bool has_zero_point = acl_yaml_given(zero_point);
    if (!acl_yaml_given(scale)) {
        const acl_yaml_field *stray = has_zero_point ? zero_point : axis;
        return !acl_yaml_given(stray) ||
               acl_yaml_error(reader, stray->key, "'%s' needs a 'scale' beside it",
                              stray->key.item->text);
    }

    size_t scale_count = acl_yaml_length(scale->value);
    size_t zero_count = acl_yaml_length(zero_point->value);
    size_t count = ACL_MAX(scale_count, zero_count);
    if (scale_count == 0 || zero_count == 0)
        return acl_yaml_error(reader, (scale_count ? zero_point : scale)->value,
                              "the list is empty; give one number, or one for each channel");
    if (scale_count > 1 && zero_count > 1 && scale_count != zero_count)
        return acl_yaml_error(reader, zero_point->value,
                              "there are %zu zero points for %zu scales; give as many, or 1",
                              zero_count, scale_count);

    float *scales = ACL_NEW_ARRAY(reader->graph->arena, float, count);
    int32_t *zero_points = ACL_NEW_ARRAY(reader->graph->arena, int32_t, count);
    declared->desc.quant = (acl_quantisation){count, scales, zero_points};
    for (size_t i = 0; i < count; i++)
        scales[i] = 1;

    bool ok = acl_yaml_is_word(scale->value)
                  ? read_constant_name(reader, scope, scale->value, "scale", &declared->scales)
                  : read_scales(reader, scale->value, scales, count);
    if (acl_yaml_is_word(zero_point->value))
        ok &= read_constant_name(reader, scope, zero_point->value, "zero_point",
                                 &declared->zero_points);
    else if (has_zero_point)
        ok &= read_zero_points(reader, zero_point->value, zero_points, count);

    if (acl_yaml_given(axis))
        return read_axis(reader, axis->value, declared) && ok;
    if (ok && count > 1)
        return acl_yaml_error(reader, scale->key,
                              "%zu scales need an 'axis', to say which extent they follow", count);
    return ok;
}
