/* Turns inputs of a source graph into state, and into constants. */

#include "formats/edits.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/element.h"
#include "ops/registry.h"

static bool refuse_input(const acl_graph *graph, const char *name, const char *purpose,
                         acl_report *report)
{
    acl_speller speller = {name};
    acl_phrase names = {""};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const char *other = graph->inputs.items[i].value->name;
        acl_speller_offer(&speller, other);
        acl_phrase_append(&names, "%s'%s'", i ? ", " : "; it has ", other);
        for (size_t k = 0; k < graph->inputs.items[i].aliases.count; k++) {
            const char *alias = graph->inputs.items[i].aliases.items[k];
            acl_speller_offer(&speller, alias);
            acl_phrase_append(&names, " or '%s'", alias);
        }
    }
    return acl_report_error(report, (acl_location){.source = graph->source},
                            "there is no input '%s' %s%s", name, purpose,
                            speller.best ? acl_speller_hint(&speller).text : names.text);
}

/* ---- State ----------------------------------------------------------------------------------- */

/* The output's name, with its `*` standing for what the input's does; NULL if that is no match. */
static const char *partner_of(acl_arena *arena, const acl_tie *tie, const char *input)
{
    const char *part, *star = strchr(tie->output, '*');
    const ptrdiff_t length = acl_name_match(tie->input, input, &part);
    if (length < 0 || !star)
        return length < 0 ? NULL : tie->output;
    return acl_format(arena, "%.*s%.*s%s", (int)(star - tie->output), tie->output, (int)length,
                      part, star + 1);
}

/* The same by an input's own name, or if need be by the first of its aliases that matches. */
static const char *find_partner(const acl_graph *graph, const acl_tie *tie, size_t index,
                                bool by_alias)
{
    const acl_input *input = &graph->inputs.items[index];
    const char *output = partner_of(graph->arena, tie, input->value->name);
    for (size_t i = 0; by_alias && !output && i < input->aliases.count; i++)
        if (acl_graph_find_input(graph, input->aliases.items[i]) == index)
            output = partner_of(graph->arena, tie, input->aliases.items[i]);
    return output;
}

/* A model must give something, so if every output is taken by a state, they all stay. */
static void unlist_outputs(acl_graph *graph, const acl_map *taken)
{
    acl_output_list rest = {0};
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (!acl_map_get(taken, graph->outputs.items[i].name))
            ACL_PUSH(graph->arena, rest, graph->outputs.items[i]);
    if (rest.count > 0)
        acl_set_outputs(graph, rest);
}

static bool tie_one(acl_graph *graph, const acl_tie *tie, acl_map *taken, acl_report *report)
{
    bool ok = true, matches = false, by_alias = true;
    for (size_t i = 0; i < graph->inputs.count; i++)
        by_alias &= !find_partner(graph, tie, i, false);
    for (size_t i = 0; i < graph->inputs.count;) {
        acl_value *input = graph->inputs.items[i].value;
        const char *output = find_partner(graph, tie, i, by_alias);
        if (!output) {
            i++;
            continue;
        }
        const acl_phrase purpose = acl_phrase_of("for the state '%.160s' to take", input->name);
        const acl_state state = {
            input, NULL, acl_find_outer_value(graph, output, purpose.text, report), input->where};
        ok &= state.next != NULL;
        matches = true;
        ACL_PUSH(graph->arena, graph->states, state);
        const acl_output *listed = acl_output_called(graph, output);
        if (listed)
            acl_map_put(graph->arena, taken, listed->name, graph);
        acl_unlist_input(graph, i);
    }
    return matches ? ok : refuse_input(graph, tie->input, "to make state of", report);
}

bool acl_tie_states(acl_graph *source, const acl_tie *ties, size_t count, acl_report *report)
{
    acl_map taken = {0};
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok &= tie_one(source, &ties[i], &taken, report);
    if (count > 0)
        unlist_outputs(source, &taken);
    return ok;
}

/* ---- Named extents that a constant settles --------------------------------------------------- */

static const acl_declaration *settled(acl_arena *arena, const acl_declaration *declared,
                                      acl_dim dim)
{
    for (int axis = 0; declared && axis < declared->desc.rank; axis++) {
        if (!declared->extent_names[axis] || strcmp(declared->extent_names[axis], dim.name) != 0)
            continue;
        acl_declaration *copy = acl_duplicate(arena, declared, 1, sizeof *copy);
        copy->extent_names[axis] = NULL;
        copy->desc.shape[axis] = dim.extent;
        declared = copy;
    }
    return declared;
}

static void settle_setting(acl_arena *arena, acl_setting *setting, acl_dim dim)
{
    if (!setting->extent_names)
        return;
    int64_t *ints = acl_duplicate(arena, setting->ints, setting->count, sizeof *ints);
    const char **names = acl_duplicate(arena, setting->extent_names, setting->count, sizeof *names);
    for (size_t i = 0; i < setting->count; i++) {
        if (!names[i] || strcmp(names[i], dim.name) != 0)
            continue;
        names[i] = NULL;
        ints[i] = dim.extent;
    }
    setting->ints = ints;
    setting->extent_names = names;
}

static void settle_node(acl_node *node, acl_dim dim)
{
    node->out = settled(node->arena, node->out, dim);
    for (size_t i = 0; node->op && i < acl_op_attribute_count(node->op); i++)
        settle_setting(node->arena, &node->settings[i], dim);
}

/* Puts the size in the name's place throughout, but in the inputs that need not agree with it. */
static void settle_extent(acl_graph *graph, acl_dim dim)
{
    for (size_t i = 0; i < graph->values.count; i++) {
        acl_value *value = graph->values.items[i];
        if (value->producer && value == value->producer->outputs.items[0])
            settle_node(value->producer, dim);
        if (value->kind == ACL_INPUT && !value->declared->independent) {
            value->declared = settled(graph->arena, value->declared, dim);
            value->desc = value->declared->desc;
        }
    }
    for (size_t i = 0; i < graph->inputs.count && !acl_inputs_name(graph, dim.name); i++) {
        acl_input *input = &graph->inputs.items[i];
        for (size_t k = input->defaults.count; k-- > 0;)
            if (strcmp(input->defaults.items[k].name, dim.name) == 0)
                input->defaults.items[k] = input->defaults.items[--input->defaults.count];
    }
}

/* ---- Constants ------------------------------------------------------------------------------- */

typedef struct fixing {
    acl_graph *graph;
    const acl_named_tensor *given;
    acl_input input; /* no longer listed */
    acl_report *report;
} fixing;

/* Whether a number keeps its meaning in a type. Past 2^24 an f32 may have been rounded, and
 * past 2^53 an f64. */
static bool convert_element(const acl_named_tensor *given, int64_t index, acl_type type, void *data)
{
    const acl_type from = given->desc.type;
    const double real = acl_load(&(acl_desc){from}, given->data, index);
    if (acl_type_is_float(type)) {
        acl_store(&(acl_desc){type}, data, index, real);
        return !isfinite(real) || isfinite(acl_load(&(acl_desc){type}, data, index));
    }
    if (acl_type_is_float(from) &&
        !(real == rint(real) && fabs(real) < (from == ACL_F64 ? 0x1p53 : 0x1p24)))
        return false;
    const int64_t integer =
        acl_type_is_float(from) ? (int64_t)real : acl_load_integer(from, given->data, index);
    acl_store_integer(type, data, index, integer);
    return integer >= acl_type_lowest(type) && integer <= acl_type_highest(type);
}

static const void *convert(const fixing *self)
{
    const acl_named_tensor *given = self->given;
    const acl_value *input = self->input.value;
    const int64_t count = acl_desc_count(&given->desc);
    void *data = acl_allocate_buffer(self->graph->arena,
                                     (uint64_t)ACL_MAX(count, 1) * acl_type_size(input->desc.type));
    for (int64_t i = 0; i < count; i++) {
        if (convert_element(given, i, input->desc.type, data))
            continue;
        acl_report_error(self->report, input->where,
                         "input '%s' is %s, so it cannot be fixed at %.9g", input->name,
                         acl_encoding_phrase(&input->desc).text,
                         acl_load(&(acl_desc){given->desc.type}, given->data, i));
        return NULL;
    }
    return data;
}

/* The shape that the given elements take: their own, or for a flat list the input's, where that
 * has one free extent at most. */
static bool find_shape(const fixing *self, acl_desc *desc)
{
    const acl_declaration *declared = self->input.value->declared;
    const acl_desc *given = &self->given->desc;
    const char *const *names = declared->extent_names;
    const bool is_flat = given->rank <= 1 && given->rank != declared->desc.rank;
    acl_desc fixed = *desc = declared->desc;
    int free_axes = 0;
    for (int axis = 0; axis < desc->rank; axis++) {
        free_axes += names[axis] != NULL;
        fixed.shape[axis] = names[axis] ? 1 : fixed.shape[axis];
    }
    if (!acl_desc_fits(&fixed) || (is_flat && free_axes > 1))
        return false;
    const int64_t rest = acl_desc_count(given) / ACL_MAX(acl_desc_count(&fixed), 1);
    for (int axis = 0; axis < desc->rank; axis++) {
        if (!names[axis])
            continue;
        desc->shape[axis] = is_flat ? rest : given->shape[axis];
        for (int other = 0; other < axis && !declared->independent; other++)
            if (names[other] && strcmp(names[other], names[axis]) == 0)
                desc->shape[axis] = desc->shape[other];
    }
    return is_flat ? acl_desc_count(desc) == acl_desc_count(given) : acl_same_shape(desc, given);
}

static acl_declaration constant_declaration(const acl_declaration *input, const acl_desc *desc)
{
    return (acl_declaration){.where = input->where,
                             .has_type = true,
                             .has_shape = true,
                             .desc = *desc,
                             .scales = input->scales,
                             .zero_points = input->zero_points};
}

static bool fix_at_tensor(const fixing *self, const void *data)
{
    acl_graph *graph = self->graph;
    acl_value *value = self->input.value;
    const acl_declaration *declared = value->declared;
    acl_desc desc;
    if (!find_shape(self, &desc))
        return acl_report_error(
            self->report, value->where, "input '%s' is %s, so it cannot be fixed at the shape %s",
            value->name, acl_desc_phrase(&declared->desc).text,
            acl_phrase_ints(self->given->desc.shape, (size_t)self->given->desc.rank).text);
    const acl_declaration constant = constant_declaration(declared, &desc);
    value->kind = ACL_CONSTANT;
    value->declared = acl_duplicate(graph->arena, &constant, 1, sizeof constant);
    value->desc = desc;
    value->data = data;
    for (int axis = 0; axis < desc.rank; axis++) {
        const char *name = declared->extent_names[axis];
        if (name && !(declared->independent && acl_inputs_name(graph, name)))
            settle_extent(graph, (acl_dim){name, desc.shape[axis]});
    }
    return true;
}

static const char *unused_name(const acl_graph *graph, const char *wish)
{
    acl_names names = {0};
    acl_arena *brief = acl_arena_child(graph->arena);
    for (size_t i = 0; i < graph->values.count; i++)
        acl_names_reserve(brief, &names, graph->values.items[i]->name);
    const char *name = acl_format(graph->arena, "%s", acl_names_take(brief, &names, wish));
    acl_arena_destroy(brief);
    return name;
}

/* An extent that no other input gives takes its default. */
static bool settle_own_extent(const fixing *self, const char *name)
{
    for (size_t i = 0; i < self->input.defaults.count; i++) {
        if (strcmp(self->input.defaults.items[i].name, name) != 0)
            continue;
        settle_extent(self->graph, self->input.defaults.items[i]);
        return true;
    }
    const acl_value *value = self->input.value;
    return acl_report_error(self->report, value->where,
                            "input '%s' is %s, and no other input gives a size to '%s', so one "
                            "number cannot fill it; fix it at a whole tensor",
                            value->name, acl_desc_phrase(&value->desc).text, name);
}

/* One number fills the input, whose free extents go on following the other inputs. */
static bool fix_at_number(const fixing *self, const void *data)
{
    acl_graph *graph = self->graph;
    acl_value *value = self->input.value;
    const acl_declaration *declared = value->declared;
    const size_t rank = (size_t)declared->desc.rank;
    const acl_declaration number = constant_declaration(
        declared, &(acl_desc){.type = declared->desc.type, .quant = declared->desc.quant});
    const char *name = unused_name(graph, acl_format(graph->arena, "%s.value", value->name));

    acl_node *node = acl_node_create(graph, &acl_op_expand, value->name, value->where);
    acl_node_add_input(node, acl_graph_declare_constant(graph, name, &number, data));
    acl_node_set_ints(node, "shape", declared->desc.shape, rank);
    acl_node_setting(node, "shape")->extent_names = declared->extent_names;
    ACL_PUSH(graph->arena, node->outputs, value);
    value->kind = ACL_RESULT;
    value->producer = node;
    acl_graph_append(graph, node);
    memmove(graph->nodes.items + 1, graph->nodes.items, node->id * sizeof(acl_node *));
    graph->nodes.items[0] = node;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->id = i;

    bool ok = true;
    for (size_t axis = 0; ok && axis < rank; axis++)
        if (declared->extent_names[axis] && !acl_inputs_name(graph, declared->extent_names[axis]))
            ok = settle_own_extent(self, declared->extent_names[axis]);
    value->declared = NULL;
    return ok;
}

static bool has_one_element(const acl_desc *desc)
{
    for (int axis = 0; axis < desc->rank; axis++)
        if (desc->shape[axis] != 1)
            return false;
    return true;
}

bool acl_fix_input(acl_graph *source, const acl_named_tensor *tensor, acl_report *report)
{
    const size_t index = acl_graph_find_input(source, tensor->name);
    if (index == SIZE_MAX)
        return refuse_input(source, tensor->name, "to fix", report);
    const fixing self = {source, tensor, source->inputs.items[index], report};
    if (self.input.value->broken)
        return true;
    acl_unlist_input(source, index);
    const void *data = convert(&self);
    const bool fills = tensor->desc.rank == 0 && !has_one_element(&self.input.value->desc);
    return data && (fills ? fix_at_number(&self, data) : fix_at_tensor(&self, data));
}
