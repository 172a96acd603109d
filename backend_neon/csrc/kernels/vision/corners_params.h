#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    size_t block_size;
    item_type type;
    float sensitivity, gain, threshold;
} harris_params;

/* `keys` are sorted: each has the complement of its strength's rank above, and y * width + x below. */
typedef struct {
    operand keys, corners, lists, found;
    size_t count, height, width, margin;
    double min_distance;
} space_corners_params;
