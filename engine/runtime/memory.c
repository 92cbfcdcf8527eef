/* Plans memory by playing a run through, with a best-fit allocator that has no memory behind it. */

#include "runtime/memory.h"

#include <string.h>

#include "graph/driver.h"

typedef struct gap {
    int64_t offset, bytes;
} gap;

typedef struct space {
    int64_t alignment, bytes;
    ACL_LIST(gap) gaps; /* by offset, and never adjacent */
} space;

typedef struct planner {
    acl_arena *arena;
    acl_memory memory;
    space host, device;
    size_t *readers; /* by the id of a root: how many reads are still to come */
} planner;

static space *space_of(planner *self, const acl_value *value)
{
    return value->on_device ? &self->device : &self->host;
}

static int64_t size_in(const space *self, const acl_value *value)
{
    return acl_round_up(acl_desc_bytes(&value->desc), self->alignment);
}

static void remove_gap(space *self, size_t index)
{
    gap *gaps = self->gaps.items;
    memmove(&gaps[index], &gaps[index + 1], (--self->gaps.count - index) * sizeof *gaps);
}

/* From the smallest gap that is large enough; or else from the end, with the gap that lies there.
 */
static int64_t take(space *self, const acl_value *value)
{
    int64_t bytes = size_in(self, value);
    gap *gaps = self->gaps.items;
    size_t count = self->gaps.count, best = count;
    for (size_t i = 0; i < count; i++)
        if (gaps[i].bytes >= bytes && (best == count || gaps[i].bytes < gaps[best].bytes))
            best = i;
    if (best < count) {
        int64_t offset = gaps[best].offset;
        gaps[best] = (gap){offset + bytes, gaps[best].bytes - bytes};
        if (gaps[best].bytes == 0)
            remove_gap(self, best);
        return offset;
    }
    int64_t offset = self->bytes;
    if (count > 0 && gaps[count - 1].offset + gaps[count - 1].bytes == offset)
        offset = gaps[--self->gaps.count].offset;
    self->bytes = offset + bytes;
    return offset;
}

static void join_with_next(space *self, size_t index)
{
    gap *gaps = self->gaps.items;
    if (index + 1 < self->gaps.count &&
        gaps[index].offset + gaps[index].bytes == gaps[index + 1].offset) {
        gaps[index].bytes += gaps[index + 1].bytes;
        remove_gap(self, index + 1);
    }
}

static void give_back(planner *self, const acl_value *root)
{
    space *side = space_of(self, root);
    gap freed = {self->memory.places[root->id].offset, size_in(side, root)};
    if (root->kind != ACL_RESULT || freed.bytes == 0)
        return;
    size_t at = side->gaps.count;
    ACL_PUSH(self->arena, side->gaps, freed);
    for (; at > 0 && side->gaps.items[at - 1].offset > freed.offset; at--)
        side->gaps.items[at] = side->gaps.items[at - 1];
    side->gaps.items[at] = freed;
    join_with_next(side, at);
    if (at > 0)
        join_with_next(side, at - 1);
}

static const acl_value *root_of(const planner *self, const acl_value *value)
{
    return self->memory.places[value->id].root;
}

static bool is_view(const acl_node *node)
{
    return node->op->flags & ACL_OP_VIEW;
}

/* An output counts as a read that never comes. */
static void count_readers(planner *self, const acl_graph *graph)
{
    for (size_t i = 0; i < graph->values.count; i++)
        self->memory.places[i].root = graph->values.items[i];
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (is_view(node))
            self->memory.places[node->outputs.items[0]->id].root =
                root_of(self, acl_node_value(node, 0));
        for (size_t k = 0; k < node->inputs.count && !is_view(node); k++)
            if (acl_node_value(node, k))
                self->readers[root_of(self, acl_node_value(node, k))->id]++;
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        self->readers[root_of(self, graph->outputs.items[i].value)->id]++;
}

static void play_step(planner *self, const acl_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_value *result = node->outputs.items[i];
        self->memory.places[result->id].offset = take(space_of(self, result), result);
    }
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (operand && --self->readers[root_of(self, operand)->id] == 0)
            give_back(self, root_of(self, operand));
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        if (self->readers[node->outputs.items[i]->id] == 0)
            give_back(self, node->outputs.items[i]);
}

static void place_outputs(planner *self, const acl_graph *graph)
{
    bool *claimed = ACL_NEW_ARRAY(self->arena, bool, graph->values.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_value *root = root_of(self, graph->outputs.items[i].value);
        bool is_own = root->kind == ACL_RESULT && !claimed[root->id];
        claimed[root->id] = true;
        self->memory.output_offsets[i] =
            is_own ? self->memory.places[root->id].offset : take(space_of(self, root), root);
    }
}

acl_memory acl_plan_memory(acl_arena *arena, const acl_graph *graph)
{
    planner self = {
        .arena = arena,
        .memory.places = ACL_NEW_ARRAY(arena, acl_place, graph->values.count),
        .memory.output_offsets = ACL_NEW_ARRAY(arena, int64_t, graph->outputs.count),
        .host.alignment = ACL_ALIGNMENT,
        .device.alignment = ACL_DEVICE_ALIGNMENT,
        .readers = ACL_NEW_ARRAY(arena, size_t, graph->values.count),
    };
    acl_place *places = self.memory.places;
    count_readers(&self, graph);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_value *input = graph->inputs.items[i].value;
        places[input->id].offset = take(space_of(&self, input), input);
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!is_view(graph->nodes.items[i]))
            play_step(&self, graph->nodes.items[i]);
    place_outputs(&self, graph);
    for (size_t i = 0; i < graph->values.count; i++)
        places[i].offset = places[places[i].root->id].offset;
    self.memory.host_bytes = self.host.bytes;
    self.memory.device_bytes = self.device.bytes;
    return self.memory;
}
