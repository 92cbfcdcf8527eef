/* Gives a compiled program other shapes, without a pass, a weight or a fold:
 *
 *   1. the checked graph's nodes that vary are inferred again, and its shape program is evaluated
 *   2. the guards are asked
 *   3. the lowered graph is inferred again, and held against the checked one
 *   4. memory is planned again, and each step is prepared again on the weights that it has packed
 *
 * Networks repeat their layers. So a node first looks among the few like it, its twins, for one
 * that has had the same operands in this reshape, and takes that one's results. */

#include <string.h>

#include "backend/fused_group.h"
#include "graph/check.h"
#include "graph/domain.h"
#include "graph/setting.h"
#include "runtime/program.h"

enum { MOST_TWINS = 4 };

/* The nodes of one kind that have been inferred in this reshape. */
typedef struct twins {
    const acl_node *model; /* in the program */
    size_t count;
    const acl_node *nodes[MOST_TWINS];
} twins;

typedef struct task {
    acl_node *node;
    const acl_node *compiled; /* the same in the program */
    twins *twins;             /* NULL if it can have none */
    bool is_guarded;          /* something about it or its results must stay as it was compiled */
} task;

typedef ACL_LIST(task) tasks;

/* A lowered value, and the checked one whose shape it must have. */
typedef struct counterpart {
    const acl_value *lowered, *checked;
    const int *axes;
} counterpart;

struct acl_reshaper {
    const acl_program *program;
    acl_graph checked, graph;
    tasks checked_tasks, lowered_tasks;
    ACL_LIST(twins *) all_twins;
    bool *is_condition;                 /* by the id of a checked value */
    ACL_LIST(acl_value *) given_values; /* of the lowered graph: inputs, and the shape program's */
    ACL_LIST(counterpart) counterparts;
    const acl_kernel **kernels; /* by the id of a node: the program's, or NULL to choose anew */
};

/* ---- Copying the graphs ---------------------------------------------------------------------- */

static acl_value *own_value(const acl_graph *copy, const acl_value *value)
{
    return value ? copy->values.items[value->id] : NULL;
}

static acl_node *copy_node(acl_graph *copy, const acl_graph *checked, const acl_node *original)
{
    acl_arena *arena = copy->arena;
    acl_node *node = acl_duplicate(arena, original, 1, sizeof *node);
    node->inputs.items =
        acl_duplicate(arena, node->inputs.items, node->inputs.count, sizeof(acl_use));
    node->outputs.items = ACL_NEW_ARRAY(arena, acl_value *, node->outputs.count);
    node->origins.items = ACL_NEW_ARRAY(arena, const acl_node *, node->origins.count);
    for (size_t i = 0; i < node->inputs.count; i++)
        node->inputs.items[i].value = own_value(copy, acl_node_value(original, i));
    for (size_t i = 0; i < node->outputs.count; i++) {
        node->outputs.items[i] = own_value(copy, original->outputs.items[i]);
        node->outputs.items[i]->producer = node;
    }
    for (size_t i = 0; i < node->origins.count; i++)
        node->origins.items[i] = checked->nodes.items[original->origins.items[i]->id];
    node->follows = node->follows ? checked->nodes.items[node->follows->id] : NULL;
    node->checked_input = own_value(copy, node->checked_input);
    if (node->written || node->extent_rule)
        node->settings = acl_duplicate(arena, node->settings, acl_op_attribute_count(node->op),
                                       sizeof(acl_setting));
    if (node->op != &acl_op_fused_group)
        return node;
    acl_fused_group *group = acl_duplicate(arena, node->params, 1, sizeof *group);
    for (size_t i = 0; i < group->count; i++)
        group->members[i] = copy_node(copy, checked, group->members[i]);
    for (size_t i = 0; i < node->outputs.count; i++) /* aliasing asks what the group can write */
        node->outputs.items[i]->producer = node;
    node->params = group;
    return node;
}

#define COPY_LIST(arena, list)                                                                     \
    ((list).items = acl_duplicate(arena, (list).items, (list).count, sizeof *(list).items),        \
     (list).capacity = (list).count)

static void copy_graph(acl_arena *arena, acl_graph *copy, const acl_graph *checked,
                       const acl_graph *original)
{
    *copy = *original;
    copy->arena = arena;
    COPY_LIST(arena, copy->values);
    COPY_LIST(arena, copy->nodes);
    COPY_LIST(arena, copy->inputs);
    COPY_LIST(arena, copy->outputs);
    COPY_LIST(arena, copy->states);
    acl_value *values = ACL_NEW_ARRAY(arena, acl_value, copy->values.count);
    for (size_t i = 0; i < copy->values.count; i++) {
        values[i] = *original->values.items[i];
        if (values[i].varies && !values[i].is_evaluated) /* that was for the first shapes */
            values[i].data = NULL;
        copy->values.items[i] = &values[i];
    }
    for (size_t i = 0; i < copy->nodes.count; i++)
        copy->nodes.items[i] = copy_node(copy, checked, original->nodes.items[i]);
    for (size_t i = 0; i < copy->inputs.count; i++)
        copy->inputs.items[i].value = own_value(copy, copy->inputs.items[i].value);
    for (size_t i = 0; i < copy->outputs.count; i++)
        copy->outputs.items[i].value = own_value(copy, copy->outputs.items[i].value);
    for (acl_state *state = copy->states.items; state < copy->states.items + copy->states.count;
         state++) {
        state->value = own_value(copy, state->value);
        state->next = own_value(copy, state->next);
    }
}

/* ---- Twins ----------------------------------------------------------------------------------- */

static bool is_evaluated(const acl_node *node)
{
    return node->outputs.items[0]->is_evaluated;
}

static bool has_new_settings(const acl_node *node)
{
    return node->written || node->extent_rule;
}

static bool same_data(const acl_value *a, const acl_value *b)
{
    return a->data == b->data ||
           (a->data && b->data && memcmp(a->data, b->data, (size_t)acl_desc_bytes(&a->desc)) == 0);
}

static bool same_extents(const acl_desc *a, const acl_desc *b)
{
    bool same = true;
    for (int axis = 0; axis < a->rank; axis++)
        same &= a->shape[axis] == b->shape[axis];
    return same;
}

static bool same_settings(const acl_node *a, const acl_node *b)
{
    for (size_t i = 0; a->op->attributes && a->op->attributes[i].name; i++)
        if (!acl_same_setting(&a->settings[i], &b->settings[i]))
            return false;
    return true;
}

/* For two nodes of one kind: whether they give the same results now. */
static bool have_same_operands(const acl_node *a, const acl_node *b)
{
    const bool reads = is_evaluated(a) && acl_operands_read(a) > 0;
    for (size_t i = 0; i < a->inputs.count; i++) {
        const acl_value *own = a->inputs.items[i].value, *other = b->inputs.items[i].value;
        if (own != other &&
            (!same_extents(&own->desc, &other->desc) || (reads && !same_data(own, other))))
            return false;
    }
    return !has_new_settings(a) || same_settings(a, b);
}

/* Whether two nodes differ at most in what a reshape changes. */
static bool are_of_one_kind(const acl_node *a, const acl_node *b)
{
    bool same = a->op == b->op && a->backend == b->backend && a->inputs.count == b->inputs.count &&
                a->outputs.count == b->outputs.count && is_evaluated(a) == is_evaluated(b) &&
                has_new_settings(a) == has_new_settings(b) &&
                a->implied_count == b->implied_count && same_settings(a, b);
    for (size_t i = 0; same && i < a->inputs.count; i++) {
        const acl_value *own = acl_node_value(a, i), *other = acl_node_value(b, i);
        same = !own || !other
                   ? own == other
                   : acl_value_is_constant(own) == acl_value_is_constant(other) &&
                         own->desc.type == other->desc.type && own->desc.rank == other->desc.rank;
    }
    return same;
}

/* 0 for a node whose inference depends on more than is compared. */
static uint64_t hash_kind(const acl_node *node)
{
    uint64_t hash = acl_hash_settings(ACL_HASH_WORDS(0, (uintptr_t)node->op), node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        const bool is_read = is_evaluated(node) && i < acl_operands_read(node);
        if (!operand)
            continue;
        if (operand->desc.quant.count > 0 ||
            (is_read && (!operand->data || acl_desc_count(&operand->desc) > ACL_MAX_RANK)))
            return 0;
        hash =
            acl_hash_words(hash, (const uint64_t *)operand->desc.shape, (size_t)operand->desc.rank);
        if (is_read)
            hash = acl_hash(hash, operand->data, (size_t)acl_desc_bytes(&operand->desc));
    }
    return node->out ? 0 : hash;
}

typedef struct kinds {
    size_t capacity; /* a power of two, and more than there are nodes */
    uint64_t *hashes;
    twins **twins;
} kinds;

static twins *twins_of(acl_reshaper *self, const kinds *table, const acl_node *compiled)
{
    const uint64_t hash = hash_kind(compiled);
    if (hash == 0)
        return NULL;
    size_t at = hash % table->capacity;
    for (; table->twins[at]; at = (at + 1) % table->capacity)
        if (table->hashes[at] == hash && are_of_one_kind(table->twins[at]->model, compiled))
            return table->twins[at];
    table->hashes[at] = hash;
    table->twins[at] = acl_duplicate(self->graph.arena, &(twins){compiled}, 1, sizeof(twins));
    ACL_PUSH(self->graph.arena, self->all_twins, table->twins[at]);
    return table->twins[at];
}

static bool copy_a_twin(const task *job)
{
    acl_node *node = job->node;
    for (size_t i = 0; job->twins && i < job->twins->count; i++) {
        const acl_node *twin = job->twins->nodes[i];
        if (!have_same_operands(node, twin))
            continue;
        node->params = twin->params;
        node->domain = twin->domain;
        node->multiply_adds = twin->multiply_adds;
        node->scratch_bytes = twin->scratch_bytes;
        for (size_t k = 0; k < node->outputs.count; k++) {
            acl_value *result = node->outputs.items[k];
            result->desc = twin->outputs.items[k]->desc;
            result->data = result->is_evaluated ? twin->outputs.items[k]->data : result->data;
        }
        return true;
    }
    return false;
}

/* Infers a node that has no twin, and makes it one. Its results must keep their ranks. */
static bool infer(acl_arena *arena, const task *job)
{
    acl_node *node = job->node;
    node->arena = arena;
    if (!acl_node_reshape(node, NULL))
        return false;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_node_output(node, i)->rank != acl_node_output(job->compiled, i)->rank)
            return false;
    if (job->twins && job->twins->count < MOST_TWINS)
        job->twins->nodes[job->twins->count++] = node;
    return true;
}

/* ---- Listing the work ------------------------------------------------------------------------ */

static bool names_result_extents(const acl_node *node)
{
    return node->out && node->out->has_shape && acl_names_an_extent(node->out);
}

static bool may_change(const acl_node *node)
{
    bool may = node->written || names_result_extents(node) || is_evaluated(node);
    for (size_t i = 0; i < node->inputs.count; i++)
        may |= acl_node_value(node, i) && acl_node_value(node, i)->shape_varies;
    return may;
}

static void list_checked_tasks(acl_reshaper *self, const kinds *table)
{
    acl_arena *arena = self->graph.arena;
    const acl_graph *compiled = self->program->plan->checked;
    self->is_condition = ACL_NEW_ARRAY(arena, bool, compiled->values.count);
    for (size_t i = 0; i < compiled->conditions.count; i++)
        self->is_condition[compiled->conditions.items[i]->id] = true;
    for (size_t i = 0; i < compiled->nodes.count; i++) {
        const acl_node *node = compiled->nodes.items[i];
        if (!may_change(node))
            continue;
        task job = {self->checked.nodes.items[i], node, twins_of(self, table, node),
                    node->sizes_are_assumed};
        for (size_t k = 0; k < node->outputs.count; k++)
            job.is_guarded |= node->outputs.items[k]->is_assumed ||
                              self->is_condition[node->outputs.items[k]->id];
        ACL_PUSH(arena, self->checked_tasks, job);
    }
}

static void list_lowered_task(acl_reshaper *self, const kinds *table, const acl_node *node,
                              const acl_node *compiled)
{
    const acl_fused_group *group = node->params, *compiled_group = compiled->params;
    const bool is_group = node->op == &acl_op_fused_group;
    for (size_t i = 0; is_group && i < group->count; i++)
        list_lowered_task(self, table, group->members[i], compiled_group->members[i]);
    /* A GEMM that was empty has packed nothing, and no rule has seen it. */
    const task job = {(acl_node *)node, compiled, is_group ? NULL : twins_of(self, table, compiled),
                      compiled->op->flags & ACL_OP_GEMM && acl_node_is_empty(compiled)};
    ACL_PUSH(self->graph.arena, self->lowered_tasks, job);
}

static void list_counterparts(acl_reshaper *self)
{
    acl_arena *arena = self->graph.arena;
    const acl_plan *plan = self->program->plan;
    for (size_t id = 0; id < plan->value_map.count; id++) {
        const acl_mapped_value *mapped = &plan->value_map.of[id];
        acl_value *lowered = own_value(&self->graph, mapped->value);
        if (self->graph.values.items[id]->kind == ACL_INPUT)
            ACL_PUSH(arena, self->given_values, self->graph.values.items[id]);
        if (lowered->kind == ACL_RESULT && plan->uses[lowered->id] > 0)
            ACL_PUSH(arena, self->counterparts,
                     (counterpart){lowered, self->checked.values.items[id], mapped->axes});
    }
}

/* A kernel that had no input was chosen for that alone. */
static void list_kernels(acl_reshaper *self)
{
    const acl_node_list *nodes = &self->program->plan->graph->nodes;
    self->kernels = ACL_NEW_ARRAY(self->graph.arena, const acl_kernel *, nodes->count);
    for (size_t i = 0; i < nodes->count; i++) {
        const acl_kernel *kernel = &self->program->kernels.of[i];
        const acl_desc *x = acl_node_input(nodes->items[i], 0);
        self->kernels[i] = kernel->algorithm && (!x || acl_desc_count(x) > 0) ? kernel : NULL;
    }
}

acl_reshaper *acl_reshaper_create(acl_arena *arena, const acl_program *program)
{
    const acl_plan *plan = program->plan;
    acl_reshaper *self = ACL_NEW(arena, acl_reshaper);
    self->program = program;
    copy_graph(arena, &self->checked, &self->checked, plan->checked);
    copy_graph(arena, &self->graph, &self->checked, plan->graph);

    acl_arena *brief = acl_arena_child(arena);
    const size_t most = plan->checked->nodes.count + plan->graph->nodes.count * ACL_MOST_MEMBERS;
    kinds table = {2 * most + 1};
    table.hashes = ACL_NEW_ARRAY(brief, uint64_t, table.capacity);
    table.twins = ACL_NEW_ARRAY(brief, twins *, table.capacity);
    list_checked_tasks(self, &table);
    memset((void *)table.twins, 0, table.capacity * sizeof(twins *));
    for (size_t i = 0; i < plan->graph->nodes.count; i++)
        list_lowered_task(self, &table, self->graph.nodes.items[i], plan->graph->nodes.items[i]);
    acl_arena_destroy(brief);
    list_counterparts(self);
    list_kernels(self);
    return self;
}

/* ---- The checked graph ----------------------------------------------------------------------- */

static bool take_inputs(acl_arena *arena, const acl_reshaper *self, const acl_given_value *given)
{
    for (size_t i = 0; i < acl_graph_entry_count(&self->checked); i++) {
        acl_value *input = acl_graph_entry(&self->checked, i);
        const acl_desc *desc = given[i].desc;
        if (desc->rank != input->desc.rank || !acl_same_encoding(desc, &input->desc) ||
            (!input->shape_varies && !same_extents(desc, &input->desc)))
            return false;
        memcpy(input->desc.shape, desc->shape, sizeof desc->shape);
        if (input->is_evaluated)
            input->data =
                self->program->searches && given[i].data
                    ? given[i].data
                    : acl_duplicate(arena, given[i].data, (size_t)acl_desc_bytes(desc), 1);
        if (self->is_condition[input->id] &&
            !same_data(input, acl_graph_entry(self->program->plan->checked, i)))
            return false;
    }
    return true;
}

/* Only the numbers that size its results may change, and not how many they are. */
static bool renew_settings(acl_arena *arena, const acl_reshaper *self, const task *job,
                           const acl_map *extents)
{
    acl_node *node = job->node;
    node->arena = arena;
    acl_renew_settings(node, &self->checked, extents);
    for (size_t i = 0; node->op->attributes[i].name; i++) {
        const acl_setting *now = &node->settings[i], *then = &job->compiled->settings[i];
        if (now->varies &&
            (node->op->attributes[i].flags & ACL_SIZES ? now->count != then->count
                                                       : !acl_same_setting(now, then)))
            return false;
    }
    return true;
}

static void renew_out(acl_arena *arena, const task *job, const acl_map *extents)
{
    acl_declaration *out = acl_duplicate(arena, job->compiled->out, 1, sizeof *out);
    for (int axis = 0; axis < out->desc.rank; axis++)
        if (out->extent_names[axis])
            out->desc.shape[axis] =
                ((const acl_dim *)acl_map_get(extents, out->extent_names[axis]))->extent;
    job->node->out = out;
}

/* A validator may take weights of other shapes than those that it would look for. */
static bool implies_the_same(const acl_node *node)
{
    for (size_t i = node->inputs.count - node->implied_count; i < node->inputs.count; i++) {
        acl_desc desc = {0};
        acl_node so_far = *node;
        so_far.inputs.count = i;
        if (acl_node_value(node, i) && (node->op->imply(&so_far, i, &desc, NULL) != ACL_IMPLIED ||
                                        !acl_same_shape(&desc, acl_node_input(node, i))))
            return false;
    }
    return true;
}

static bool evaluate(acl_arena *arena, const acl_node *node)
{
    /* A view of a lazy constant keeps the data that validation made for it. */
    if (node->op->flags & ACL_OP_VIEW && !acl_node_value(node, 0)->data)
        return true;
    if (!acl_node_is_empty(node) && !acl_require_domain(node, NULL))
        return false;
    acl_node_evaluate(arena, node);
    return true;
}

/* False if a branch has changed, since the nodes after that mean nothing. The other guards go on,
 * so that one compilation learns of them all. */
static bool ask_guards(const acl_reshaper *self, const task *job, const acl_reshaping *reshaping,
                       bool *holds)
{
    for (size_t i = 0; i < job->node->outputs.count; i++) {
        const acl_value *now = job->node->outputs.items[i], *then = job->compiled->outputs.items[i];
        const bool has_changed = now->is_evaluated && (!same_extents(&now->desc, &then->desc) ||
                                                       (then->data && !same_data(now, then)));
        if (has_changed && self->is_condition[now->id])
            return false;
        if ((has_changed && now->is_assumed) ||
            (i == 0 && job->node->sizes_are_assumed && !same_settings(job->node, job->compiled))) {
            reshaping->learn(reshaping->context, now->name);
            *holds = false;
        }
    }
    return true;
}

static bool reshape_checked(acl_arena *arena, const acl_reshaper *self,
                            const acl_reshaping *reshaping)
{
    bool holds = take_inputs(arena, self, reshaping->given);
    if (!holds)
        return false;
    for (size_t i = 0; i < self->checked_tasks.count; i++) {
        const task *job = &self->checked_tasks.items[i];
        if (job->node->written && !renew_settings(arena, self, job, reshaping->extents))
            return false;
        if (!copy_a_twin(job)) {
            if (names_result_extents(job->compiled))
                renew_out(arena, job, reshaping->extents);
            if (!infer(arena, job) || !implies_the_same(job->node) ||
                (is_evaluated(job->node) && !evaluate(arena, job->node)))
                return false;
        }
        if (job->is_guarded && !ask_guards(self, job, reshaping, &holds))
            return false;
    }
    for (size_t i = 0; holds && i < self->graph.guards.count; i++)
        holds =
            self->graph.guards.items[i].holds(self->graph.guards.items[i].context, &self->checked);
    return holds;
}

/* ---- The lowered graph ----------------------------------------------------------------------- */

static bool follow_sizes(acl_arena *arena, acl_node *node)
{
    acl_node written = *node->follows;
    if (node->perm) {
        written.arena = arena;
        written.settings = acl_duplicate(arena, written.settings, acl_op_attribute_count(node->op),
                                         sizeof(acl_setting));
        if (!node->op->permute(&written, node->perm, acl_node_output(&written, 0)->rank))
            return false;
    }
    for (size_t i = 0; node->op->attributes[i].name; i++)
        if (node->op->attributes[i].flags & ACL_SIZES)
            node->settings[i] = written.settings[i];
    return true;
}

static void apply_extent_rule(acl_arena *arena, const acl_graph *checked, acl_node *node)
{
    const acl_extent_rule *rule = node->extent_rule;
    const acl_desc *desc = &checked->values.items[rule->value]->desc;
    int64_t numbers[ACL_MAX_RANK];
    for (size_t i = 0; i < rule->count; i++) {
        numbers[i] = i + 1 == rule->count ? rule->last_factor : 1;
        for (int axis = 0; axis < desc->rank; axis++)
            numbers[i] *= rule->axes[i] >> axis & 1 ? desc->shape[axis] : 1;
    }
    node->arena = arena;
    acl_node_set_ints(node, rule->attribute, numbers, rule->count);
}

static bool is_refused(const acl_node *node, const acl_target *target)
{
    return node->backend && node->op != &acl_op_transfer && !acl_node_is_empty(node) &&
           node->backend->refusal(node, target);
}

static bool reshape_lowered_node(acl_arena *arena, const acl_reshaper *self, const task *job)
{
    acl_node *node = job->node;
    const acl_target *target = &self->program->plan->target;
    if (node->op == &acl_op_fused_group) {
        const acl_fused_group *group = node->params;
        node->multiply_adds = 0;
        for (size_t i = 0; i < group->count; i++)
            node->multiply_adds +=
                ACL_MIN(group->members[i]->multiply_adds, INT64_MAX - node->multiply_adds);
        return !is_refused(node, target);
    }
    if (node->follows && !follow_sizes(arena, node))
        return false;
    if (node->extent_rule)
        apply_extent_rule(arena, &self->checked, node);
    if (!copy_a_twin(job) && (!infer(arena, job) || is_refused(node, target)))
        return false;
    node->arena = arena;
    if (job->is_guarded && !acl_node_is_empty(node))
        return false;
    const bool has_constant_domain = node->domain && !node->unchecked && !acl_run_time_domain(node);
    return !has_constant_domain || acl_node_is_empty(node) || acl_require_domain(node, NULL);
}

static bool reshape_lowered(acl_arena *arena, const acl_reshaper *self)
{
    for (size_t i = 0; i < self->given_values.count; i++) {
        acl_value *value = self->given_values.items[i];
        value->desc = self->checked.values.items[value->id]->desc;
    }
    for (size_t i = 0; i < self->lowered_tasks.count; i++)
        if (!reshape_lowered_node(arena, self, &self->lowered_tasks.items[i]))
            return false;
    bool agree = true;
    for (size_t i = 0; i < self->counterparts.count; i++) {
        const counterpart *pair = &self->counterparts.items[i];
        for (int axis = 0; axis < pair->lowered->desc.rank; axis++)
            agree &= pair->lowered->desc.shape[axis] == pair->checked->desc.shape[pair->axes[axis]];
    }
    return agree;
}

bool acl_reshape(acl_arena *arena, acl_reshaper *reshaper, const acl_reshaping *reshaping,
                 acl_plan *plan, acl_kernels *kernels)
{
    const acl_program *program = reshaper->program;
    for (size_t i = 0; i < reshaper->all_twins.count; i++)
        reshaper->all_twins.items[i]->count = 0;
    plan->checked = &reshaper->checked;
    plan->graph = &reshaper->graph;
    if (!reshape_checked(arena, reshaper, reshaping) || !reshape_lowered(arena, reshaper) ||
        !acl_plan_steps(arena, plan, NULL))
        return false;

    acl_packing packing = {0};
    acl_prepare_context context = {arena, &plan->target,     reshaping->pool,
                                   NULL,  reshaping->device, &packing};
    *kernels = (acl_kernels){ACL_NEW_ARRAY(arena, acl_kernel, plan->graph->nodes.count)};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[i];
        packing.entries = program->entries[step->id];
        context.compiled = reshaper->kernels[step->id];
        if ((step->backend->on_device && !context.device) ||
            !acl_prepare_step(&context, &plan->memory, step, kernels) || packing.has_missed)
            return false;
    }
    return true;
}
