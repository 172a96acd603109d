/* The packed weights of the int8 format. Each tap is padded with zeros to a multiple of GEMM_KR. */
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

INLINE panel panel_at(const void *start, size_t cols) {
    int32_t *rows = (int32_t *)start;
    const size_t width = round_up(cols, LANES);
    return (panel){rows, (float *)(rows + width), rows + 2 * width, (weight *)(rows + 3 * width)};
}

INLINE size_t padded_depth(const panels *shape) { return round_up(max_size(shape->depth, 1), GEMM_KR); }

static size_t column_bytes(const panels *shape) {
    return 3 * sizeof(int32_t) +
           round_up(shape->taps * padded_depth(shape) * sizeof(weight), sizeof(int32_t));
}

/* A column is read a piece at a time, so that the arithmetic on it is vectorised. */
enum { PIECE = 512 };

/* Reads `count` weights of a column, from `k` on in the packed order. */
INLINE void read_column(const pack_params *p, const int8_t *column, size_t k, size_t count, int8_t *to) {
    const size_t stride = p->is_transposed ? p->window_size : p->shape.cols;
    const size_t channels = p->shape.taps * p->shape.depth / p->window_size;
    size_t position = k / channels, channel = k % channels;
    for (size_t done = 0, length; done < count; done += length, position++, channel = 0) {
        const int8_t *from = column + position + channel * stride;
        length = min_size(count - done, channels - channel);
        if (stride == 1)
            memcpy(to + done, from, length);
        else
            for (size_t i = 0; i < length; i++) to[done + i] = from[i * stride];
    }
}

/* Packs a column, and returns the sum of its weights less their zero point. Wide weights absorb that. */
INLINE uint32_t pack_column(const pack_params *p, const int8_t *column, int32_t zero_point, weight *to,
                            size_t width) {
    const size_t depth = p->shape.depth;
    const int32_t absorbed = sizeof(weight) > 1 ? zero_point : 0, flip = p->is_unsigned ? 0x80 : 0;
    uint32_t sum = 0;
    for (size_t tap = 0; tap < p->shape.taps; tap++)
        for (size_t k = 0; k < depth; k += PIECE) {
            const size_t count = min_size(PIECE, depth - k);
            int8_t bytes[PIECE];
            weight piece[PIECE + GEMM_KR];
            read_column(p, column, tap * depth + k, count, bytes);
            for (size_t i = 0; i < count; i++) {
                const int8_t stored = (int8_t)(bytes[i] ^ flip);
                piece[i] = (weight)(stored - absorbed);
                sum += (uint32_t)stored;
            }
            memset(piece + count, 0, GEMM_KR * sizeof(weight));
            for (size_t i = 0; i < count; i += GEMM_KR, to += width * GEMM_KR)
                memcpy(to, piece + i, GEMM_KR * sizeof(weight));
        }
    return sum - (uint32_t)zero_point * (uint32_t)(p->shape.taps * depth);
}

/* The panel that sums rows: its first column is ones. */
static void pack_ones(const panels *shape, void *to) {
    weight *ones = panel_at(memset(to, 0, LANES * column_bytes(shape)), 1).weights;
    for (size_t tap = 0; tap < shape->taps; tap++, ones += padded_depth(shape) * LANES)
        for (size_t k = 0; k < shape->depth; k++) ones[k / GEMM_KR * LANES * GEMM_KR + k % GEMM_KR] = 1;
}

static void pack(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols, void *to) {
    const panels *shape = &p->shape;
    const size_t depth = shape->taps * shape->depth, end = col + cols;
    const int8_t *weights = (const int8_t *)address_of(run, p->weights) + matrix * depth * shape->cols;
    const int32_t *zero_points = address_of(run, p->zero_points), *bias = address_of(run, p->bias);
    const float *scales = address_of(run, p->scales);
    for (; col < end; col += GEMM_NR) {
        const size_t count = min_size(GEMM_NR, end - col), width = round_up(count, LANES);
        const panel packed = panel_at(memset(to, 0, width * column_bytes(shape)), count);
        for (size_t j = 0; j < count; j++) {
            const size_t entry = matrix % shape->groups * shape->cols + col + j;
            const int32_t zero_point = zero_points[entry] - (p->is_unsigned ? 128 : 0);
            const int8_t *column = weights + (col + j) * (p->is_transposed ? depth : 1);
            const uint32_t sum = pack_column(p, column, zero_point, packed.weights + j * GEMM_KR, width);
            packed.starts[j] =
                (int32_t)((bias ? (uint32_t)bias[entry] : 0) - (uint32_t)p->x_zero_point * sum);
            packed.scales[j] = scales[entry];
            packed.zero_points[j] = zero_point;
        }
        to = skip_bytes(to, width * column_bytes(shape));
    }
    if (shape->keeps_zero_point && end == shape->cols) pack_ones(shape, to);
}
