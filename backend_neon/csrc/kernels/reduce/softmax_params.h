#pragma once
#include "kernels/byte_formats_params.h"

/* Softmax along dense rows. An item of work is one row. */
typedef struct {
    operand x, y;
    operand powers; /* 256 floats: exp(-i * the input's scale). */
    size_t length;
    byte_format x_format, format;
    float scale; /* Of the result. */
} softmax_i8_params;
