#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    size_t block_size;
    item_type type;
    float sensitivity, gain, threshold;
} harris_params;

/* A list of candidates starts with their number and the width of their image. Then each has a key, with the
 * complement of its strength's rank above, and y * width + x below. */
enum { CORNER_LIST_HEADER = 2 };

/* `keys` are sorted. */
typedef struct {
    operand keys, corners, lists, found;
    size_t count, height, width, margin;
    float zero_point;
    double min_distance;
} space_corners_params;
