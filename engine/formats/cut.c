/* Finds values by the names that users know, and cuts a source graph down to what some need. */

#include <string.h>

#include "formats/edits.h"
#include "graph/result_keys.h"

/* ---- Values by name -------------------------------------------------------------------------- */

typedef struct search {
    const acl_graph *graph;
    const char *name, *purpose;
    acl_report *report;
} search;

static const acl_output *output_named(const acl_output *outputs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(outputs[i].name, name) == 0)
            return &outputs[i];
    return NULL;
}

static acl_value *value_named(const acl_graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->values.count; i++)
        if (strcmp(graph->values.items[i]->name, name) == 0)
            return graph->values.items[i];
    return NULL;
}

/* The first from `start` on. */
static const acl_alias *alias_named(const acl_graph *graph, size_t start, const char *name)
{
    for (size_t i = start; i < graph->aliases.count; i++)
        if (strcmp(graph->aliases.items[i].name, name) == 0)
            return &graph->aliases.items[i];
    return NULL;
}

static acl_value *refuse(const search *self, const char *reason)
{
    acl_report_error(self->report, (acl_location){.source = self->graph->source},
                     "there is no value '%s' %s%s", self->name, self->purpose, reason);
    return NULL;
}

/* A checked value has the name of the source's, which is unique. */
static acl_value *follow(const search *self, const acl_alias *alias)
{
    const acl_graph *graph = self->graph;
    if (alias_named(graph, (size_t)(alias - graph->aliases.items) + 1, alias->name))
        return refuse(self, ": the file has several tensors of that name; acl-check lists names "
                            "that differ");
    if (!alias->value)
        return refuse(self, ": the file's tensor is unused, or was folded into a quantised "
                            "operator, made an attribute or rearranged; take one before or after "
                            "it, such as a quantised result");
    acl_value *value = value_named(graph, alias->value->name);
    return value ? value : refuse(self, ": its branch is not taken");
}

static acl_value *refuse_unknown(const search *self)
{
    const acl_graph *graph = self->graph;
    acl_speller speller = {self->name};
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_output *output = &graph->outputs.items[i];
        acl_speller_offer(&speller, output->name);
        for (size_t k = 0; k < output->aliases.count; k++)
            acl_speller_offer(&speller, output->aliases.items[k]);
    }
    for (size_t i = 0; i < graph->aliases.count; i++)
        if (graph->aliases.items[i].value)
            acl_speller_offer(&speller, graph->aliases.items[i].name);
    for (size_t i = 0; i < graph->values.count; i++)
        acl_speller_offer(&speller, graph->values.items[i]->name);
    return refuse(self,
                  speller.best ? acl_speller_hint(&speller).text : "; acl-check lists the names");
}

/* Every node bears the name of one of its results. */
acl_value *acl_find_value(const acl_graph *graph, const char *name, const char *purpose,
                          acl_report *report)
{
    const search self = {graph, name, purpose, report};
    const acl_alias *alias = alias_named(graph, 0, name);
    if (alias)
        return follow(&self, alias);
    acl_value *value = value_named(graph, name);
    const size_t input = value ? SIZE_MAX : acl_graph_find_input(graph, name);
    if (input != SIZE_MAX)
        return graph->inputs.items[input].value;
    return value ? value : refuse_unknown(&self);
}

const acl_output *acl_output_called(const acl_graph *graph, const char *name)
{
    const size_t index = acl_graph_find_output(graph, name);
    const acl_output *output = index == SIZE_MAX ? NULL : &graph->outputs.items[index];
    const bool is_hidden = output && strcmp(output->name, name) != 0 &&
                           (alias_named(graph, 0, name) || value_named(graph, name));
    return is_hidden ? NULL : output;
}

static bool is_outermost(const acl_graph *graph, const acl_value *value)
{
    const acl_node *node = value->producer;
    return value->kind != ACL_RESULT ||
           (node && node->id < graph->nodes.count && graph->nodes.items[node->id] == node);
}

acl_value *acl_find_outer_value(const acl_graph *source, const char *name, const char *purpose,
                                acl_report *report)
{
    const acl_output *output = acl_output_called(source, name);
    acl_value *value = output ? output->value : acl_find_value(source, name, purpose, report);
    if (!value || is_outermost(source, value))
        return value;
    return refuse(&(search){source, name, purpose, report},
                  ": it is inside a branch or a loop; take a result of that node");
}

/* ---- The lists of inputs and outputs --------------------------------------------------------- */

/* A spec names the other outputs that it reads by their indices. NULL if one of them has gone. */
static const acl_result_spec *renumbered(const acl_graph *graph, const acl_result_spec *spec,
                                         acl_output_list outputs)
{
    acl_result_spec *copy = acl_duplicate(graph->arena, spec, 1, sizeof *spec);
    for (const acl_key_row *row = acl_result_keys(spec->kind); row->name; row++) {
        acl_key_value *key = &copy->keys[row->key];
        if (row->form != ACL_FORM_OUTPUT || !key->given)
            continue;
        const acl_output *other =
            output_named(outputs.items, outputs.count, graph->outputs.items[key->choice].name);
        if (!other)
            return NULL;
        key->choice = (size_t)(other - outputs.items);
    }
    return copy;
}

void acl_set_outputs(acl_graph *source, acl_output_list outputs)
{
    for (size_t i = 0; i < outputs.count; i++) {
        acl_presentation *shown = &outputs.items[i].presentation;
        if (shown->spec && !(shown->spec = renumbered(source, shown->spec, outputs)))
            *shown = (acl_presentation){0};
    }
    source->outputs.items = outputs.items;
    source->outputs.count = source->outputs.capacity = outputs.count;
}

static acl_input *input_that_names(const acl_graph *graph, const char *extent)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_declaration *declared = graph->inputs.items[i].value->declared;
        for (int axis = 0; axis < declared->desc.rank; axis++)
            if (declared->extent_names[axis] && strcmp(declared->extent_names[axis], extent) == 0)
                return &graph->inputs.items[i];
    }
    return NULL;
}

bool acl_inputs_name(const acl_graph *source, const char *extent)
{
    return input_that_names(source, extent);
}

void acl_unlist_input(acl_graph *source, size_t index)
{
    acl_input *inputs = source->inputs.items;
    const acl_input gone = inputs[index];
    memmove(inputs + index, inputs + index + 1, (--source->inputs.count - index) * sizeof *inputs);
    for (size_t i = 0; i < gone.defaults.count; i++) {
        const acl_dim *dim = &gone.defaults.items[i];
        acl_input *heir = input_that_names(source, dim->name);
        bool has_one = !heir;
        for (size_t k = 0; !has_one && k < heir->defaults.count; k++)
            has_one = strcmp(heir->defaults.items[k].name, dim->name) == 0;
        if (!has_one)
            ACL_PUSH(source->arena, heir->defaults, *dim);
    }
}

/* ---- Diagnostics that are held back ---------------------------------------------------------- */

acl_held_part acl_hold(const acl_held *held, const acl_graph *graph, acl_report **report)
{
    if (!held)
        return (acl_held_part){0};
    const acl_held_part part = {acl_report_in(graph->arena), *report, graph->values.count};
    *report = part.report;
    return part;
}

void acl_end_hold(acl_held *held, const acl_graph *graph, acl_held_part part, acl_report **report)
{
    if (!held)
        return;
    *report = part.outer;
    part.end = graph->values.count;
    if (acl_report_count(part.report) > 0 || acl_report_errors(part.report) > 0)
        ACL_PUSH(graph->arena, *held, part);
}

void acl_release(acl_held *held, acl_report *report)
{
    for (size_t i = 0; i < held->count; i++)
        acl_report_absorb(report, held->items[i].report);
    held->count = 0;
}

/* ---- What is needed -------------------------------------------------------------------------- */

typedef struct cutter {
    acl_graph *graph;
    acl_arena *scratch;
    bool *needed, *entered;   /* by the ids of values; a node is entered under its first result's */
    const acl_state **states; /* likewise */
    ACL_LIST(const acl_value *) pending;
    acl_map extents; /* the names that the needed nodes and states use */
    bool meets_error;
} cutter;

static void need(cutter *self, const acl_value *value)
{
    if (!value || self->needed[value->id])
        return;
    self->needed[value->id] = true;
    ACL_PUSH(self->scratch, self->pending, value);
}

static void need_extents(cutter *self, const char *const *names, size_t count)
{
    for (size_t i = 0; names && i < count; i++)
        if (names[i])
            acl_map_put(self->scratch, &self->extents, names[i], self);
}

static void need_declared(cutter *self, const acl_declaration *declared)
{
    if (!declared)
        return;
    need(self, declared->scales);
    need(self, declared->zero_points);
    need_extents(self, declared->extent_names, (size_t)declared->desc.rank);
}

static void need_branch(cutter *self, const acl_branch *branch)
{
    for (size_t i = 0; i < branch->parameters.count; i++)
        need(self, branch->parameters.items[i]);
    for (size_t i = 0; i < branch->nodes.count; i++)
        need(self, branch->nodes.items[i]->outputs.items[0]);
    for (size_t i = 0; i < branch->results.count; i++)
        need(self, branch->results.items[i]);
}

static void need_node(cutter *self, const acl_node *node)
{
    self->entered[node->outputs.items[0]->id] = true;
    self->meets_error |= node->broken;
    for (size_t i = 0; i < node->inputs.count; i++)
        need(self, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        need(self, node->outputs.items[i]);
    need_declared(self, node->out);
    for (size_t i = 0, count = node->op ? acl_op_attribute_count(node->op) : 0; i < count; i++) {
        const acl_setting *setting = &node->settings[i];
        need(self, setting->from);
        need_extents(self, setting->extent_names, setting->count);
        if (setting->branch)
            need_branch(self, setting->branch);
    }
}

static void follow_needs(cutter *self)
{
    while (self->pending.count > 0) {
        const acl_value *value = self->pending.items[--self->pending.count];
        const acl_state *state = self->states[value->id];
        self->meets_error |= value->broken;
        need_declared(self, value->declared);
        if (state) {
            need(self, state->next);
            need(self, state->initial);
        }
        if (value->producer && !self->entered[value->producer->outputs.items[0]->id])
            need_node(self, value->producer);
    }
}

/* An input may be needed for its shape alone: where no other gives an extent that is used. */
static void need_givers_of_extents(cutter *self)
{
    acl_map given = {0};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < self->graph->inputs.count; i++) {
            const acl_value *input = self->graph->inputs.items[i].value;
            const char *const *names = input->declared->extent_names;
            for (int axis = 0; round == 1 && axis < input->desc.rank; axis++)
                if (names[axis] && acl_map_get(&self->extents, names[axis]) &&
                    !acl_map_get(&given, names[axis]))
                    need(self, input);
            for (int axis = 0; self->needed[input->id] && axis < input->desc.rank; axis++)
                if (names[axis])
                    acl_map_put(self->scratch, &given, names[axis], self);
        }
    }
    follow_needs(self);
}

static void find_needs(cutter *self)
{
    const acl_graph *graph = self->graph;
    for (size_t i = 0; i < graph->states.count; i++)
        self->states[graph->states.items[i].value->id] = &graph->states.items[i];
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_result_spec *spec = graph->outputs.items[i].presentation.spec;
        need(self, graph->outputs.items[i].value);
        need(self, spec ? spec->keys[ACL_KEY_ANCHORS].constant : NULL);
    }
    follow_needs(self);
    need_givers_of_extents(self);
}

/* ---- Dropping the rest ----------------------------------------------------------------------- */

/* A sound constant does not count: it belongs to no node, though one is the first to read it. */
static bool is_part_needed(const cutter *self, const acl_held_part *part)
{
    for (size_t id = part->first; id < part->end; id++) {
        const acl_value *value = self->graph->values.items[id];
        if (self->needed[id] && (value->kind != ACL_CONSTANT || value->broken))
            return true;
    }
    return false;
}

/* A mistake is reported once, though several parts may share it. So if what is needed is broken and
 * has not said why, a part that is dropped has. */
static void release_what_counts(const cutter *self, acl_held *held, acl_report *report)
{
    for (size_t i = 0; i < held->count; i++)
        if (is_part_needed(self, &held->items[i]))
            acl_report_absorb(report, held->items[i].report);
    if (self->meets_error && acl_report_errors(report) == 0)
        acl_release(held, report);
    held->count = 0;
}

/* The tensors of dropped constants and layers would otherwise be warned of as unused. */
static void drop_weights(const cutter *self)
{
    acl_graph *graph = self->graph;
    acl_map values = {0};
    for (size_t i = 0; i < graph->values.count; i++) {
        acl_value *value = graph->values.items[i];
        acl_map_put(self->scratch, &values, value->name, value);
        if (value->producer && !acl_map_get(&values, value->producer->name))
            acl_map_put(self->scratch, &values, value->producer->name, value);
    }
    acl_weights *kept = ACL_NEW(graph->arena, acl_weights);
    kept->file = graph->weights->file;
    kept->tensors = ACL_NEW_ARRAY(graph->arena, acl_named_tensor, graph->weights->count);
    for (size_t i = 0; i < graph->weights->count; i++) {
        const char *name = graph->weights->tensors[i].name, *dot = strrchr(name, '.');
        const acl_value *own = acl_map_get(&values, name);
        const acl_value *layer =
            dot ? acl_map_get(&values, acl_copy_string(self->scratch, name, (size_t)(dot - name)))
                : NULL;
        if ((own || layer) && !(own && self->needed[own->id]) &&
            !(layer && self->needed[layer->id]))
            continue;
        kept->tensors[kept->count] = graph->weights->tensors[i];
        acl_map_put(graph->arena, &kept->by_name, name, &kept->tensors[kept->count++]);
    }
    graph->weights = kept;
}

/* Keeps the items of a list for which `condition` holds, in which `item` is the one in question. */
#define KEEP_IF(list, type, condition)                                                             \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t at = 0; at < (list).count; at++) {                                             \
            type const item = (list).items[at];                                                    \
            if (condition)                                                                         \
                (list).items[kept++] = item;                                                       \
        }                                                                                          \
        (list).count = kept;                                                                       \
    } while (0)

static void drop_the_rest(const cutter *self)
{
    acl_graph *graph = self->graph;
    const bool *needed = self->needed;
    if (graph->weights)
        drop_weights(self);
    for (size_t i = graph->inputs.count; i-- > 0;)
        if (!needed[graph->inputs.items[i].value->id])
            acl_unlist_input(graph, i);
    KEEP_IF(graph->states, acl_state, needed[item.value->id]);
    KEEP_IF(graph->aliases, acl_alias, !item.value || needed[item.value->id]);
    KEEP_IF(graph->nodes, acl_node *, needed[item->outputs.items[0]->id]);
    KEEP_IF(graph->values, acl_value *, needed[item->id]);
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->id = i;
    for (size_t i = 0; i < graph->values.count; i++)
        graph->values.items[i]->id = i;
}

static bool choose_outputs(acl_graph *graph, const acl_cut *cut, acl_report *report)
{
    acl_output_list outputs = {0};
    bool ok = true;
    for (size_t i = 0; i < cut->count; i++) {
        const char *name = cut->names[i];
        const acl_output *old = acl_output_called(graph, name);
        acl_value *value = acl_find_outer_value(graph, name, "to cut the model at", report);
        ok &= value != NULL;
        if (!value || (old && output_named(outputs.items, outputs.count, old->name)))
            continue;
        const acl_output added = {acl_format(graph->arena, "%s", name), value, value->where};
        ACL_PUSH(graph->arena, outputs, old ? *old : added);
    }
    acl_set_outputs(graph, outputs);
    return ok;
}

bool acl_cut_graph(acl_graph *source, const acl_cut *cut, acl_held *held, acl_report *report)
{
    if (!choose_outputs(source, cut, report))
        return false;
    acl_arena *scratch = acl_arena_child(source->arena);
    const size_t count = source->values.count;
    cutter self = {source, scratch, ACL_NEW_ARRAY(scratch, bool, count),
                   ACL_NEW_ARRAY(scratch, bool, count),
                   ACL_NEW_ARRAY(scratch, const acl_state *, count)};
    find_needs(&self);
    release_what_counts(&self, held, report);
    drop_the_rest(&self);
    acl_arena_destroy(scratch);
    return true;
}
