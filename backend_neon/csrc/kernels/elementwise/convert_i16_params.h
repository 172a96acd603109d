#pragma once
#include "kernels/views_params.h"

/* A dense tensor of floats, or of quantised integers of 8, 16 or 32 bits. */
typedef struct {
    operand data;
    item_type type;
    int32_t zero_point;
} stored_numbers;

/* y = (x - x's zero point) * scale, or x / scale if x is floats. Where y is integers, that is rounded,
 * clamped from `low` to `high`, moved by y's zero point and saturated. An item of work is one element. */
typedef struct {
    stored_numbers x, y;
    float scale, low, high;
} convert_i16_params;
