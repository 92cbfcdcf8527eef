/* What the recurrent layers compute: one track at a time, and step by step. */

#include "base/element.h"
#include "ops/nn/recurrent.h"

/* A track on its way. */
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
    const acl_desc *desc = acl_node_input(self->node, operand);
    return desc ? acl_load(desc, self->data->inputs[operand], index) : 0;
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

static double activate(const walk *self, acl_activation activation, double sum)
{
    return acl_activate(activation, acl_clamp(sum, -self->params->clip, self->params->clip));
}

/* Only an lstm has peepholes. */
static double gate(const walk *self, int which, int64_t unit)
{
    int64_t units = self->params->units, row = which * units + unit;
    double sum = self->sums[row];
    if (acl_node_input(self->node, ACL_RECURRENT_PEEPHOLES))
        sum += self->cell[unit] *
               element(self, ACL_RECURRENT_PEEPHOLES, self->track.direction * 3 * units + row);
    return activate(self, self->params->gate_activation, sum);
}

static void step_rnn(const walk *self)
{
    sum_gates(self, 1);
    for (int64_t unit = 0; unit < self->params->units; unit++)
        self->hidden[unit] = activate(self, self->params->cell_activation, self->sums[unit]);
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
        candidates[unit] =
            activate(self, params->cell_activation, from_input(self, row) + recalled);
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
        double candidate = activate(self, params->cell_activation,
                                    self->sums[ACL_LSTM_CANDIDATE * params->units + unit]);
        self->cell[unit] = acl_clamp(forget * self->cell[unit] + input * candidate,
                                     -params->cell_clip, params->cell_clip);
        self->hidden[unit] = gate(self, ACL_LSTM_OUTPUT, unit) *
                             acl_activate(params->output_activation, self->cell[unit]);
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

void acl_recurrent_reference(const acl_node *node, const acl_data *data)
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
