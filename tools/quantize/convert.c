/* The stages of a conversion, in their order. */

#include "tools/import/convert.h"
#include "api/planning.h"
#include "formats/import.h"
#include "formats/yaml/read.h"
#include "passes/validate/validate.h"
#include "tools/quantize/job.h"
#include "tools/quantize/scheme.h"

typedef struct conversion {
    acl_arena *arena;
    quantize_job *job;
    const acl_graph *source;
    acl_report *report;
    acl_bindings bindings;
    acl_validation validation;
    quantize_calibration *calibration;
} conversion;

static cli_status settle(const conversion *self)
{
    return cli_settle(acl_report_status(self->report), self->report, NULL);
}

static uint64_t weight_bytes(const acl_graph *graph)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < graph->values.count; i++) {
        const acl_value *value = graph->values.items[i];
        if (value->kind == ACL_CONSTANT)
            bytes += acl_constant_bytes(value) + value->desc.quant.count * sizeof(float);
    }
    return bytes;
}

/* Weights that are only stored as bytes do not count, but those of 4 bits would grow. */
static bool require_floats(const conversion *self, const acl_graph *checked)
{
    for (size_t i = 0; i < checked->values.count; i++) {
        const acl_value *value = checked->values.items[i];
        const bool is_quantised =
            value->desc.quant.count > 0 ||
            (value->producer && value->producer->op->flags & ACL_OP_QUANTISED);
        if ((is_quantised && !value->fixed) || (value->declared && value->declared->bits))
            return acl_report_error(self->report, value->where,
                                    "the model is quantised already, as '%s' shows; give the float "
                                    "model that it was made from",
                                    value->name);
    }
    return true;
}

static bool has_f16(const acl_graph *checked)
{
    for (size_t i = 0; i < checked->values.count; i++)
        if (checked->values.items[i]->desc.type == ACL_F16)
            return true;
    return false;
}

/* Folding and integers both start from f32. */
static bool widen_f16(const conversion *self, quantize_network *network)
{
    if (!has_f16(network->checked))
        return true;
    quantize_scheme widening = quantize_choose_roles(self->arena, network, ACL_F16, ACL_F32);
    network->source = quantize_rewrite(self->arena, &widening);
    network->checked = acl_validate(self->arena, network->source, &self->validation, self->report);
    return acl_report_errors(self->report) == 0 &&
           quantize_simplify(self->arena, network, true, &self->validation, self->report);
}

static void destroy_options(void *options)
{
    acl_options_destroy(options);
}

/* For the shapes of the sample at hand. Without one, for any that the model takes. */
static void prepare_validation(conversion *self)
{
    quantize_job *job = self->job;
    acl_options *options = run_session_shaped_options(&job->samples.session, &job->flags.engine);
    acl_arena_defer(self->arena, destroy_options, options);
    self->validation =
        (acl_validation){ACL_FOR_RUNNING, &options->bindings, options->random_weights,
                         &acl_api_hooks, job->blocks.bits > 0};
    self->bindings = acl_trial_extents(self->arena, self->source, &self->validation);
    self->validation.bindings = &self->bindings;
}

static cli_status draw_up_scheme(conversion *self)
{
    quantize_job *job = self->job;
    quantize_network *network = &job->network;
    prepare_validation(self);
    network->source = self->source;
    network->checked = acl_validate(self->arena, self->source, &self->validation, self->report);
    if (acl_report_errors(self->report) > 0)
        return settle(self);
    job->bytes_before = weight_bytes(network->checked);
    bool for_integers = job->type == ACL_I8;
    if (require_floats(self, network->checked) &&
        quantize_name_nodes(self->arena, network, job->kept, self->report) &&
        quantize_simplify(self->arena, network, for_integers, &self->validation, self->report) &&
        (!for_integers || widen_f16(self, network)))
        job->scheme = quantize_choose_roles(self->arena, network, ACL_F32, job->type);
    return settle(self);
}

static cli_status take_batch(void *context, const run_batch *batch)
{
    conversion *self = context;
    quantize_job *job = self->job;
    if (!job->scheme.network && draw_up_scheme(self) != CLI_DONE)
        return CLI_REFUSED;
    if (job->type != ACL_I8)
        return CLI_DONE;
    if (!self->calibration)
        self->calibration = quantize_calibration_create(self->arena, &job->scheme);
    return quantize_observe(self->calibration, batch);
}

static bool may_write(const conversion *self)
{
    const quantize_job *job = self->job;
    const run_sources *sources = &job->samples.sources;
    for (size_t i = 0; i < sources->count; i++)
        if (!import_spares(&job->target, sources->items[i].path, "a sample", self->report))
            return false;
    return import_may_write(self->arena, &job->target, self->source, self->report);
}

/* A node that only works out a shape counts neither way. */
static void count_nodes(const conversion *self)
{
    quantize_job *job = self->job;
    bool has_opaque = false;
    for (size_t n = 0; n < job->network.checked->nodes.count; n++) {
        const acl_node *node = job->network.checked->nodes.items[n];
        if (job->scheme.nodes[n].role != QUANTIZE_UNCHANGED)
            job->converted_count++;
        else if (!node->outputs.items[0]->fixed &&
                 acl_type_is_float(acl_node_output(node, 0)->type))
            ACL_PUSH(self->arena, job->float_nodes, node->name);
        has_opaque |= node->op == &quantize_op_opaque;
    }
    if (job->converted_count > 0)
        return;
    acl_report_warning(
        self->report, ACL_IN_FILE(job->flags.model),
        "no node was converted: the model has %s%s%s%s",
        job->type == ACL_I8 ? "no conv or fully_connected with constant weights" : "no f32 nodes",
        has_opaque ? " outside its loops, and its branches and sizes that depend on data" : "",
        job->kept.count ? ", other than those of --keep-float" : "",
        acl_has_doubles(self->source)
            ? "; doubles are left alone, unless --precision f32 narrows them first"
            : "");
}

static cli_status convert_nodes(conversion *self, const acl_graph **converted)
{
    quantize_job *job = self->job;
    cli_status status = job->samples.sources.count > 0
                            ? quantize_stream(&job->samples, take_batch, self)
                            : draw_up_scheme(self);
    if (status != CLI_DONE)
        return status;
    if (self->calibration)
        quantize_conclude(self->calibration);
    count_nodes(self);
    *converted = quantize_rewrite(self->arena, &job->scheme);
    job->bytes_after = weight_bytes(*converted);
    return CLI_DONE;
}

/* ---- Only the weights ------------------------------------------------------------------------ */

/* Shapes only guide the rounding, so a graph that takes none of the trial sizes will do. */
static const acl_graph *check_for_weights(conversion *self)
{
    prepare_validation(self);
    acl_report *found = acl_report_in(self->arena);
    const acl_graph *checked = acl_validate(self->arena, self->source, &self->validation, found);
    if (acl_report_errors(found) == 0 || self->job->flags.engine.dims.count > 0)
        acl_report_merge(self->report, found);
    else
        acl_report_warning(
            self->report, ACL_IN_FILE(self->job->flags.model),
            "no sizes were found for its free extents, so tables and f16 layers may "
            "stay as they are, and the rest is rounded less well; give --dim NAME=N");
    return checked;
}

static void round_weights(const conversion *self, const quantize_choice *choice)
{
    quantize_job *job = self->job;
    const int threads = job->flags.engine.threads;
    acl_arena *brief = acl_arena_child(self->arena);
    acl_pool *pool = acl_pool_create(brief, threads ? threads : acl_target_host().threads);
    for (size_t i = 0; i < choice->weights.count; i++) {
        quantize_weight *weight = choice->weights.items[i];
        weight->is_kept = weight->is_kept ||
                          !quantize_round_matrix(self->arena, pool, weight->matrix,
                                                 weight->importance, &job->blocks, &weight->blocks);
        if (weight->is_kept)
            continue;
        job->weight_error.signal += weight->blocks.error.signal;
        job->weight_error.noise += weight->blocks.error.noise;
    }
    acl_arena_destroy(brief);
}

static void count_readers(const conversion *self, const quantize_choice *choice)
{
    quantize_job *job = self->job;
    for (size_t n = 0; n < choice->nodes.count; n++) {
        const acl_node *node = choice->nodes.items[n];
        const quantize_weight *weight = quantize_weight_of(choice, node);
        if (weight && weight->is_kept)
            ACL_PUSH(self->arena, job->float_nodes, node->name);
        else if (weight)
            ACL_PUSH(self->arena, job->comparison.nodes,
                     (quantize_loss){node->name, node, weight->blocks.error});
    }
    job->converted_count = job->comparison.nodes.count;
    quantize_rank_losses(&job->comparison);
    if (job->converted_count == 0)
        acl_report_warning(
            self->report, ACL_IN_FILE(job->flags.model),
            "no node was converted: the model has no fully_connected, gather or matmul "
            "whose weights, table or second operand is a constant matrix of f32 or "
            "f16 with rows of %d or more%s; "
            "weights that are quantised already stay as they are",
            QUANTIZE_SHORTEST_BLOCK,
            job->float_nodes.count ? ", other than those left in float" : "");
}

static cli_status convert_weights(conversion *self, const acl_graph **converted)
{
    quantize_job *job = self->job;
    const acl_graph *checked = check_for_weights(self);
    quantize_choice choice;
    if (acl_report_errors(self->report) > 0 ||
        !quantize_choose_weights(self->arena, self->source, checked, job->kept, &choice,
                                 self->report))
        return settle(self);
    round_weights(self, &choice);
    count_readers(self, &choice);
    job->bytes_before = weight_bytes(checked);
    *converted = quantize_substitute(self->arena, &choice, &job->blocks);
    return CLI_DONE;
}

/* That graph shares values with the float one, so what is measured is read from the new text. */
static const acl_graph *as_written(const conversion *self, const acl_yaml_document *document)
{
    quantize_job *job = self->job;
    for (size_t i = 0; i < document->weights.count; i++)
        job->bytes_after += (uint64_t)acl_desc_bytes(&document->weights.tensors[i].desc);
    acl_graph *graph =
        acl_yaml_read(self->arena, job->target.graph_path, document->text, NULL, self->report);
    graph->weights = &document->weights;
    return graph;
}

/* ---- Either ---------------------------------------------------------------------------------- */

cli_status quantize_convert(acl_arena *arena, quantize_job *job)
{
    const run_session *session = &job->samples.session;
    conversion self = {arena, job, session->model->source, session->report};
    if (!may_write(&self))
        return settle(&self);
    const acl_graph *converted = NULL;
    cli_status status = (job->blocks.bits ? convert_weights : convert_nodes)(&self, &converted);
    if (status != CLI_DONE)
        return status;

    import_result result;
    if (!import_convert(arena, converted, ACL_YAML_KEEP_NAMES, &job->target, &result, self.report))
        return settle(&self);
    if (job->blocks.bits)
        converted = as_written(&self, &result.document);
    status = settle(&self);
    if (status == CLI_DONE && job->samples.sources.count > 0)
        status = quantize_compare(arena, &job->samples, job->blocks.bits ? NULL : &job->scheme,
                                  converted, &job->comparison);
    if (status != CLI_DONE)
        return status;
    import_write(arena, &job->target, &result.document, self.report);
    return settle(&self);
}
