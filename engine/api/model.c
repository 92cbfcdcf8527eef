/* Loading and checking models. */

#include "api/handles.h"
#include "api/planning.h"
#include "api/source.h"
#include "base/diagnostics/report.h"
#include "passes/narrow_doubles.h"
#include "runtime/plan.h"

typedef struct loading {
    acl_model_files files;
    const acl_options *options;
    acl_model *model;
    acl_plan *plan;
    acl_status of_overrides;
} loading;

static loading loading_of(const char *path, const acl_options *options)
{
    options = acl_options_or_defaults(options);
    return (loading){acl_files_by_options(path, options), options};
}

static acl_graph *read_source(acl_arena *arena, loading *self, acl_report *report)
{
    return acl_read_source(arena, &self->files, self->options, &self->of_overrides, report);
}

/* A wrong key is reported as a graph file's would be, but it is the caller's mistake. */
static acl_status call(acl_call_body *body, loading *self, acl_report *report)
{
    acl_status status = acl_call(body, self, report);
    return status == ACL_INVALID && self->of_overrides != ACL_OK ? self->of_overrides : status;
}

static acl_report *try_validation(acl_arena *arena, const acl_graph *source,
                                  const acl_validation *validation)
{
    acl_report *report = acl_report_in(arena);
    acl_validate(arena, source, validation, report);
    return report;
}

/* Extents at their defaults bring the most errors to light. But an executor may bind them
 * otherwise, so the model is refused only if it has an error with all of them free too. */
static void check_what_is_known(const acl_graph *source, bool random_weights, acl_report *report)
{
    acl_arena *brief = acl_arena_child(source->arena);
    static const acl_bindings none;
    acl_validation validation = {ACL_FOR_LOADING, &none, random_weights, &acl_api_hooks, true};
    acl_report *found = try_validation(brief, source, &validation);
    if (acl_report_errors(found) > 0 && acl_report_errors(report) == 0) {
        validation.bindings = NULL;
        acl_report *certain = try_validation(brief, source, &validation);
        if (acl_report_errors(certain) == 0)
            found = certain;
    }
    acl_report_merge(report, found);
    acl_arena_destroy(brief);
}

static acl_bytes copy_of(acl_arena *arena, acl_bytes bytes)
{
    return (acl_bytes){bytes.data ? acl_duplicate(arena, bytes.data, bytes.size, 1) : NULL,
                       bytes.size};
}

static bool load(acl_arena *arena, void *arguments, acl_report *report)
{
    loading *self = arguments;
    self->files.contents = copy_of(arena, self->files.contents);
    self->files.weights = copy_of(arena, self->files.weights);
    acl_graph *source = read_source(arena, self, report);
    if (source)
        check_what_is_known(source, self->options->random_weights, report);
    if (!source || acl_report_errors(report) > 0)
        return false;

    acl_model *model = ACL_NEW(arena, acl_model);
    *model = (acl_model){
        acl_shared_create(arena), source, acl_narrow_doubles(source), self->options->random_weights,
        ACL_NEW_ARRAY(arena, acl_tensor, source->inputs.count + source->states.count)};
    for (size_t i = 0; i < source->inputs.count; i++)
        model->inputs[i] = acl_describe_input(source->inputs.items[i].value);
    for (size_t i = 0; i < source->states.count; i++)
        model->inputs[source->inputs.count + i] = acl_describe_input(source->states.items[i].value);
    model->cache = acl_weight_cache_create(arena);
    model->narrowed_cache =
        model->narrowed == source ? model->cache : acl_weight_cache_create(arena);
    self->model = model;
    return true;
}

acl_status acl_model_load(const char *path, const acl_options *options, acl_model **model,
                          acl_report *report)
{
    loading self = loading_of(path, options);
    acl_status status = path && model
                            ? call(load, &self, report)
                            : acl_bad_argument(report, "acl_model_load needs a path and a handle");
    if (model)
        *model = self.model;
    return status;
}

acl_status acl_model_load_memory(const void *bytes, size_t size, const void *weights,
                                 size_t weights_size, const acl_options *options, acl_model **model,
                                 acl_report *report)
{
    loading self = loading_of(NULL, options);
    self.files.contents = (acl_bytes){bytes, size};
    self.files.weights = (acl_bytes){weights, weights_size};
    acl_status status =
        bytes && model ? call(load, &self, report)
                       : acl_bad_argument(report, "acl_model_load_memory needs bytes and a handle");
    if (model)
        *model = self.model;
    return status;
}

static bool check(acl_arena *arena, void *arguments, acl_report *report)
{
    loading *self = arguments;
    const acl_graph *source = read_source(arena, self, report);
    acl_plan *plan = source ? acl_plan_with_options(arena, source, self->options, ACL_FOR_CHECKING,
                                                    self->options->random_weights, report)
                            : NULL;
    if (plan)
        plan->summary = acl_summarise(arena, plan->checked, acl_plan_parts(plan, report));
    self->plan = plan;
    return plan;
}

acl_status acl_model_check(const char *path, const acl_options *options, acl_plan **plan,
                           acl_report *report)
{
    loading self = loading_of(path, options);
    self.files.weights_may_be_absent = true;
    acl_status status = path ? call(check, &self, report)
                             : acl_bad_argument(report, "acl_model_check needs a path");
    if (plan)
        *plan = self.plan;
    else
        acl_plan_destroy(self.plan);
    return status;
}

void acl_model_destroy(acl_model *model)
{
    if (model)
        acl_shared_release(model->shared);
}

size_t acl_model_input_count(const acl_model *model)
{
    return model ? model->source->inputs.count : 0;
}

const acl_tensor *acl_model_input(const acl_model *model, size_t index)
{
    return index < acl_model_input_count(model) ? &model->inputs[index] : NULL;
}

size_t acl_model_state_count(const acl_model *model)
{
    return model ? model->source->states.count : 0;
}

/* The states are described after the inputs. */
const acl_tensor *acl_model_state(const acl_model *model, size_t index)
{
    return index < acl_model_state_count(model)
               ? &model->inputs[acl_model_input_count(model) + index]
               : NULL;
}

static bool has_random_node(const acl_node_list *nodes)
{
    for (size_t n = 0; n < nodes->count; n++) {
        const acl_node *node = nodes->items[n];
        if (node->op->flags & ACL_OP_RANDOM)
            return true;
        for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++)
            if (node->settings[i].branch && has_random_node(&node->settings[i].branch->nodes))
                return true;
    }
    return false;
}

bool acl_model_is_random(const acl_model *model)
{
    return model && has_random_node(&model->source->nodes);
}

size_t acl_model_output_count(const acl_model *model)
{
    return model ? model->source->outputs.count : 0;
}

const char *acl_model_output_name(const acl_model *model, size_t index)
{
    return index < acl_model_output_count(model) ? model->source->outputs.items[index].name : NULL;
}

const char *acl_model_input_alias(const acl_model *model, size_t input, size_t index)
{
    return input < acl_model_input_count(model)
               ? acl_text_at(&model->source->inputs.items[input].aliases, index)
               : NULL;
}

const char *acl_model_output_alias(const acl_model *model, size_t output, size_t index)
{
    return output < acl_model_output_count(model)
               ? acl_text_at(&model->source->outputs.items[output].aliases, index)
               : NULL;
}

size_t acl_model_find_input(const acl_model *model, const char *name)
{
    return model && name ? acl_graph_find_input(model->source, name) : SIZE_MAX;
}

size_t acl_model_find_output(const acl_model *model, const char *name)
{
    return model && name ? acl_graph_find_output(model->source, name) : SIZE_MAX;
}

const char *acl_model_signature(const acl_model *model, size_t index)
{
    return model ? acl_text_at(&model->source->signatures, index) : NULL;
}

size_t acl_model_file_count(const acl_model *model)
{
    return model ? model->source->files.count : 0;
}

const char *acl_model_file(const acl_model *model, size_t index)
{
    return index < acl_model_file_count(model) ? model->source->files.items[index] : NULL;
}
