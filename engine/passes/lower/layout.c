/* Lays values out lazily.
 *
 * Each value is held in whatever order of axes its producer left it in. A node that can work in
 * that order does, and hands it on; a written transpose only changes the note of it. Data moves
 * when a node, or an output, needs another order than the one held. */

#include "passes/lower/lower.h"

#include <string.h>

#include "formats/edits.h"
#include "graph/check.h"
#include "graph/setting.h"
#include "ops/common/window.h"
#include "ops/nn/attention.h"
#include "ops/registry.h"
#include "ops/tensor/transpose.h"
#include "passes/rewrite/editor.h"
#include "passes/work.h"

/* Axis i is axis axes[i] of the value as it was written. Past the rank, it is the identity. */
typedef struct order {
    int axes[ACL_MAX_RANK];
} order;

/* A transposition of a held value that has been made already. */
typedef struct variant {
    struct variant *next;
    order perm;
    acl_value *value;
} variant;

typedef struct holding {
    acl_value *value;
    order order;
    variant **variants;       /* shared by all that are held in the same value */
    const acl_node *deferred; /* the last written transpose that has not moved any data yet */
    bool grows;               /* it is a state, whose order is worth keeping at any size */
} holding;

typedef struct layout {
    acl_graph *graph;
    const acl_selection *selection;
    bool dry;
    acl_report *report;
    holding *holdings; /* by the id of the written value */
    double work;       /* spent on folding in a dry run */
} layout;

static const order as_written = {{0, 1, 2, 3, 4, 5, 6, 7}};

static bool same_order(order a, order b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static order channels_last(int rank)
{
    order result = as_written;
    for (int axis = 1; axis < rank; axis++)
        result.axes[axis] = axis + 1 < rank ? axis + 1 : 1;
    return result;
}

/* The permutation that takes a tensor from one order to the other. */
static order between(order from, order to)
{
    order inverse, result;
    for (int axis = 0; axis < ACL_MAX_RANK; axis++)
        inverse.axes[from.axes[axis]] = axis;
    for (int axis = 0; axis < ACL_MAX_RANK; axis++)
        result.axes[axis] = inverse.axes[to.axes[axis]];
    return result;
}

static void hold(layout *self, const acl_value *written, acl_value *value, order held_as)
{
    variant **variants = ACL_NEW(self->graph->arena, variant *);
    self->holdings[written->id] = (holding){value, held_as, variants};
}

static holding *holding_of(layout *self, acl_value *written)
{
    if (!self->holdings[written->id].value)
        hold(self, written, written, as_written);
    return &self->holdings[written->id];
}

static acl_node *create_mover(layout *self, const acl_op *op, acl_value *value,
                              const acl_node *served)
{
    acl_node *node = acl_node_create(self->graph, op, value->name, served->where);
    acl_editor_credit(node, served);
    node->serves = served->op != &acl_op_transpose;
    node->reason = served->reason;
    acl_node_add_input(node, value);
    acl_node_add_result(self->graph, node, value->name);
    return node;
}

static acl_value *add_mover(layout *self, acl_node *node)
{
    if (acl_value_is_constant(acl_node_value(node, 0)))
        acl_fold_node(node, self->dry ? &self->work : NULL);
    else
        acl_graph_append(self->graph, node);
    return node->outputs.items[0];
}

static acl_value *view(layout *self, const acl_op *op, const char *key, acl_ints numbers,
                       acl_value *value, const acl_node *served)
{
    acl_node *node = create_mover(self, op, value, served);
    acl_node_set_ints(node, key, numbers.items, numbers.count);
    if (op == &acl_op_reshape)
        acl_node_set_flag(node, "allow_zero", true);
    acl_node_check(node, self->report);
    return add_mover(self, node);
}

static acl_value *transpose(layout *self, acl_value *value, order perm, const acl_node *served)
{
    if (same_order(perm, as_written))
        return value;
    int64_t axes[ACL_MAX_RANK];
    for (int axis = 0; axis < ACL_MAX_RANK; axis++)
        axes[axis] = perm.axes[axis];
    acl_node *node = create_mover(self, &acl_op_transpose, value, served);
    acl_node_set_ints(node, "perm", axes, (size_t)value->desc.rank);
    if (!acl_node_check(node, self->report))
        return value;
    const acl_transpose_params *copy = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    /* Only extents of 1 change places. Where shapes may change, aliasing finds that for each. */
    if (copy->rank <= 1 && value->desc.quant.count <= 1 && !value->shape_varies)
        return view(self, &acl_op_reshape, "shape", (acl_ints){result->shape, (size_t)result->rank},
                    value, served);
    const acl_node *beside = served->backend ? served : acl_maker_of(value); /* a view has none */
    node->backend = acl_select_for(node, beside ? beside->backend : NULL, self->selection);
    return add_mover(self, node);
}

/* The written value in the order that `reader` wants. */
static acl_value *fetch(layout *self, acl_value *written, order wanted, const acl_node *reader)
{
    const holding *held = holding_of(self, written);
    order perm = between(held->order, wanted);
    for (const variant *made = *held->variants; made; made = made->next)
        if (same_order(made->perm, perm))
            return made->value;
    acl_value *value = transpose(self, held->value, perm, held->deferred ? held->deferred : reader);
    variant made = {*held->variants, perm, value};
    *held->variants = acl_duplicate(self->graph->arena, &made, 1, sizeof made);
    return value;
}

/* The same for an operand that is broadcast, and so may have fewer axes than the order. */
static acl_value *fetch_widened(layout *self, acl_value *written, order wanted, int rank,
                                const acl_node *reader)
{
    int missing = rank - written->desc.rank;
    if (missing == 0)
        return fetch(self, written, wanted, reader);
    static const int64_t first_axes[] = {0, 1, 2, 3, 4, 5, 6, 7};
    acl_value *value =
        view(self, &acl_op_unsqueeze, "axes", (acl_ints){first_axes, (size_t)missing},
             fetch(self, written, as_written, reader), reader);
    return transpose(self, value, wanted, reader);
}

static bool is_laid_out(const acl_node *node, size_t operand)
{
    return acl_node_value(node, operand) &&
           (acl_op_operand(node->op, operand)->flags & ACL_LAID_OUT);
}

/* A spatial node's back end decides. Others keep the order that most of their data is in. */
static order best_order(layout *self, const acl_node *node, int rank)
{
    if ((node->op->flags & ACL_OP_SPATIAL) && node->backend->channels_last)
        return acl_node_choice(node, "layout") == ACL_NCHW ? channels_last(rank) : as_written;
    order candidate = as_written;
    int64_t largest = -1, lead = 0; /* of permuted elements over those that are as written */
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value *value = acl_node_value(node, i);
        if (!is_laid_out(node, i) || acl_value_is_constant(value) || value->desc.rank != rank)
            continue;
        order held = holding_of(self, value)->order;
        int64_t count = acl_desc_count(&value->desc);
        /* A cache is empty before it outgrows the rest. */
        if ((count == 0 && value->shape_varies) || holding_of(self, value)->grows)
            count = ACL_MAX_TENSOR_BYTES;
        lead += same_order(held, as_written) ? -count : count;
        if (!same_order(held, as_written) && count > largest) {
            largest = count;
            candidate = held;
        }
    }
    return lead >= 0 ? candidate : as_written;
}

/* Gives a node that now works in another order new results, which are held in that. */
static void hold_results(layout *self, acl_node *node, order chosen)
{
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_value *written = node->outputs.items[i];
        acl_value *result =
            acl_graph_add_value(self->graph, ACL_RESULT, written->name, node->where);
        result->producer = node;
        node->outputs.items[i] = result;
        hold(self, written, result, chosen);
    }
    acl_node_check(node, self->report);
}

static void lay_out_node(layout *self, acl_node *node)
{
    int rank = acl_node_output(node, 0)->rank;
    order chosen = node->op->permute ? best_order(self, node, rank) : as_written;
    bool permuted = node->op->permute && !same_order(chosen, as_written) &&
                    node->op->permute(node, chosen.axes, rank);

    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value **operand = &node->inputs.items[i].value;
        if (permuted && is_laid_out(node, i))
            *operand = fetch_widened(self, *operand, chosen, rank, node);
        else if (*operand)
            *operand = fetch(self, *operand, as_written, node);
    }
    acl_graph_append(self->graph, node);
    if (!permuted)
        return;
    if (node->follows)
        node->perm = acl_duplicate(node->arena, chosen.axes, ACL_MAX_RANK, sizeof(int));
    hold_results(self, node, chosen);
}

/* The choice of attention's `layout` in which an operand is held, or else the written one. */
static int head_order_of(layout *self, acl_value *value, order *found)
{
    *found = holding_of(self, value)->order;
    for (int choice = 0; choice < ACL_HEAD_ORDERS; choice++)
        if (memcmp(found->axes, acl_head_orders[choice], sizeof acl_head_orders[choice]) == 0)
            return choice;
    *found = as_written;
    return ACL_BHSD;
}

/* Attention reads its query in one order, and its key and value in another. Returns false, having
 * done nothing, for any other node. */
static bool lay_out_attention(layout *self, acl_node *node)
{
    if (node->op != &acl_op_attention || acl_node_output(node, 0)->rank != 4 ||
        !node->backend->channels_last || acl_node_has(node, "layout") ||
        acl_node_has(node, "kv_layout"))
        return false;
    order query, key;
    acl_node_set_choice(node, "layout",
                        head_order_of(self, acl_node_value(node, ACL_ATTENTION_QUERY), &query));
    acl_node_set_choice(node, "kv_layout",
                        head_order_of(self, acl_node_value(node, ACL_ATTENTION_KEY), &key));
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value **operand = &node->inputs.items[i].value;
        const order wanted = i == ACL_ATTENTION_QUERY   ? query
                             : i <= ACL_ATTENTION_VALUE ? key
                                                        : as_written;
        *operand = *operand ? fetch(self, *operand, wanted, node) : NULL;
    }
    acl_graph_append(self->graph, node);
    hold_results(self, node, query);
    return true;
}

/* A reduction that drops axes keeps them while it works in the order that its operand is held in.
 * Returns false, having done nothing, for any other node. */
static bool lay_out_reduction(layout *self, acl_node *node)
{
    acl_value *x = acl_node_value(node, 0), *written = node->outputs.items[0];
    if (!node->op->permute || acl_op_attribute(node->op, "keep_dims") < 0 ||
        acl_op_attribute(node->op, "axes") < 0 || written->desc.rank == x->desc.rank ||
        x->desc.quant.count > 1)
        return false;
    const order held = holding_of(self, x)->order;
    if (same_order(held, as_written))
        return false;
    const acl_ints axes = acl_node_ints(node, "axes");
    int64_t dropped[ACL_MAX_RANK];
    const size_t count = (size_t)(x->desc.rank - written->desc.rank);
    for (size_t i = 0; i < count; i++)
        dropped[i] = axes.count > 0 ? axes.items[i] : (int64_t)i;
    node->outputs.count = 0;
    acl_value *kept = acl_node_add_result(self->graph, node, written->name);
    acl_node_set_flag(node, "keep_dims", true);
    acl_node_check(node, self->report);
    const order chosen = node->op->permute(node, held.axes, x->desc.rank) ? held : as_written;
    node->inputs.items[0].value = fetch(self, x, chosen, node);
    acl_graph_append(self->graph, node);
    acl_node_check(node, self->report);
    kept = transpose(self, kept, between(chosen, as_written), node);
    hold(self, written, view(self, &acl_op_squeeze, "axes", (acl_ints){dropped, count}, kept, node),
         as_written);
    return true;
}

/* A global pool of floats that are held channels-first is a reduction, which moves none of them. */
static void pool_where_it_lies(layout *self, acl_node **place)
{
    const acl_node *pool = *place;
    const bool averages = pool->op == &acl_op_global_avg_pool;
    acl_value *x = acl_node_value(pool, 0);
    if ((!averages && pool->op != &acl_op_global_max_pool) || !pool->backend->channels_last ||
        x->desc.type != ACL_F32 || acl_node_choice(pool, "layout") != ACL_NCHW ||
        !same_order(holding_of(self, x)->order, as_written))
        return;
    static const int64_t spatial_axes[] = {2, 3, 4, 5, 6, 7};
    acl_node *node = acl_node_create(
        self->graph, averages ? &acl_op_reduce_mean : &acl_op_reduce_max, pool->name, pool->where);
    acl_editor_credit(node, pool);
    node->backend = pool->backend;
    node->reason = pool->reason;
    node->pin = pool->pin;
    node->outputs = pool->outputs;
    node->outputs.items[0]->producer = node;
    acl_node_add_input(node, x);
    acl_node_set_ints(node, "axes", spatial_axes, (size_t)x->desc.rank - 2);
    acl_node_check(node, self->report);
    *place = node;
}

static void defer_transpose(layout *self, const acl_node *node)
{
    const acl_transpose_params *params = node->params;
    order perm = as_written;
    memcpy(perm.axes, params->perm, (size_t)acl_node_output(node, 0)->rank * sizeof(int));
    holding held = *holding_of(self, acl_node_value(node, 0));
    held.order = between(perm, held.order);
    held.deferred = node;
    self->holdings[node->outputs.items[0]->id] = held;
}

/* ---- States that grow ------------------------------------------------------------------------ */

/* Such a state is stored with that axis first, so that it grows at its end. Every variant of a
 * program must agree on that, so the source graph alone decides. */
static order stored_order(const acl_graph *source, const acl_state *state)
{
    const acl_declaration *declared = state->value->declared;
    const acl_node *node = state->next->producer;
    while (node && node->op == &acl_op_identity)
        node = acl_node_value(node, 0)->producer;
    order stored = as_written;
    if (!node || (node->op != &acl_op_concat && node->op != &acl_op_update_cache) ||
        state->initial || declared->desc.quant.count > 1 || declared->scales)
        return stored;
    int axis = declared->desc.rank - 2;
    while (axis > 0 &&
           (!declared->extent_names[axis] || acl_inputs_name(source, declared->extent_names[axis])))
        axis--;
    for (int i = 0; i <= axis; i++)
        stored.axes[i] = i > 0 ? i - 1 : axis;
    return stored;
}

/* What a mover serves where no node does: it has the value's name and place. */
static const acl_node *state_server(const layout *self, const acl_value *value)
{
    return acl_node_create(self->graph, &acl_op_identity, value->name, value->where);
}

/* The same bytes, in the shape that a checked value has in some order. */
static acl_value *viewed_as(layout *self, acl_value *value, const acl_value *model, order axes,
                            const acl_node *served)
{
    const size_t rank = (size_t)model->desc.rank;
    acl_extent_rule rule = {"shape", model->id, rank, .last_factor = 1};
    for (size_t i = 0; i < rank; i++)
        rule.axes[i] = 1U << axes.axes[i];
    const acl_desc shaped = acl_desc_transposed(&model->desc, axes.axes);
    acl_value *viewed =
        view(self, &acl_op_reshape, "shape", (acl_ints){shaped.shape, rank}, value, served);
    viewed->producer->extent_rule = acl_duplicate(self->graph->arena, &rule, 1, sizeof rule);
    viewed->shape_varies = true;
    return viewed;
}

/* The states are the graph's last inputs, and what they take next its last outputs. */
static void open_states(layout *self, const acl_graph *source)
{
    const acl_graph *graph = self->graph;
    for (size_t i = 0; i < source->states.count; i++) {
        const size_t back = source->states.count - i;
        const order stored = stored_order(source, &source->states.items[i]);
        acl_value *state = graph->inputs.items[graph->inputs.count - back].value;
        if (same_order(stored, as_written))
            continue;
        const acl_node *served = state_server(self, state);
        hold(self, state, viewed_as(self, state, state, stored, served), stored);
        holding_of(self, state)->grows = true;
    }
}

static void close_outputs(layout *self, const acl_graph *source)
{
    acl_graph *graph = self->graph;
    const size_t first_state = graph->outputs.count - source->states.count;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value **shown = &graph->outputs.items[i].value, *written = *shown;
        const order stored = i < first_state
                                 ? as_written
                                 : stored_order(source, &source->states.items[i - first_state]);
        const acl_node *served =
            written->producer ? written->producer : state_server(self, written);
        *shown = fetch(self, written, stored, served);
        if (!same_order(stored, as_written))
            *shown = viewed_as(self, *shown, written, as_written, served);
    }
}

void acl_lay_out(acl_graph *graph, const acl_graph *source, const acl_selection *selection,
                 bool dry, acl_value_map value_map, acl_report *report)
{
    layout self = {graph, selection, dry, report,
                   ACL_NEW_ARRAY(graph->arena, holding, graph->values.count)};
    acl_node_list written = graph->nodes;
    graph->nodes = (acl_node_list){0};
    open_states(&self, source);
    for (size_t i = 0; i < written.count; i++) {
        pool_where_it_lies(&self, &written.items[i]);
        acl_node *node = written.items[i];
        if (node->op == &acl_op_transpose && !node->pin && node->backend->channels_last)
            defer_transpose(&self, node);
        else if (!lay_out_reduction(&self, node) && !lay_out_attention(&self, node))
            lay_out_node(&self, node);
    }
    close_outputs(&self, source);
    for (size_t id = 0; id < value_map.count; id++) {
        const holding *held = holding_of(&self, graph->values.items[id]);
        value_map.of[id].value = held->value;
        memcpy(value_map.of[id].axes, held->order.axes, sizeof held->order.axes);
    }
}
