#pragma once
#include "kernels/byte_formats_params.h"

typedef enum {
    POOL_I8_MAX,
    POOL_I8_MEAN,
    POOL_I8_STORED_MEAN, /* Of the stored integers, with halves rounded away from zero. */
} pool_i8_kind;

/* An item of work is one output row. */
typedef struct {
    byte_images x;
    operand y;
    byte_format format;
    pool_i8_kind kind;
    float ratio; /* Of the input's scale to the result's. */
    bool counts_padding;
    size_t below, right; /* The padding behind. */
} pool_i8_params;

/* Softmax along dense rows. An item of work is one row. */
typedef struct {
    operand x, y;
    operand powers; /* 256 floats: e to the power of minus so many steps of the input's scale. */
    size_t length;
    byte_format x_format, format;
    float scale; /* Of the result. */
} softmax_i8_params;
