#pragma once
#include "kernels/gemm/driver_params.h"

/* A 3x3 convolution in tiles of `size` x `size` outputs. Those are the rows of `tiles`, through the batch. */
typedef struct {
    sliding window;
    operand weights;
    size_t size;
    tiling tiles;
    const void *tile; /* From micro/table.c. */
    epilogue after;
} winograd_params;

/* Transforms and packs its weights. An item of work is WINOGRAD_COLS columns. */
typedef struct {
    operand weights, packed;
    size_t size, channels, cols;
} pack_winograd_params;
