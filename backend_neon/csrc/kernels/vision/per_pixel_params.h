#pragma once
#include "kernels/vision/stage_params.h"

/* Also for `phase`. */
typedef struct {
    item_type type;
} magnitude_params;

typedef struct {
    item_type type;
    double level;
    uint8_t above, below;
} threshold_params;

typedef struct {
    const uint8_t *pattern;          /* Or NULL, for the input. */
    size_t pattern_bytes, row_bytes; /* The second is a multiple of the first. */
} repeat_params;

/* The second input has 256 entries for each channel. */
typedef struct {
    size_t channels, item_bytes;
    size_t channel_stride_bytes; /* Of planar output. 0 keeps the channels interleaved. */
} lookup_params;
