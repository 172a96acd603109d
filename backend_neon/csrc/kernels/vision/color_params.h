#pragma once
#include "kernels/vision/stage_params.h"

typedef enum {
    LAYOUT_GRAY,
    LAYOUT_RGB,
    LAYOUT_RGBA,
    LAYOUT_NV12,   /* The inputs are luma and chroma. */
    LAYOUT_I420,   /* The inputs are Y, U and V. */
    LAYOUT_YUV444, /* Likewise. */
    LAYOUT_YUYV
} color_layout;

typedef struct {
    color_layout source, target;
    bool swaps_chroma, swaps_red_and_blue;
    int16_t black, gain, red_v, green_u, green_v, blue_u;
    int16_t gray_weights[3]; /* In the order of the source's channels. */
} color_params;

/* Pixel (y, x) has it at (y >> y_shift) * stride + (x >> x_shift) * step. */
typedef struct {
    operand start;
    size_t stride, step, y_shift, x_shift;
} color_component;

/* Writes one of Y, U and V: (bias + the weighted sources) >> 15. An item of work is one of its rows. */
typedef struct {
    color_component sources[3], target;
    int32_t weights[3], bias;
    size_t width;  /* The target's. */
    bool averages; /* Over the two pixels that share the target. */
} encode_params;
