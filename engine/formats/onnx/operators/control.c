/* The ONNX operators that hold graphs: If, Loop, Scan and SequenceMap. */

#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "formats/onnx/table.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

/* ---- Branches -------------------------------------------------------------------------------- */

/* NULL, once refused, unless it has so many inputs and outputs. */
static const acl_onnx_graph *take_graph(acl_onnx_call *call, const char *name, size_t inputs,
                                        size_t outputs)
{
    const acl_onnx_attribute *attribute = acl_onnx_take(call, name);
    const acl_onnx_graph *graph = attribute ? attribute->graph : NULL;
    /* Old files list their initialisers as further inputs. */
    if (graph && graph->outputs.count == outputs && graph->inputs.count >= inputs &&
        graph->inputs.count <= inputs + graph->initialisers.count)
        return graph;
    acl_onnx_refuse(call, "'%s' must be a graph with %s and %s", name,
                    acl_count_phrase((int64_t)inputs, "input").text,
                    acl_count_phrase((int64_t)outputs, "output").text);
    return NULL;
}

static const char *take_name(acl_onnx_call *call, const char *separator, const char *part)
{
    acl_onnx_reader *reader = call->reader;
    return acl_names_take(
        reader->arena, &reader->names,
        acl_format(reader->arena, "%s%s%s", acl_onnx_name(call), separator, part));
}

/* The call's steps go into a new branch, until call->scope is set back to the scope's parent. */
static acl_onnx_scope *enter_branch(acl_onnx_call *call, const acl_onnx_graph *graph,
                                    const char *key)
{
    acl_onnx_scope *scope = ACL_NEW(call->reader->arena, acl_onnx_scope);
    *scope = (acl_onnx_scope){
        .parent = call->scope,
        .graph = graph,
        .branch = ACL_NEW(call->reader->arena, acl_branch),
        .opsets = call->scope->opsets,
        .arguments = call->scope->arguments,
    };
    scope->branch->name = take_name(call, "_", key);
    acl_onnx_define_initialisers(call->reader, scope);
    return call->scope = scope;
}

static void add_branch_result(acl_onnx_call *call, acl_branch *branch, acl_onnx_item *item)
{
    ACL_PUSH(call->reader->arena, branch->results, acl_onnx_value(call->reader, item, "constant"));
}

static void set_branch(acl_node *node, const char *key, const acl_branch *branch)
{
    acl_setting *setting = acl_node_setting(node, key);
    setting->given = true;
    setting->branch = branch;
}

void acl_onnx_if(acl_onnx_call *call)
{
    static const char *const arms[][2] = {{"then_branch", "then"}, {"else_branch", "else"}};
    const size_t count = call->source->outputs.count;
    bool *are_sequences = ACL_NEW_ARRAY(call->reader->arena, bool, count);
    for (size_t arm = 0; arm < ACL_COUNT(arms); arm++) {
        const acl_onnx_graph *graph = take_graph(call, arms[arm][0], 0, count);
        if (!graph)
            continue;
        acl_onnx_scope *scope = enter_branch(call, graph, arms[arm][1]);
        acl_onnx_read_nodes(call->reader, scope);
        for (size_t i = 0; i < count; i++) {
            acl_onnx_item *result = acl_onnx_output(call->reader, scope, i);
            are_sequences[i] |= result->is_sequence;
            add_branch_result(call, scope->branch, result);
        }
        call->scope = scope->parent;
        set_branch(call->node, arms[arm][1], scope->branch);
    }
    for (size_t i = 0; i < count; i++)
        acl_onnx_add_output(call, i)->is_sequence = are_sequences[i];
    acl_onnx_end(call);
}

/* ---- What all loops share -------------------------------------------------------------------- */

#define NONE SIZE_MAX

/* The body of a loop that has only steps of ours. */
static const acl_onnx_graph no_graph;

/* A value that a loop carries, or one that it stacks. */
typedef struct loop_value {
    acl_onnx_item *first; /* of a carried one */
    acl_onnx_item *next;  /* what an iteration gives */
    size_t output;        /* the call's output that the loop's result is, or NONE */
    acl_onnx_item *result;
} loop_value;

typedef struct loop {
    acl_onnx_call *call;
    acl_onnx_scope *scope;
    acl_onnx_item *index;
    acl_onnx_item *count, *condition, *next_condition;
    ACL_LIST(loop_value) values; /* the carried ones, and then the stacked ones */
} loop;

static acl_onnx_item *add_parameter(const loop *self, const char *part)
{
    acl_onnx_reader *reader = self->call->reader;
    acl_onnx_item *item = ACL_NEW(reader->arena, acl_onnx_item);
    item->name = take_name(self->call, ".", part);
    item->value = acl_graph_add_value(reader->graph, ACL_RESULT, item->name, reader->where);
    ACL_PUSH(reader->arena, self->scope->branch->parameters, item->value);
    return item;
}

static loop begin_loop(acl_onnx_call *call, const acl_onnx_graph *body, acl_onnx_item *count)
{
    loop self = {.call = call, .scope = enter_branch(call, body, "body"), .count = count};
    self.index = add_parameter(&self, "index");
    return self;
}

static void bind(const loop *self, size_t input, acl_onnx_item *item)
{
    acl_map_put(self->call->reader->arena, &self->scope->items,
                self->scope->graph->inputs.items[input].name, item);
}

static acl_onnx_item *body_output(const loop *self, size_t output)
{
    return acl_onnx_output(self->call->reader, self->scope, output);
}

/* Gives the parameter that stands for it in the body. */
static acl_onnx_item *carry(loop *self, acl_onnx_item *first, const char *wish, size_t output)
{
    ACL_PUSH(self->call->reader->arena, self->values, (loop_value){first, .output = output});
    acl_onnx_item *parameter = add_parameter(self, acl_name_is_plain(wish) ? wish : "carried");
    parameter->is_sequence = first->is_sequence;
    return parameter;
}

static void stack(loop *self, acl_onnx_item *next, size_t output)
{
    ACL_PUSH(self->call->reader->arena, self->values, (loop_value){.next = next, .output = output});
}

/* Leaves the body and adds the loop, unless that would give nothing. */
static void end_loop(loop *self)
{
    acl_onnx_call *call = self->call;
    acl_branch *body = self->scope->branch;
    for (size_t i = 0; i < self->values.count; i++)
        if (!self->values.items[i].next) /* a formula was refused */
            self->values.count = 0;
    if (self->condition)
        add_branch_result(call, body, self->next_condition);
    for (size_t i = 0; i < self->values.count; i++)
        add_branch_result(call, body, self->values.items[i].next);
    call->scope = self->scope->parent;
    call->node = NULL;
    if (self->values.count == 0)
        return;

    acl_onnx_begin_on(call, "loop", self->count);
    acl_onnx_add_operand(call, self->condition);
    set_branch(call->node, "body", body);
    for (size_t i = 0; i < self->values.count; i++) {
        loop_value *value = &self->values.items[i];
        if (value->first)
            acl_onnx_add_operand(call, value->first);
        value->result = value->output == NONE ? acl_onnx_add_step_result(call, call->node, "result")
                                              : acl_onnx_add_output(call, value->output);
        value->result->is_sequence = value->first && value->first->is_sequence;
    }
    acl_onnx_end(call);
}

/* Takes the inputs from `first` on, of which none may be skipped. */
static bool take_inputs(acl_onnx_call *call, size_t first)
{
    for (size_t i = first; i < call->source->inputs.count; i++)
        if (!acl_onnx_take_input(call, i))
            acl_onnx_refuse(call, "it lacks input %zu", i + 1);
    acl_onnx_name(call);
    call->node = NULL;
    return !call->refused;
}

/* For each name that an Identity of the graph defines, the name that it is a copy of. */
static acl_map find_copies(acl_arena *arena, const acl_onnx_graph *graph)
{
    acl_map originals = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_onnx_node *node = graph->nodes.items[i];
        if (strcmp(node->op_type, "Identity") != 0 || *node->domain || node->inputs.count != 1)
            continue;
        char *original = acl_map_get(&originals, node->inputs.items[0]);
        acl_map_put(arena, &originals, node->outputs.items[0],
                    original ? original : acl_format(arena, "%s", node->inputs.items[0]));
    }
    return originals;
}

/* Where a graph has its carried values among its inputs and its outputs. */
typedef struct carried_places {
    size_t count, input, output;
    bool are_outputs; /* whether the loop's results are the call's first outputs */
} carried_places;

/* Reads the body, whose other inputs are bound. A value that it only passes on is not carried: the
 * body reads the first one. Gives the index of each among the loop's values, or else NONE. */
static size_t *read_body(loop *self, carried_places places, acl_onnx_item *const *firsts)
{
    acl_arena *arena = self->call->reader->arena;
    const acl_onnx_graph *graph = self->scope->graph;
    const acl_map originals = find_copies(arena, graph);
    size_t *slots = ACL_NEW_ARRAY(arena, size_t, places.count);
    for (size_t i = 0; i < places.count; i++) {
        const char *name = graph->inputs.items[places.input + i].name;
        const char *next = graph->outputs.items[places.output + i];
        const char *original = acl_map_get(&originals, next);
        const bool changes = strcmp(original ? original : next, name) != 0;
        slots[i] = changes ? self->values.count : NONE;
        bind(self, places.input + i,
             changes ? carry(self, firsts[i], name, places.are_outputs ? i : NONE) : firsts[i]);
    }
    acl_onnx_read_nodes(self->call->reader, self->scope);
    for (size_t i = 0; i < places.count; i++)
        if (slots[i] != NONE)
            self->values.items[slots[i]].next = body_output(self, places.output + i);
    return slots;
}

/* ---- Loops of formulas ----------------------------------------------------------------------- */

struct acl_onnx_repetition {
    loop loop;
    const char *carried;
};

acl_onnx_repetition *acl_onnx_repeat(acl_onnx_call *call, const char *count, const char *carried)
{
    acl_onnx_item *times = acl_onnx_compute(call, count), *first = acl_onnx_compute(call, carried);
    if (call->refused)
        return NULL;
    acl_onnx_repetition *self = ACL_NEW(call->reader->arena, acl_onnx_repetition);
    *self = (acl_onnx_repetition){begin_loop(call, &no_graph, times), carried};
    acl_onnx_let(call, "index", self->loop.index);
    acl_onnx_let(call, carried, carry(&self->loop, first, carried, NONE));
    return self;
}

void acl_onnx_end_repeat(acl_onnx_repetition *repetition, const char *const *stacked, size_t count)
{
    if (!repetition)
        return;
    loop *self = &repetition->loop;
    self->values.items[0].next = acl_onnx_compute(self->call, repetition->carried);
    for (size_t i = 0; i < count; i++)
        stack(self, acl_onnx_compute(self->call, stacked[i]), NONE);
    end_loop(self);
    for (size_t i = 0; i < self->values.count; i++)
        acl_onnx_let(self->call, i == 0 ? repetition->carried : stacked[i - 1],
                     self->values.items[i].result);
}

/* ---- Loop ------------------------------------------------------------------------------------ */

static acl_onnx_item *constant_true(acl_onnx_call *call, int rank)
{
    static const bool yes = true;
    return acl_onnx_constant(call, (acl_desc){ACL_BOOL, rank, {rank}}, &yes);
}

/* PyTorch writes it as the cast of a constant. */
static bool is_always_true(acl_onnx_reader *reader, acl_onnx_item *item)
{
    if (acl_onnx_is_constant(reader, item))
        return item->desc.type == ACL_BOOL && acl_desc_count(&item->desc) == 1 &&
               acl_load(&item->desc, item->data, 0) != 0;
    const acl_node *cast = item->value ? item->value->producer : NULL;
    if (!cast || cast->op != &acl_op_cast || !acl_node_has(cast, "to") ||
        !acl_node_says(cast, "to", "bool"))
        return false;
    const acl_value *x = acl_node_value(cast, 0);
    return x->data && acl_desc_count(&x->desc) == 1 && acl_load(&x->desc, x->data, 0) != 0;
}

void acl_onnx_loop(acl_onnx_call *call)
{
    enum { COUNT, CONDITION, CARRIED };
    const size_t carried = ACL_MAX(call->source->inputs.count, (size_t)CARRIED) - CARRIED;
    const size_t outputs = ACL_MAX(call->source->outputs.count, carried);
    acl_onnx_item *count = acl_onnx_take_input(call, COUNT);
    acl_onnx_item *condition = acl_onnx_take_input(call, CONDITION);
    const acl_onnx_graph *body = take_graph(call, "body", CARRIED + carried, 1 + outputs);
    if (call->source->outputs.count < carried)
        acl_onnx_refuse(call, "it has fewer outputs than the %zu values that it carries", carried);
    if (!take_inputs(call, CARRIED) || !body)
        return;

    /* A body may declare these two as vectors of one element. */
    loop self = begin_loop(call, body, count);
    const bool is_vector = body->inputs.items[COUNT].shape.count == 1;
    bind(&self, COUNT, is_vector ? acl_onnx_unsqueezed(call, self.index, 0) : self.index);
    bind(&self, CONDITION, constant_true(call, body->inputs.items[CONDITION].shape.count == 1));
    acl_onnx_item *const *firsts = carried > 0 ? &call->inputs[CARRIED] : NULL;
    const size_t *slots = read_body(&self, (carried_places){carried, CARRIED, 1, true}, firsts);

    self.next_condition = body_output(&self, 0);
    if (!is_always_true(call->reader, self.next_condition) ||
        (condition && !is_always_true(call->reader, condition)))
        self.condition = condition ? condition : constant_true(call, 0);
    for (size_t i = carried; i < outputs; i++)
        stack(&self, body_output(&self, 1 + i), i);
    end_loop(&self);
    for (size_t i = 0; i < carried; i++)
        if (slots[i] == NONE)
            acl_onnx_give(call, i, firsts[i]);
}

/* ---- Scan ------------------------------------------------------------------------------------ */

typedef struct scan {
    const acl_onnx_graph *body;
    size_t states, inputs, outputs; /* the last two count those that are scanned */
    acl_ints input_axes, input_directions, output_axes, output_directions;
} scan;

static acl_ints take_list(acl_onnx_call *call, const char *name, size_t count, int64_t least,
                          int64_t most)
{
    const acl_ints list = acl_onnx_take_ints(call, name);
    bool suits = list.count == 0 || list.count == count;
    for (size_t i = 0; i < list.count; i++)
        suits &= list.items[i] >= least && list.items[i] <= most;
    if (!suits)
        acl_onnx_refuse(call, "'%s' must hold %s from %" PRId64 " to %" PRId64, name,
                        acl_count_phrase((int64_t)count, "number").text, least, most);
    return list;
}

static int64_t entry(acl_ints list, size_t index)
{
    return index < list.count ? list.items[index] : 0;
}

/* The longest, so that a shorter one is an error and not the cause of a result that is cut off. */
static acl_onnx_item *longer(acl_onnx_call *call, acl_onnx_item *so_far, acl_onnx_item *length)
{
    return so_far ? acl_onnx_step(call, "max", so_far, length) : length;
}

static acl_onnx_item *with_first_axis_at(acl_onnx_call *call, acl_onnx_item *x, int64_t axis)
{
    acl_onnx_let(call, "x", x);
    acl_onnx_let_int(call, "axis", axis);
    return acl_onnx_compute(call, "others = iota(rank(x))[1:]; place = axis_of(x, axis);"
                                  "transpose(x, [others[:place], 0, others[place:]])");
}

/* The last states, and then the outputs, for the first states and then the inputs. */
static acl_onnx_item **scanned(acl_onnx_call *call, const scan *how, acl_onnx_item *const *given)
{
    acl_onnx_item *const *inputs = given + how->states;
    acl_onnx_item *count = NULL;
    for (size_t i = 0; i < how->inputs; i++)
        count = longer(call, count, acl_onnx_extent_of(call, inputs[i], entry(how->input_axes, i)));

    loop self = begin_loop(call, how->body, count);
    for (size_t i = 0; i < how->inputs; i++) {
        acl_onnx_item *index = self.index;
        if (entry(how->input_directions, i))
            index = acl_onnx_step(call, "sub", acl_onnx_integer(call, -1, 0), index);
        bind(&self, how->states + i,
             acl_onnx_gathered(call, inputs[i], index, entry(how->input_axes, i)));
    }
    const size_t *slots = read_body(&self, (carried_places){how->states}, given);
    const size_t first_stacked = self.values.count;
    for (size_t i = 0; i < how->outputs; i++)
        stack(&self, body_output(&self, how->states + i), NONE);
    end_loop(&self);

    acl_onnx_item **results =
        ACL_NEW_ARRAY(call->reader->arena, acl_onnx_item *, how->states + how->outputs);
    for (size_t i = 0; i < how->states; i++)
        results[i] = slots[i] == NONE ? given[i] : self.values.items[slots[i]].result;
    for (size_t i = 0; i < how->outputs; i++) {
        acl_onnx_item *output = self.values.items[first_stacked + i].result;
        if (entry(how->output_directions, i))
            output = acl_onnx_sliced(call, output, -1, INT64_MIN, -1);
        if (entry(how->output_axes, i) != 0)
            output = with_first_axis_at(call, output, entry(how->output_axes, i));
        results[how->states + i] = output;
    }
    return results;
}

/* In opset 8 everything has a batch axis first, and each item is scanned alone. With
 * `lengths` it is scanned only so far, and the rest of its outputs is zeros. */
static void scan_each_item(acl_onnx_call *call, const scan *how, acl_onnx_item *lengths,
                           acl_onnx_item *const *given)
{
    const size_t count = how->states + how->inputs;
    acl_onnx_item *batch = NULL;
    for (size_t i = 0; i < count; i++)
        batch = longer(call, batch, acl_onnx_extent_of(call, given[i], 0));
    loop self = begin_loop(call, &no_graph, batch);
    acl_onnx_item **items = ACL_NEW_ARRAY(call->reader->arena, acl_onnx_item *, count);
    acl_onnx_let(call, "lengths", lengths);
    acl_onnx_let(call, "index", self.index);
    for (size_t i = 0; i < count; i++) {
        acl_onnx_let(call, "x", items[i] = acl_onnx_gathered(call, given[i], self.index, 0));
        if (lengths && i >= how->states)
            items[i] = acl_onnx_compute(call, "room = shape(x)[0]; x[iota(lengths[index])]");
    }
    acl_onnx_item **results = scanned(call, how, items);
    for (size_t i = 0; i < how->states + how->outputs; i++) {
        acl_onnx_let(call, "y", results[i]);
        if (lengths && i >= how->states)
            results[i] = acl_onnx_compute(call, "pad(y, pads: [0, room - shape(y)[0]], axes: 0)");
        stack(&self, results[i], i);
    }
    end_loop(&self);
}

void acl_onnx_scan(acl_onnx_call *call)
{
    const bool has_batch = call->opset < 9; /* and a first input with the lengths */
    const size_t given = ACL_MAX(call->source->inputs.count, (size_t)has_batch) - has_batch;
    const size_t results = call->source->outputs.count;
    const int64_t inputs = acl_onnx_take_int(call, "num_scan_inputs", 0);
    scan how = {take_graph(call, "body", given, results)};
    if (inputs < 1 || (uint64_t)inputs > given || given - (size_t)inputs > results) {
        acl_onnx_refuse(call, "'num_scan_inputs' is %" PRId64 ", which does not suit its %s and %s",
                        inputs, acl_count_phrase((int64_t)given, "input").text,
                        acl_count_phrase((int64_t)results, "output").text);
    } else {
        how.inputs = (size_t)inputs;
        how.states = given - how.inputs;
        how.outputs = results - how.states;
    }
    how.input_directions =
        take_list(call, has_batch ? "directions" : "scan_input_directions", how.inputs, 0, 1);
    if (!has_batch) {
        const int64_t least = -ACL_MAX_RANK, most = ACL_MAX_RANK - 1;
        how.input_axes = take_list(call, "scan_input_axes", how.inputs, least, most);
        how.output_axes = take_list(call, "scan_output_axes", how.outputs, least, most);
        how.output_directions = take_list(call, "scan_output_directions", how.outputs, 0, 1);
    }
    if (!take_inputs(call, has_batch) || !how.body)
        return;

    if (has_batch) {
        scan_each_item(call, &how, acl_onnx_take_input(call, 0), call->inputs + 1);
        return;
    }
    acl_onnx_item **items = scanned(call, &how, call->inputs);
    for (size_t i = 0; i < results; i++)
        acl_onnx_give(call, i, items[i]);
}

/* ---- SequenceMap ----------------------------------------------------------------------------- */

void acl_onnx_sequence_map(acl_onnx_call *call)
{
    const size_t inputs = call->source->inputs.count, outputs = call->source->outputs.count;
    const acl_onnx_graph *body = take_graph(call, "body", inputs, outputs);
    if (!take_inputs(call, 0) || !body)
        return;
    acl_onnx_item *count = NULL;
    for (size_t i = 0; i < inputs; i++)
        if (call->inputs[i]->is_sequence || i == 0)
            count = longer(call, count, acl_onnx_length_of(call, call->inputs[i]));
    acl_onnx_begin(call, "sequence");
    acl_onnx_item *empty = acl_onnx_end_step(call);
    empty->is_sequence = true;

    loop self = begin_loop(call, body, count);
    for (size_t i = 0; i < inputs; i++) {
        acl_onnx_item *input = call->inputs[i];
        bind(&self, i, input->is_sequence ? acl_onnx_part_of(call, input, self.index) : input);
    }
    acl_onnx_read_nodes(call->reader, self.scope);
    for (size_t i = 0; i < outputs; i++) {
        acl_onnx_item *so_far = carry(&self, empty, "parts", i);
        self.values.items[i].next =
            acl_onnx_step(call, "sequence_insert", so_far, body_output(&self, i));
    }
    end_loop(&self);
}
