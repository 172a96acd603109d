#pragma once
#include "kernels/vision/color_params.h"

/* (bias + the weighted channels) >> 15. The weights are in the order of the source's channels. */
typedef struct {
    int16_t weights[3];
    int32_t bias;
} weighted_channels;

/* A row of the stage is one of a 4:2:2 frame, or two of a 4:2:0 one. The frame has no gaps. */
typedef struct {
    size_t channels, height, width;
    color_layout target;
    weighted_channels luma, chroma[2]; /* U and V, in the order in which the target stores them. */
} encode_params;

/* Pixel (y, x) has it at (y >> y_shift) * stride + (x >> x_shift) * step. */
typedef struct {
    operand start;
    size_t stride, step, y_shift, x_shift;
} color_component;

/* Moves one of Y, U and V to another format. An item of work is one of the target's rows. */
typedef struct {
    color_component source, target;
    size_t width; /* The target's. */
} repack_params;
