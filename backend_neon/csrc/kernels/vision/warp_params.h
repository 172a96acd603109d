#pragma once
#include "kernels/vision/stage_params.h"

/* For the stages that sample an image, which is their first input. `Warp`, in core, defines their results. */
typedef struct {
    int32_t height, width; /* Of the image. */
    size_t channels, item_bytes;
    bool is_nearest;
    uint32_t fraction_bits;
    outside_mode outside;
    uint8_t constant[CONSTANT_BYTES]; /* One element, or several of the same. */
    size_t size[2];                   /* A result's height and width. */
    bool is_batch;                    /* Each of the stage's rows is a whole result, with its own matrix. */
} warp_params;

/* For the stages that make `count` inverse matrices. */
typedef struct {
    size_t count;
    bool is_float64;
    size_t size[2]; /* Of the warp's result. */
} inverse_params;
