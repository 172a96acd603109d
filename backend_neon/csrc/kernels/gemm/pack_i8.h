/* Packs the weights of the int8 format. */
#pragma once
#include "kernels/gemm/panel_i8.h"

static size_t column_bytes(const panels *shape) { return dense_column_bytes(shape); }

/* Packs a column, and returns the sum of its weights less their zero point. Wide weights absorb that. */
INLINE uint32_t pack_column(const pack_params *p, const column *c, weight *to, size_t width) {
    const size_t depth = p->shape.depth;
    const int32_t absorbed = sizeof(weight) > 1 ? c->zero_point : 0, flip = p->is_unsigned ? 0x80 : 0;
    uint32_t sum = 0;
    for (size_t tap = 0; tap < p->shape.taps; tap++)
        for (size_t k = 0; k < depth; k += PIECE) {
            const size_t count = min_size(PIECE, depth - k);
            int8_t bytes[PIECE];
            weight piece[PIECE + GEMM_KR];
            read_column(p, c, tap * depth + k, count, bytes);
            for (size_t i = 0; i < count; i++) {
                const int8_t stored = (int8_t)(bytes[i] ^ flip);
                piece[i] = (weight)(stored - absorbed);
                sum += (uint32_t)stored;
            }
            memset(piece + count, 0, GEMM_KR * sizeof(weight));
            for (size_t i = 0; i < count; i += GEMM_KR, to += width * GEMM_KR)
                memcpy(to, piece + i, GEMM_KR * sizeof(weight));
        }
    return sum - (uint32_t)c->zero_point * (uint32_t)(p->shape.taps * depth);
}

/* The panel that sums rows: its first column is ones. */
static void pack_ones(const panels *shape, void *to) {
    weight *ones = panel_at(memset(to, 0, LANES * column_bytes(shape)), 1).weights;
    for (size_t tap = 0; tap < shape->taps; tap++, ones += padded_depth(shape) * LANES)
        for (size_t k = 0; k < shape->depth; k++) ones[k / GEMM_KR * LANES * GEMM_KR + k % GEMM_KR] = 1;
}

static void pack(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols, void *to) {
    const panels *shape = &p->shape;
    const size_t end = col + cols;
    for (; col < end; col += GEMM_NR) {
        const size_t count = min_size(GEMM_NR, end - col), width = round_up(count, LANES);
        const panel packed = panel_at(memset(to, 0, width * column_bytes(shape)), count);
        for (size_t j = 0; j < count; j++) {
            const column c = column_at(p, run, matrix, col + j);
            describe_column(p, &c, pack_column(p, &c, packed.weights + j * GEMM_KR, width), &packed, j);
        }
        to = skip_bytes(to, width * column_bytes(shape));
    }
    if (shape->keeps_zero_point && end == shape->cols) pack_ones(shape, to);
}
