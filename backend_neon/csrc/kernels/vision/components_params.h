#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    size_t height, width;
    bool joins_corners; /* Connectivity is 8, not 4. */
} components_params;

/* A row of the table of components. Row 0 would be the background's. It has only their number, as `area`. */
typedef struct {
    int32_t x0, y0, x1, y1, area;
    int64_t sum_x, sum_y;
} component;
