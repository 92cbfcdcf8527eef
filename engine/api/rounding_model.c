/* A copy of a model whose reference shows what `arithmetic: int8` may cost. */

#include <math.h>

#include "api/call.h"
#include "api/handles.h"
#include "base/diagnostics/report.h"
#include "graph/setting.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "passes/narrow_doubles.h"

static void round_to_bytes(const float *x, size_t count, float *rounded)
{
    float peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = fmaxf(peak, fabsf(x[i]));
    const double step = peak / 127.0;
    for (size_t i = 0; i < count; i++)
        rounded[i] = isnormal(step) ? (float)(rint(x[i] / step) * step) : x[i];
}

static size_t block_of_x(const acl_node *layer)
{
    enum { USUAL = 32 };
    const acl_node *source = acl_node_value(layer, ACL_LAYER_WEIGHT)->producer;
    const bool has_blocks = source && source->op == &acl_op_dequantize;
    return has_blocks && acl_node_int(source, "block_size") % USUAL ? USUAL / 2 : USUAL;
}

/* The rounded x follows the layer's own scratch. */
static bool infer(acl_node *node, acl_report *report)
{
    if (!acl_op_fully_connected.infer(node, report))
        return false;
    node->scratch_bytes += acl_desc_bytes(acl_node_input(node, ACL_LAYER_X));
    return true;
}

static void round_and_multiply(const acl_node *node, const acl_data *data)
{
    const acl_desc *desc = acl_node_input(node, ACL_LAYER_X);
    const size_t count = desc->type == ACL_F32 ? (size_t)acl_desc_count(desc) : 0;
    const size_t depth = (size_t)desc->shape[desc->rank - 1], block = block_of_x(node);
    const float *x = data->inputs[ACL_LAYER_X];
    acl_node layer = *node;
    layer.scratch_bytes -= acl_desc_bytes(desc);
    float *rounded = (float *)data->scratch + layer.scratch_bytes / (int64_t)sizeof(float);
    for (size_t at = 0, part; at < count; at += part) {
        part = ACL_MIN(block, depth - at % depth);
        round_to_bytes(x + at, part, rounded + at);
    }
    const void *inputs[ACL_LAYER_RESIDUAL + 1] = {0};
    for (size_t i = 0; i < node->inputs.count; i++)
        inputs[i] = i == ACL_LAYER_X && count > 0 ? rounded : data->inputs[i];
    acl_op_fully_connected.reference(&layer, &(acl_data){inputs, data->outputs, data->scratch});
}

static bool may_round_x(const acl_node *node)
{
    const acl_value *weights = acl_node_value(node, ACL_LAYER_WEIGHT);
    return node->op == &acl_op_fully_connected && acl_node_says(node, "arithmetic", "int8") &&
           weights && weights->producer;
}

/* Makes the list one of copies, in which such layers are of `rounding`. Returns whether any is. */
static bool swap_in(acl_arena *arena, const acl_op *rounding, acl_node_list *nodes)
{
    bool has_some = false;
    nodes->items = acl_duplicate(arena, nodes->items, nodes->count, sizeof(acl_node *));
    for (size_t n = 0; n < nodes->count; n++) {
        acl_node *node = nodes->items[n] = acl_duplicate(arena, nodes->items[n], 1, sizeof *node);
        const size_t attributes = acl_op_attribute_count(node->op);
        node->settings = acl_duplicate(arena, node->settings, attributes, sizeof(acl_setting));
        for (size_t i = 0; i < attributes; i++) {
            if (!node->settings[i].branch)
                continue;
            acl_branch *branch = acl_duplicate(arena, node->settings[i].branch, 1, sizeof *branch);
            has_some |= swap_in(arena, rounding, &branch->nodes);
            node->settings[i].branch = branch;
        }
        if (may_round_x(node)) {
            node->op = rounding;
            has_some = true;
        }
    }
    return has_some;
}

typedef struct copying {
    const acl_model *original;
    acl_model *copy;
} copying;

/* The arena outlives the call only if there is a copy. */
static bool copy_model(acl_arena *arena, void *arguments, acl_report *report)
{
    (void)report;
    copying *self = arguments;
    const acl_model *original = self->original;
    acl_op *rounding = acl_duplicate(arena, &acl_op_fully_connected, 1, sizeof *rounding);
    rounding->infer = infer;
    rounding->reference = round_and_multiply;
    acl_graph *source = acl_duplicate(arena, original->source, 1, sizeof *source);
    source->arena = arena;
    if (!swap_in(arena, rounding, &source->nodes))
        return false;
    acl_shared_hold(original->shared, arena);
    acl_model *model = ACL_NEW(arena, acl_model);
    *model =
        (acl_model){acl_shared_create(arena),      source,           acl_narrow_doubles(source),
                    original->random_weights,      original->inputs, acl_weight_cache_create(arena),
                    acl_weight_cache_create(arena)};
    self->copy = model;
    return true;
}

acl_status acl_model_copy_rounding(const acl_model *model, acl_model **copy, acl_report *report)
{
    copying self = {model};
    const acl_status status =
        model && copy
            ? acl_call(copy_model, &self, report)
            : acl_bad_argument(report, "acl_model_copy_rounding needs a model and a handle");
    if (copy)
        *copy = self.copy;
    return status;
}
