/* Gives sizes to the named extents of a graph's inputs: the caller's, or sizes that it tries. */

#include <inttypes.h>
#include <string.h>

#include "base/diagnostics/report.h"
#include "passes/validate/checker.h"

typedef struct binder {
    acl_arena *arena;
    const acl_graph *source;
    const acl_bindings *bindings;
    acl_map *extents, *explained;
    acl_report *report;
} binder;

acl_phrase acl_declaration_phrase(const acl_declaration *declared)
{
    acl_phrase phrase = acl_phrase_of("%s[", acl_type_name(declared->desc.type));
    for (int axis = 0; axis < declared->desc.rank; axis++) {
        if (declared->extent_names[axis])
            acl_phrase_append(&phrase, "%s%s", axis ? "," : "", declared->extent_names[axis]);
        else
            acl_phrase_append(&phrase, "%s%" PRId64, axis ? "," : "", declared->desc.shape[axis]);
    }
    acl_phrase_append(&phrase, "]");
    return phrase;
}

/* The first to bind a name wins. Returns the extent that the name then has. */
static int64_t assign(const binder *self, const char *name, int64_t extent)
{
    acl_dim *dim = acl_map_get(self->extents, name);
    if (!dim) {
        dim = acl_duplicate(self->arena, &(acl_dim){name, extent}, 1, sizeof *dim);
        acl_map_put(self->arena, self->extents, name, dim);
    }
    return dim->extent;
}

static void explain(const binder *self, const char *name)
{
    if (name)
        acl_map_put(self->arena, self->explained, name, self->explained);
}

static const acl_declaration *declaration_of(const acl_input *input)
{
    static const acl_declaration nothing;
    return input->value->broken ? &nothing : input->value->declared;
}

static void bind_dim(const binder *self, const acl_dim *dim)
{
    acl_speller speller = {dim->name};
    for (size_t i = 0; i < self->source->inputs.count; i++) {
        const acl_input *input = &self->source->inputs.items[i];
        if (input->value->broken)
            return;
        for (int axis = 0; axis < declaration_of(input)->desc.rank; axis++) {
            const char *name = declaration_of(input)->extent_names[axis];
            if (name && strcmp(name, dim->name) == 0) {
                assign(self, name, dim->extent);
                return;
            }
            if (name)
                acl_speller_offer(&speller, name);
        }
    }
    explain(self, speller.best);
    acl_report_failure(
        self->report, ACL_BAD_ARGUMENT, (acl_location){.source = self->source->source},
        "no input has a free extent named '%s'%s", dim->name, acl_speller_hint(&speller).text);
}

static const acl_input *find_input(const binder *self, const char *name)
{
    acl_speller speller = {name};
    for (size_t i = 0; i < self->source->inputs.count; i++) {
        const acl_input *input = &self->source->inputs.items[i];
        if (strcmp(input->value->name, name) == 0)
            return input->value->broken ? NULL : input;
        acl_speller_offer(&speller, input->value->name);
    }
    acl_report_failure(self->report, ACL_BAD_ARGUMENT,
                       (acl_location){.source = self->source->source},
                       "there is no input named '%s'%s", name, acl_speller_hint(&speller).text);
    return NULL;
}

/* Where `extents` holds the size that an independent input's tensor gave to an axis. */
static acl_phrase key_of_axis(const acl_declaration *declared, int axis)
{
    return acl_phrase_of("%d of %p", axis, (const void *)declared);
}

const acl_dim *acl_extent_of(const acl_map *extents, const acl_declaration *declared, int axis)
{
    const char *name = declared->extent_names[axis];
    if (!name)
        return NULL;
    const acl_dim *own =
        declared->independent ? acl_map_get(extents, key_of_axis(declared, axis).text) : NULL;
    return own ? own : acl_map_get(extents, name);
}

static bool is_given_by_name(const binder *self, const char *name)
{
    for (size_t i = 0; i < self->bindings->dims.count; i++)
        if (strcmp(self->bindings->dims.items[i].name, name) == 0)
            return true;
    return false;
}

static void bind_shape(const binder *self, const acl_given_shape *given)
{
    const acl_input *input = find_input(self, given->input);
    if (!input)
        return;
    const acl_declaration *declared = declaration_of(input);
    bool fits = declared->desc.rank == given->rank;
    acl_phrase clash = {""};
    for (int axis = 0; fits && axis < given->rank; axis++) {
        const char *name = declared->extent_names[axis];
        int64_t extent = name ? assign(self, name, given->shape[axis]) : declared->desc.shape[axis];
        if (name && declared->independent && !is_given_by_name(self, name)) {
            const char *key = acl_format(self->arena, "%s", key_of_axis(declared, axis).text);
            extent = assign(self, key, given->shape[axis]);
        }
        fits = extent == given->shape[axis];
        if (!fits && name)
            clash = acl_phrase_of(" with %s = %" PRId64, name, extent);
    }
    if (fits)
        return;
    for (int axis = 0; axis < declared->desc.rank; axis++)
        explain(self, declared->extent_names[axis]);
    acl_report_error(self->report, declared->where,
                     "input '%s' is %s%s, but it is given a tensor of shape %s", given->input,
                     acl_declaration_phrase(declared).text, clash.text,
                     acl_phrase_ints(given->shape, (size_t)given->rank).text);
}

static void bind_axis(const binder *self, const acl_declaration *declared, int axis, int64_t extent)
{
    if (axis >= 0 && axis < declared->desc.rank && declared->extent_names[axis])
        assign(self, declared->extent_names[axis], extent);
}

static void bind_picture(const binder *self, const acl_given_picture *given)
{
    const acl_input *input = find_input(self, given->input);
    acl_image_axes axes;
    if (!input || !acl_image_input_axes(input->image, input->value, &axes))
        return;
    const acl_declaration *declared = declaration_of(input);
    bool as_stored = input->image && input->image->ignore_orientation;
    bind_axis(self, declared, axes.height_axis, as_stored ? given->stored_height : given->height);
    bind_axis(self, declared, axes.width_axis, as_stored ? given->stored_width : given->width);
}

/* A batch is the first of several axes, or an extent that says so. */
static void bind_batch(const binder *self, const acl_declaration *declared)
{
    for (int axis = 0; axis < declared->desc.rank; axis++) {
        const char *name = declared->extent_names[axis];
        if (name && ((axis == 0 && declared->desc.rank > 1) || strncmp(name, "batch", 5) == 0))
            assign(self, name, 1);
    }
}

acl_map acl_bind_extents(acl_arena *arena, const acl_graph *source, const acl_bindings *bindings,
                         acl_map *extents, acl_report *report)
{
    acl_map explained = {0};
    const binder self = {arena, source, bindings, extents, &explained, report};
    for (size_t i = 0; i < bindings->dims.count; i++)
        bind_dim(&self, &bindings->dims.items[i]);
    for (size_t i = 0; i < bindings->shapes.count; i++)
        bind_shape(&self, &bindings->shapes.items[i]);
    for (size_t i = 0; i < source->inputs.count; i++) {
        const acl_input *input = &source->inputs.items[i];
        for (size_t d = 0; d < input->defaults.count; d++)
            assign(&self, input->defaults.items[d].name, input->defaults.items[d].extent);
    }
    for (size_t i = 0; i < bindings->pictures.count; i++)
        bind_picture(&self, &bindings->pictures.items[i]);
    for (size_t i = 0; i < source->inputs.count; i++)
        bind_batch(&self, declaration_of(&source->inputs.items[i]));
    return explained;
}

/* ---- Trial sizes ----------------------------------------------------------------------------- */

/* What to try for free extents. Most networks take a multiple of their largest stride. */
static const int64_t trial_sizes[] = {256, 224, 512, 32, 3, 1};

acl_bindings acl_bind_free_extents(acl_arena *arena, const acl_graph *source,
                                   const acl_bindings *given, int64_t size)
{
    acl_bindings bindings = *given;
    bindings.dims.capacity = bindings.dims.count; /* shared until it grows */
    acl_map bound = {0};
    acl_bind_extents(arena, source, &bindings, &bound, acl_report_in(arena));
    for (size_t i = 0; i < source->inputs.count; i++) {
        const acl_declaration *declared = source->inputs.items[i].value->declared;
        for (int axis = 0; declared && axis < declared->desc.rank; axis++) {
            const char *name = declared->extent_names[axis];
            if (name && !acl_map_get(&bound, name))
                ACL_PUSH(arena, bindings.dims, (acl_dim){name, size});
        }
    }
    return bindings;
}

int64_t acl_find_trial_size(acl_arena *arena, const acl_graph *source, const acl_validation *given)
{
    for (size_t i = 0; i < ACL_COUNT(trial_sizes); i++) {
        acl_arena *brief = acl_arena_child(arena);
        acl_bindings bindings =
            acl_bind_free_extents(brief, source, given->bindings, trial_sizes[i]);
        acl_validation validation = *given;
        validation.purpose = ACL_FOR_LOADING;
        validation.bindings = &bindings;
        acl_report *report = acl_report_in(brief);
        acl_validate(brief, source, &validation, report);
        bool fits = acl_report_errors(report) == 0;
        bool matters = bindings.dims.count > given->bindings->dims.count;
        acl_arena_destroy(brief);
        if (fits)
            return trial_sizes[i];
        if (!matters)
            break;
    }
    return 0;
}

acl_bindings acl_trial_extents(acl_arena *arena, const acl_graph *source,
                               const acl_validation *given)
{
    int64_t size = acl_find_trial_size(arena, source, given);
    return size ? acl_bind_free_extents(arena, source, given->bindings, size) : *given->bindings;
}
