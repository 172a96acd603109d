#pragma once
#include "kernels/vision/stage_params.h"

enum { PICK_BYTES = 16 }; /* What `shuffle_16` takes. */

/* Along one axis, each of `target` results reads `taps` neighbours among `source` pixels. Bilinear
 * interpolation is centred, with two taps. Nearest is not centred, and has one. */
typedef struct {
    size_t source, target, taps;
    bool is_centred;
} sampling;

/* Pixel (y, x) has `channels` bytes from (x >> x_shift) * pixel_bytes + first_byte of row y >> y_shift. */
typedef struct {
    size_t channels, pixel_bytes, first_byte, y_shift, x_shift;
} pixel_layout;

typedef struct {
    sampling down, across;
    pixel_layout layout;
    bool interleaves;    /* Each channel's two taps go side by side, rather than a tap's channels. */
    size_t height;       /* Of the result, which has each tap's row, or else each row of the source. */
    size_t step_bytes;   /* So few that their sources lie within PICK_BYTES. */
    size_t source_bytes; /* Of a row. */
} pick_params;

typedef struct {
    sampling down, across;
    size_t picked_height, channels;
} blend_params;

/* Along y and x, `source` pixels become `target` pixels. */
typedef struct {
    size_t source[2], target[2], channels;
} area_params;

typedef enum { RESIZE_NEAREST, RESIZE_BILINEAR, RESIZE_AREA } resize_method;

/* The same for uint16 or float32. */
typedef struct {
    size_t source[2], target[2], channels, item_bytes;
    resize_method method;
} resize_floats_params;
