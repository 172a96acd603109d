#pragma once
#include "kernels/views_params.h"

/* y = x, for items of 1, 2, 4 or 8 bytes.
 *
 * The kernel `transpose` takes the same struct, for y[batch][row][col] = x[batch][col][row]. There the views'
 * rows are the batches, their `col_stride` is the distance between a matrix's rows, and `grid` cuts each
 * matrix of y. */
typedef struct {
    view x, y;
    size_t item_bytes;
    block_grid grid;
} copy_params;
