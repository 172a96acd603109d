#pragma once
#include "runtime/api_params.h"

typedef enum { CELL_RNN, CELL_GRU, CELL_GRU_RESET_FIRST, CELL_LSTM } cell_kind;

/* ONNX's activations, by their names. */
typedef enum {
    GATE_SIGMOID,
    GATE_TANH,
    GATE_RELU,
    GATE_SOFTSIGN,
    GATE_SOFTPLUS,
    GATE_LEAKYRELU,
    GATE_THRESHOLDEDRELU,
    GATE_ELU,
    GATE_SCALEDTANH,
    GATE_HARDSIGMOID,
    GATE_AFFINE,
} gate_kind;

typedef struct {
    gate_kind kind;
    float alpha, beta;
} gate_function;

enum { PROJECTED_ROWS = 120 }; /* Whole tiles, and enough of them to pay for reading a gate's weights. */

/* Each gate's matrix, [hidden][depth], is packed by itself, for each direction in turn. Whatever ONNX makes
 * optional may be absent. */
typedef struct {
    operand x, packed_w, packed_r, bias, lengths, initial_h, initial_c, peepholes, y, last_h, last_c;
    operand projected; /* x w' and its bias: [direction][the rows of x][gate][hidden]. */
    cell_kind kind;
    gate_function functions[2][3]; /* By direction: for the gates, the candidate and an LSTM's output. */
    size_t steps, batch, features, hidden, gates, directions;
    size_t block_rows; /* The sequences that `recurrent_steps` takes together. */
    bool is_batch_first, is_reversed, has_wide_lengths, couples_gates;
    float clip, cell_clip; /* Infinity for none. */
} recurrent_params;
