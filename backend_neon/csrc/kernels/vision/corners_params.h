#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    size_t block_size;
    item_type type;
    float sensitivity, gain, threshold;
} harris_params;

/* A list of candidates starts with their number, and the height and the width of their image. */
enum { CORNER_LIST_HEADER = 3 };

typedef struct {
    operand list;
    size_t height, width;
} corner_list_params;

/* `keys` are sorted: each has the complement of its strength's rank above, and y * width + x below. */
typedef struct {
    operand keys, corners, lists, found;
    size_t count, height, width, margin;
    double min_distance;
} space_corners_params;
