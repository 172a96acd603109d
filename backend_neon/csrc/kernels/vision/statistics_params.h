#pragma once
#include "kernels/vision/stage_params.h"

/* For a reduction whose columns are pixels, and for the stage that combines its partial results. */
typedef struct {
    item_type type;
    size_t item_bytes, height, width, channels;
    size_t bins; /* Of a histogram. */
} statistics_params;

/* One channel of a band. Its sums are taken about `origin`, so that a large mean costs no digits. */
typedef struct {
    double count, origin, sum, squares;
} moments;

/* Of a band, with NaN left out. If it has nothing else, `least` is the greater. */
typedef struct {
    double least, greatest;
} extremes;

/* An item of work is the whole image. */
typedef struct {
    operand x, y;
    size_t height, width, channels, x_stride;
} integral_params;
