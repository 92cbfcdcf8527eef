/* Plans memory. The nodes give the order in which blocks are taken and released. A best-fit
 * allocator, which has no memory behind it, then plays that through. */

#include "runtime/memory/memory.h"

#include "backend/backend.h"
#include "backend/driver.h"
#include "runtime/memory/free_list.h"

/* The bytes of a root, and then of each result that is written over it. */
typedef struct block {
    int64_t bytes, offset;
    bool is_live;
} block;

typedef struct event {
    enum { TAKE, RELEASE, RUN } kind;
    union {
        block *block;
        const acl_node *node; /* that runs */
    };
} event;

typedef struct space {
    int64_t alignment;
    ACL_LIST(event) events;
    size_t inputs; /* so many events come first, and take the inputs' blocks */
    int64_t live_bytes, most_live_bytes;
} space;

/* Of a root. */
typedef struct allocation {
    block *block;
    size_t readers; /* how many reads are still to come */
    bool is_live;   /* it holds bytes that are to be given back */
} allocation;

typedef struct planner {
    acl_arena *arena;
    acl_memory memory;
    space host, device;
    allocation *roots; /* by id */
} planner;

/* ---- Lifetimes ------------------------------------------------------------------------------- */

static space *space_of(planner *self, const acl_value *value)
{
    return value->on_device ? &self->device : &self->host;
}

static block *take(const planner *self, space *side, const acl_value *value)
{
    block *taken = ACL_NEW(self->arena, block);
    *taken = (block){acl_round_up(acl_desc_bytes(&value->desc), side->alignment), .is_live = true};
    ACL_PUSH(self->arena, side->events, (event){TAKE, {taken}});
    side->live_bytes += taken->bytes;
    side->most_live_bytes = ACL_MAX(side->most_live_bytes, side->live_bytes);
    return taken;
}

static void release(planner *self, const acl_value *root)
{
    space *side = space_of(self, root);
    allocation *own = &self->roots[root->id];
    if (!own->is_live || own->block->bytes == 0)
        return;
    own->is_live = own->block->is_live = false;
    side->live_bytes -= own->block->bytes;
    ACL_PUSH(self->arena, side->events, (event){RELEASE, {own->block}});
}

static const acl_value *root_of(const planner *self, const acl_value *value)
{
    return self->memory.places[value->id].root;
}

/* The root of an operand that dies at this node, and whose bytes its result can take; or NULL. */
static const acl_value *overwritten_by(const planner *self, const acl_node *node)
{
    const acl_value *result = node->outputs.items[0];
    const bool may = node->backend && node->backend->works_in_place &&
                     root_of(self, result) == result && !self->roots[result->id].is_live;
    for (size_t i = 0; may && i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        const acl_value *root = operand ? root_of(self, operand) : NULL;
        if (root && root->kind == ACL_RESULT && self->roots[root->id].readers == 1 &&
            operand->desc.type == result->desc.type &&
            acl_same_shape(&operand->desc, &result->desc) &&
            acl_desc_bytes(&root->desc) == acl_desc_bytes(&result->desc))
            return node->backend->works_in_place(node) ? root : NULL;
    }
    return NULL;
}

static void play_node(planner *self, const acl_node *node)
{
    const acl_value *overwritten = overwritten_by(self, node);
    if (overwritten) {
        allocation *old = &self->roots[overwritten->id],
                   *new = &self->roots[node->outputs.items[0]->id];
        new->block = old->block;
        new->is_live = true;
        old->is_live = false;
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_value *root = root_of(self, node->outputs.items[i]);
        allocation *own = &self->roots[root->id];
        if (root->kind == ACL_RESULT && !own->is_live) {
            own->block = take(self, space_of(self, root), root);
            own->is_live = true;
        }
    }
    ACL_PUSH(self->arena, self->host.events, (event){RUN, .node = node});
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (operand && --self->roots[root_of(self, operand)->id].readers == 0)
            release(self, root_of(self, operand));
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        if (self->roots[root_of(self, node->outputs.items[i])->id].readers == 0)
            release(self, root_of(self, node->outputs.items[i]));
}

/* Gives a block to each output that cannot stay where it is computed, and NULL to the others. */
static block **take_output_blocks(planner *self, const acl_graph *graph)
{
    block **blocks = ACL_NEW_ARRAY(self->arena, block *, graph->outputs.count);
    bool *has_output = ACL_NEW_ARRAY(self->arena, bool, graph->values.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_value *value = graph->outputs.items[i].value;
        const acl_place *place = &self->memory.places[value->id];
        bool is_own = place->root->kind == ACL_RESULT && !place->root->varies &&
                      !has_output[place->root->id] && place->offset % ACL_ALIGNMENT == 0;
        has_output[place->root->id] = true;
        blocks[i] = is_own ? NULL : take(self, &self->host, value);
    }
    return blocks;
}

/* A run makes what a state takes next in that state's own memory, so its block goes with the
 * inputs'. An output that shows it too needs a real place. */
static void set_states_apart(planner *self, const acl_graph *graph, size_t states)
{
    const size_t first = graph->outputs.count - states;
    for (size_t i = first; i < graph->outputs.count; i++) {
        const acl_value *value = graph->outputs.items[i].value, *root = root_of(self, value);
        allocation *own = &self->roots[root->id];
        bool is_apart = root->kind == ACL_RESULT && !root->varies && !own->is_live &&
                        acl_desc_bytes(&root->desc) == acl_desc_bytes(&value->desc);
        for (size_t k = 0; k < first; k++)
            is_apart &= root_of(self, graph->outputs.items[k].value) != root;
        if (!is_apart)
            continue;
        *own = (allocation){take(self, &self->host, root), own->readers, true};
        self->host.inputs++;
    }
}

/* What is computed once after a reshape has its bytes before any step, and keeps them. */
static void keep(planner *self, const acl_value *value)
{
    const acl_value *root = value && value->varies ? root_of(self, value) : NULL;
    if (!root || root->kind != ACL_RESULT || self->roots[root->id].is_live)
        return;
    allocation *own = &self->roots[root->id];
    *own = (allocation){take(self, space_of(self, root), root), own->readers + 1, true};
}

static void keep_what_runs_read(planner *self, const acl_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        for (size_t k = 0; k < node->inputs.count && !node->outputs.items[0]->varies; k++)
            keep(self, acl_node_value(node, k));
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        keep(self, graph->outputs.items[i].value);
}

/* ---- Offsets --------------------------------------------------------------------------------- */

/* Places every block, and returns the size of the arena. Backwards, a block is taken where it dies.
 * `gaps` is by the id of a node, or NULL. */
static int64_t play(acl_arena *arena, const space *side, bool backwards, acl_gap *gaps)
{
    acl_free_list list = {0};
    const event *events = side->events.items;
    const size_t count = side->events.count;
    for (size_t i = 0; i < (backwards ? count : side->inputs); i++)
        if (events[i].kind == TAKE && events[i].block->is_live)
            events[i].block->offset = acl_free_list_take(arena, &list, events[i].block->bytes);
    for (size_t i = side->inputs; i < count; i++) {
        const event *at = &events[backwards ? count - 1 - (i - side->inputs) : i];
        if (at->kind == RUN && gaps)
            gaps[at->node->id] = acl_free_list_largest(&list);
        else if (at->kind == (backwards ? RELEASE : TAKE))
            at->block->offset = acl_free_list_take(arena, &list, at->block->bytes);
        else if (at->kind != RUN && at->block->bytes > 0)
            acl_free_list_release(arena, &list, at->block->offset, at->block->bytes);
    }
    return list.bytes;
}

/* Where values grow along the graph, as in a decoder, the small ones leave holes that no later one
 * fits. Backwards, the large ones come first. That is tried only if there is much to gain. */
static int64_t place_blocks(acl_arena *arena, const space *side, acl_gap *gaps)
{
    const int64_t forwards = play(arena, side, false, gaps);
    if (forwards - side->most_live_bytes < ACL_MAX(forwards / 16, ACL_CACHED_BYTES))
        return forwards;
    const int64_t backwards = play(arena, side, true, gaps);
    return backwards < forwards ? backwards : play(arena, side, false, gaps);
}

acl_memory acl_plan_memory(acl_arena *arena, const acl_graph *graph, const size_t *uses,
                           size_t states)
{
    planner self = {
        .arena = arena,
        .memory.places = acl_alias_values(arena, graph, uses),
        .memory.output_offsets = ACL_NEW_ARRAY(arena, int64_t, graph->outputs.count),
        .host.alignment = ACL_ALIGNMENT,
        .device.alignment = ACL_DEVICE_ALIGNMENT,
        .roots = ACL_NEW_ARRAY(arena, allocation, graph->values.count),
    };
    acl_place *places = self.memory.places;
    for (size_t i = 0; i < graph->values.count; i++) /* an output's use never comes */
        self.roots[places[i].root->id].readers += uses[i];
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_value *input = graph->inputs.items[i].value;
        self.roots[input->id].block = take(&self, space_of(&self, input), input);
        space_of(&self, input)->inputs++;
    }
    set_states_apart(&self, graph, states);
    self.memory.input_bytes = self.host.live_bytes;
    keep_what_runs_read(&self, graph);
    for (size_t i = 0; i < graph->nodes.count; i++)
        play_node(&self, graph->nodes.items[i]);
    block **outputs = take_output_blocks(&self, graph);

    if (self.host.most_live_bytes >= ACL_CACHED_BYTES)
        self.memory.gaps = ACL_NEW_ARRAY(arena, acl_gap, graph->nodes.count);
    self.memory.host_bytes = place_blocks(arena, &self.host, self.memory.gaps);
    self.memory.device_bytes = place_blocks(arena, &self.device, NULL);
    for (size_t i = 0; i < graph->values.count; i++) {
        const block *home = self.roots[places[i].root->id].block;
        places[i].offset += home ? home->offset : 0;
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        self.memory.output_offsets[i] =
            outputs[i] ? outputs[i]->offset : places[graph->outputs.items[i].value->id].offset;
    return self.memory;
}

int64_t acl_scratch_offset(const acl_memory *memory, const acl_node *step, size_t bytes)
{
    if (!memory->gaps || bytes < ACL_CACHED_BYTES)
        return memory->host_bytes;
    const acl_gap *gap = &memory->gaps[step->id];
    return (uint64_t)gap->bytes >= bytes ? gap->offset : gap->top;
}
