/* TFLite's fused layers with state: LSTM, RNN and SVDF, in f32. Each direction of a recurrent layer
 * becomes one node or, if our operators lack something that it has, a loop over its steps. */

#include <inttypes.h>

#include "formats/tflite/reader.h"

/* ---- State ----------------------------------------------------------------------------------- */

typedef struct state {
    acl_tflite_tensor *given;      /* the input, or NULL */
    acl_tflite_variable *variable; /* NULL unless that is a variable tensor */
} state;

static acl_tflite_tensor *as_stored(acl_tflite_tensor *x)
{
    return x->quantised ? x->quantised : x;
}

/* What a run starts from, as [batch, width]; NULL for zeros. LiteRT keeps a variable tensor from
 * one run to the next, and from one layer to another. */
static acl_tflite_tensor *load(acl_tflite_call *call, state *self, const char *name, int64_t width,
                               int batch_axis)
{
    acl_tflite_reader *reader = call->reader;
    const acl_tflite_tensor *stored = self->given ? as_stored(self->given) : NULL;
    if (!stored || !stored->is_state || stored->value)
        return self->given;
    self->variable = acl_tflite_variable_of(
        reader, acl_format(reader->arena, "%zu/%zu", stored->subgraph, stored->index),
        acl_format(reader->arena, "%s/%s", call->name, name));
    self->variable->follows_batch = as_stored(call->in[0])->free_axes >> batch_axis & 1 &&
                                    acl_inputs_name(reader->graph, "batch");
    width = ACL_MAX(width, 1);
    const acl_desc desc = {ACL_F32, 2, {acl_desc_count(&stored->desc) / width, width}};
    return acl_tflite_describe(call, self->variable, &desc)
               ? acl_tflite_current(reader, call->scope->frame, self->variable)
               : NULL;
}

static void keep(acl_tflite_call *call, const state *self, acl_tflite_tensor *next)
{
    if (self->variable)
        acl_tflite_assign(call, self->variable, next);
}

/* NULL unless the file has it quantised. */
static const acl_desc *encoding_of(const state *self)
{
    const acl_desc *desc = self->given ? &as_stored(self->given)->desc : NULL;
    return desc && desc->quant.count == 1 ? desc : NULL;
}

/* ---- One direction of a recurrent layer ------------------------------------------------------ */

/* An RNN has only a candidate. An LSTM's input gate may be absent, and is then 1 less the next. */
enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };
enum { HIDDEN, CELL };

/* All that is absent or empty in the file is NULL. */
typedef struct gate {
    acl_tflite_tensor *weight, *recurrence, *bias, *auxiliary, *peephole, *norm;
    acl_tflite_tensor *from_x; /* what the weights give, for all steps */
} gate;

typedef struct pass {
    acl_tflite_tensor *x, *auxiliary;
    gate gates[GATES];
    acl_tflite_tensor *projection, *projection_bias;
    state states[2];
    int activation;
    bool is_lstm, time_major, backwards;
    bool is_one_step; /* x has no axis of steps */
} pass;

static bool is_coupled(const pass *how)
{
    return !how->gates[INPUT_GATE].weight;
}

static bool uses(const pass *how, int which)
{
    return how->is_lstm ? which != INPUT_GATE || !is_coupled(how) : which == CANDIDATE;
}

enum { LSTM_ACTIVATION, CELL_CLIP, PROJECTION_CLIP };

/* A quantised cell also saturates. 0 if there is no bound. */
static float cell_bound(acl_tflite_call *call, const pass *how)
{
    const float asked = acl_flat_float(call->options, CELL_CLIP);
    const acl_desc *cell = encoding_of(&how->states[CELL]);
    if (!cell)
        return asked;
    const float most = cell->quant.scales[0] * (float)acl_type_highest(cell->type);
    return asked > 0 && asked < most ? asked : most;
}

/* ---- As one node ----------------------------------------------------------------------------- */

static bool suits_our_operators(const pass *how)
{
    bool suits = !how->projection &&
                 (how->activation == ACL_TFLITE_RELU || how->activation == ACL_TFLITE_TANH);
    for (int i = 0; i < GATES; i++) {
        const gate *one = &how->gates[i];
        if (uses(how, i))
            suits &= one->recurrence->desc.rank != 1 && !one->norm && !one->auxiliary &&
                     (i == CANDIDATE || !one->peephole == !how->gates[FORGET_GATE].peephole);
    }
    return suits;
}

/* Joins one part of each gate in our order, in which peepholes end before the candidate. 1 less the
 * forget gate is that gate of the negated sum. */
static acl_tflite_tensor *join_gates(acl_tflite_call *call, const pass *how,
                                     acl_tflite_tensor *const parts[GATES])
{
    if (!how->is_lstm)
        return acl_tflite_unsqueeze(call, parts[CANDIDATE], 0);
    if (!parts[FORGET_GATE])
        return NULL;
    acl_tflite_tensor *first =
        is_coupled(how) ? ACL_TFLITE_OP(call, "neg", parts[FORGET_GATE]) : parts[INPUT_GATE];
    acl_tflite_tensor *joined = ACL_TFLITE_OP(call, "concat", first, parts[OUTPUT_GATE],
                                              parts[FORGET_GATE], parts[CANDIDATE]);
    return acl_tflite_unsqueeze(call, acl_tflite_with(joined, "axis", 0), 0);
}

#define JOINED(call, how, part)                                                                    \
    join_gates(call, how,                                                                          \
               (acl_tflite_tensor *[]){(how)->gates[0].part, (how)->gates[1].part,                 \
                                       (how)->gates[2].part, (how)->gates[3].part})

static acl_tflite_tensor *as_node(acl_tflite_call *call, const pass *how, acl_tflite_tensor **first)
{
    const int direction_axis = how->time_major ? 0 : 1;
    acl_tflite_tensor *x = how->is_one_step ? acl_tflite_unsqueeze(call, how->x, 0) : how->x;
    acl_tflite_tensor *weight = JOINED(call, how, weight),
                      *recurrence = JOINED(call, how, recurrence);
    acl_tflite_tensor *bias = JOINED(call, how, bias);
    acl_tflite_tensor *zeros = acl_tflite_expand(call, acl_tflite_scalar(call, ACL_F32, 0),
                                                 ACL_TFLITE_OP(call, "shape", bias));
    bias = acl_tflite_join(call, bias, zeros, 1); /* TFLite has no bias of the recurrence */
    acl_tflite_tensor *peepholes = how->is_lstm ? JOINED(call, how, peephole) : NULL;
    for (int i = HIDDEN; i <= CELL; i++)
        first[i] = first[i] ? acl_tflite_unsqueeze(call, first[i], direction_axis) : NULL;
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, how->is_lstm ? "lstm" : "rnn", x, weight, recurrence,
                                         bias, NULL, first[HIDDEN], first[CELL], peepholes);
    acl_import_word(y->node, "cell_activation", acl_tflite_activations[how->activation]);
    if (how->is_lstm)
        acl_import_word(y->node, "output_activation", acl_tflite_activations[how->activation]);
    if (how->is_lstm && cell_bound(call, how) > 0)
        acl_node_set_float(y->node, "cell_clip", cell_bound(call, how));
    acl_import_word(y->node, "direction", how->backwards ? "reverse" : "forward");
    acl_tflite_with(y, "batch_first", !how->time_major);

    const size_t count = how->states[CELL].variable ? 2 : how->states[HIDDEN].variable != NULL;
    acl_tflite_tensor **results = acl_tflite_results(call, y, 1 + count, false);
    for (size_t i = 0; i < count; i++)
        keep(call, &how->states[i], acl_tflite_squeeze(call, results[1 + i], direction_axis));
    y = acl_tflite_squeeze(call, y, 1 + direction_axis);
    return how->is_one_step ? acl_tflite_squeeze(call, y, 0) : y;
}

/* ---- Step by step ---------------------------------------------------------------------------- */

static acl_tflite_tensor *dense(acl_tflite_call *call, acl_tflite_tensor *x,
                                acl_tflite_tensor *weight, acl_tflite_tensor *bias)
{
    return acl_tflite_with(ACL_TFLITE_OP(call, "fully_connected", x, weight, bias), "bias",
                           bias != NULL);
}

static acl_tflite_tensor *bounded(acl_tflite_call *call, acl_tflite_tensor *x, float bound)
{
    return bound > 0 ? acl_tflite_clip(call, x, -bound, bound) : x;
}

/* A recurrence that is a vector is a diagonal. With a norm, the bias comes after it. */
static acl_tflite_tensor *gate_at(acl_tflite_call *call, const pass *how, int which,
                                  acl_tflite_tensor *index, acl_tflite_tensor *const *states)
{
    const gate *self = &how->gates[which];
    acl_tflite_tensor *sum =
        index ? ACL_TFLITE_OP(call, "gather", self->from_x, index) : self->from_x;
    acl_tflite_settle(call, sum);
    sum = ACL_TFLITE_OP(call, "add", sum,
                        self->recurrence->desc.rank == 1
                            ? ACL_TFLITE_OP(call, "mul", states[HIDDEN], self->recurrence)
                            : dense(call, states[HIDDEN], self->recurrence, NULL));
    if (self->peephole)
        sum = ACL_TFLITE_OP(call, "add", sum,
                            ACL_TFLITE_OP(call, "mul", states[CELL], self->peephole));
    if (self->norm) {
        sum = ACL_TFLITE_OP(call, "layer_norm", sum, self->norm, self->bias);
        acl_import_float(sum->node, "epsilon", 1e-8F);
    }
    return which == CANDIDATE ? acl_tflite_activate(call, sum, how->activation)
                              : ACL_TFLITE_OP(call, "sigmoid", sum);
}

/* A quantised result saturates. */
static acl_tflite_tensor *project(acl_tflite_call *call, const pass *how, acl_tflite_tensor *x)
{
    const acl_desc *stored = encoding_of(&how->states[HIDDEN]);
    x = dense(call, x, how->projection, how->projection_bias);
    x = bounded(call, x, acl_flat_float(call->options, PROJECTION_CLIP));
    if (!stored)
        return x;
    const double scale = stored->quant.scales[0], zero = stored->quant.zero_points[0];
    return acl_tflite_clip(call, x, scale * ((double)acl_type_lowest(stored->type) - zero),
                           scale * ((double)acl_type_highest(stored->type) - zero));
}

static void take_step(acl_tflite_call *call, acl_tflite_tensor *index, acl_tflite_tensor **states,
                      const void *context)
{
    const pass *how = context;
    acl_tflite_tensor *candidate = gate_at(call, how, CANDIDATE, index, states);
    if (!how->is_lstm) {
        states[HIDDEN] = candidate;
        return;
    }
    acl_tflite_tensor *forget = gate_at(call, how, FORGET_GATE, index, states);
    acl_tflite_tensor *input =
        is_coupled(how) ? ACL_TFLITE_OP(call, "sub", acl_tflite_scalar(call, ACL_F32, 1), forget)
                        : gate_at(call, how, INPUT_GATE, index, states);
    acl_tflite_tensor *kept = ACL_TFLITE_OP(call, "mul", forget, states[CELL]);
    kept = ACL_TFLITE_OP(call, "add", kept, ACL_TFLITE_OP(call, "mul", input, candidate));
    states[CELL] = bounded(call, kept, cell_bound(call, how));
    acl_tflite_tensor *output = gate_at(call, how, OUTPUT_GATE, index, states);
    output = ACL_TFLITE_OP(call, "mul", output,
                           acl_tflite_activate(call, states[CELL], how->activation));
    states[HIDDEN] = how->projection ? project(call, how, output) : output;
}

/* With the steps first, in the order in which they are taken; or `back` from that. */
static acl_tflite_tensor *in_order(acl_tflite_call *call, const pass *how, acl_tflite_tensor *x,
                                   bool back)
{
    if (!how->time_major)
        x = acl_tflite_transpose(call, x, (int64_t[]){1, 0, 2}, 3);
    const int axis = back && !how->time_major;
    return how->backwards ? acl_tflite_cut_every(call, x, axis, -1, INT64_MIN, -1) : x;
}

static acl_tflite_tensor *as_steps(acl_tflite_call *call, pass *how, acl_tflite_tensor **states)
{
    const size_t count = how->is_lstm ? 2 : 1;
    if (!states[HIDDEN] || !states[count - 1])
        return acl_tflite_refuse(call, "it lacks its state");
    acl_tflite_tensor *x = in_order(call, how, how->x, false), *y;
    acl_tflite_tensor *auxiliary =
        how->auxiliary ? in_order(call, how, how->auxiliary, false) : NULL;
    for (int i = 0; i < GATES; i++) {
        gate *self = &how->gates[i];
        if (!uses(how, i))
            continue;
        self->from_x = dense(call, x, self->weight, self->norm ? NULL : self->bias);
        if (self->auxiliary)
            self->from_x = ACL_TFLITE_OP(call, "add", self->from_x,
                                         dense(call, auxiliary, self->auxiliary, NULL));
        acl_tflite_settle(call, self->from_x);
    }
    if (how->is_one_step) {
        take_step(call, NULL, states, how);
        y = states[HIDDEN];
    } else {
        states =
            acl_tflite_scan(call, acl_tflite_extent(call, x, 0), states, count, take_step, how);
        y = in_order(call, how, states[count], true);
    }
    for (size_t i = 0; i < count; i++)
        keep(call, &how->states[i], states[i]);
    return y;
}

static acl_tflite_tensor *build(acl_tflite_call *call, pass how)
{
    for (int i = 0; i < GATES; i++) {
        const gate *one = &how.gates[i];
        if (uses(&how, i) && (!one->weight || !one->recurrence || !one->bias))
            return acl_tflite_refuse(call, "it lacks some of its weights");
    }
    if (how.activation > ACL_TFLITE_TANH)
        return acl_tflite_refuse(call, "the engine lacks its activation, number %d",
                                 how.activation);
    const int64_t units = how.gates[CANDIDATE].weight->desc.shape[0];
    const int batch_axis = how.time_major && !how.is_one_step;
    acl_tflite_tensor *first[2];
    first[HIDDEN] = load(call, &how.states[HIDDEN], "hidden",
                         how.projection ? how.projection->desc.shape[0] : units, batch_axis);
    first[CELL] = load(call, &how.states[CELL], "cell", units, batch_axis);
    if (call->refused)
        return NULL;
    return suits_our_operators(&how) ? as_node(call, &how, first) : as_steps(call, &how, first);
}

/* ---- The operators' inputs ------------------------------------------------------------------- */

/* In f32, and settled; NULL if it is absent or empty. */
static acl_tflite_tensor *part(acl_tflite_call *call, size_t input)
{
    acl_tflite_tensor *x = call->in[input];
    if (!x || acl_desc_count(&x->desc) == 0)
        return NULL;
    if (x->wide_quant.count)
        x = ACL_TFLITE_OP(call, "dequantize", acl_tflite_scaled(call, x));
    acl_tflite_settle(call, x);
    return x;
}

enum { RNN_TIME_MAJOR, RNN_ACTIVATION, RNN_MERGED };
enum { RNN_INPUTS = 4, LSTM_WEIGHTS = 17 }; /* of one direction, without x */

static pass rnn_pass(acl_tflite_call *call, size_t first, int activation_field, bool time_major)
{
    pass how = {call->in[0], .activation = acl_flat_byte(call->options, activation_field),
                .time_major = time_major};
    how.gates[CANDIDATE].weight = part(call, first);
    how.gates[CANDIDATE].recurrence = part(call, first + 1);
    how.gates[CANDIDATE].bias = part(call, first + 2);
    how.states[HIDDEN].given = call->in[first + 3];
    return how;
}

static pass lstm_pass(acl_tflite_call *call, size_t first, size_t states, bool time_major)
{
    enum { WEIGHTS = 0, RECURRENCES = 4, PEEPHOLES = 8, BIASES = 11, PROJECTION = 15 };
    pass how = {call->in[0], .activation = acl_flat_byte(call->options, LSTM_ACTIVATION),
                .is_lstm = true, .time_major = time_major};
    for (size_t i = 0; i < GATES; i++) {
        how.gates[i].weight = part(call, first + WEIGHTS + i);
        how.gates[i].recurrence = part(call, first + RECURRENCES + i);
        how.gates[i].bias = part(call, first + BIASES + i);
        if (i != CANDIDATE)
            how.gates[i].peephole = part(call, first + PEEPHOLES + ACL_MIN(i, 2));
    }
    how.projection = part(call, first + PROJECTION);
    how.projection_bias = part(call, first + PROJECTION + 1);
    how.states[HIDDEN].given = call->in[states];
    how.states[CELL].given = call->in[states + 1];
    return how;
}

static pass only_lstm_pass(acl_tflite_call *call, bool time_major)
{
    enum { STATES = 1 + LSTM_WEIGHTS, NORMS = STATES + 2 };
    pass how = lstm_pass(call, 1, STATES, time_major);
    for (size_t i = 0; i < GATES; i++)
        how.gates[i].norm = part(call, NORMS + i);
    return how;
}

/* The operators that are not named for sequences take one step, unless x has an axis of them. */
static acl_tflite_tensor *build_step(acl_tflite_call *call, pass how)
{
    how.is_one_step = how.x->desc.rank != 3;
    return build(call, how);
}

/* The auxiliary input is followed by its weights for each direction. If it has none, it is what the
 * backward pass reads. */
static acl_tflite_tensor *both_ways(acl_tflite_call *call, pass ways[2], size_t auxiliary,
                                    bool merged)
{
    acl_tflite_tensor *other = part(call, auxiliary), *results[2];
    ways[1].backwards = true;
    for (int way = 0; way < 2; way++) {
        pass *how = &ways[way];
        for (int i = 0; i < GATES; i++)
            if (how->is_lstm || i == CANDIDATE)
                how->gates[i].auxiliary = other ? part(call, ++auxiliary) : NULL;
        how->auxiliary = other;
        if (how->backwards && other && !how->gates[CANDIDATE].auxiliary)
            how->x = other;
        if (!(results[way] = build(call, *how)))
            return NULL;
    }
    if (merged)
        return acl_tflite_join(call, results[0], results[1], -1);
    acl_tflite_give(call, 1, results[1]);
    return results[0];
}

acl_tflite_tensor *acl_tflite_rnn(acl_tflite_call *call)
{
    return build_step(call, rnn_pass(call, 1, 0, true));
}

static pass sequence_rnn_pass(acl_tflite_call *call, size_t first)
{
    return rnn_pass(call, first, RNN_ACTIVATION, acl_flat_byte(call->options, RNN_TIME_MAJOR));
}

acl_tflite_tensor *acl_tflite_sequence_rnn(acl_tflite_call *call)
{
    return build(call, sequence_rnn_pass(call, 1));
}

acl_tflite_tensor *acl_tflite_bidirectional_rnn(acl_tflite_call *call)
{
    pass ways[2];
    for (size_t way = 0; way < 2; way++)
        ways[way] = sequence_rnn_pass(call, 1 + way * RNN_INPUTS);
    return both_ways(call, ways, 1 + 2 * RNN_INPUTS, acl_flat_byte(call->options, RNN_MERGED));
}

/* The BASIC kernel has one matrix for x and the hidden state, and shows its work as outputs. */
static acl_tflite_tensor *basic_lstm(acl_tflite_call *call)
{
    enum { X, HIDDEN_INPUT, WEIGHT, BIAS, CELL_INPUT };
    state states[] = {{call->in[HIDDEN_INPUT]}, {call->in[CELL_INPUT]}};
    acl_tflite_tensor *weight = call->in[WEIGHT];
    const int64_t units = weight ? weight->desc.shape[0] / GATES : 0;
    acl_tflite_tensor *hidden = load(call, &states[HIDDEN], "hidden", units, 0);
    acl_tflite_tensor *cell = load(call, &states[CELL], "cell", units, 0);
    if (!weight || !hidden || !cell)
        return acl_tflite_refuse(call, "it lacks its weights or its state");
    acl_tflite_tensor *joined = acl_tflite_join(call, call->in[X], hidden, -1);
    acl_tflite_tensor *sums = dense(call, joined, weight, part(call, BIAS));
    static const char *const activations[] = {"sigmoid", "tanh", "sigmoid", "sigmoid"};
    enum { INPUT, NEW, FORGET, OUTPUT };
    acl_tflite_tensor **gates = acl_tflite_results(
        call, acl_tflite_with(ACL_TFLITE_OP(call, "split", sums), "axis", -1), GATES, false);
    for (size_t i = 0; i < GATES; i++)
        gates[i] = ACL_TFLITE_OP(call, activations[i], gates[i]);
    cell = ACL_TFLITE_OP(call, "mul", gates[FORGET], cell);
    cell = ACL_TFLITE_OP(call, "add", cell, ACL_TFLITE_OP(call, "mul", gates[INPUT], gates[NEW]));
    hidden = ACL_TFLITE_OP(call, "mul", gates[OUTPUT], ACL_TFLITE_OP(call, "tanh", cell));
    keep(call, &states[HIDDEN], hidden);
    keep(call, &states[CELL], cell);
    acl_tflite_tensor *const others[] = {cell, joined, sums};
    for (size_t i = 0; i < ACL_COUNT(others); i++)
        acl_tflite_give(call, 1 + i, others[i]);
    return hidden;
}

acl_tflite_tensor *acl_tflite_lstm(acl_tflite_call *call)
{
    enum { KERNEL = 3 };
    return acl_flat_byte(call->options, KERNEL) ? basic_lstm(call)
                                                : build_step(call, only_lstm_pass(call, true));
}

acl_tflite_tensor *acl_tflite_sequence_lstm(acl_tflite_call *call)
{
    enum { TIME_MAJOR = 3 };
    return build(call, only_lstm_pass(call, acl_flat_byte(call->options, TIME_MAJOR)));
}

acl_tflite_tensor *acl_tflite_bidirectional_lstm(acl_tflite_call *call)
{
    enum { MERGED = 3, TIME_MAJOR };
    enum { STATES = 1 + 2 * LSTM_WEIGHTS, AUXILIARY = STATES + 4 };
    const bool time_major = acl_flat_unsigned(call->options, TIME_MAJOR, 1, true);
    pass ways[2];
    for (size_t way = 0; way < 2; way++)
        ways[way] = lstm_pass(call, 1 + way * LSTM_WEIGHTS, STATES + 2 * way, time_major);
    return both_ways(call, ways, AUXILIARY, acl_flat_byte(call->options, MERGED));
}

/* ---- SVDF ------------------------------------------------------------------------------------ */

/* Each filter remembers its last features, and weighs them; a unit is the sum of `rank` filters.
 * On integers, the bias is in steps of that sum, and only the output's range clamps it. */
acl_tflite_tensor *acl_tflite_svdf(acl_tflite_call *call)
{
    enum { X, FEATURE_WEIGHT, TIME_WEIGHT, BIAS, MEMORY };
    acl_tflite_tensor *timing = call->in[TIME_WEIGHT];
    const int64_t rank = acl_flat_int(call->options, 0, 0);
    const int64_t filters = timing->desc.shape[0], steps = timing->desc.shape[1];
    if (timing->desc.rank != 2 || rank < 1 || filters % rank != 0 || filters * steps == 0)
        return acl_tflite_refuse(call, "its rank %" PRId64 " does not suit its weights, %s", rank,
                                 acl_desc_phrase(&timing->desc).text);
    state memory = {call->in[MEMORY]};
    acl_tflite_tensor *past = load(call, &memory, "memory", filters * steps, 0);
    if (!past)
        return acl_tflite_refuse(call, "it lacks its state");

    const acl_desc *stored = encoding_of(&memory);
    acl_tflite_tensor *features = dense(call, call->in[X], call->in[FEATURE_WEIGHT], NULL);
    if (stored)
        features = ACL_TFLITE_OP(
            call, "dequantize",
            acl_tflite_with_encoding(ACL_TFLITE_OP(call, "quantize", features), stored));
    past = acl_tflite_reshape(call, past, (int64_t[]){-1, filters, steps}, 3);
    past = acl_tflite_cut(call, past, 2, 1, steps);
    acl_tflite_tensor *next =
        acl_tflite_join(call, past, acl_tflite_unsqueeze(call, features, 2), 2);
    keep(call, &memory, acl_tflite_reshape(call, next, (int64_t[]){-1, filters * steps}, 2));
    acl_tflite_tensor *terms = acl_tflite_reshape(call, ACL_TFLITE_OP(call, "mul", next, timing),
                                                  (int64_t[]){-1, filters / rank, rank * steps}, 3);
    acl_tflite_tensor *y = acl_tflite_along(call, "reduce_sum", terms, 2, false),
                      *bias = call->in[BIAS];
    if (stored)
        call->activation = ACL_TFLITE_NO_ACTIVATION;
    if (!bias || acl_desc_count(&bias->desc) == 0)
        return y;
    if (stored && timing->quantised) {
        const float step = stored->quant.scales[0] * timing->quantised->desc.quant.scales[0];
        bias = ACL_TFLITE_OP(call, "mul", acl_tflite_cast(call, bias, ACL_F32),
                             acl_tflite_scalar(call, ACL_F32, step));
    }
    return ACL_TFLITE_OP(call, "add", y, bias);
}
