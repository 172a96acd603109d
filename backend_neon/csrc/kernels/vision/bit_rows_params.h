#pragma once
#include "kernels/vision/stage_params.h"

/* An image that is held as bits. `level` is what a pixel must exceed for its bit to be set. */
typedef struct {
    size_t height, width;
    uint8_t level;
} bit_rows_params;
