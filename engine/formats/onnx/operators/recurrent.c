/* RNN, GRU and LSTM, and ONNX Runtime's LSTM with quantised weights. */

#include <string.h>

#include "formats/onnx/table.h"

enum { X, WEIGHT, RECURRENCE, BIAS, LENGTHS, HIDDEN, CELL, PEEPHOLES, MOST_OPERANDS };
enum { MOST_ACTIVATIONS = 3, MOST_RESULTS = 3 };

typedef struct activation {
    const char *word; /* NULL for the default */
    size_t count;
    double arguments[2];
} activation;

typedef struct layer {
    const char *op;
    size_t operands, results, activation_count;
    const char *keys[MOST_ACTIVATIONS];
} layer;

static const layer rnn = {"rnn", CELL, 2, 1, {"cell_activation"}};
static const layer gru = {"gru", CELL, 2, 2, {"gate_activation", "cell_activation"}};
static const layer lstm = {
    "lstm", MOST_OPERANDS, 3, 3, {"gate_activation", "cell_activation", "output_activation"}};

/* Those that take an alpha, or that and a beta, with the defaults. */
static const activation with_arguments[] = {
    {"Affine", 2, {1, 0}},     {"Elu", 1, {1}},           {"HardSigmoid", 2, {0.2F, 0.5}},
    {"LeakyRelu", 1, {0.01F}}, {"ScaledTanh", 2, {1, 1}}, {"ThresholdedRelu", 1, {1}},
};

/* Each list of arguments is handed out in order, to the functions that take one. */
static void take_activations(acl_onnx_call *call, const layer *kind, size_t directions,
                             activation activations[2][MOST_ACTIVATIONS])
{
    const acl_onnx_attribute *words = acl_onnx_take(call, "activations");
    const acl_onnx_attribute *lists[] = {acl_onnx_take(call, "activation_alpha"),
                                         acl_onnx_take(call, "activation_beta")};
    const size_t each = kind->activation_count, given = words ? words->strings.count : 0;
    if (given == 0)
        return;
    if (given != each && given != 2 * each) {
        acl_onnx_refuse(call, "it has %zu 'activations', but needs %zu for each direction", given,
                        each);
        return;
    }
    size_t used[ACL_COUNT(lists)] = {0};
    for (size_t i = 0; i < directions * each; i++) {
        activation *next = &activations[i / each][i % each];
        if (i >= given) {
            *next = activations[0][i % each];
            continue;
        }
        next->word = words->strings.items[i];
        for (size_t j = 0; j < ACL_COUNT(with_arguments); j++)
            if (acl_same_word(with_arguments[j].word, next->word))
                *next = with_arguments[j];
        for (size_t j = 0; j < next->count && j < ACL_COUNT(lists); j++)
            if (lists[j] && used[j] < lists[j]->floats.count)
                next->arguments[j] = lists[j]->floats.items[used[j]++];
    }
}

static bool same_activations(const activation *a, const activation *b)
{
    for (size_t i = 0; i < MOST_ACTIVATIONS && a[i].word; i++)
        if (!acl_same_word(a[i].word, b[i].word) || a[i].arguments[0] != b[i].arguments[0] ||
            a[i].arguments[1] != b[i].arguments[1])
            return false;
    return true;
}

static void begin_layer(acl_onnx_call *call, const layer *kind, acl_onnx_item *const *operands,
                        const activation *activations)
{
    acl_onnx_begin(call, kind->op);
    for (size_t i = 0; i < kind->operands; i++)
        acl_onnx_add_operand(call, operands[i]);
    acl_onnx_apply_rules(call);
    for (size_t i = 0; i < kind->activation_count && activations[i].word; i++) {
        acl_onnx_set_word(call, kind->keys[i], "activations", activations[i].word);
        acl_import_floats(call->node, acl_phrase_of("%s_args", kind->keys[i]).text,
                          (acl_floats){activations[i].arguments, activations[i].count});
    }
}

/* Ours has the same activations in both directions, so each direction becomes a layer. */
static void add_each_direction(acl_onnx_call *call, const layer *kind,
                               acl_onnx_item *const *operands,
                               activation activations[2][MOST_ACTIVATIONS])
{
    const int64_t batch_first = acl_onnx_take_int(call, "layout", 0) != 0;
    acl_onnx_item *results[2][MOST_RESULTS];
    for (int64_t way = 0; way < 2; way++) {
        acl_onnx_item *own[MOST_OPERANDS] = {0};
        acl_onnx_let_int(call, "way", way);
        for (size_t i = 0; i < kind->operands; i++) {
            acl_onnx_let(call, "both", own[i] = operands[i]);
            acl_onnx_let_int(call, "axis", i == HIDDEN || i == CELL ? batch_first : 0);
            if (own[i] && i != X && i != LENGTHS)
                own[i] = acl_onnx_compute(call, "gather(both, [way], axis)");
        }
        if (call->refused)
            return;
        begin_layer(call, kind, own, activations[way]);
        acl_node *node = call->node;
        acl_import_word(node, "direction", way ? "reverse" : "forward");
        results[way][0] = acl_onnx_end_step(call);
        for (size_t i = 1; i < kind->results; i++)
            results[way][i] = acl_onnx_add_step_result(call, node, "state");
    }
    for (size_t i = 0; i < kind->results; i++) {
        acl_onnx_let(call, "forward", results[0][i]);
        acl_onnx_let(call, "reverse", results[1][i]);
        acl_onnx_let_int(call, "axis", batch_first + (i == 0));
        acl_onnx_result(call, i, "concat(forward, reverse, axis: axis)");
    }
}

/* ONNX Runtime's are [directions, inputs, gates], with a scale for each direction or each gate. */
static acl_onnx_item *dequantised(acl_onnx_call *call, acl_onnx_item *weights, size_t scale_input)
{
    acl_onnx_let(call, "w", weights);
    acl_onnx_let(call, "scale", acl_onnx_take_input(call, scale_input));
    acl_onnx_let(call, "zero", acl_onnx_take_input(call, scale_input + 1));
    if (!weights || !acl_onnx_has(call, "scale") || !acl_onnx_has(call, "zero"))
        acl_onnx_refuse(call, "it lacks some weights, or their scales or zero points");
    return acl_onnx_compute(call, "rows = [shape(w)[0], -1, 1];"
                                  "(f32(transpose(w, [0, 2, 1])) - f32(reshape(zero, rows))) *"
                                  "reshape(scale, rows)");
}

void acl_onnx_recurrent(acl_onnx_call *call)
{
    const char *name = call->source->op_type;
    const layer *kind = acl_ends_with(name, "LSTM")  ? &lstm
                        : acl_ends_with(name, "GRU") ? &gru
                                                     : &rnn;
    acl_onnx_name(call);
    call->node = NULL;
    if (call->opset < 7) /* it only says whether the first output is there */
        acl_onnx_take(call, "output_sequence");
    acl_onnx_item *operands[MOST_OPERANDS] = {0};
    for (size_t i = 0; i < kind->operands; i++)
        operands[i] = acl_onnx_take_input(call, i);
    if (*call->source->domain) {
        operands[WEIGHT] = dequantised(call, operands[WEIGHT], MOST_OPERANDS);
        operands[RECURRENCE] = dequantised(call, operands[RECURRENCE], MOST_OPERANDS + 2);
    }

    const bool is_two_way =
        acl_same_word(acl_onnx_take_word(call, "direction", "forward"), "bidirectional");
    activation activations[2][MOST_ACTIVATIONS] = {0};
    take_activations(call, kind, is_two_way ? 2 : 1, activations);
    if (call->refused)
        return;
    if (is_two_way && !same_activations(activations[0], activations[1]))
        add_each_direction(call, kind, operands, activations);
    else
        begin_layer(call, kind, operands, activations[0]);
}
