#pragma once
#include "runtime/api_params.h"

/* Output `o` along an axis is the sum over k < taps of weights[o][k] * x[indices[o][k]]. */
typedef struct {
    size_t from, to, taps;
    const int64_t *indices;
    const float *weights;
} resampled_axis;

/* Resamples two neighbouring axes of x[batch][height][width][channels]. A `width` without taps is left as it
 * is. An item of work is an output row, and a thread's scratch holds an input row. */
typedef struct {
    operand x, y;
    resampled_axis height, width;
    size_t channels, y_pixel_stride;
} resample_params;
