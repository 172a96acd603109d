#pragma once
#include "runtime/api_params.h"

/* Resize's attributes: see the operator. */
typedef enum {
    PLACE_HALF_PIXEL,
    PLACE_HALF_PIXEL_SYMMETRIC,
    PLACE_PYTORCH_HALF_PIXEL,
    PLACE_ALIGN_CORNERS,
    PLACE_ASYMMETRIC,
    PLACE_TF_HALF_PIXEL_FOR_NN,
} coordinate_mode;

typedef enum {
    SAMPLE_ROUND_PREFER_FLOOR,
    SAMPLE_ROUND_PREFER_CEIL,
    SAMPLE_FLOOR,
    SAMPLE_CEIL,
    SAMPLE_LINEAR,
    SAMPLE_CUBIC,
} sampling_mode;

/* Output `o` along an axis is the sum over k < taps of weights[o][k] * x[indices[o][k]]. The indices are
 * int64 and the weights floats. The nearest item has one tap and no weights. An axis without taps is kept. */
typedef struct {
    size_t from, to, taps;
    operand indices, weights;
} resampled_axis;

/* Fills an axis's tables. An item of work is an output. */
typedef struct {
    resampled_axis axis;
    double scale; /* 0 for `to / from`. */
    coordinate_mode coordinates;
    sampling_mode sampling;
    double cubic_coeff_a;
    bool antialias, exclude_outside;
} resize_taps_params;
