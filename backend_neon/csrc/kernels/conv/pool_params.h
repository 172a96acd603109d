#pragma once
#include "kernels/byte_formats_params.h"
#include "kernels/elementwise/chain_params.h"

/* In both pools, an item of work is a line of output. */
typedef struct {
    sliding window;
    bool counts_padding;
    chain chain;
} pool_params;

typedef enum {
    POOL_I8_MAX,
    POOL_I8_MEAN,
    POOL_I8_STORED_MEAN, /* Of the stored integers, with ties rounded away from zero. */
} pool_i8_kind;

typedef struct {
    byte_images x;
    operand y;
    byte_format format;
    pool_i8_kind kind;
    float ratio; /* Of the input's scale to the result's. */
    bool counts_padding;
} pool_i8_params;
