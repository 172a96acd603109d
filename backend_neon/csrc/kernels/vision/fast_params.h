#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    uint8_t threshold;
} ring_contrast_params;
