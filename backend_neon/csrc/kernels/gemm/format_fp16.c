/* Weights rounded to float16, for a tile that multiplies in half precision. They lie as in the float32
 * format, so the f16 format can read a matrix of them too. */
#include "kernels/gemm/widened.h"

EXPORT extern const gemm_format ISA(lw_format_f32);

static size_t column_bytes(const panels *shape) { return shape->taps * shape->depth * sizeof(uint16_t); }

/* One vector of columns, at every depth. `width` is their panel's, in vectors. */
static void pack_vector(const pack_params *p, const float *b, size_t col, size_t count, size_t width,
                        uint16_t *to) {
    const size_t depth = p->shape.taps * p->shape.depth;
    const size_t window = p->is_transposed ? p->window_size : 1, channels = depth / window;
    const size_t across = p->is_transposed ? depth : 1, down = p->is_transposed ? 1 : p->shape.cols;
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t tap = 0; tap < window; tap++) {
            float row[LANES] = {0};
            for (size_t i = 0; i < count; i++)
                row[i] = b[(col + i) * across + (channel * window + tap) * down];
            vf32_store_as(AS_FLOAT16, to, (tap * channels + channel) * width, vf32_load(row));
        }
}

static void pack(const pack_params *p, const context *run, size_t matrix, size_t first, size_t cols,
                 void *to) {
    const size_t depth = p->shape.taps * p->shape.depth;
    const float *b = (const float *)address_of(run, p->weights) + matrix * depth * p->shape.cols;
    for (size_t col = 0; col < cols; col += LANES) {
        const size_t panel = col / GEMM_NR * GEMM_NR,
                     width = ceil_div(min_size(GEMM_NR, cols - panel), LANES);
        pack_vector(p, b, first + col, min_size(LANES, cols - col), width,
                    (uint16_t *)to + panel * depth + col - panel);
    }
}

static void gather(const gemm_params *p, const context *run, size_t image, span lines, void *to) {
    ISA(lw_format_f32).gather(p, run, image, lines, to);
}

static void multiply(const gemm_params *p, const context *run, const gemm_job *job) {
    for (size_t col = 0; col < job->cols; col += GEMM_NR) {
        const gemm_job panel = panel_job_at(p, job, col, column_bytes(&p->shape));
        ((tile_f32 *)job->tile)(&panel);
    }
    apply_panel_chain(p, run, job);
}

EXPORT const gemm_format ISA(lw_format_fp16) = {
    .a_bytes = sizeof(float),
    .panel_cols = GEMM_NR,
    .column_bytes = column_bytes,
    .pack = pack,
    .gather = gather,
    .multiply = multiply,
};
