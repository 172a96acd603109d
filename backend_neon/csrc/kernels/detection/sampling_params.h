#pragma once
#include "runtime/api_params.h"

typedef enum { GRID_NEAREST, GRID_LINEAR, GRID_CUBIC } grid_mode;
typedef enum { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION } grid_padding;

/* GridSample of channels-first floats. An item of work is a block of one sample's points. */
typedef struct {
    operand x, grid, y;
    size_t channels, points;
    size_t axes, sizes[3]; /* Spatial ones, from the last to the first. Each is below 2^24. */
    size_t pixels;         /* Their product, which is below 2^31. */
    grid_mode mode;
    grid_padding padding;
    bool align_corners;
} grid_sample_params;

typedef struct {
    size_t size, bins; /* Of the image, and of the result. */
} roi_axis;

/* RoiAlign of channels-first floats. An item of work is one vector of channels of one region. */
typedef struct {
    operand x, rois, batch_indices, y;
    bool has_wide_indices, takes_max, is_half_pixel;
    size_t batch, channels, sampling_ratio;
    roi_axis down, across;
    float spatial_scale;
} roi_align_params;
