#pragma once
#include "kernels/vision/stage_params.h"

enum { PICK_BYTES = 16 }; /* What `shuffle_16` takes. */

/* Step i of row y shuffles the PICK_BYTES at `offsets[i]` of source row `rows[y]`. */
typedef struct {
    const size_t *rows, *offsets;
    const uint8_t *patterns;
    size_t step, source_bytes;
} pick_params;

typedef struct {
    const size_t *first_rows, *last_rows;
    const int16_t *row_weights;    /* Of the last row. */
    const int16_t *column_weights; /* Of both bytes in each pair. */
} blend_params;

/* Along y and x, `source` pixels become `target` pixels. The ratios are in their lowest terms. */
typedef struct {
    size_t source[2], target[2], source_width, channels;
} area_params;
