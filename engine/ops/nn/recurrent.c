/* The recurrent layers: rnn, gru and lstm. */

#include "ops/nn/recurrent.h"

#include <math.h>

#include "base/element.h"
#include "graph/domain.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

enum { SCRATCH_PER_UNIT = 7 }; /* doubles: three states, and at most four gates */
enum { FORWARD, REVERSE, BIDIRECTIONAL };
static const char *const direction_words[] = {"forward", "reverse", "bidirectional", NULL};

static const char *const activation_words[] = {
    "sigmoid",  "tanh",     "relu",   "hard_sigmoid",     "leaky_relu",  "elu",
    "softsign", "softplus", "affine", "thresholded_relu", "scaled_tanh", NULL,
};

/* In the same order, with the defaults of alpha and beta. */
static const struct {
    acl_activation_kind kind;
    acl_rare_activation rare;
    size_t arguments;
    double alpha, beta;
} activations[ACL_COUNT(activation_words) - 1] = {
    {ACL_ACTIVATION_SIGMOID},
    {ACL_ACTIVATION_TANH},
    {ACL_ACTIVATION_RELU, .beta = INFINITY},
    {ACL_ACTIVATION_HARD_SIGMOID, ACL_NOT_RARE, 2, 0.2, 0.5},
    {ACL_ACTIVATION_LEAKY_RELU, ACL_NOT_RARE, 1, 0.01},
    {.rare = ACL_RARE_ELU, 1, 1},
    {.rare = ACL_RARE_SOFTSIGN},
    {.rare = ACL_RARE_SOFTPLUS},
    {.rare = ACL_RARE_AFFINE, 2, 1, 0},
    {.rare = ACL_RARE_THRESHOLDED_RELU, 1, 1},
    {.rare = ACL_RARE_SCALED_TANH, 2, 1, 1},
};

/* clang-format off */
#define RECURRENT_OPERANDS                                                                         \
    {"x", ACL_FLOAT_TYPES, 0, "[steps, batch, inputs]."},                                          \
    {"weight", ACL_FLOAT_TYPES, 0, "[directions, gates * units, inputs]."},                        \
    {"recurrence", ACL_FLOAT_TYPES, 0, "[directions, gates * units, units]."},                     \
    {"bias", ACL_FLOAT_TYPES, ACL_OPTIONAL,                                                        \
     "[directions, 2 * gates * units]: that of `weight`, and then that of `recurrence`."},         \
    {"lengths", ACL_INDEX_TYPES, ACL_OPTIONAL,                                                     \
     "[batch], from 0 to the steps. Past its length a sequence gives zeros and keeps its state."}, \
    {"hidden", ACL_FLOAT_TYPES, ACL_OPTIONAL,                                                      \
     "The first hidden state, [directions, batch, units]. By default, zeros."}

#define RECURRENT_ATTRIBUTES                                                                       \
    {"units", ACL_INT, ACL_POSITIVE, NULL, "The size of the state. It follows from the weights."}, \
    {"direction", ACL_CHOICE, 0, "forward", "The order of the steps.", direction_words},           \
    {"batch_first", ACL_FLAG, 0, "false",                                                          \
     "Moves the batch axis to the front, in `x`, the states and the results."},                    \
    {"clip", ACL_FLOAT, ACL_POSITIVE, NULL, "Bounds each gate's sum, before its activation."},     \
    {"cell_activation", ACL_CHOICE, 0, "tanh", "Makes the candidate state.", activation_words},    \
    {"cell_activation_args", ACL_FLOATS, 0, NULL,                                                  \
     "Its alpha, or alpha and beta. `hard_sigmoid`, `leaky_relu` and `elu` are as those "          \
     "operators. `affine` is alpha * x + beta (by default 1 and 0), `thresholded_relu` is 0 "      \
     "below alpha (1), and `scaled_tanh` is alpha * tanh(beta * x) (1 and 1)."}

#define GATE_ATTRIBUTES                                                                            \
    {"gate_activation", ACL_CHOICE, 0, "sigmoid", "Makes the gates.", activation_words},           \
    {"gate_activation_args", ACL_FLOATS, 0, NULL, "As `cell_activation_args`."}
/* clang-format on */

static const acl_operand plain_operands[] = {RECURRENT_OPERANDS, {0}};

static const acl_operand lstm_operands[] = {
    RECURRENT_OPERANDS,
    {"cell", ACL_FLOAT_TYPES, ACL_OPTIONAL, "The first cell state, shaped as `hidden` is."},
    {"peepholes", ACL_FLOAT_TYPES, ACL_OPTIONAL,
     "[directions, 3 * units]: the cell's weight in the input, output and forget gates."},
    {0},
};

static const acl_attribute rnn_attributes[] = {RECURRENT_ATTRIBUTES, {0}};

static const acl_attribute gru_attributes[] = {
    RECURRENT_ATTRIBUTES,
    GATE_ATTRIBUTES,
    {"linear_before_reset", ACL_FLAG, 0, "false",
     "Applies the reset gate after `recurrence` and its bias, as PyTorch does."},
    {0},
};

static const acl_attribute lstm_attributes[] = {
    RECURRENT_ATTRIBUTES,
    GATE_ATTRIBUTES,
    {"output_activation", ACL_CHOICE, 0, "tanh", "Takes the cell to the output gate.",
     activation_words},
    {"output_activation_args", ACL_FLOATS, 0, NULL, "As `cell_activation_args`."},
    {"cell_clip", ACL_FLOAT, ACL_POSITIVE, NULL, "Bounds the cell after each step, as in TFLite."},
    {"couple_gates", ACL_FLAG, 0, "false", "Makes the forget gate 1 less the input gate."},
    {0},
};

static acl_phrase arguments_key(const char *key)
{
    return acl_phrase_of("%s_args", key);
}

static bool validate_activation(const acl_node *node, const char *key, acl_report *report)
{
    if (acl_op_attribute(node->op, key) < 0)
        return true;
    const acl_phrase args = arguments_key(key);
    const acl_floats given = acl_node_floats(node, args.text);
    const int choice = acl_node_choice(node, key);
    if (given.count > activations[choice].arguments)
        return acl_reject(report, node, args.text, "the activation `%s` takes %s, but `%s` has %zu",
                          activation_words[choice],
                          acl_count_phrase((int64_t)activations[choice].arguments, "number").text,
                          args.text, given.count);
    for (size_t i = 0; i < given.count; i++)
        if (!isfinite(acl_node_real(node, given.items[i])))
            return acl_reject(report, node, args.text, "`%s` must be finite", args.text);
    return true;
}

static acl_activation activation_of(const acl_node *node, const char *key,
                                    acl_rare_activation *rare)
{
    const acl_floats given = acl_node_floats(node, arguments_key(key).text);
    const int choice = acl_node_choice(node, key);
    *rare = activations[choice].rare;
    return (acl_activation){
        activations[choice].kind,
        acl_node_real(node, given.count > 0 ? given.items[0] : activations[choice].alpha),
        acl_node_real(node, given.count > 1 ? given.items[1] : activations[choice].beta),
    };
}

/* For a node whose `x` and `recurrence` have rank 3. */
static acl_recurrent_params params_of(const acl_node *node)
{
    static const int gates[] = {[ACL_RNN] = 1, [ACL_GRU] = 3, [ACL_LSTM] = 4};
    acl_recurrent_kind kind = *(const acl_recurrent_kind *)node->op->variant;
    const acl_desc *x = acl_node_input(node, ACL_RECURRENT_X);
    bool batch_first = acl_node_flag(node, "batch_first");
    acl_recurrent_params params = {
        .kind = kind,
        .steps = x->shape[batch_first ? 1 : 0],
        .batch = x->shape[batch_first ? 0 : 1],
        .inputs = x->shape[2],
        .units = acl_node_has(node, "units")
                     ? acl_node_int(node, "units")
                     : acl_node_input(node, ACL_RECURRENT_RECURRENCE)->shape[2],
        .gates = gates[kind],
        .directions = acl_node_choice(node, "direction") == BIDIRECTIONAL ? 2 : 1,
        .reverses = acl_node_choice(node, "direction") != FORWARD,
        .batch_first = batch_first,
        .linear_before_reset = kind == ACL_GRU && acl_node_flag(node, "linear_before_reset"),
        .couple_gates = kind == ACL_LSTM && acl_node_flag(node, "couple_gates"),
        .clip = acl_node_has(node, "clip") ? acl_node_real(node, acl_node_float(node, "clip"))
                                           : INFINITY,
        .cell_clip = kind == ACL_LSTM && acl_node_has(node, "cell_clip")
                         ? acl_node_real(node, acl_node_float(node, "cell_clip"))
                         : INFINITY,
    };
    params.cell_activation = activation_of(node, "cell_activation", &params.rare_cell);
    if (kind != ACL_RNN)
        params.gate_activation = activation_of(node, "gate_activation", &params.rare_gate);
    if (kind == ACL_LSTM)
        params.output_activation = activation_of(node, "output_activation", &params.rare_output);
    return params;
}

static acl_desc state_of(const acl_recurrent_params *params, acl_type type)
{
    return params->batch_first
               ? (acl_desc){type, 3, {params->batch, params->directions, params->units}}
               : (acl_desc){type, 3, {params->directions, params->batch, params->units}};
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, ACL_RECURRENT_X, 3, 3, report) ||
        !acl_require_rank(node, ACL_RECURRENT_RECURRENCE, 3, 3, report) ||
        !validate_activation(node, "gate_activation", report) ||
        !validate_activation(node, "cell_activation", report) ||
        !validate_activation(node, "output_activation", report))
        return false;
    acl_recurrent_params params = params_of(node);
    int64_t directions = params.directions, rows = params.gates * params.units;
    const acl_desc shapes[] = {
        [ACL_RECURRENT_WEIGHT] = {.rank = 3, .shape = {directions, rows, params.inputs}},
        [ACL_RECURRENT_RECURRENCE] = {.rank = 3, .shape = {directions, rows, params.units}},
        [ACL_RECURRENT_BIAS] = {.rank = 2, .shape = {directions, 2 * rows}},
        [ACL_RECURRENT_LENGTHS] = {.rank = 1, .shape = {params.batch}},
        [ACL_RECURRENT_HIDDEN] = state_of(&params, ACL_F32),
        [ACL_RECURRENT_CELL] = state_of(&params, ACL_F32),
        [ACL_RECURRENT_PEEPHOLES] = {.rank = 2, .shape = {directions, 3 * params.units}},
    };
    for (size_t i = ACL_RECURRENT_WEIGHT; i < ACL_COUNT(shapes); i++) {
        const acl_desc *given = acl_node_input(node, i);
        if (i != ACL_RECURRENT_LENGTHS && !acl_require_same_type(node, i, ACL_RECURRENT_X, report))
            return false;
        if (given && !acl_same_shape(given, &shapes[i]))
            return acl_reject_operand(
                report, node, i, "`%s` must have shape %s, for %s and %s over %s, but is %s",
                acl_op_operand(node->op, i)->name,
                acl_phrase_ints(shapes[i].shape, (size_t)shapes[i].rank).text,
                acl_count_phrase(params.units, "unit").text,
                acl_count_phrase(directions, "direction").text,
                acl_operand_phrase(node, ACL_RECURRENT_X).text, acl_operand_phrase(node, i).text);
    }
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_recurrent_params params = params_of(node);
    ACL_SET_PARAMS(node, params);
    acl_node_set_domain(node, &(acl_domain){ACL_RECURRENT_LENGTHS, "length", 1, params.batch_first,
                                            .highest = {params.steps}});

    acl_type type = acl_node_input(node, ACL_RECURRENT_X)->type;
    acl_desc sequence = {type, 4, {params.steps, params.directions, params.batch, params.units}};
    if (params.batch_first)
        sequence =
            (acl_desc){type, 4, {params.batch, params.steps, params.directions, params.units}};
    if (!acl_require_fits(node, &sequence, report))
        return false;
    for (size_t i = 0; i < node->outputs.count; i++)
        *acl_node_output(node, i) =
            i == ACL_RECURRENT_SEQUENCE ? sequence : state_of(&params, type);
    node->multiply_adds = acl_capped_product(acl_desc_count(&sequence),
                                             params.gates * (params.inputs + params.units));
    node->scratch_bytes = SCRATCH_PER_UNIT * params.units * (int64_t)sizeof(double);
    return true;
}

/* ---- Reference code: one sequence and direction at a time, step by step ---------------------- */

/* The state of one track. */
typedef struct walk {
    const acl_node *node;
    const acl_recurrent_params *params;
    const acl_data *data;
    acl_track track;
    int64_t step;
    double *hidden, *cell; /* [units] */
    double *reset_hidden;  /* [units], for a gru */
    double *sums;          /* [gates][units] */
} walk;

acl_track acl_track_of(const acl_node *node, const acl_data *data, int64_t direction, int64_t item)
{
    const acl_desc *lengths = acl_node_input(node, ACL_RECURRENT_LENGTHS);
    int64_t steps = ((const acl_recurrent_params *)node->params)->steps;
    int64_t length =
        lengths ? acl_load_integer(lengths->type, data->inputs[ACL_RECURRENT_LENGTHS], item)
                : steps;
    return (acl_track){direction, item, ACL_MAX(ACL_MIN(length, steps), 0)};
}

/* An operand that is absent is all zeros. */
static double element(const walk *self, size_t operand, int64_t index)
{
    return acl_load_operand(self->node, self->data, operand, index, 0);
}

/* What the step's input adds to a row of the gates, with its bias. */
static double from_input(const walk *self, int64_t row)
{
    const acl_recurrent_params *params = self->params;
    int64_t rows_before = self->track.direction * params->gates * params->units;
    int64_t x = acl_track_input(params, &self->track, self->step) * params->inputs;
    double sum = element(self, ACL_RECURRENT_BIAS, 2 * rows_before + row);
    for (int64_t k = 0; k < params->inputs; k++)
        sum += element(self, ACL_RECURRENT_X, x + k) *
               element(self, ACL_RECURRENT_WEIGHT, (rows_before + row) * params->inputs + k);
    return sum;
}

/* Likewise for a state. */
static double from_state(const walk *self, const double *state, int64_t row)
{
    int64_t units = self->params->units, rows = self->params->gates * units;
    int64_t rows_before = self->track.direction * rows;
    double sum = element(self, ACL_RECURRENT_BIAS, 2 * rows_before + rows + row);
    for (int64_t k = 0; k < units; k++)
        sum += state[k] * element(self, ACL_RECURRENT_RECURRENCE, (rows_before + row) * units + k);
    return sum;
}

static void sum_gates(const walk *self, int64_t gates)
{
    for (int64_t row = 0; row < gates * self->params->units; row++)
        self->sums[row] = from_input(self, row) + from_state(self, self->hidden, row);
}

static double activate(acl_activation activation, acl_rare_activation rare, double x)
{
    switch (rare) {
    case ACL_NOT_RARE:
        break;
    case ACL_RARE_ELU:
        return x < 0 ? activation.alpha * expm1(x) : x;
    case ACL_RARE_SOFTSIGN:
        return x / (1 + fabs(x));
    case ACL_RARE_SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    case ACL_RARE_AFFINE:
        return activation.alpha * x + activation.beta;
    case ACL_RARE_THRESHOLDED_RELU:
        return x < activation.alpha ? 0 : x;
    case ACL_RARE_SCALED_TANH:
        return activation.alpha * tanh(activation.beta * x);
    }
    return acl_activate(activation, x);
}

static double candidate_of(const acl_recurrent_params *params, double sum)
{
    return activate(params->cell_activation, params->rare_cell,
                    acl_clamp(sum, -params->clip, params->clip));
}

/* Only an lstm has peepholes. */
static double gate(const walk *self, int which, int64_t unit)
{
    int64_t units = self->params->units, row = which * units + unit;
    double sum = self->sums[row];
    if (acl_node_input(self->node, ACL_RECURRENT_PEEPHOLES))
        sum += self->cell[unit] *
               element(self, ACL_RECURRENT_PEEPHOLES, self->track.direction * 3 * units + row);
    return activate(self->params->gate_activation, self->params->rare_gate,
                    acl_clamp(sum, -self->params->clip, self->params->clip));
}

static void step_rnn(const walk *self)
{
    sum_gates(self, 1);
    for (int64_t unit = 0; unit < self->params->units; unit++)
        self->hidden[unit] = candidate_of(self->params, self->sums[unit]);
}

static void step_gru(const walk *self)
{
    const acl_recurrent_params *params = self->params;
    double *candidates = self->sums + ACL_GRU_CANDIDATE * params->units;
    sum_gates(self, ACL_GRU_CANDIDATE);
    for (int64_t unit = 0; unit < params->units; unit++)
        self->reset_hidden[unit] = gate(self, ACL_GRU_RESET, unit) * self->hidden[unit];
    for (int64_t unit = 0; unit < params->units; unit++) {
        int64_t row = ACL_GRU_CANDIDATE * params->units + unit;
        double recalled = params->linear_before_reset ? gate(self, ACL_GRU_RESET, unit) *
                                                            from_state(self, self->hidden, row)
                                                      : from_state(self, self->reset_hidden, row);
        candidates[unit] = candidate_of(params, from_input(self, row) + recalled);
    }
    for (int64_t unit = 0; unit < params->units; unit++) {
        double update = gate(self, ACL_GRU_UPDATE, unit);
        self->hidden[unit] = (1 - update) * candidates[unit] + update * self->hidden[unit];
    }
}

static void step_lstm(const walk *self)
{
    const acl_recurrent_params *params = self->params;
    sum_gates(self, params->gates);
    for (int64_t unit = 0; unit < params->units; unit++) {
        double input = gate(self, ACL_LSTM_INPUT, unit);
        double forget = params->couple_gates ? 1 - input : gate(self, ACL_LSTM_FORGET, unit);
        double candidate =
            candidate_of(params, self->sums[ACL_LSTM_CANDIDATE * params->units + unit]);
        self->cell[unit] = acl_clamp(forget * self->cell[unit] + input * candidate,
                                     -params->cell_clip, params->cell_clip);
        self->hidden[unit] =
            gate(self, ACL_LSTM_OUTPUT, unit) *
            activate(params->output_activation, params->rare_output, self->cell[unit]);
    }
}

/* Stores zeros if `values` is NULL. */
static void store_row(const walk *self, size_t result, int64_t row, const double *values)
{
    const acl_desc *desc = acl_node_output(self->node, result);
    for (int64_t unit = 0; desc && unit < self->params->units; unit++)
        acl_store(desc, self->data->outputs[result], row * self->params->units + unit,
                  values ? values[unit] : 0);
}

static void follow(walk *self)
{
    static void (*const steps[])(const walk *) = {
        [ACL_RNN] = step_rnn, [ACL_GRU] = step_gru, [ACL_LSTM] = step_lstm};
    const acl_recurrent_params *params = self->params;
    int64_t state = acl_track_state(params, &self->track);
    for (int64_t unit = 0; unit < params->units; unit++) {
        self->hidden[unit] = element(self, ACL_RECURRENT_HIDDEN, state * params->units + unit);
        self->cell[unit] = element(self, ACL_RECURRENT_CELL, state * params->units + unit);
    }
    for (int64_t turn = 0; turn < params->steps; turn++) {
        bool is_running = turn < self->track.length;
        self->step = acl_track_step(params, &self->track, turn);
        if (is_running)
            steps[params->kind](self);
        store_row(self, ACL_RECURRENT_SEQUENCE, acl_track_output(params, &self->track, self->step),
                  is_running ? self->hidden : NULL);
    }
    store_row(self, ACL_RECURRENT_LAST_HIDDEN, state, self->hidden);
    store_row(self, ACL_RECURRENT_LAST_CELL, state, self->cell);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_recurrent_params *params = node->params;
    walk self = {.node = node, .params = params, .data = data, .hidden = data->scratch};
    self.cell = self.hidden + params->units;
    self.reset_hidden = self.cell + params->units;
    self.sums = self.reset_hidden + params->units;
    for (int64_t direction = 0; direction < params->directions; direction++) {
        for (int64_t item = 0; item < params->batch; item++) {
            self.track = acl_track_of(node, data, direction, item);
            follow(&self);
        }
    }
}

#define RECURRENT(word, text, ...)                                                                 \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .validate = validate,                                                                      \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        __VA_ARGS__,                                                                               \
    }

RECURRENT(rnn,
          "A plain recurrent layer, with one gate. It gives every hidden state, as "
          "[steps, directions, batch, units], and then the last.",
          .operands = plain_operands, .attributes = rnn_attributes, .results = 2,
          .variant = &(const acl_recurrent_kind){ACL_RNN});
RECURRENT(gru,
          "A gated recurrent unit, with three gates: update, reset and candidate. It gives every "
          "hidden state, as [steps, directions, batch, units], and then the last.",
          .operands = plain_operands, .attributes = gru_attributes, .results = 2,
          .variant = &(const acl_recurrent_kind){ACL_GRU});
RECURRENT(lstm,
          "Long short-term memory, with four gates: input, output, forget and candidate. It gives "
          "every hidden state, as [steps, directions, batch, units], then the last, and then the "
          "last cell.",
          .operands = lstm_operands, .attributes = lstm_attributes, .results = 3,
          .variant = &(const acl_recurrent_kind){ACL_LSTM});
