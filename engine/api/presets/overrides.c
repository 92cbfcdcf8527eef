/* Applies the options for pictures to a source graph: gives each input that takes them its `image`
 * key, and a size if it has none. */

#include "api/presets/overrides.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/yaml/read.h"
#include "vision/preprocess.h"

/* ---- Ranges that are not known --------------------------------------------------------------- */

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

/* Messages about it point at the model. */
static acl_image_spec *blank_spec(const acl_graph *graph)
{
    acl_image_spec *spec = ACL_NEW(graph->arena, acl_image_spec);
    spec->where.source = graph->source;
    return spec;
}

static void mark_unknown_ranges(acl_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        acl_input *input = &graph->inputs.items[i];
        const acl_declaration *declared = input->value->declared;
        if (!needs_a_range(&declared->desc) || !could_take_a_picture(declared))
            continue;
        acl_image_spec *spec = blank_spec(graph);
        spec->range_is_unknown = true;
        input->image = spec;
    }
}

/* ---- The preset and the keys ----------------------------------------------------------------- */

typedef struct picture_input {
    acl_filling *filling;
    size_t index;
    acl_input *input;
    const acl_declaration *declared;
} picture_input;

static const char *given(const acl_filling *filling, const char *name)
{
    return acl_override_value(&filling->options->image_keys, name);
}

/* 2 if the graph says that it takes a picture, 1 if it is shaped like a batch of them. */
static int likelihood(const acl_input *input)
{
    const acl_desc *desc = &input->value->declared->desc;
    acl_image_axes axes;
    return acl_image_is_declared(input->image)
               ? 2
               : desc->rank == 4 && acl_image_find_axes(NULL, desc, &axes);
}

/* With no name, the likeliest. */
static bool choose_input(const acl_filling *filling, const char *wanted, size_t *index)
{
    const acl_graph *graph = filling->graph;
    acl_phrase names = {""};
    size_t found = 0;
    int best = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_input *input = &graph->inputs.items[i];
        acl_phrase_append(&names, "%s'%s'", i ? ", " : "", input->value->name);
        int score = wanted ? acl_graph_find_input(graph, wanted) == i
                           : likelihood(input) + (graph->inputs.count == 1);
        if (score > best) {
            best = score;
            *index = i;
            found = 0;
        }
        found += score > 0 && score == best;
    }
    if (found == 1)
        return true;
    acl_location where = {.source = graph->source};
    if (graph->inputs.count == 0)
        return acl_report_error(filling->report, where, "it has no input to take a picture");
    if (wanted)
        return acl_report_error(filling->report, where, "there is no input '%s'; it has %s", wanted,
                                names.text);
    return acl_report_error(filling->report, where,
                            "say with --input which of its inputs takes the picture: %s",
                            names.text);
}

static bool amend(const picture_input *self, const char *origin, const char *keys)
{
    acl_graph *graph = self->filling->graph;
    return acl_yaml_amend_image(graph, self->index, origin, acl_format(graph->arena, "{%s}", keys),
                                self->filling->report);
}

static acl_image_spec *own_spec(const picture_input *self)
{
    acl_image_spec *spec =
        acl_duplicate(self->filling->graph->arena, self->input->image, 1, sizeof *spec);
    self->input->image = spec;
    return spec;
}

/* Most models with an input of bytes have their normalisation inside, or in its scale. So levels
 * count only if they make good use of that scale's range, and differ from the bytes themselves. */
static bool takes_levels(const acl_desc *desc, const acl_image_spec *spec)
{
    if (desc->quant.count == 0 || acl_type_size(desc->type) > 1)
        return acl_type_is_float(desc->type) || desc->quant.count > 0;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < ACL_MAX(spec->mean.count, 1); i++) {
        double std = i < spec->std.count ? spec->std.items[i] : 1;
        low = fmin(low, (spec->range.items[0] - spec->mean.items[i]) / std);
        high = fmax(high, (spec->range.items[1] - spec->mean.items[i]) / std);
    }
    double offset = (double)(desc->quant.zero_points[0] - acl_type_lowest(desc->type));
    double first = low / desc->quant.scales[0] + offset,
           last = high / desc->quant.scales[0] + offset;
    bool are_the_bytes = spec->mean.count <= 1 && fabs(first) < 2 && fabs(last - 255) < 2;
    return !are_the_bytes && first > -32 && last < 255 + 32 && last - first > 100;
}

static bool apply_preset(const picture_input *self, const acl_preset *preset)
{
    const char *origin = acl_format(self->filling->graph->arena, "--preset %s", preset->name);
    self->input->image = ACL_NEW(self->filling->graph->arena, acl_image_spec);
    if (!amend(self, origin, preset->image))
        return false;
    const acl_image_spec *without_levels = self->input->image;
    if (!amend(self, origin, preset->levels))
        return false;
    if (!self->declared->scales && !takes_levels(&self->declared->desc, self->input->image))
        self->input->image = without_levels;
    return true;
}

/* An imported input of quantised bytes takes a picture's bytes as they are, but a `mean` or a `std`
 * applies to real numbers, whose range its file does not give. */
static bool lacks_a_range(const picture_input *self)
{
    const acl_image_spec *spec = self->input->image;
    const bool is_imported = !self->filling->graph->source->text;
    return spec->range_is_unknown ||
           (is_imported && spec->range.count == 0 && self->declared->desc.quant.count > 0);
}

static bool apply_keys(const picture_input *self)
{
    acl_filling *filling = self->filling;
    acl_arena *arena = filling->graph->arena;
    if (!self->input->image)
        self->input->image = blank_spec(filling->graph);
    if (given(filling, "input")) /* it says that the input is meant for pictures, as a key does */
        own_spec(self)->has_other_keys = true;
    const acl_overrides *keys = &filling->options->image_keys;
    for (size_t i = 0; i < keys->count; i++) {
        const acl_override *key = &keys->items[i];
        if (strcmp(key->key, "input") != 0 && strcmp(key->key, "size") != 0 &&
            !amend(self, acl_format(arena, "--%s", key->key),
                   acl_override_text(arena, key->key, key->value)))
            filling->misused = true;
    }
    if (!given(filling, "range") && (given(filling, "mean") || given(filling, "std")) &&
        lacks_a_range(self))
        own_spec(self)->range_is_unknown = !acl_image_implies_unit_range(self->input->image);
    if (given(filling, "resize") && !given(filling, "fit"))
        own_spec(self)->fit = ACL_FIT_CROP;
    else if (!given(filling, "resize") && self->input->image->fit != ACL_FIT_CROP)
        own_spec(self)->resize = 0;
    return !filling->misused;
}

static bool parse_side(const char *text, int64_t *side)
{
    return acl_parse_int(text, side) && *side >= 1 && *side <= ACL_MAX_IMAGE_SIDE;
}

static bool parse_size(acl_filling *filling, int64_t *width, int64_t *height)
{
    acl_arena *arena = filling->graph->arena;
    const char *text = given(filling, "size");
    size_t length = strcspn(text, "x");
    const char *first = acl_copy_string(arena, text, length);
    return (parse_side(first, width) &&
            parse_side(text[length] ? text + length + 1 : first, height)) ||
           acl_misuse(
               filling,
               acl_format(arena,
                          "--size takes a width and a height, as in 640x480, or one number for "
                          "both; not '%s'",
                          text));
}

/* Returns the axis's extent: its own, or its default, which `wanted` becomes unless it is 0. */
static int64_t settle_side(const picture_input *self, int axis, int64_t wanted, bool insists)
{
    acl_graph *graph = self->filling->graph;
    const char *name = self->declared->extent_names[axis];
    if (!name)
        return self->declared->desc.shape[axis];
    const acl_bindings *bindings = &self->filling->options->bindings;
    for (size_t i = 0; i < bindings->dims.count && !given(self->filling, "size"); i++)
        if (self->filling->preset && strcmp(bindings->dims.items[i].name, name) == 0) {
            wanted = bindings->dims.items[i].extent; /* a preset's crop follows it */
            insists = true;
        }
    for (size_t i = 0; i < graph->inputs.count; i++)
        for (size_t d = 0; d < graph->inputs.items[i].defaults.count; d++) {
            acl_dim *dim = &graph->inputs.items[i].defaults.items[d];
            if (strcmp(dim->name, name) == 0)
                return dim->extent = insists ? wanted : dim->extent;
        }
    if (wanted > 0)
        ACL_PUSH(graph->arena, self->input->defaults, (acl_dim){name, wanted});
    return wanted;
}

static bool settle_size(const picture_input *self)
{
    acl_filling *filling = self->filling;
    const acl_preset *preset = filling->preset;
    bool insists = given(filling, "size");
    int64_t width = preset ? preset->width : 0, height = preset ? preset->height : 0;
    acl_image_axes axes;
    if (insists && !parse_size(filling, &width, &height))
        return false;
    if (!acl_image_find_axes(self->input->image, &self->declared->desc, &axes))
        return true; /* validation says why */
    int64_t across = settle_side(self, axes.width_axis, width, insists);
    int64_t down = settle_side(self, axes.height_axis, height, insists);
    if (insists && (across != width || settle_side(self, axes.width_axis, 0, false) != width ||
                    down != height))
        return acl_report_error(filling->report, self->input->value->where,
                                "input '%s' is %s, so it cannot be %" PRId64 " wide and %" PRId64
                                " high; leave out --size",
                                self->input->value->name,
                                acl_declaration_phrase(self->declared).text, width, height);
    if (preset && preset->crop > 0 && self->input->image->fit == ACL_FIT_CROP &&
        !given(filling, "resize"))
        own_spec(self)->resize = llround((double)ACL_MAX(across, down) / preset->crop);
    return true;
}

static bool fill_input(acl_filling *filling, const char *name)
{
    picture_input self = {filling};
    if (!choose_input(filling, name, &self.index))
        return false;
    self.input = &filling->graph->inputs.items[self.index];
    self.declared = self.input->value->declared;
    return (!filling->preset || apply_preset(&self, filling->preset)) && apply_keys(&self) &&
           settle_size(&self);
}

static bool fill_inputs(acl_filling *filling)
{
    const acl_overrides *keys = &filling->options->image_keys;
    if (!given(filling, "input"))
        return (!filling->preset && keys->count == 0) || fill_input(filling, NULL);
    for (size_t i = 0; i < keys->count; i++)
        if (strcmp(keys->items[i].key, "input") == 0 && !fill_input(filling, keys->items[i].value))
            return false;
    return true;
}

acl_status acl_apply_overrides(acl_graph *source, const acl_options *options, acl_report *report)
{
    if (acl_report_errors(report) > 0)
        return ACL_OK;
    bool is_imported = !source->source->text;
    if (is_imported)
        mark_unknown_ranges(source);
    acl_filling filling = {options, options->preset, source, report};
    if (fill_inputs(&filling) && acl_fill_output(&filling))
        return ACL_OK;
    return filling.misused ? ACL_BAD_ARGUMENT : ACL_INVALID;
}
