/* Aliases values into others, so that no step copies them: views, transposes that move only extents
 * of 1, the contiguous pieces of a split or slice, and the operands of a concat, which their
 * producers then write straight into its result. */

#include "runtime/memory/memory.h"

#include "backend/backend.h"
#include "backend/driver.h"
#include "graph/check.h"
#include "ops/common/strided.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/transpose.h"

typedef struct aliasing {
    acl_place *places;
    const size_t *uses; /* by a value's id */
    int64_t alignment;  /* of a part on the host, beyond that of its own type */
} aliasing;

static bool is_view(const acl_node *node)
{
    return node->op->flags & ACL_OP_VIEW || (node->op == &acl_op_transpose && node->is_aliased);
}

/* The reference runs each node as it is written. */
static bool is_tuned(const acl_node *node)
{
    return node->backend && node->backend->channels_last && !acl_node_is_empty(node);
}

static bool may_start_at(const aliasing *self, const acl_node *node, int64_t offset)
{
    return offset % (node->backend->on_device ? ACL_DEVICE_ALIGNMENT : self->alignment) == 0;
}

static void place_within(aliasing *self, const acl_value *part, const acl_value *whole,
                         int64_t offset)
{
    const acl_place *outer = &self->places[whole->id];
    self->places[part->id] = (acl_place){outer->root, outer->offset + offset};
}

static bool is_computed(const aliasing *self, const acl_value *value)
{
    return !acl_value_is_constant(self->places[value->id].root);
}

static void alias_split(aliasing *self, acl_node *node)
{
    const acl_concat_params *params = node->params;
    const acl_value *whole = acl_node_value(node, 0);
    bool aliases = params->rows == 1 && is_computed(self, whole);
    for (size_t i = 0; i + 1 < node->outputs.count; i++)
        aliases &= may_start_at(self, node, params->part_bytes[i]);
    if (!aliases)
        return;
    int64_t offset = 0;
    for (size_t i = 0; i < node->outputs.count; offset += params->part_bytes[i++])
        place_within(self, node->outputs.items[i], whole, offset);
    node->is_aliased = true;
}

static void alias_slice(aliasing *self, acl_node *node)
{
    const acl_strided_params *copy = node->params;
    const acl_value *whole = acl_node_value(node, 0);
    const int64_t offset = copy->start * (int64_t)acl_type_size(whole->desc.type);
    if (copy->rank > 1 || (copy->strides[0] != 1 && copy->shape[0] > 1) ||
        !is_computed(self, whole) || !may_start_at(self, node, offset))
        return;
    place_within(self, node->outputs.items[0], whole, offset);
    node->is_aliased = true;
}

/* The result whose bytes reach an operand of a concat and nothing else, or NULL. */
static acl_value *sole_origin(const aliasing *self, const acl_node *concat, size_t part)
{
    for (acl_value *value = acl_node_value(concat, part);;
         value = acl_node_value(value->producer, 0)) {
        if (value->kind != ACL_RESULT || self->uses[value->id] != 1 ||
            value->varies != concat->outputs.items[0]->varies)
            return NULL;
        if (!is_view(value->producer))
            return !value->producer->is_aliased && value->producer->op != &acl_op_concat ? value
                                                                                         : NULL;
    }
}

/* Whether the producer of an operand can write it into the concat's result. If that takes a stride,
 * it will from now on. */
static bool write_in_place(const aliasing *self, const acl_node *concat, size_t part)
{
    const acl_concat_params *params = concat->params;
    const acl_value *origin = sole_origin(self, concat, part);
    if (!origin || params->rows == 1)
        return origin;
    const acl_desc *whole = acl_node_output(concat, 0);
    const acl_backend *backend = origin->producer->backend;
    return origin == acl_node_value(concat, part) && params->axis == whole->rank - 1 &&
           backend->space_rows && backend->space_rows(origin->producer, whole->shape[params->axis]);
}

static bool can_hold_all(const aliasing *self, const acl_node *concat)
{
    const acl_concat_params *params = concat->params;
    for (size_t i = 0; i < params->parts; i++)
        if (!sole_origin(self, concat, i) ||
            (i > 0 && !may_start_at(self, concat, params->part_bytes[i - 1])))
            return false;
    return params->rows == 1;
}

static void alias_concat(aliasing *self, acl_node *node)
{
    const acl_concat_params *params = node->params;
    const bool moves_all_or_none = node->backend->on_device || self->alignment > 1 ||
                                   acl_node_output(node, 0)->quant.count > 0;
    if (params->recodes || (moves_all_or_none && !can_hold_all(self, node)))
        return;
    bool moves_some = false;
    int64_t offset = 0;
    for (size_t i = 0; i < params->parts; offset += params->part_bytes[i++]) {
        if (params->part_bytes[i] == 0)
            continue;
        if (!write_in_place(self, node, i)) {
            moves_some = true;
            continue;
        }
        const acl_value *origin = sole_origin(self, node, i), *value = acl_node_value(node, i);
        for (; value != origin; value = acl_node_value(value->producer, 0))
            place_within(self, value, node->outputs.items[0], offset);
        place_within(self, origin, node->outputs.items[0], offset);
        if (params->rows != 1)
            self->places[origin->id].row_stride = acl_node_output(node, 0)->shape[params->axis];
    }
    if (!moves_some)
        node->is_aliased = true;
}

/* A bitcast may read any part as wider elements. */
static int64_t alignment_of_parts(const acl_graph *graph)
{
    size_t alignment = 1;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (node->op != &acl_op_bitcast)
            continue;
        const size_t from = acl_type_size(acl_node_input(node, 0)->type),
                     to = acl_type_size(acl_node_output(node, 0)->type);
        alignment = from != to ? ACL_MAX(alignment, ACL_MAX(from, to)) : alignment;
    }
    return (int64_t)alignment;
}

acl_place *acl_alias_values(acl_arena *arena, const acl_graph *graph, const size_t *uses)
{
    aliasing self = {ACL_NEW_ARRAY(arena, acl_place, graph->values.count), uses,
                     alignment_of_parts(graph)};
    for (size_t i = 0; i < graph->values.count; i++)
        self.places[i].root = graph->values.items[i];
    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        node->is_aliased = node->op == &acl_op_transpose && is_tuned(node) &&
                           ((const acl_transpose_params *)node->params)->rank <= 1;
        if (is_view(node))
            place_within(&self, node->outputs.items[0], acl_node_value(node, 0), 0);
        else if (node->op == &acl_op_concat && is_tuned(node))
            alias_concat(&self, node);
        else if (node->op == &acl_op_split && is_tuned(node))
            alias_split(&self, node);
        else if (node->op == &acl_op_slice && is_tuned(node))
            alias_slice(&self, node);
    }
    return self.places;
}
