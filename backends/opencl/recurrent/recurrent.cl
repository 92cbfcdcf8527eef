/* The steps of rnn, gru and lstm, which have 1, 3 and 4 GATES. */

#define LARGEST_GROUP 256

enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };
enum { LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_CANDIDATE };
enum { NOT_RARE, ELU, SOFTSIGN, SOFTPLUS, AFFINE, THRESHOLDED_RELU, SCALED_TANH };

typedef struct activation {
    int kind, rare;
    float alpha, beta;
} activation;

typedef struct layer {
    int steps, batch, units, directions;
    int reverses, batch_first, couple_gates, lengths_type;
    int has_phases; /* a gru's turn is two phases: its gates, and then its candidates */
    float clip, cell_clip;
    activation gate, cell, output;
} layer;

/* `states` are three tensors that are shaped as the last hidden state. Turns read the hidden state
 * from one of the first two, and write it to the other; the third is an lstm's cell. With phases,
 * the three are the hidden state, that times the reset gate, and the update gate. */
#define LAYER layer net, SHARES(states), WRITES(last_hidden), WRITES(last_cell)

__kernel void start_states(LAYER, READS(hidden), READS(cell), int count)
{
    SHARED(float, states);
    OUTPUT(element, last_hidden);
    OUTPUT(element, last_cell);
    INPUT(element, hidden);
    INPUT(element, cell);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    states[i] = hidden ? LOAD(hidden + i) : 0;
    states[2 * count + i] = cell ? LOAD(cell + i) : 0;
    if (last_hidden)
        STORE(last_hidden + i, states[i]);
    if (last_cell)
        STORE(last_cell + i, states[2 * count + i]);
}

static inline float squashed(activation by, float clip, float sum)
{
    const float x = bounded(sum, -clip, clip);
    switch (by.rare) {
    case NOT_RARE:
        return activate(x, by.kind, by.alpha, by.beta);
    case ELU:
        return x < 0 ? by.alpha * expm1(x) : x;
    case SOFTSIGN:
        return x / (1 + fabs(x));
    case SOFTPLUS:
        return fmax(x, 0.0f) + log1p(exp(-fabs(x)));
    case AFFINE:
        return by.alpha * x + by.beta;
    case THRESHOLDED_RELU:
        return x < by.alpha ? 0 : x;
    default:
        return by.alpha * tanh(by.beta * x);
    }
}

/* Returns the new hidden state, and renews the cell. */
static inline float step_lstm(layer net, const float *sums, __global const element *peepholes,
                              __global float *cell)
{
#define LSTM_GATE(which)                                                                           \
    squashed(net.gate, net.clip,                                                                   \
             sums[which] + (peepholes ? *cell * LOAD(peepholes + which * net.units) : 0))
    const float input = LSTM_GATE(LSTM_INPUT);
    const float forget = net.couple_gates ? 1 - input : LSTM_GATE(LSTM_FORGET);
    const float candidate = squashed(net.cell, net.clip, sums[LSTM_CANDIDATE]);
    *cell = bounded(forget * *cell + input * candidate, -net.cell_clip, net.cell_clip);
    return LSTM_GATE(LSTM_OUTPUT) * squashed(net.output, INFINITY, *cell);
}

/* A work-group takes some units of one sequence in one direction through some phases. `share` is
 * the first phase, the end of them, how many units it takes at once, and how many in all. The
 * work-items of one unit divide its sums among them.
 *
 * `input_sums` are [rows of x, directions, GATES, units], and `recurrence` is transposed, to
 * [directions, units, GATES, units]. */
__kernel void take_steps(LAYER, READS(input_sums), READS(recurrence), READS(bias), READS(peepholes),
                         READS(lengths), WRITES(y), int4 share)
{
    SHARED(float, states);
    OUTPUT(element, last_hidden);
    OUTPUT(element, last_cell);
    INPUT(element, input_sums);
    INPUT(element, recurrence);
    INPUT(element, bias);
    INPUT(element, peepholes);
    INPUT(uchar, lengths);
    OUTPUT(element, y);
    __local float partial[GATES][LARGEST_GROUP];
    const int units = net.units, rows = GATES * units, width = share.z, own = get_local_id(0);
    const int slice = own / width, slices = get_local_size(0) / width;
    const int track = get_group_id(0), count = get_num_groups(0) * units;
    const int direction = net.batch_first ? track % net.directions : track / net.batch;
    const int item = net.batch_first ? track / net.directions : track % net.batch;
    const int length =
        lengths ? (int)clamp(load_integer(net.lengths_type, lengths, item), 0L, (long)net.steps)
                : net.steps;
    const bool backwards = net.reverses && direction == net.directions - 1;
    __global float *const first = states + track * units, *const third = first + 2 * count;
    recurrence += direction * units * rows;

    for (int phase = share.x; phase < share.y; phase++) {
        const int turn = net.has_phases ? phase / 2 : phase;
        const int step = backwards && turn < length ? length - 1 - turn : turn;
        const int x_row = net.batch_first ? item * net.steps + step : step * net.batch + item;
        const int y_row = net.batch_first ? x_row * net.directions + direction
                                          : step * net.directions * net.batch + track;
        __global const float *before = first + phase % 2 * count;
        __global float *after = first + (1 - phase % 2) * count;

        for (int block = 0; block < share.w; block += width) {
            const int unit = get_group_id(1) * share.w + block + own % width;
            const bool works = unit < units && turn < length;
            float recalled[GATES] = {0};
#pragma unroll 4
            for (int k = works ? slice : units; k < units; k += slices) {
                UNROLLED (int gate = 0; gate < GATES; gate++) {
                    recalled[gate] += before[k] * LOAD(recurrence + k * rows + gate * units + unit);
                }
            }
            UNROLLED (int gate = 0; gate < GATES; gate++) {
                partial[gate][own] = recalled[gate];
            }
            barrier(CLK_LOCAL_MEM_FENCE);

            if (slice == 0 && works) {
                float fed[GATES], sums[4];
                UNROLLED (int gate = 0; gate < GATES; gate++) {
                    const int row = gate * units + unit;
                    for (int other = 1; other < slices; other++)
                        recalled[gate] += partial[gate][other * width + own];
                    fed[gate] =
                        LOAD(input_sums + (x_row * net.directions + direction) * rows + row);
                    if (bias) {
                        fed[gate] += LOAD(bias + 2 * direction * rows + row);
                        recalled[gate] += LOAD(bias + (2 * direction + 1) * rows + row);
                    }
                    sums[gate] = fed[gate] + recalled[gate];
                }
#if GATES == 1
                after[unit] = squashed(net.cell, net.clip, sums[0]);
#elif GATES == 3
                if (!net.has_phases) {
                    const float reset = squashed(net.gate, net.clip, sums[GRU_RESET]);
                    sums[GRU_CANDIDATE] = fed[GRU_CANDIDATE] + reset * recalled[GRU_CANDIDATE];
                }
                if (!net.has_phases || phase % 2 == 0)
                    third[unit] = squashed(net.gate, net.clip, sums[GRU_UPDATE]);
                if (net.has_phases && phase % 2 == 0)
                    after[unit] = squashed(net.gate, net.clip, sums[GRU_RESET]) * before[unit];
                else
                    after[unit] =
                        (1 - third[unit]) * squashed(net.cell, net.clip, sums[GRU_CANDIDATE]) +
                        third[unit] * (net.has_phases ? after[unit] : before[unit]);
#else
                after[unit] = step_lstm(
                    net, sums, peepholes ? peepholes + direction * 3 * units + unit : peepholes,
                    third + unit);
#endif
            }
            if (slice == 0 && unit < units && (!net.has_phases || phase % 2 == 1)) {
                STORE(y + y_row * units + unit, works ? after[unit] : 0);
                if (last_hidden && turn == length - 1)
                    STORE(last_hidden + track * units + unit, after[unit]);
                if (last_cell && turn == length - 1)
                    STORE(last_cell + track * units + unit, third[unit]);
            }
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        }
    }
}
