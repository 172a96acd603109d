#pragma once
#include "kernels/elementwise/chain_params.h"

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

typedef struct {
    size_t size;
    const ptrdiff_t *offsets_bytes;
} remap_axis;

/* y[i, j, ...] = chain(the slice of x at offsets[i] + offsets[j] + ...). `axes` are innermost first, and an
 * item of work is one line of slices along the first of them. The rows of y are the slices. */
typedef struct {
    operand x;
    view y;
    chain chain;
    size_t item_bytes, slice_bytes, rank;
    const remap_axis *axes;
} remap_params;
