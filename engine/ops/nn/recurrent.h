/* Recurrent layers, as back ends see them: rnn, gru and lstm. */

#ifndef ACL_OPS_NN_RECURRENT_H
#define ACL_OPS_NN_RECURRENT_H

#include "ops/common/activation.h"

/* Only lstm has the last two. */
enum {
    ACL_RECURRENT_X,
    ACL_RECURRENT_WEIGHT,
    ACL_RECURRENT_RECURRENCE,
    ACL_RECURRENT_BIAS,
    ACL_RECURRENT_LENGTHS,
    ACL_RECURRENT_HIDDEN,
    ACL_RECURRENT_CELL,
    ACL_RECURRENT_PEEPHOLES,
};
enum { ACL_RECURRENT_SEQUENCE, ACL_RECURRENT_LAST_HIDDEN, ACL_RECURRENT_LAST_CELL };

typedef enum acl_recurrent_kind { ACL_RNN, ACL_GRU, ACL_LSTM } acl_recurrent_kind;

/* The gates, in the order of the weights' rows. Peepholes are in the same order. */
enum { ACL_GRU_UPDATE, ACL_GRU_RESET, ACL_GRU_CANDIDATE };
enum { ACL_LSTM_INPUT, ACL_LSTM_OUTPUT, ACL_LSTM_FORGET, ACL_LSTM_CANDIDATE };

/* The activations that only recurrent layers have. */
typedef enum acl_rare_activation {
    ACL_NOT_RARE,
    ACL_RARE_ELU, /* alpha * (exp(x) - 1) below zero */
    ACL_RARE_SOFTSIGN,
    ACL_RARE_SOFTPLUS,
    ACL_RARE_AFFINE,           /* alpha * x + beta */
    ACL_RARE_THRESHOLDED_RELU, /* 0 below alpha */
    ACL_RARE_SCALED_TANH,      /* alpha * tanh(beta * x) */
} acl_rare_activation;

typedef struct acl_recurrent_params {
    acl_recurrent_kind kind;
    int64_t steps, batch, inputs, units, gates, directions;
    bool reverses; /* the last direction runs backwards */
    bool batch_first, linear_before_reset, couple_gates;
    double clip, cell_clip; /* infinite if there is none */
    acl_activation gate_activation, cell_activation, output_activation;
    /* One of these takes the place of its activation's kind, and uses its alpha and beta. */
    acl_rare_activation rare_gate, rare_cell, rare_output;
} acl_recurrent_params;

static inline bool acl_has_rare_activation(const acl_recurrent_params *params)
{
    return params->rare_gate || params->rare_cell || params->rare_output;
}

/* One sequence of the batch, taken in one direction. */
typedef struct acl_track {
    int64_t direction, item;
    int64_t length;
} acl_track;

acl_track acl_track_of(const acl_node *node, const acl_data *data, int64_t direction, int64_t item);

/* The step that a track takes at a turn. Turns beyond its length are the steps beyond it. */
static inline int64_t acl_track_step(const acl_recurrent_params *params, const acl_track *track,
                                     int64_t turn)
{
    bool backwards = params->reverses && track->direction == params->directions - 1;
    return backwards && turn < track->length ? track->length - 1 - turn : turn;
}

/* The rows, each along the last axis: of x, of the first result, and of the states. */
static inline int64_t acl_track_input(const acl_recurrent_params *params, const acl_track *track,
                                      int64_t step)
{
    return params->batch_first ? track->item * params->steps + step
                               : step * params->batch + track->item;
}

static inline int64_t acl_track_output(const acl_recurrent_params *params, const acl_track *track,
                                       int64_t step)
{
    return params->batch_first
               ? (track->item * params->steps + step) * params->directions + track->direction
               : (step * params->directions + track->direction) * params->batch + track->item;
}

static inline int64_t acl_track_state(const acl_recurrent_params *params, const acl_track *track)
{
    return params->batch_first ? track->item * params->directions + track->direction
                               : track->direction * params->batch + track->item;
}

#endif
