/* Reads an input's `image` key. */

#include <math.h>

#include "formats/yaml/reader.h"

enum { FIT, FILTER, LIKE, COLOR, LAYOUT, ALIGN, ALPHA, RESIZE, EXIF, RANGE, MEAN, STD, FILL };
#define CHOICE_COUNT (ALPHA + 1)

static const char *const keys[] = {"fit",    "filter", "like",  "color", "layout", "align", "alpha",
                                   "resize", "exif",   "range", "mean",  "std",    "fill",  NULL};

/* In the order of their enumerations. */
static const char *const words[CHOICE_COUNT][4] = {
    [FIT] = {"stretch", "crop", "letterbox"},
    [FILTER] = {"bilinear", "bicubic", "nearest"},
    [LIKE] = {"pillow", "opencv"},
    [COLOR] = {"rgb", "bgr", "gray"},
    [LAYOUT] = {"nchw", "nhwc"},
    [ALIGN] = {"center", "top_left"},
    [ALPHA] = {"drop", "keep", "blend"},
};

static bool read_choices(acl_yaml_reader *reader, const acl_yaml_field *fields,
                         acl_image_spec *spec)
{
    /* `color` and `layout` have no word for "inferred", which is then -1. */
    int choices[CHOICE_COUNT] = {(int)spec->fit,       (int)spec->filter,     (int)spec->like,
                                 (int)spec->color - 1, (int)spec->layout - 1, (int)spec->align,
                                 (int)spec->alpha};
    bool ok = true;
    for (int i = 0; i < CHOICE_COUNT; i++)
        if (acl_yaml_given(&fields[i]))
            ok &= acl_yaml_choice(reader, fields[i].value, keys[i], words[i], &choices[i]);
    spec->fit = (acl_fit)choices[FIT];
    spec->filter = (acl_filter)choices[FILTER];
    spec->like = (acl_like)choices[LIKE];
    spec->color = (acl_color)(ACL_COLOR_RGB + choices[COLOR]);
    spec->layout = (acl_planes)(ACL_PLANES_NCHW + choices[LAYOUT]);
    spec->align = (acl_align)choices[ALIGN];
    spec->alpha = (acl_alpha)choices[ALPHA];
    return ok;
}

static bool read_numbers(acl_yaml_reader *reader, const acl_yaml_field *fields, int key,
                         acl_channel_numbers *numbers)
{
    const acl_yaml_field *field = &fields[key];
    if (!acl_yaml_given(field))
        return true;
    size_t count = acl_yaml_length(field->value);
    if (key == RANGE && count != 2)
        return acl_yaml_error(
            reader, field->value,
            "'range' takes 2 numbers, what bytes 0 and 255 become, as in [0, 1]; or `unknown`");
    if (count == 0 || count > ACL_COUNT(numbers->items))
        return acl_yaml_error(reader, field->value,
                              "'%s' takes 1 number or 1 for each channel, not %zu", keys[key],
                              count);
    numbers->count = count;
    numbers->where = acl_yaml_field_where(reader, field);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref number = acl_yaml_element(reader, field->value, i);
        ok &= acl_yaml_float(reader, number, keys[key], &numbers->items[i]) &&
              (isfinite(numbers->items[i]) ||
               acl_yaml_mismatch(reader, number, keys[key], "a finite number"));
    }
    return ok;
}

static bool read_range(acl_yaml_reader *reader, const acl_yaml_field *fields, acl_image_spec *spec)
{
    if (!acl_yaml_given(&fields[RANGE]))
        return true;
    acl_yaml_ref range = fields[RANGE].value;
    spec->range = (acl_channel_numbers){0};
    spec->range_is_unknown = acl_yaml_is_word(range) && acl_same_word(range.item->text, "unknown");
    return spec->range_is_unknown || read_numbers(reader, fields, RANGE, &spec->range);
}

bool acl_yaml_read_image_keys(acl_yaml_reader *reader, acl_yaml_ref mapping, acl_image_spec *spec)
{
    acl_yaml_field fields[ACL_COUNT(keys)];
    bool ok = acl_yaml_fields(reader, mapping, keys, fields);
    ok &= read_choices(reader, fields, spec);
    for (int key = 0; keys[key]; key++)
        spec->has_other_keys |= key != RANGE && acl_yaml_given(&fields[key]);
    ok &= read_range(reader, fields, spec);
    ok &= read_numbers(reader, fields, MEAN, &spec->mean);
    ok &= read_numbers(reader, fields, STD, &spec->std);
    ok &= read_numbers(reader, fields, FILL, &spec->fill);
    if (acl_yaml_given(&fields[RESIZE])) {
        spec->resize_where = acl_yaml_field_where(reader, &fields[RESIZE]);
        ok &= acl_yaml_int_within(reader, fields[RESIZE].value, "resize", 1, INT32_MAX,
                                  &spec->resize);
    }
    bool exif = !spec->ignore_orientation;
    if (acl_yaml_given(&fields[EXIF]))
        ok &= acl_yaml_flag(reader, fields[EXIF].value, "exif", &exif);
    spec->ignore_orientation = !exif;
    return ok;
}

const acl_image_spec *acl_yaml_read_image(acl_yaml_reader *reader, const acl_yaml_field *image)
{
    if (!acl_yaml_is(image->value, ACL_YAML_MAPPING)) {
        acl_yaml_mismatch(reader, image->value, "image", "a mapping such as {fit: crop}, or {}");
        return NULL;
    }
    acl_image_spec *spec = ACL_NEW(reader->graph->arena, acl_image_spec);
    spec->where = acl_yaml_field_where(reader, image);
    return acl_yaml_read_image_keys(reader, image->value, spec) ? spec : NULL;
}

bool acl_yaml_image_choice(const acl_image_spec *spec, int index, const char **key,
                           const char **word)
{
    const unsigned choices[CHOICE_COUNT] = {spec->fit,    spec->filter, spec->like, spec->color,
                                            spec->layout, spec->align,  spec->alpha};
    if (index >= CHOICE_COUNT)
        return false;
    bool starts_inferred = index == COLOR || index == LAYOUT;
    *key = keys[index];
    *word = choices[index] ? words[index][choices[index] - starts_inferred] : NULL;
    return true;
}
