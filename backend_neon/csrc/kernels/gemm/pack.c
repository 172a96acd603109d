/* Lays B out in the panels that gemm.h describes. */
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/matmul_params.h"
#include "vec/transpose.h"

void gemm_pack(float *packed, const float *b, size_t stride, size_t depth, size_t cols) {
    enum { BAND = 16 }; /* Rows that are read side by side, so that each of their lines is read once. */
    for (size_t band = 0; band < depth; band += BAND) {
        for (size_t col = 0; col < cols; col += GEMM_NR) {
            const size_t count = min_size(GEMM_NR, cols - col), width = round_up(count, LANES);
            for (size_t k = band; k < min_size(band + BAND, depth); k++) {
                const float *from = b + k * stride + col;
                float *to = packed + col * depth + k * width;
                for (size_t j = 0; j < count; j += LANES)
                    vf32_store(to + j, vf32_load_up_to(from + j, count - j));
            }
        }
    }
}

void gemm_pack_transposed(float *packed, const float *b, size_t stride, size_t depth, size_t cols,
                          size_t taps) {
    const size_t tap_depth = depth / taps;
    for (size_t col = 0; col < cols; col += LANES) {
        const size_t panel = col / GEMM_NR * GEMM_NR,
                     width = round_up(min_size(GEMM_NR, cols - panel), LANES);
        float *to = packed + panel * depth + (col - panel);
        for (size_t k = 0, tap = 0, in_tap = 0; k < depth; k += LANES) {
            vf32 square[LANES];
            UNROLLED_FOR(i, LANES)
                square[i] =
                    col + i < cols ? vf32_load_up_to(b + (col + i) * stride + k, depth - k) : vf32_zero();
            vf32_transpose(square);
            for (size_t i = 0; i < min_size(LANES, depth - k); i++) {
                vf32_store(to + (tap * tap_depth + in_tap) * width, square[i]);
                if (++tap == taps) tap = 0, in_tap++;
            }
        }
    }
}

KERNEL(pack, pack_params) {
    const size_t panels = ceil_div(p->cols, GEMM_NR);
    for (size_t item = begin, count; item < end; item += count) {
        const size_t matrix = item / panels, col = item % panels * GEMM_NR;
        count = min_size(end - item, panels - item % panels);
        const size_t cols = min_size(count * GEMM_NR, p->cols - col);
        const float *b = (const float *)address_of(run, p->b) + matrix * p->depth * p->cols;
        float *packed = address_of(run, p->packed);
        packed += matrix * gemm_packed_floats(p->depth, p->cols) + col * p->depth;
        if (p->is_transposed)
            gemm_pack_transposed(packed, b + col * p->depth, p->depth, p->depth, cols, p->taps);
        else
            gemm_pack(packed, b + col, p->cols, p->depth, cols);
    }
}
