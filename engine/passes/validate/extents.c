/* Gives sizes to the named extents of a graph's inputs: the caller's, or sizes that it tries. */

#include <inttypes.h>
#include <string.h>

#include "base/diagnostics/report.h"
#include "formats/edits.h"
#include "passes/validate/checker.h"

typedef struct binder {
    acl_arena *arena;
    const acl_graph *source;
    const acl_bindings *bindings;
    acl_extents *extents;
    acl_map *explained;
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
    acl_dim *dim = acl_map_get(&self->extents->named, name);
    if (!dim) {
        dim = acl_duplicate(self->arena, &(acl_dim){name, extent}, 1, sizeof *dim);
        acl_map_put(self->arena, &self->extents->named, name, dim);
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
    const size_t count = acl_graph_entry_count(self->source);
    for (size_t i = 0; i < 2 * count; i++) {
        const bool has_failed = i >= count;
        const acl_value *input = acl_graph_entry(self->source, has_failed ? i - count : i);
        if (input->broken)
            return;
        for (int axis = 0; axis < input->declared->desc.rank; axis++) {
            const char *name = input->declared->extent_names[axis];
            if (name && strcmp(name, dim->name) == 0) {
                assign(self, name, dim->extent);
                return;
            }
            if (name && has_failed)
                acl_speller_offer(&speller, name);
        }
    }
    explain(self, speller.best);
    acl_report_failure(
        self->report, ACL_BAD_ARGUMENT, (acl_location){.source = self->source->source},
        "no input has a free extent named '%s'%s", dim->name, acl_speller_hint(&speller).text);
}

/* Callers mostly name the inputs in order, so `likely` is tried first. */
static const acl_input *find_input(const binder *self, const char *name, size_t likely)
{
    const size_t count = self->source->inputs.count;
    const acl_input *inputs = self->source->inputs.items;
    const size_t index = likely < count && strcmp(inputs[likely].value->name, name) == 0
                             ? likely
                             : acl_graph_find_input(self->source, name);
    if (index < count)
        return inputs[index].value->broken ? NULL : &inputs[index];
    acl_speller speller = {name};
    for (size_t i = 0; i < count; i++)
        acl_speller_offer(&speller, self->source->inputs.items[i].value->name);
    acl_report_failure(self->report, ACL_BAD_ARGUMENT,
                       (acl_location){.source = self->source->source},
                       "there is no input named '%s'%s", name, acl_speller_hint(&speller).text);
    return NULL;
}

bool acl_bind_shape(const acl_extents *extents, const acl_declaration *declared, const char *owner,
                    acl_desc *desc)
{
    const acl_given_shape *own =
        declared->independent && owner ? acl_map_get(&extents->shapes, owner) : NULL;
    bool bound = true;
    for (int axis = 0; axis < desc->rank; axis++) {
        const char *name = declared->extent_names[axis];
        const acl_dim *dim = name && !own ? acl_map_get(&extents->named, name) : NULL;
        if (own || dim)
            desc->shape[axis] = own ? own->shape[axis] : dim->extent;
        bound &= own || dim || !name;
    }
    return bound;
}

bool acl_check_declared_size(const acl_declaration *declared, const char *subject,
                             const acl_desc *desc, acl_report *report)
{
    acl_desc least = *desc;
    for (int axis = 0; axis < least.rank; axis++)
        if (declared->extent_names[axis] && least.shape[axis] == ACL_FREE_EXTENT)
            least.shape[axis] = 1;
    return acl_desc_fits(&least) ||
           acl_report_error(report, declared->where,
                            "%s is %s, over the limit of %" PRId64 " bytes for a tensor", subject,
                            acl_desc_phrase(desc).text, ACL_MAX_TENSOR_BYTES);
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
    const acl_input *input =
        find_input(self, given->input, (size_t)(given - self->bindings->shapes.items));
    if (!input)
        return;
    const acl_declaration *declared = declaration_of(input);
    bool fits = declared->desc.rank == given->rank;
    const char *clash = "";
    for (int axis = 0; fits && axis < given->rank; axis++) {
        const char *name = declared->extent_names[axis];
        int64_t extent = name ? assign(self, name, given->shape[axis]) : declared->desc.shape[axis];
        if (name && declared->independent && !is_given_by_name(self, name))
            extent = given->shape[axis];
        fits = extent == given->shape[axis];
        if (!fits && name)
            clash = acl_format(self->arena, " with %s = %" PRId64, name, extent);
    }
    if (fits && declared->independent)
        acl_map_put(self->arena, &self->extents->shapes, input->value->name, (void *)given);
    if (fits)
        return;
    for (int axis = 0; axis < declared->desc.rank; axis++)
        explain(self, declared->extent_names[axis]);
    acl_report_error(self->report, declared->where,
                     "input '%s' is %s%s, but it is given a tensor of shape %s", given->input,
                     acl_declaration_phrase(declared).text, clash,
                     acl_phrase_ints(given->shape, (size_t)given->rank).text);
}

static void bind_axis(const binder *self, const acl_declaration *declared, int axis, int64_t extent)
{
    if (axis >= 0 && axis < declared->desc.rank && declared->extent_names[axis])
        assign(self, declared->extent_names[axis], extent);
}

static void bind_picture(const binder *self, const acl_given_picture *given)
{
    const acl_input *input = find_input(self, given->input, 0);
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
                         acl_extents *extents, acl_report *report)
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

void acl_bind_state_extents(acl_arena *arena, const acl_graph *source, acl_extents *extents,
                            int64_t size)
{
    const binder self = {arena, source, .extents = extents};
    for (size_t i = 0; i < source->states.count; i++) {
        const acl_state *state = &source->states.items[i];
        const acl_declaration *declared = state->value->broken ? NULL : state->value->declared;
        const acl_desc *first = state->initial ? &state->initial->desc : NULL;
        for (int axis = 0; declared && axis < declared->desc.rank; axis++) {
            const char *name = declared->extent_names[axis];
            const bool is_whole = first && first->rank == declared->desc.rank;
            if (name && !acl_inputs_name(source, name))
                assign(&self, name,
                       is_whole                         ? first->shape[axis]
                       : strncmp(name, "batch", 5) == 0 ? 1
                                                        : size);
        }
    }
}

static bool check_scale_count(const acl_value *input, const acl_desc *desc, acl_report *report)
{
    const acl_quantisation *quant = &desc->quant;
    return quant->count <= 1 || desc->shape[quant->axis] == (int64_t)quant->count ||
           acl_report_error(report, input->declared->where,
                            "input '%.200s' has %zu scales for axis %d of %s", input->name,
                            quant->count, quant->axis, acl_desc_phrase(desc).text);
}

static bool reject_unbound(const acl_extents *extents, const acl_value *input, acl_report *report)
{
    const char *const *names = input->declared->extent_names;
    while (!*names || acl_map_get(&extents->named, *names))
        names++;
    return acl_report_error(report, input->where,
                            "nothing gives a size to '%s' of input '%s' (%s); give --dim %s=N, or "
                            "add `defaults`",
                            *names, input->name, acl_declaration_phrase(input->declared).text,
                            *names);
}

bool acl_bind_shapes(acl_arena *arena, const acl_graph *source, const acl_bindings *bindings,
                     acl_map *named, acl_desc *descs, acl_report *report)
{
    acl_extents extents = {0};
    const size_t errors = acl_report_errors(report);
    acl_bind_extents(arena, source, bindings, &extents, report);
    *named = extents.named;
    bool fits = acl_report_errors(report) == errors;
    for (size_t i = 0; fits && i < acl_graph_entry_count(source); i++) {
        const acl_value *input = acl_graph_entry(source, i);
        if (!acl_bind_shape(&extents, input->declared, input->name, &descs[i]) &&
            i < source->inputs.count)
            return reject_unbound(&extents, input, report);
        fits = (acl_desc_fits(&descs[i]) ||
                acl_check_declared_size(input->declared,
                                        acl_phrase_of("input '%.200s'", input->name).text,
                                        &descs[i], report)) &&
               check_scale_count(input, &descs[i], report);
    }
    return fits;
}

/* ---- Trial sizes ----------------------------------------------------------------------------- */

/* What to try for free extents. Most networks take a multiple of their largest stride. */
static const int64_t trial_sizes[] = {256, 224, 512, 32, 3, 1};

acl_bindings acl_bind_free_extents(acl_arena *arena, const acl_graph *source,
                                   const acl_bindings *given, int64_t size)
{
    acl_bindings bindings = *given;
    bindings.dims.capacity = bindings.dims.count; /* shared until it grows */
    acl_extents bound = {0};
    acl_bind_extents(arena, source, &bindings, &bound, acl_report_in(arena));
    for (size_t i = 0; i < source->inputs.count; i++) {
        const acl_declaration *declared = source->inputs.items[i].value->declared;
        for (int axis = 0; declared && axis < declared->desc.rank; axis++) {
            const char *name = declared->extent_names[axis];
            if (name && !acl_map_get(&bound.named, name))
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
