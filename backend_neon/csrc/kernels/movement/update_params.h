#pragma once
#include "kernels/views_params.h"

/* The axis of `y` that one of the starts is for. */
typedef struct {
    size_t last_start; /* The last at which the update fits. */
    size_t stride_bytes;
} start_axis;

/* Writes `update` into `y` at `starts`, which are moved so that it fits. Both views have the update's shape,
 * and an item of work is a row. */
typedef struct {
    view update, y;
    operand starts;
    bool has_wide_starts;
    size_t item_bytes, row_bytes, rank;
    const start_axis *axes;
} update_slice_params;

/* Writes `steps` steps of a dense `update` along an axis of `y` that has `room` for more, from each sample's
 * start, or else from 0. The rows of `y` run over the axes before that one, and are the items of work. */
typedef struct {
    view y;
    operand update, starts;
    bool has_wide_starts, wraps;
    size_t item_bytes, step_bytes, steps, room, samples, sample_rows;
} scatter_steps_params;
