#pragma once
#include "runtime/api_params.h"

typedef enum { CELL_RNN, CELL_GRU, CELL_GRU_RESET_FIRST, CELL_LSTM } cell_kind;

enum { PROJECTED_ROWS = 120 }; /* Whole tiles, and enough of them to pay for reading a gate's weights. */

/* Each gate's matrix, [hidden][depth], is packed by itself, for each direction in turn. Whatever ONNX makes
 * optional may be absent. */
typedef struct {
    operand x, packed_w, packed_r, bias, lengths, initial_h, initial_c, peepholes, y, last_h, last_c;
    operand projected; /* x w' and its bias: [direction][the rows of x][gate][hidden]. */
    cell_kind kind;
    size_t steps, batch, features, hidden, gates, directions;
    size_t block_rows; /* The sequences that `recurrent_steps` takes together. */
    bool is_batch_first, is_reversed, has_wide_lengths, couples_gates, uses_relu;
    float clip, cell_clip; /* Infinity for none. */
} recurrent_params;
