/* Applies the options for pictures and results to a source graph. */

#include "api/presets/overrides.h"

#include <string.h>

#include "vision/preprocess.h"

const char *acl_override_value(const acl_overrides *overrides, const char *key)
{
    for (size_t i = overrides->count; i-- > 0;)
        if (strcmp(overrides->items[i].key, key) == 0)
            return overrides->items[i].value;
    return NULL;
}

const char *acl_override_text(acl_arena *arena, const char *name, const char *value)
{
    if (value[0] == '[')
        return acl_format(arena, "%s: %s", name, value);
    if (strchr(value, ',') && strchr("+-.0123456789", value[0]))
        return acl_format(arena, "%s: [%s]", name, value);
    ACL_LIST(char) quoted = {0}; /* the name of a value may hold anything */
    for (const char *c = value; *c; c++)
        for (int i = 0; i < (*c == '\'' ? 2 : 1); i++)
            ACL_PUSH(arena, quoted, *c);
    return acl_format(arena, "%s: '%.*s'", name, (int)quoted.count,
                      quoted.count ? quoted.items : "");
}

bool acl_misuse(acl_filling *filling, const char *message)
{
    filling->misused = true;
    return acl_report_error(filling->report, ACL_NOWHERE, "%s", message);
}

/* Bytes and plain integers take a picture's bytes as they are. Real numbers could have any range.
 */
static bool needs_a_range(const acl_desc *desc)
{
    return acl_type_is_float(desc->type) ||
           (desc->quant.count > 0 && acl_type_size(desc->type) > 1);
}

/* Under any `image` keys, and at any shape that it may be given later: options may add either. */
static bool could_take_a_picture(const acl_declaration *declared)
{
    const acl_image_spec opaque = {0}, with_alpha = {.alpha = ACL_ALPHA_KEEP};
    acl_image_axes axes;
    return !declared->has_shape || acl_image_find_axes(&opaque, &declared->desc, &axes) ||
           acl_image_find_axes(&with_alpha, &declared->desc, &axes);
}

static void mark_unknown_ranges(acl_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        acl_input *input = &graph->inputs.items[i];
        const acl_declaration *declared = input->value->declared;
        if (!needs_a_range(&declared->desc) || !could_take_a_picture(declared))
            continue;
        acl_image_spec *spec = ACL_NEW(graph->arena, acl_image_spec);
        *spec = (acl_image_spec){.where.source = graph->source, .range_is_unknown = true};
        input->image = spec;
    }
}

acl_status acl_apply_overrides(acl_graph *source, const acl_options *options, acl_report *report)
{
    if (acl_report_errors(report) > 0)
        return ACL_OK;
    bool is_imported = !source->source->text;
    if (is_imported)
        mark_unknown_ranges(source);
    acl_filling filling = {options, options->preset, source, report};
    if (acl_fill_inputs(&filling) && acl_fill_output(&filling))
        return ACL_OK;
    return filling.misused ? ACL_BAD_ARGUMENT : ACL_INVALID;
}
