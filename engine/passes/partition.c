/* Gives each node the earliest stage at which its shapes can be known, and gathers each stage's. */

#include "passes/partition.h"

#include <stdlib.h>

#include "graph/check.h"
#include "graph/setting.h"
#include "graph/uses.h"
#include "ops/registry.h"

typedef enum origin {
    FROM_DATA,
    FROM_SHAPES,    /* a reshape can evaluate it, in the stage that makes it */
    FROM_CONSTANTS, /* each segment that reads it folds it for itself */
} origin;

typedef struct fact {
    origin origin;
    const struct scope *scope; /* where it is made; NULL for an input, or a body's parameter */
    size_t stage, order;
    bool is_between; /* a node between segments makes it, just before its stage */
    bool is_live, is_exported;
    const acl_graph *home;          /* the last segment that has it, or takes it as an input */
    const acl_graph *shapes_needer; /* the last segment whose shapes need it */
} fact;

typedef struct partitioner {
    acl_arena *arena;
    const acl_graph *source;
    acl_report *report;
    acl_partition *partition;
    fact *facts; /* by a value's id */
    size_t order;
    bool has_sequences;
} partitioner;

/* The graph itself, or a block that runs between segments. */
typedef struct scope {
    partitioner *owner;
    /* The first stage that may read data: 1 in the graph, whose stage 0 is reshaped before a run.
     */
    size_t first_with_data;
    size_t stage_count;
    ACL_LIST(const acl_value *) constants; /* that are wanted as whole values between segments */
} scope;

static fact *fact_of(const partitioner *self, const acl_value *value)
{
    return &self->facts[value->id];
}

static fact *fact_of_node(const partitioner *self, const acl_node *node)
{
    return fact_of(self, node->outputs.items[0]);
}

static const acl_branch *block_of(const acl_node *node, size_t index)
{
    const bool has_blocks = !node->op->infer && index < acl_op_attribute_count(node->op);
    return has_blocks ? node->settings[index].branch : NULL;
}

/* Visits the values whose elements decide a node's shapes. */
static void visit_sizers(const acl_node *node, acl_use_visitor *visit, void *context)
{
    const bool has_sizing_operands = node->op->flags & (ACL_OP_SIZED_BY_DATA | ACL_OP_CONTROL);
    for (size_t i = 0; has_sizing_operands && i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            visit(context, acl_node_value(node, i), node);
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++)
        if (node->settings[i].from)
            visit(context, node->settings[i].from, node);
}

/* ---- Origins --------------------------------------------------------------------------------- */

typedef struct lowest_origin {
    const partitioner *owner;
    origin origin;
} lowest_origin;

static void lower_origin(void *context, const acl_value *value, const acl_node *user)
{
    (void)user;
    lowest_origin *self = context;
    self->origin = ACL_MIN(self->origin, fact_of(self->owner, value)->origin);
}

static bool names_an_extent(const acl_node *node)
{
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++)
        if (node->settings[i].extent_names)
            return true;
    return false;
}

static origin origin_of(const partitioner *self, const acl_node *node)
{
    lowest_origin lowest = {self, names_an_extent(node) ? FROM_SHAPES : FROM_CONSTANTS};
    if (node->op->flags & (ACL_OP_RANDOM | ACL_OP_CONTROL | ACL_OP_CUSTOM))
        return FROM_DATA;
    acl_visit_node_uses(node, lower_origin, &lowest);
    return node->op->flags & ACL_OP_SHAPE_ONLY ? ACL_MAX(lowest.origin, FROM_SHAPES)
                                               : lowest.origin;
}

/* Validation does not reach the nodes in a branch that shapes pass over, nor in the blocks of a
 * node whose operands it does not know. Those that run between segments are not validated again. */
static bool is_well_formed(const partitioner *self, const acl_node *node)
{
    if (!acl_node_check_form(node, self->report))
        return false;
    acl_node blind = *node;
    acl_value unknown = {0};
    blind.inputs.items =
        acl_duplicate(self->arena, node->inputs.items, node->inputs.count, sizeof(acl_use));
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            blind.inputs.items[i].value = &unknown;
    return !node->op->validate || node->op->validate(&blind, self->report);
}

/* Gives each result its origin. Returns whether some node needs data for its shapes. An `if` that
 * shapes decide, and in which none does, stays within a segment. */
static bool trace_origins(partitioner *self, const acl_node_list *nodes)
{
    bool needs_data = false;
    for (size_t n = 0; n < nodes->count; n++) {
        const acl_node *node = nodes->items[n];
        if (node->op->flags & ACL_OP_CONTROL && !is_well_formed(self, node))
            return false;
        lowest_origin sizers = {self, FROM_CONSTANTS};
        visit_sizers(node, lower_origin, &sizers);
        bool is_between = node->op->flags & ACL_OP_CONTROL &&
                          (node->op != &acl_op_if || sizers.origin == FROM_DATA);
        self->has_sequences |= node->op->flags & ACL_OP_CONTROL && node->op->infer;
        for (size_t i = 0; block_of(node, i); i++) {
            if (block_of(node, i)->parameters.count > 0) /* the index */
                fact_of(self, block_of(node, i)->parameters.items[0])->origin = FROM_SHAPES;
            is_between |= trace_origins(self, &block_of(node, i)->nodes) || self->has_sequences;
        }
        needs_data |= is_between || sizers.origin == FROM_DATA;

        const origin of_all = origin_of(self, node);
        for (size_t i = 0; i < node->outputs.count; i++) {
            lowest_origin arms = {self, FROM_SHAPES};
            const bool is_inlined = node->op == &acl_op_if && !is_between;
            for (size_t arm = 0; is_inlined && block_of(node, arm); arm++)
                if (i < block_of(node, arm)->results.count)
                    lower_origin(&arms, block_of(node, arm)->results.items[i], node);
            *fact_of(self, node->outputs.items[i]) = (fact){
                is_inlined ? arms.origin : of_all, .order = self->order, .is_between = is_between};
        }
        self->order++;
    }
    return needs_data;
}

/* ---- Stages ---------------------------------------------------------------------------------- */

typedef struct earliest {
    const scope *scope;
    size_t stage;
} earliest;

static void after_tensor(void *context, const acl_value *value, const acl_node *user)
{
    (void)user;
    earliest *self = context;
    const fact *known = fact_of(self->scope->owner, value);
    self->stage = ACL_MAX(self->stage, known->scope == self->scope ? known->stage : 0);
}

/* A constant is left by stage 0. */
static void after_whole_value(void *context, const acl_value *value, const acl_node *user)
{
    earliest *self = context;
    const fact *known = fact_of(self->scope->owner, value);
    (void)user;
    if (known->scope == self->scope)
        self->stage = ACL_MAX(self->stage, known->stage + !known->is_between);
    self->stage = ACL_MAX(self->stage, self->scope->first_with_data);
}

static void after_elements(void *context, const acl_value *value, const acl_node *user)
{
    if (fact_of(((earliest *)context)->scope->owner, value)->origin == FROM_DATA)
        after_whole_value(context, value, user);
}

static void place_node(scope *self, const acl_node *node)
{
    earliest found = {self};
    if (fact_of_node(self->owner, node)->is_between) {
        found.stage = 1;
        acl_visit_node_uses(node, after_whole_value, &found);
    } else {
        acl_visit_node_uses(node, after_tensor, &found);
        visit_sizers(node, after_elements, &found);
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        fact_of(self->owner, node->outputs.items[i])->scope = self;
        fact_of(self->owner, node->outputs.items[i])->stage = found.stage;
    }
    self->stage_count = ACL_MAX(self->stage_count, found.stage + 1);
}

static void mark_live(void *self, const acl_value *value, const acl_node *user)
{
    (void)user;
    fact_of(self, value)->is_live = true;
}

static bool is_live(const partitioner *self, const acl_node *node)
{
    bool live = false;
    for (size_t i = 0; i < node->outputs.count; i++)
        live |= fact_of(self, node->outputs.items[i])->is_live;
    return live;
}

/* ---- Segments -------------------------------------------------------------------------------- */

typedef struct gathering {
    partitioner *owner;
    acl_graph *segment;
    acl_node_list folded; /* the nodes that make its constants */
} gathering;

static void settle(const partitioner *self, const acl_node *node, const acl_graph *segment)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        fact_of(self, node->outputs.items[i])->home = segment;
    for (size_t i = 0; block_of(node, i); i++)
        for (size_t n = 0; n < block_of(node, i)->nodes.count; n++)
            settle(self, block_of(node, i)->nodes.items[n], segment);
}

static void bring_in(void *context, const acl_value *value, const acl_node *user)
{
    (void)user;
    gathering *self = context;
    fact *known = fact_of(self->owner, value);
    if (known->home == self->segment || acl_value_is_constant(value))
        return;
    if (known->origin == FROM_CONSTANTS) {
        settle(self->owner, value->producer, self->segment);
        ACL_PUSH(self->owner->arena, self->folded, value->producer);
        return;
    }
    known->home = self->segment;
    known->is_exported = true;
    ACL_PUSH(self->owner->arena, self->segment->inputs, (acl_input){(acl_value *)value});
}

static void need_for_shapes(void *context, const acl_value *value, const acl_node *user)
{
    (void)user;
    const gathering *self = context;
    fact_of(self->owner, value)->shapes_needer = self->segment;
}

static void find_what_shapes_need(gathering *self, const acl_node_list *nodes)
{
    for (size_t n = nodes->count; n-- > 0;) {
        const acl_node *node = nodes->items[n];
        for (size_t i = 0; i < node->outputs.count; i++) {
            if (fact_of(self->owner, node->outputs.items[i])->shapes_needer != self->segment)
                continue;
            for (size_t k = 0; k < acl_operands_read(node); k++)
                if (acl_node_value(node, k))
                    need_for_shapes(self, acl_node_value(node, k), node);
            for (size_t arm = 0; block_of(node, arm); arm++)
                if (i < block_of(node, arm)->results.count)
                    need_for_shapes(self, block_of(node, arm)->results.items[i], node);
        }
        for (size_t arm = 0; block_of(node, arm); arm++)
            find_what_shapes_need(self, &block_of(node, arm)->nodes);
        visit_sizers(node, need_for_shapes, self);
    }
}

typedef struct ordered_node {
    size_t order;
    acl_node *node;
} ordered_node;

static int compare_orders(const void *a, const void *b)
{
    const size_t first = ((const ordered_node *)a)->order,
                 second = ((const ordered_node *)b)->order;
    return (first > second) - (first < second);
}

static void add_output(acl_graph *segment, const acl_value *value)
{
    ACL_PUSH(segment->arena, segment->outputs,
             (acl_output){value->name, (acl_value *)value, value->where});
}

/* `constants` are outputs too. The others are added once all segments have their inputs. */
static acl_stage gather(partitioner *owner, const acl_node_list *nodes,
                        const acl_value *const *constants, size_t constant_count)
{
    const acl_graph *source = owner->source;
    acl_graph *segment = acl_graph_create(owner->arena, source->source);
    segment->values = source->values;
    segment->weights = source->weights;
    segment->files_arena = source->files_arena ? source->files_arena : source->arena;
    gathering self = {owner, segment};
    for (size_t i = 0; i < nodes->count; i++)
        settle(owner, nodes->items[i], segment);
    for (size_t i = 0; i < nodes->count; i++)
        acl_visit_node_uses(nodes->items[i], bring_in, &self);
    for (size_t i = 0; i < constant_count; i++) {
        bring_in(&self, constants[i], NULL);
        add_output(segment, constants[i]);
    }
    for (size_t i = 0; i < self.folded.count; i++)
        acl_visit_node_uses(self.folded.items[i], bring_in, &self);

    ordered_node *sorted = ACL_NEW_ARRAY(owner->arena, ordered_node, self.folded.count);
    for (size_t i = 0; i < self.folded.count; i++)
        sorted[i] =
            (ordered_node){fact_of_node(owner, self.folded.items[i])->order, self.folded.items[i]};
    qsort(sorted, self.folded.count, sizeof *sorted, compare_orders);
    for (size_t i = 0; i < self.folded.count + nodes->count; i++)
        ACL_PUSH(owner->arena, segment->nodes,
                 i < self.folded.count ? sorted[i].node : nodes->items[i - self.folded.count]);

    find_what_shapes_need(&self, nodes);
    for (size_t i = 0; i < segment->inputs.count; i++)
        segment->inputs.items[i].gives_shapes =
            fact_of(owner, segment->inputs.items[i].value)->shapes_needer == segment;
    ACL_PUSH(owner->arena, owner->partition->segments, segment);
    return (acl_stage){.segment = owner->partition->segments.count - 1};
}

static void want_whole(scope *self, const acl_value *value)
{
    fact *known = value ? fact_of(self->owner, value) : NULL;
    if (!known)
        return;
    if (known->origin != FROM_CONSTANTS)
        known->is_exported = true;
    else if (known->scope != self)
        ACL_PUSH(self->owner->arena, self->constants, value);
    if (known->origin == FROM_CONSTANTS)
        known->scope = self;
}

typedef struct stage_nodes {
    acl_node_list between, within;
} stage_nodes;

static acl_schedule schedule_block(partitioner *owner, const acl_node_list *nodes,
                                   const acl_value *const *results, size_t result_count,
                                   size_t first_with_data)
{
    scope *self = ACL_NEW(owner->arena, scope);
    *self = (scope){owner, first_with_data, 1};
    for (size_t i = 0; i < result_count; i++)
        mark_live(owner, results[i], NULL);
    for (size_t n = nodes->count; n-- > 0;)
        if (is_live(owner, nodes->items[n]))
            acl_visit_node_uses(nodes->items[n], mark_live, owner);

    stage_nodes *stages = ACL_NEW_ARRAY(owner->arena, stage_nodes, nodes->count + 2);
    for (size_t n = 0; n < nodes->count; n++) {
        acl_node *node = nodes->items[n];
        const fact *known = fact_of_node(owner, node);
        if (!is_live(owner, node) || known->origin == FROM_CONSTANTS)
            continue;
        place_node(self, node);
        acl_node_list *list =
            known->is_between ? &stages[known->stage].between : &stages[known->stage].within;
        ACL_PUSH(owner->arena, *list, node);
        for (size_t i = 0; known->is_between && i < node->inputs.count; i++)
            want_whole(self, acl_node_value(node, i));
    }
    for (size_t i = 0; i < result_count; i++)
        want_whole(self, results[i]);

    acl_schedule schedule = {0};
    for (size_t at = 0; at < self->stage_count; at++) {
        for (size_t n = 0; n < stages[at].between.count; n++) {
            acl_stage stage = {stages[at].between.items[n]};
            for (size_t i = 0; block_of(stage.control, i); i++) {
                const acl_branch *block = block_of(stage.control, i);
                stage.blocks[i] =
                    schedule_block(owner, &block->nodes, (const acl_value **)block->results.items,
                                   block->results.count, 0);
            }
            ACL_PUSH(owner->arena, schedule, stage);
        }
        const size_t constants = at == 0 ? self->constants.count : 0;
        if (stages[at].within.count + constants == 0)
            continue;
        const acl_stage stage = gather(owner, &stages[at].within, self->constants.items, constants);
        ACL_PUSH(owner->arena, schedule, stage);
        owner->partition->starts_without_data |= at < first_with_data;
    }
    return schedule;
}

const acl_partition *acl_partition_graph(acl_arena *arena, const acl_graph *source,
                                         const acl_value *const *exits, size_t exit_count,
                                         acl_report *report)
{
    acl_arena *brief = acl_arena_child(arena);
    partitioner self = {arena, source, report,
                        .facts = ACL_NEW_ARRAY(brief, fact, source->values.count)};
    for (size_t i = 0; i < source->values.count; i++)
        if (acl_value_is_constant(source->values.items[i]))
            self.facts[i].origin = FROM_CONSTANTS;
    if (trace_origins(&self, &source->nodes) && acl_report_errors(report) == 0) {
        self.partition = ACL_NEW(arena, acl_partition);
        self.partition->value_count = source->values.count;
        self.partition->schedule = schedule_block(&self, &source->nodes, exits, exit_count, 1);
    }
    for (size_t s = 0; self.partition && s < self.partition->segments.count; s++) {
        acl_graph *segment = self.partition->segments.items[s];
        for (size_t n = 0; n < segment->nodes.count; n++) {
            const acl_node *node = segment->nodes.items[n];
            for (size_t i = 0; i < node->outputs.count; i++)
                if (fact_of(&self, node->outputs.items[i])->is_exported)
                    add_output(segment, node->outputs.items[i]);
        }
    }
    acl_arena_destroy(brief);
    return self.partition;
}
