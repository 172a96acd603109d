#pragma once
#include "kernels/vision/stage_params.h"

enum { MAX_FLOW_LEVELS = 16 };

/* An item of work is a point. Level 0 of each pyramid is the image itself. */
typedef struct {
    operand points, moved, found;
    image_plane previous[MAX_FLOW_LEVELS], current[MAX_FLOW_LEVELS];
    size_t levels, window, iterations;
    double epsilon, min_eigenvalue, min_swing;
} track_points_params;
