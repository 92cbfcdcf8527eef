/* Gives a compiled program other shapes, without a pass, a weight or a fold:
 *
 *   1. the checked graph's nodes that vary are inferred again, and its shape program is evaluated
 *   2. the guards are asked
 *   3. the lowered graph is inferred again, and held against the checked one
 *   4. memory is planned again, and each step is prepared again on the weights that it has packed
 *
 * Only what a change reaches is done again; see worklist.h. */

#include <string.h>

#include "backend/fused_group.h"
#include "graph/check.h"
#include "graph/domain.h"
#include "graph/setting.h"
#include "runtime/program.h"
#include "runtime/reshape/twins.h"
#include "runtime/reshape/worklist.h"

typedef struct task {
    acl_node *node;
    const acl_node *compiled; /* the same in the program */
    acl_twins *twins;         /* NULL if it can have none */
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
    acl_twins_list all_twins;
    bool *is_condition;                 /* by the id of a checked value */
    ACL_LIST(acl_value *) given_values; /* of the lowered graph: inputs, and the shape program's */
    ACL_LIST(counterpart) counterparts;
    const acl_kernel **kernels; /* by the id of a node: the program's, or NULL to choose anew */

    /* Its tasks are the checked ones, the given values, the lowered ones and the counterparts. */
    acl_worklist *work;
    size_t first_given, first_lowered, first_counterpart, task_count;
    size_t *step_tasks;   /* by the id of a node */
    acl_arena *lasting;   /* what a whole pass makes */
    acl_kernel *prepared; /* by the id of a node; its algorithm is NULL if it has none */
};

/* What tasks read: the named extents, and then these. */
enum { EXTENTS };

static size_t checked_source(const acl_value *value)
{
    return 1 + value->id;
}

static size_t lowered_source(const acl_reshaper *self, const acl_value *value)
{
    return 1 + self->checked.values.count + value->id;
}

static size_t settings_source(const acl_reshaper *self, const acl_node *checked)
{
    return 1 + self->checked.values.count + self->graph.values.count + checked->id;
}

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

/* ---- Listing the work ------------------------------------------------------------------------ */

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
    if (job->twins && job->twins->count < ACL_MOST_TWINS)
        job->twins->nodes[job->twins->count++] = node;
    return true;
}

static bool names_result_extents(const acl_node *node)
{
    return node->out && node->out->has_shape && acl_names_an_extent(node->out);
}

static bool may_change(const acl_node *node)
{
    bool may = node->written || names_result_extents(node) || acl_node_is_evaluated(node);
    for (size_t i = 0; i < node->inputs.count; i++)
        may |= acl_node_value(node, i) && acl_node_value(node, i)->shape_varies;
    return may;
}

static void list_checked_tasks(acl_reshaper *self, const acl_kinds *table)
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
        task job = {self->checked.nodes.items[i], node,
                    acl_twins_of(arena, table, node, &self->all_twins), node->sizes_are_assumed};
        for (size_t k = 0; k < node->outputs.count; k++)
            job.is_guarded |= node->outputs.items[k]->is_assumed ||
                              self->is_condition[node->outputs.items[k]->id];
        ACL_PUSH(arena, self->checked_tasks, job);
    }
}

static void list_lowered_task(acl_reshaper *self, const acl_kinds *table, const acl_node *node,
                              const acl_node *compiled)
{
    const acl_fused_group *group = node->params, *compiled_group = compiled->params;
    const bool is_group = node->op == &acl_op_fused_group;
    for (size_t i = 0; is_group && i < group->count; i++)
        list_lowered_task(self, table, group->members[i], compiled_group->members[i]);
    /* A GEMM that was empty has packed nothing, and no rule has seen it. */
    const task job = {(acl_node *)node, compiled,
                      is_group ? NULL
                               : acl_twins_of(self->graph.arena, table, compiled, &self->all_twins),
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
        const acl_value *own = self->graph.values.items[id];
        if (own->kind == ACL_INPUT &&
            (plan->uses[id] > 0 || !plan->checked->values.items[id]->producer))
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

static void depend_as_checked(const acl_reshaper *self, size_t index, const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && !acl_value_is_constant(acl_node_value(node, i)))
            acl_worklist_depend(self->work, index, checked_source(acl_node_value(node, i)));
    for (size_t i = 0; node->written && node->op->attributes[i].name; i++)
        if (node->settings[i].varies)
            acl_worklist_depend(
                self->work, index,
                node->written->settings[i].from
                    ? checked_source(self->checked.values.items[node->settings[i].from_id])
                    : EXTENTS);
    if (names_result_extents(node))
        acl_worklist_depend(self->work, index, EXTENTS);
}

/* A group reads all that its members do. */
static void depend_as_lowered(const acl_reshaper *self, size_t index, const acl_node *node)
{
    const acl_fused_group *group = node->params;
    for (size_t i = 0; node->op == &acl_op_fused_group && i < group->count; i++)
        depend_as_lowered(self, index, group->members[i]);
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && !acl_value_is_constant(acl_node_value(node, i)))
            acl_worklist_depend(self->work, index, lowered_source(self, acl_node_value(node, i)));
    if (node->follows)
        acl_worklist_depend(self->work, index, settings_source(self, node->follows));
    if (node->extent_rule)
        acl_worklist_depend(self->work, index,
                            checked_source(self->checked.values.items[node->extent_rule->value]));
}

static void list_dependences(acl_reshaper *self)
{
    acl_arena *arena = self->graph.arena;
    self->first_given = self->checked_tasks.count;
    self->first_lowered = self->first_given + self->given_values.count;
    self->first_counterpart = self->first_lowered + self->lowered_tasks.count;
    self->task_count = self->first_counterpart + self->counterparts.count;
    self->work = acl_worklist_create(arena, self->task_count,
                                     1 + self->checked.values.count + self->graph.values.count +
                                         self->checked.nodes.count);
    self->step_tasks = ACL_NEW_ARRAY(arena, size_t, self->graph.nodes.count);
    for (size_t i = 0; i < self->checked_tasks.count; i++)
        depend_as_checked(self, i, self->checked_tasks.items[i].node);
    for (size_t i = 0; i < self->given_values.count; i++)
        acl_worklist_depend(self->work, self->first_given + i,
                            checked_source(self->given_values.items[i]));
    for (size_t i = 0; i < self->lowered_tasks.count; i++) {
        const acl_node *node = self->lowered_tasks.items[i].node;
        depend_as_lowered(self, self->first_lowered + i, node);
        if (node->id < self->graph.nodes.count && self->graph.nodes.items[node->id] == node)
            self->step_tasks[node->id] = self->first_lowered + i;
    }
    for (size_t i = 0; i < self->counterparts.count; i++) {
        const counterpart *pair = &self->counterparts.items[i];
        acl_worklist_depend(self->work, self->first_counterpart + i, checked_source(pair->checked));
        acl_worklist_depend(self->work, self->first_counterpart + i,
                            lowered_source(self, pair->lowered));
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
    acl_kinds table = acl_kinds_create(brief, plan->checked->nodes.count);
    list_checked_tasks(self, &table);
    table = acl_kinds_create(brief, plan->graph->nodes.count * ACL_MOST_MEMBERS);
    for (size_t i = 0; i < plan->graph->nodes.count; i++)
        list_lowered_task(self, &table, self->graph.nodes.items[i], plan->graph->nodes.items[i]);
    acl_arena_destroy(brief);
    list_counterparts(self);
    list_kernels(self);
    list_dependences(self);
    self->lasting = acl_arena_child(arena);
    self->prepared = ACL_NEW_ARRAY(arena, acl_kernel, plan->graph->nodes.count);
    return self;
}

/* ---- The checked graph ----------------------------------------------------------------------- */

/* One that is evaluated again counts as changed. */
static void note_checked(const acl_reshaper *self, const acl_value *value, bool is_dirty)
{
    acl_worklist_note_shape(self->work, checked_source(value), &value->desc);
    if (is_dirty && value->is_evaluated)
        acl_worklist_touch(self->work, checked_source(value));
}

static bool take_inputs(acl_arena *arena, const acl_reshaper *self, const acl_given_value *given)
{
    for (size_t i = 0; i < acl_graph_entry_count(&self->checked); i++) {
        acl_value *input = acl_graph_entry(&self->checked, i);
        const acl_desc *desc = given[i].desc;
        if (desc->rank != input->desc.rank || !acl_same_encoding(desc, &input->desc) ||
            (!input->shape_varies && !acl_same_extents(desc, &input->desc)))
            return false;
        memcpy(input->desc.shape, desc->shape, sizeof desc->shape);
        note_checked(self, input, true);
        if (input->is_evaluated)
            input->data =
                self->program->searches && given[i].data
                    ? given[i].data
                    : acl_duplicate(arena, given[i].data, (size_t)acl_desc_bytes(desc), 1);
        if (self->is_condition[input->id] &&
            !acl_same_data(input, acl_graph_entry(self->program->plan->checked, i)))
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
        const bool has_changed = now->is_evaluated && (!acl_same_extents(&now->desc, &then->desc) ||
                                                       (then->data && !acl_same_data(now, then)));
        if (has_changed && self->is_condition[now->id])
            return false;
        if ((has_changed && now->is_assumed) || (i == 0 && job->node->sizes_are_assumed &&
                                                 !acl_same_settings(job->node, job->compiled))) {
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
    acl_worklist_touch(self->work, EXTENTS);
    for (size_t i = 0;
         (i = acl_worklist_next(self->work, i, self->first_given)) < self->first_given; i++) {
        const task *job = &self->checked_tasks.items[i];
        if (job->node->written && !renew_settings(arena, self, job, reshaping->extents))
            return false;
        if (!acl_copy_a_twin(job->twins, job->node)) {
            if (names_result_extents(job->compiled))
                renew_out(arena, job, reshaping->extents);
            if (!infer(arena, job) || !implies_the_same(job->node) ||
                (acl_node_is_evaluated(job->node) && !evaluate(arena, job->node)))
                return false;
        }
        if (job->is_guarded && !ask_guards(self, job, reshaping, &holds))
            return false;
        const bool is_dirty = acl_worklist_is_dirty(self->work, i);
        for (size_t k = 0; k < job->node->outputs.count; k++)
            note_checked(self, job->node->outputs.items[k], is_dirty);
        if (is_dirty && job->node->written)
            acl_worklist_touch(self->work, settings_source(self, job->node));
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
    if (!acl_copy_a_twin(job->twins, job->node) && (!infer(arena, job) || is_refused(node, target)))
        return false;
    node->arena = arena;
    if (job->is_guarded && !acl_node_is_empty(node))
        return false;
    const bool has_constant_domain = node->domain && !node->unchecked && !acl_run_time_domain(node);
    return !has_constant_domain || acl_node_is_empty(node) || acl_require_domain(node, NULL);
}

static bool agree(const counterpart *pair)
{
    bool do_agree = true;
    for (int axis = 0; axis < pair->lowered->desc.rank; axis++)
        do_agree &= pair->lowered->desc.shape[axis] == pair->checked->desc.shape[pair->axes[axis]];
    return do_agree;
}

static bool do_lowered_task(acl_arena *arena, const acl_reshaper *self, size_t index)
{
    if (index >= self->first_counterpart)
        return agree(&self->counterparts.items[index - self->first_counterpart]);
    if (index < self->first_lowered) {
        acl_value *value = self->given_values.items[index - self->first_given];
        value->desc = self->checked.values.items[value->id]->desc;
        acl_worklist_note_shape(self->work, lowered_source(self, value), &value->desc);
        return true;
    }
    const task *job = &self->lowered_tasks.items[index - self->first_lowered];
    if (!reshape_lowered_node(arena, self, job))
        return false;
    for (size_t i = 0; i < job->node->outputs.count; i++)
        acl_worklist_note_shape(self->work, lowered_source(self, job->node->outputs.items[i]),
                                acl_node_output(job->node, i));
    return true;
}

static bool reshape_lowered(acl_arena *arena, const acl_reshaper *self)
{
    for (size_t i = self->first_given;
         (i = acl_worklist_next(self->work, i, self->task_count)) < self->task_count; i++)
        if (!do_lowered_task(arena, self, i))
            return false;
    return true;
}

/* ---- The steps ------------------------------------------------------------------------------- */

/* Aliasing may make a step of a node that nothing else has changed, or space its result's rows. */
static bool prepare_steps(acl_arena *arena, const acl_reshaper *self, bool is_whole,
                          const acl_reshaping *reshaping, const acl_plan *plan,
                          acl_kernels *kernels)
{
    acl_packing packing = {0};
    acl_prepare_context context = {arena, &plan->target,     reshaping->pool,
                                   NULL,  reshaping->device, &packing};
    *kernels = (acl_kernels){self->prepared};
    if (is_whole)
        memset(self->prepared, 0, self->graph.nodes.count * sizeof(acl_kernel));
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[i];
        const size_t index = self->step_tasks[step->id];
        if ((!is_whole && !kernels->of[step->id].algorithm) ||
            plan->memory.places[step->outputs.items[0]->id].row_stride > 0)
            acl_worklist_make_stale(self->work, index);
        if (!is_whole && !acl_worklist_is_stale(self->work, index)) {
            acl_count_scratch(&plan->memory, step, kernels);
            continue;
        }
        packing.entries = self->program->entries[step->id];
        context.compiled = self->kernels[step->id];
        kernels->of[step->id] = (acl_kernel){0};
        if ((step->backend->on_device && !context.device) ||
            !acl_prepare_step(&context, &plan->memory, step, kernels) || packing.has_missed)
            return false;
    }
    return true;
}

bool acl_reshape(acl_arena *arena, acl_reshaper *reshaper, const acl_reshaping *reshaping,
                 acl_plan *plan, acl_kernels *kernels)
{
    const bool is_whole = acl_worklist_begin(reshaper->work);
    if (is_whole)
        acl_arena_reset(reshaper->lasting);
    acl_arena *results = is_whole ? reshaper->lasting : arena;
    for (size_t i = 0; i < reshaper->all_twins.count; i++)
        reshaper->all_twins.items[i]->count = 0;
    plan->checked = &reshaper->checked;
    plan->graph = &reshaper->graph;
    if (!reshape_checked(results, reshaper, reshaping) || !reshape_lowered(results, reshaper) ||
        !acl_plan_steps(arena, plan, NULL) ||
        !prepare_steps(results, reshaper, is_whole, reshaping, plan, kernels))
        return false;
    acl_worklist_end(reshaper->work);
    return true;
}
