/* The recurrent layers. With relu for every activation, their results can be worked out by hand. */

#include "tests/ops/expect.h"

TestSuite(op_recurrent, .fini = release_nodes);

/* hidden = x + 10 * hidden */
#define DIGITS "f32[3,1,1] = 1 2 3; f32[1,1,1] = 1; f32[1,1,1] = 10"
#define RELU "cell_activation=relu "

Test(op_recurrent, steps_run_in_either_direction)
{
    gives("rnn", RELU, DIGITS, "f32[3,1,1,1] = 1 12 123; f32[1,1,1] = 123");
    gives("rnn", RELU "direction=reverse", DIGITS, "f32[3,1,1,1] = 321 32 3; f32[1,1,1] = 321");
    gives("rnn", RELU "direction=bidirectional batch_first=true",
          "f16[2,2,1] = 1 2 3 4; f16[2,1,1] = 1 1; f16[2,1,1] = 10 10",
          "f16[2,2,2,1] = 1 21 12 2  3 43 34 4; f16[2,2,1] = 12 21 34 43");
    gives("rnn", RELU "clip=20", DIGITS, "f32[3,1,1,1] = 1 12 20");
}

Test(op_recurrent, a_sequence_ends_at_its_length_whatever_that_is)
{
    gives("rnn", RELU "direction=reverse", DIGITS "; ~; i32[1] = 2",
          "f32[3,1,1,1] = 21 2 0; f32[1,1,1] = 21");
    gives("rnn", RELU, DIGITS "; ~; i32[1] = 99", "f32[3,1,1,1] = 1 12 123");
    gives("rnn", RELU, DIGITS "; ~; i32[1] = -5; f32[1,1,1] = 7",
          "f32[3,1,1,1] = 0 0 0; f32[1,1,1] = 7");
}

Test(op_recurrent, a_gru_resets_before_or_after_its_recurrence)
{
    /* Update is 1/4 and reset 1/2. The candidate is 1 + (2 * 4 / 2 + 6), or 1 + (2 * 4 + 6) / 2. */
#define GRU                                                                                        \
    "f32[1,1,1] = 1; f32[1,3,1] = 0.25 0.5 1; f32[1,3,1] = 0 0 2; f32[1,6] = 0 0 0 0 0 6; ~;"      \
    "f32[1,1,1] = 4"
    gives("gru", RELU "gate_activation=relu", GRU, "f32[1,1,1,1] = 9.25");
    gives("gru", RELU "gate_activation=relu linear_before_reset=true", GRU, "f32[1,1,1,1] = 7");
}

Test(op_recurrent, an_lstm_has_input_output_forget_and_candidate)
{
#define LINEAR RELU "gate_activation=relu output_activation=relu "
#define LSTM                                                                                       \
    "f32[1,1,1] = 1; f32[1,4,1] = 0.25 2 0.5 8; f32[1,4,1] = 0 0 0 0; ~; ~; ~; f32[1,1,1] = 4"
    gives("lstm", LINEAR, LSTM, "f32[1,1,1,1] = 8; f32[1,1,1] = 8; f32[1,1,1] = 4");
    gives("lstm", LINEAR "couple_gates=true", LSTM, "f32[1,1,1,1] = 10");
    /* The output gate peeps at the new cell, which is 1.25 * 8 + 0.5 * 4. */
    gives("lstm", LINEAR, LSTM "; f32[1,3] = 0.25 1 0", "f32[1,1,1,1] = 168");
}

Test(op_recurrent, activations_take_their_arguments)
{
#define ACTIVATES(settings, results)                                                               \
    gives("rnn", "cell_activation=" settings, "f32[1,2,1] = -1 3; f32[1,1,1] = 1; f32[1,1,1] = 0", \
          "f32[1,1,2,1] = " results)
    ACTIVATES("leaky_relu cell_activation_args=0.5", "-0.5 3");
    ACTIVATES("hard_sigmoid cell_activation_args=0.125", "0.375 0.875");
    ACTIVATES("elu cell_activation_args=2", "-1.2642411 3");
    ACTIVATES("softsign", "-0.5 0.75");
    ACTIVATES("softplus", "0.31326169 3.0485874");
    ACTIVATES("affine cell_activation_args=2,1", "-1 7");
    ACTIVATES("thresholded_relu", "0 3");
    ACTIVATES("thresholded_relu cell_activation_args=4", "0 0");
    ACTIVATES("scaled_tanh cell_activation_args=2,0.5", "-0.92423431 1.8102965");
    /* The gates are 0.5, 4 and 1, so the cell is 4 + 0.5 * 8. */
    gives("lstm",
          RELU "gate_activation=affine gate_activation_args=2 output_activation=affine "
               "output_activation_args=1,2",
          LSTM, "f32[1,1,1,1] = 40");
    refuses("rnn", "cell_activation_args=1", DIGITS, "`tanh` takes 0 numbers");
    refuses("rnn", "cell_activation=elu cell_activation_args=1e39", DIGITS, "must be finite");
}

Test(op_recurrent, refuses_weights_of_another_size)
{
    refuses("lstm", "", "f32[5,1,3]; f32[1,6,3]; f32[1,8,2]", "`weight` must have shape [1,8,3]");
    refuses("rnn", "direction=bidirectional", DIGITS, "for 1 unit and 2 directions");
    refuses("rnn", "units=2", DIGITS, "for 2 units");
    refuses("rnn", "", DIGITS "; f16[1,2]", "must have the same type");
}
