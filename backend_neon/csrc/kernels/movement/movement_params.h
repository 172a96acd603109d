#pragma once
#include "kernels/elementwise/chain_params.h"

/* y = x, for items of 1, 2, 4 or 8 bytes. An item of work is a block of `block_rows` x `block_cols`. */
typedef struct {
    view x, y;
    size_t item_bytes, rows, cols, block_rows, block_cols;
} copy_params;

/* y[batch][col][row] = x[batch][row][col]. The views' rows are the batches, and their `col_stride` is the
 * distance between a matrix's rows. An item of work is a block of one matrix. */
typedef struct {
    view x, y;
    size_t item_bytes, rows, cols, block_rows, block_cols;
} transpose_params;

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

/* Moves slices between `data`, at tuples of `depth` indices, and a dense list of them. An item is a slice. */
typedef struct {
    operand data, indices, slices;
    bool has_wide_indices, scatters;
    size_t per_batch, batch_bytes; /* The tuples of one batch, and the distance between batches of data. */
    bool shares_indices;           /* All batches use the same tuples. */
    size_t depth, slice_bytes;
    const size_t *sizes; /* Of the indexed axes. */
} indexed_slices_params;

/* Moves single items between `data`, which has the shape of the indices but no stride along the indexed axis,
 * and a dense tensor of that shape. An item of work is a row. */
typedef struct {
    view data;
    operand indices, items;
    bool has_wide_indices, scatters;
    size_t item_bytes, cols, axis_size, axis_stride;
} indexed_items_params;
