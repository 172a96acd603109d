#pragma once
#include "kernels/vision/stage_params.h"

/* The inputs are two images and then three floats: their weights, and an offset. */
typedef struct {
    item_type type, other_type;
} add_weighted_params;
