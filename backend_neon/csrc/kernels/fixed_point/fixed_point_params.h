#pragma once
#include "runtime/api_params.h"

/* The ratio multiplier * 2^(shift - 31), with a shift from -31 to 30. */
typedef struct {
    int32_t multiplier, shift;
} fixed_point;

/* The operator IntegerLSTM, which names and defines these. An item of work is a sequence. */
typedef struct {
    operand sums, r, bias, initial_h, initial_c, sigmoid, tanh, cell_tanh, y, last_h, last_c;
    size_t steps, batch, units, gates;
    fixed_point input_ratios[4], state_ratios[4], output_ratio;
    int32_t state_zero_point, output_zero_point, cell_fraction_bits, cell_clip;
} integer_lstm_params;

/* The operator IntegerSVDF, likewise. An item of work is a row of the batch. */
typedef struct {
    operand sums, time_weights, bias, state, y, next_state;
    size_t filters, memory, rank;
    fixed_point state_ratio, output_ratio;
    int32_t output_zero_point;
} integer_svdf_params;

/* The operator IntegerSoftmax, likewise. An item of work is a row. */
typedef struct {
    operand x, exp, reciprocal, y;
    size_t cols;
    fixed_point input_ratio;
} integer_softmax_params;
