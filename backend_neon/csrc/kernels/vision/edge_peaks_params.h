#pragma once
#include "kernels/vision/stage_params.h"

/* The levels are sums of two gradients, or with `is_l2` of their squares. The operator defines the rest. */
typedef struct {
    uint32_t low, high;
    bool is_l2;
    uint16_t max_gradient, tan_22_5, weak, strong;
} edge_peaks_params;
