#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    size_t first_row, first_column; /* Where, in each 2x2 pixels, the result's first channel is measured. */
} bayer_params;
