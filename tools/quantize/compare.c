/* Runs both models on the samples, and each converted node beside its original. */

#include "tools/quantize/job.h"

#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "tools/quantize/scheme.h"

/* Enough to rank the nodes, which costs several runs a sample. */
enum { MOST_SAMPLES_FOR_NODES = 32 };

typedef struct comparer {
    const quantize_scheme *scheme;
    quantize_comparison *comparison;
    quantize_follower *converted, *isolated;
} comparer;

double quantize_decibels(quantize_error error)
{
    if (!isfinite(error.noise))
        return NAN;
    return error.noise == 0 ? INFINITY : 10 * log10(error.signal / error.noise);
}

/* After `activation` if there is one. */
static void add_error(quantize_error *error, const acl_tensor *exact, const acl_tensor *rough,
                      const acl_activation *activation)
{
    const acl_desc exact_desc = acl_desc_of(exact), rough_desc = acl_desc_of(rough);
    for (int64_t i = 0; i < (int64_t)ACL_MIN(exact->count, rough->count); i++) {
        double wanted = acl_load(&exact_desc, exact->data, i);
        double got = acl_load(&rough_desc, rough->data, i);
        if (!isfinite(wanted))
            continue;
        if (activation) {
            wanted = acl_activate(*activation, wanted);
            got = acl_activate(*activation, got);
        }
        error->signal += wanted * wanted;
        error->noise += (got - wanted) * (got - wanted);
    }
}

static void compare_output(quantize_agreement *agreement, size_t output, const run_batch *batch,
                           const acl_executor *converted)
{
    const acl_executor *original = batch->session->executor;
    const acl_tensor *exact = acl_executor_output(original, output);
    add_error(&agreement->error, exact, acl_executor_output(converted, output), NULL);

    if (acl_executor_output_kind(original, output) != ACL_OUTPUT_CLASSES)
        return;
    size_t items = acl_executor_output_item_count(original, output);
    items = items == batch->capacity ? batch->count : items;
    for (size_t item = 0; item < items; item++) {
        acl_class wanted = {0}, got = {0};
        acl_executor_top_classes(original, output, item, &wanted, 1);
        acl_executor_top_classes(converted, output, item, &got, 1);
        agreement->same_top += wanted.index == got.index;
    }
    agreement->items += items;
}

static cli_status compare_nodes(const comparer *self, const run_batch *batch)
{
    cli_status status = quantize_follow(self->isolated, batch);
    for (size_t n = 0; n < self->comparison->nodes.count && status == CLI_DONE; n++) {
        quantize_loss *loss = &self->comparison->nodes.items[n];
        const acl_tensor *exact = acl_executor_output(self->isolated->executor, 2 * n);
        add_error(&loss->error, exact, acl_executor_output(self->isolated->executor, 2 * n + 1),
                  self->scheme->values[loss->node->outputs.items[0]->id].activation);
    }
    return status;
}

static cli_status compare_batch(void *context, const run_batch *batch)
{
    const comparer *self = context;
    quantize_comparison *comparison = self->comparison;
    double milliseconds;
    cli_status status = run_session_run(batch->session, &milliseconds);
    if (status == CLI_DONE)
        status = quantize_follow(self->converted, batch);
    for (size_t i = 0; i < comparison->outputs.count && status == CLI_DONE; i++)
        compare_output(&comparison->outputs.items[i], i, batch, self->converted->executor);
    if (status == CLI_DONE && self->isolated && comparison->samples < MOST_SAMPLES_FOR_NODES)
        status = compare_nodes(self, batch);
    comparison->samples += batch->count;
    return status;
}

static int worst_first(const void *first, const void *second)
{
    const quantize_loss *a = first, *b = second;
    double left = fmax(quantize_decibels(a->error), -INFINITY); /* NaN is the worst */
    double right = fmax(quantize_decibels(b->error), -INFINITY);
    if (left != right)
        return left < right ? -1 : 1;
    const int order = (a->node->id > b->node->id) - (a->node->id < b->node->id);
    return order ? order : strcmp(a->name, b->name);
}

void quantize_rank_losses(quantize_comparison *comparison)
{
    if (comparison->nodes.count > 0)
        qsort(comparison->nodes.items, comparison->nodes.count, sizeof(quantize_loss), worst_first);
}

static quantize_follower *isolate_nodes(acl_arena *arena, acl_arena *brief, const comparer *self)
{
    const quantize_scheme *scheme = self->scheme;
    const acl_graph *graph = scheme->network->checked;
    acl_node_list measured = {0};
    for (size_t n = 0; n < graph->nodes.count; n++) {
        acl_node *node = graph->nodes.items[n];
        if (scheme->nodes[n].role != QUANTIZE_LAYER && scheme->nodes[n].role != QUANTIZE_COMPUTES)
            continue;
        ACL_PUSH(brief, measured, node);
        ACL_PUSH(arena, self->comparison->nodes,
                 (quantize_loss){quantize_origin_of(scheme->network, node).name, node});
    }
    return measured.count
               ? quantize_follower_create(brief, quantize_isolate(brief, scheme, &measured))
               : NULL;
}

cli_status quantize_compare(acl_arena *arena, quantize_samples *samples,
                            const quantize_scheme *scheme, const acl_graph *converted,
                            quantize_comparison *comparison)
{
    acl_arena *brief = acl_arena_child(arena);
    for (size_t i = 0; i < converted->outputs.count; i++)
        ACL_PUSH(arena, comparison->outputs,
                 (quantize_agreement){converted->outputs.items[i].name});
    comparer self = {scheme, comparison, quantize_follower_create(brief, converted)};
    if (scheme)
        self.isolated = isolate_nodes(arena, brief, &self);
    cli_status status = quantize_stream(samples, compare_batch, &self);
    acl_arena_destroy(brief);
    if (scheme)
        quantize_rank_losses(comparison);
    return status;
}
