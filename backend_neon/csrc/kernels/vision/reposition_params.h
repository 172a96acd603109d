#pragma once
#include "kernels/vision/stage_params.h"

/* The input has `height` by `width` pixels, and is turned anticlockwise 1, 2 or 3 times. */
typedef struct {
    size_t height, width, pixel_bytes, turns;
} rotate_params;

/* The input's rows have `row_bytes`. They go `top` rows down and `left_bytes` to the right. */
typedef struct {
    size_t top, left_bytes, row_bytes;
    uint8_t constant[CONSTANT_BYTES]; /* One element, or several of the same. */
} surround_params;
