/* The tables and rules of the recurrent layers: rnn, gru and lstm. */

#include "ops/nn/recurrent.h"

#include <math.h>

#include "graph/domain.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

enum { FORWARD, REVERSE, BIDIRECTIONAL };
static const char *const direction_words[] = {"forward", "reverse", "bidirectional", NULL};

static const char *const activation_words[] = {"sigmoid",      "tanh",       "relu",
                                               "hard_sigmoid", "leaky_relu", NULL};
static const acl_activation_kind activation_kinds[] = {
    ACL_ACTIVATION_SIGMOID,      ACL_ACTIVATION_TANH,       ACL_ACTIVATION_RELU,
    ACL_ACTIVATION_HARD_SIGMOID, ACL_ACTIVATION_LEAKY_RELU,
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
    {"cell_activation", ACL_CHOICE, 0, "tanh", "Makes the candidate state.", activation_words}

#define GATE_ATTRIBUTE                                                                             \
    {"gate_activation", ACL_CHOICE, 0, "sigmoid", "Makes the gates.", activation_words}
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
    GATE_ATTRIBUTE,
    {"linear_before_reset", ACL_FLAG, 0, "false",
     "Applies the reset gate after `recurrence` and its bias, as PyTorch does."},
    {0},
};

static const acl_attribute lstm_attributes[] = {
    RECURRENT_ATTRIBUTES,
    GATE_ATTRIBUTE,
    {"output_activation", ACL_CHOICE, 0, "tanh", "Takes the cell to the output gate.",
     activation_words},
    {"cell_clip", ACL_FLOAT, ACL_POSITIVE, NULL, "Bounds the cell after each step, as in TFLite."},
    {"couple_gates", ACL_FLAG, 0, "false", "Makes the forget gate 1 less the input gate."},
    {0},
};

static acl_activation activation_of(const acl_node *node, const char *key)
{
    return acl_activation_of(activation_kinds[acl_node_choice(node, key)]);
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
        .clip = acl_node_has(node, "clip") ? (float)acl_node_float(node, "clip") : INFINITY,
        .cell_clip = kind == ACL_LSTM && acl_node_has(node, "cell_clip")
                         ? (float)acl_node_float(node, "cell_clip")
                         : INFINITY,
        .cell_activation = activation_of(node, "cell_activation"),
    };
    if (kind != ACL_RNN)
        params.gate_activation = activation_of(node, "gate_activation");
    if (kind == ACL_LSTM)
        params.output_activation = activation_of(node, "output_activation");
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
        !acl_require_rank(node, ACL_RECURRENT_RECURRENCE, 3, 3, report))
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
    node->scratch_bytes = ACL_RECURRENT_SCRATCH * params.units * (int64_t)sizeof(double);
    return true;
}

const acl_op acl_op_rnn = {
    .name = "rnn",
    .doc = "A plain recurrent layer, with one gate. It gives every hidden state, as "
           "[steps, directions, batch, units], and then the last.",
    .operands = plain_operands,
    .attributes = rnn_attributes,
    .results = 2,
    .variant = &(const acl_recurrent_kind){ACL_RNN},
    .validate = validate,
    .infer = infer,
    .reference = acl_recurrent_reference,
};

const acl_op acl_op_gru = {
    .name = "gru",
    .doc = "A gated recurrent unit, with three gates: update, reset and candidate. It gives every "
           "hidden state, as [steps, directions, batch, units], and then the last.",
    .operands = plain_operands,
    .attributes = gru_attributes,
    .results = 2,
    .variant = &(const acl_recurrent_kind){ACL_GRU},
    .validate = validate,
    .infer = infer,
    .reference = acl_recurrent_reference,
};

const acl_op acl_op_lstm = {
    .name = "lstm",
    .doc = "Long short-term memory, with four gates: input, output, forget and candidate. It gives "
           "every hidden state, as [steps, directions, batch, units], then the last, and then the "
           "last cell.",
    .operands = lstm_operands,
    .attributes = lstm_attributes,
    .results = 3,
    .variant = &(const acl_recurrent_kind){ACL_LSTM},
    .validate = validate,
    .infer = infer,
    .reference = acl_recurrent_reference,
};
