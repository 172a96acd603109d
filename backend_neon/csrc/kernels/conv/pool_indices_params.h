#pragma once
#include "kernels/window_params.h"

/* Where each of MaxPool's results, which are already in `window.y`, came from. An item of work is a line. */
typedef struct {
    sliding window;
    operand indices;
    bool is_column_major;
} pool_indices_params;
