/* Float weights that fit 16 bits. They lie as in the float32 format, and all arithmetic is in float32. */
#include "kernels/gemm/widened.h"

KERNEL(find_narrowing_loss, narrowing_params) {
    const float *x = address_of(run, p->x);
    enum { STRETCH = 1024 }; /* Checked at a time. A misfit usually shows in the first stretch. */
    for (size_t first = begin; first < end; first += STRETCH) {
        vwords changes = {0};
        for (size_t i = first; i < min_size(first + STRETCH, end); i += LANES) {
            vf32 given = vf32_load_up_to(x + i, end - i), stored = given;
            vf32_store_as(p->type, &stored, 0, given);
            const vf32 loaded = vf32_load_as(p->type, &stored, 0);
            changes |= vwords_load(&given) ^ vwords_load(&loaded);
        }
        if (!memcmp(&changes, &(vwords){0}, sizeof changes)) continue;
        *(bool *)address_of(run, p->is_lossy) = true;
        return;
    }
}

static size_t column_bytes(const panels *shape) { return shape->depth * sizeof(uint16_t); }

static size_t scratch_bytes(UNUSED const gemm_params *p) { return WIDENED_BYTES; }

/* Packs a few rows of a panel in float32, and narrows those. */
static void pack(const pack_params *p, const context *run, UNUSED size_t matrix, size_t first, size_t cols,
                 void *to) {
    enum { BAND = 32 };
    const size_t depth = p->shape.depth, stride = p->is_transposed ? depth : p->shape.cols;
    const size_t bands = ceil_div(depth, BAND), across = ceil_div(cols, GEMM_NR);
    const float *b = address_of(run, p->weights);
    for (size_t i = 0; i < bands * across; i++) { /* In the order in which the weights lie. */
        const size_t k = (p->is_transposed ? i % bands : i / across) * BAND;
        const size_t col = (p->is_transposed ? i / bands : i % across) * GEMM_NR;
        const size_t rows = min_size(BAND, depth - k), count = min_size(GEMM_NR, cols - col);
        const size_t vectors = ceil_div(count, LANES);
        float band[BAND * GEMM_NR];
        if (p->is_transposed)
            gemm_pack_transposed(band, b + (first + col) * stride + k, stride, rows, count, 1);
        else
            gemm_pack(band, b + k * stride + first + col, stride, rows, count);
        for (size_t j = 0; j < rows * vectors; j++)
            vf32_store_as(p->shape.floats, (uint16_t *)to + col * depth, k * vectors + j,
                          vf32_load(band + j * LANES));
    }
}

static void widen(const panels *shape, const void *panel, size_t cols, span depth, float *to) {
    const size_t vectors = ceil_div(cols, LANES);
    const float_type type = shape->floats;
    for (size_t j = depth.first * vectors; j < depth.end * vectors; j++, to += LANES)
        vf32_store(to, type == AS_FLOAT16 ? vf32_load_as(AS_FLOAT16, panel, j)
                                          : vf32_load_as(AS_BFLOAT16, panel, j));
}

/* One row times a whole panel. Alternate steps have sums of their own, so that none waits for the last. */
INLINE void stream_row(const gemm_job *panel, size_t row, float_type type) {
    const float *x = (const float *)panel->a + row * panel->a_stride;
    const uint16_t *b = panel->b;
    vf32 sums[2][GEMM_NV] = {0};
    for (size_t k = 0; k < panel->depth; k += 2, b += 2 * GEMM_NR) {
        prefetch_stream(b, 2 * GEMM_NR * sizeof *b);
        UNROLLED_FOR(step, 2) {
            if (step && k + step == panel->depth) break;
            UNROLLED_FOR(j, GEMM_NV)
                sums[step][j] = vf32_fma(vf32_load_as(type, b, step * GEMM_NV + j), vf32_splat(x[k + step]),
                                         sums[step][j]);
        }
    }
    UNROLLED_FOR(j, GEMM_NV) finish_vector(panel, row, j * LANES, sums[0][j] + sums[1][j]);
}

static void multiply(const gemm_params *p, const context *run, const gemm_job *job) {
    for (size_t col = 0; col < job->cols; col += GEMM_NR) {
        const gemm_job panel = panel_job_at(p, job, col, column_bytes(&p->shape));
        if (p->tiles.rows > MAX_STREAMED_ROWS || panel.cols < GEMM_NR)
            multiply_widened(p, run, &panel, column_bytes(&p->shape));
        else if (p->shape.floats == AS_FLOAT16)
            for (size_t row = 0; row < job->rows; row++) stream_row(&panel, row, AS_FLOAT16);
        else
            for (size_t row = 0; row < job->rows; row++) stream_row(&panel, row, AS_BFLOAT16);
        apply_panel_chain(p, run, &panel);
    }
}

EXPORT const gemm_format ISA(lw_format_f16) = {
    .a_bytes = sizeof(float),
    .panel_cols = GEMM_NR,
    .scratch_bytes = scratch_bytes,
    .column_bytes = column_bytes,
    .pack = pack,
    .widen = widen,
    .multiply = multiply,
};
