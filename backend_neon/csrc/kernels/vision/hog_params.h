#pragma once
#include "kernels/vision/stage_params.h"

/* A cell lies in four blocks, and its pixels vote in all four cells of each. So it has sixteen sums for a
 * bin. Their axes are the cell's own row and column in the block, and then those of the cell that gets the
 * votes. */
enum { HOG_SUMS = 16 };

typedef struct {
    size_t height, width, cell, bins;
    const float *shares; /* For each pixel of a cell, in reading order, the weight of its vote in each sum. */
    float clip;
} hog_params;

/* Sizes count blocks, and each has `block_floats`. */
typedef struct {
    size_t window_rows, window_columns, block_floats;
    float bias;
} window_scores_params;
