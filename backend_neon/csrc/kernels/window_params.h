/* Sliding windows over channels-last images. A line is one row of pixels, counted through the whole batch. */
#pragma once
#include "runtime/api_params.h"

/* Tap k of output o reads input o * stride + k * dilation - before. */
typedef struct {
    size_t input, output, kernel, stride, dilation;
    ptrdiff_t before, after;
} window_axis;

typedef struct {
    operand x, y;
    size_t x_stride, y_stride; /* From one pixel to the next. */
    size_t channels;           /* Of x. */
    window_axis down, across;
} sliding;
