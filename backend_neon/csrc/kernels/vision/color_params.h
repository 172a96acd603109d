#pragma once
#include "kernels/vision/stage_params.h"

typedef enum {
    LAYOUT_GRAY,
    LAYOUT_RGB,
    LAYOUT_RGBA,
    LAYOUT_NV12,   /* The inputs are luma and chroma. */
    LAYOUT_I420,   /* The inputs are Y, U and V. */
    LAYOUT_YUV444, /* Likewise. */
    LAYOUT_YUYV,
    LAYOUT_UYVY
} color_layout;

typedef struct {
    color_layout source, target;
    bool swaps_chroma, swaps_red_and_blue;
    int16_t black, gain, red_v, green_u, green_v, blue_u;
    int16_t gray_weights[3]; /* In the order of the source's channels. */
} color_params;
