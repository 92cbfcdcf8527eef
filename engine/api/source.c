/* Reads a model under the options that apply as it is loaded. */

#include "api/source.h"

#include "api/planning.h"
#include "api/presets/overrides.h"
#include "formats/edits.h"
#include "passes/narrow_doubles.h"
#include "passes/rewrite/qdq.h"

acl_model_files acl_files_by_options(const char *path, const acl_options *options)
{
    return (acl_model_files){
        .path = path,
        .allowed_folders = options->allowed_folders.items,
        .allowed_folder_count = options->allowed_folders.count,
        .weights_path = options->weights,
        .without_weights = options->random_weights,
        .request = {options->signature, options->custom_ops.items, options->custom_ops.count},
        .ties = options->ties.items,
        .tie_count = options->ties.count,
        .fixed_inputs = options->fixed_inputs.items,
        .fixed_input_count = options->fixed_inputs.count,
        .cut = {options->cuts.items, options->cuts.count, options->tied_outputs.items,
                options->tied_outputs.count},
    };
}

/* The name of the first input's that has one: the first of several axes. */
static const char *batch_of(const acl_graph *source)
{
    for (size_t i = 0; i < source->inputs.count; i++) {
        const acl_declaration *declared = source->inputs.items[i].value->declared;
        if (declared->desc.rank > 1 && declared->extent_names[0])
            return declared->extent_names[0];
    }
    return NULL;
}

static bool takes_a_batch(acl_arena *arena, const acl_graph *source, const char *batch)
{
    acl_bindings bindings = {0};
    ACL_PUSH(arena, bindings.dims, (acl_dim){batch, 2});
    const acl_validation validation = {ACL_FOR_LOADING, &bindings, !source->weights, &acl_api_hooks,
                                       true};
    return acl_find_trial_size(arena, source, &validation) > 0;
}

/* A copy in which the first extent that no input has is the batch; NULL if there is none. */
static const acl_declaration *batched(const acl_graph *source, const acl_declaration *declared,
                                      const char *batch)
{
    for (int axis = 0; axis < declared->desc.rank; axis++) {
        const char *name = declared->extent_names[axis];
        if (!name || acl_inputs_name(source, name))
            continue;
        acl_declaration *copy = acl_duplicate(source->arena, declared, 1, sizeof *copy);
        copy->extent_names[axis] = batch;
        return copy;
    }
    return NULL;
}

static void swap_declarations(const acl_state *states, const acl_declaration **others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const acl_declaration *own = states[i].value->declared;
        if (others[i]) {
            states[i].value->declared = others[i];
            others[i] = own;
        }
    }
}

/* An exporter may leave the batch unnamed in an input that is now a state, which would then start
 * empty. It follows the inputs' batch if only that makes the graph valid. */
static void follow_the_batch(acl_graph *source)
{
    const char *batch = batch_of(source);
    const size_t count = batch ? source->states.count : 0;
    acl_arena *brief = acl_arena_child(source->arena);
    const acl_declaration **others = ACL_NEW_ARRAY(brief, const acl_declaration *, count);
    bool has_doubt = false;
    for (size_t i = 0; i < count; i++) {
        others[i] = batched(source, source->states.items[i].value->declared, batch);
        has_doubt |= others[i] != NULL;
    }
    if (has_doubt && !takes_a_batch(brief, source, batch)) {
        swap_declarations(source->states.items, others, count);
        if (!takes_a_batch(brief, source, batch))
            swap_declarations(source->states.items, others, count);
    }
    acl_arena_destroy(brief);
}

acl_graph *acl_read_source(acl_arena *arena, const acl_model_files *files,
                           const acl_options *options, acl_status *of_overrides, acl_report *report)
{
    acl_graph *source = acl_model_read(arena, files, acl_fuse_qdq, report);
    *of_overrides = source ? acl_apply_overrides(source, options, report) : ACL_OK;
    if (!source || *of_overrides != ACL_OK)
        return NULL;
    if (options->has_precision)
        source = acl_narrow_doubles(source);
    if (files->tie_count > 0 && acl_report_errors(report) == 0)
        follow_the_batch(source);
    return source;
}
