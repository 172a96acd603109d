#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    int64_t height, width;
    size_t channels;
    outside_mode outside;
    uint8_t constant;
} warp_params;
