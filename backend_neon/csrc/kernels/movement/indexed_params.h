#pragma once
#include "kernels/views_params.h"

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
