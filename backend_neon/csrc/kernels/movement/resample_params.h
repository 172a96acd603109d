#pragma once
#include "kernels/elementwise/chain_params.h"
#include "kernels/movement/taps_params.h"

/* Resamples two neighbouring axes of x[batch][height][width][channels]. A `width` without taps is left as it
 * is. An item of work is an output row, and a thread's scratch holds the rows between the two passes. */
typedef struct {
    operand x, y;
    resampled_axis height, width;
    size_t channels, y_pixel_stride;
} resample_params;

typedef struct {
    size_t size;
    ptrdiff_t stride_bytes;
    operand indices; /* Of x, as int64. NULL if the axis is kept. */
} picked_axis;

/* y[i, j, ...] = chain(x[indices[i], indices[j], ...]), which is a slice. `axes` are innermost first, and an
 * item of work is one line of slices along the first of them, which has indices. The rows of y are the
 * slices. */
typedef struct {
    operand x;
    view y;
    chain chain;
    size_t item_bytes, slice_bytes, rank;
    const picked_axis *axes;
} resize_nearest_params;
