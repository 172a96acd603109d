#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    size_t channels;
    bool is_scharr;        /* It smooths with 3 10 3, and Sobel's with 1 2 1. */
    bool gives_x, gives_y; /* The outputs, in this order. */
} gradient_params;
