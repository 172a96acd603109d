#pragma once
#include "kernels/vision/stage_params.h"

typedef struct {
    bool is_bgr;
} hsv_params;
