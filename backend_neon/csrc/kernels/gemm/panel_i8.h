/* What the panels of the int8 and acc16 formats have in common, and how their columns are read. Each tap is
 * padded with zeros to a multiple of GEMM_KR. */
#pragma once
#include "kernels/gemm/driver.h"
#include "micro/i8.h"

/* A panel opens with three rows of 32-bit numbers. Its weights follow, as signed bytes or in 16 bits. */
typedef struct {
    int32_t *starts; /* Of the sums: the bias, less the input's zero point times the column's sum. */
    float *scales;
    int32_t *zero_points;
    weight *weights;
} panel;

enum { OPENING_BYTES = 3 * sizeof(int32_t) }; /* Those rows, in each column. */

INLINE panel panel_at(const void *start, size_t cols) {
    int32_t *rows = (int32_t *)start;
    const size_t width = round_up(cols, LANES);
    return (panel){rows, (float *)(rows + width), rows + 2 * width, (weight *)(rows + 3 * width)};
}

INLINE size_t padded_depth(const panels *shape) { return round_up(max_size(shape->depth, 1), GEMM_KR); }

INLINE size_t dense_column_bytes(const panels *shape) {
    return OPENING_BYTES + round_up(shape->taps * padded_depth(shape) * sizeof(weight), sizeof(int32_t));
}

/* `dense_column_bytes`, plus any bytes that the format keeps after the weights. */
static size_t column_bytes(const panels *shape);

/* A column of the weights before they are packed. */
typedef struct {
    const int8_t *weights;
    int32_t zero_point; /* Of the weights as signed bytes. */
    float scale;
    uint32_t bias;
} column;

INLINE column column_at(const pack_params *p, const context *run, size_t matrix, size_t col) {
    const size_t depth = p->shape.taps * p->shape.depth, cols = p->shape.cols;
    const size_t entry = matrix % p->shape.groups * cols + col;
    const int8_t *weights = address_of(run, p->weights);
    const int32_t *zero_points = address_of(run, p->zero_points);
    const uint32_t *bias = address_of(run, p->bias);
    const float *scales = address_of(run, p->scales);
    return (column){.weights = weights + matrix * depth * cols + col * (p->is_transposed ? depth : 1),
                    .zero_point = zero_points[entry] - (p->is_unsigned ? 128 : 0),
                    .scale = scales[entry],
                    .bias = bias ? bias[entry] : 0};
}

/* A column is read a piece at a time, so that the arithmetic on it is vectorised. */
enum { PIECE = 512 };

/* Reads `count` weights of a column, from `k` on in the packed order. */
INLINE void read_column(const pack_params *p, const column *c, size_t k, size_t count, int8_t *to) {
    const size_t stride = p->is_transposed ? p->window_size : p->shape.cols;
    const size_t channels = p->shape.taps * p->shape.depth / p->window_size;
    size_t position = k / channels, channel = k % channels;
    for (size_t done = 0, length; done < count; done += length, position++, channel = 0) {
        const int8_t *from = c->weights + position + channel * stride;
        length = min_size(count - done, channels - channel);
        if (stride == 1)
            memcpy(to + done, from, length);
        else
            for (size_t i = 0; i < length; i++) to[done + i] = from[i * stride];
    }
}

/* Fills column `j` of the rows that open a panel. `sum` is that of its weights less their zero point. */
INLINE void describe_column(const pack_params *p, const column *c, uint32_t sum, const panel *to, size_t j) {
    to->starts[j] = (int32_t)(c->bias - (uint32_t)p->x_zero_point * sum);
    to->scales[j] = c->scale;
    to->zero_points[j] = c->zero_point;
}
