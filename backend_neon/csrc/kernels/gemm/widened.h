/* Shared by the formats whose weights are narrower than the floats that they multiply. */
#pragma once
#include "kernels/gemm/driver.h"
#include "vec/halves.h"

enum {
    MAX_STREAMED_ROWS = 2, /* So few rows go one by one, and widen each weight in a register. */
    FEW_ROWS = 24,         /* For so few, widened weights should stay in the level 1 cache. */
    SHORT_WIDENED_DEPTH = 64,
    WIDENED_DEPTH = 256,
    WIDENED_BYTES = WIDENED_DEPTH * GEMM_NR * sizeof(float),
};

/* The part of a job of floats that one panel, from column `col` on, gives. */
INLINE gemm_job panel_job_at(const gemm_params *p, const gemm_job *job, size_t col, size_t column_bytes) {
    gemm_job panel = *job;
    panel.cols = min_size(p->shape.format->panel_cols, job->cols - col);
    panel.col += col;
    panel.b = skip_bytes(job->b, col * column_bytes);
    panel.c = (float *)job->c + col;
    if (job->bias) panel.bias += col;
    if (job->addend) panel.addend = (const float *)job->addend + col;
    return panel;
}

/* Widens a panel into scratch, a part at a time, for the float32 tile. That fetches the next part. */
INLINE void multiply_widened(const gemm_params *p, const context *run, const gemm_job *panel,
                             size_t column_bytes) {
    const size_t depth = panel->depth, most = p->tiles.rows <= FEW_ROWS ? SHORT_WIDENED_DEPTH : WIDENED_DEPTH;
    const size_t step = round_up(ceil_div(depth, ceil_div(depth, most)), 32);
    const size_t step_bytes = round_up(panel->cols, LANES) * column_bytes * step / depth;
    gemm_job part = *panel;
    part.b = run->scratch, part.b_is_cold = false;
    part.upcoming = panel->b, part.upcoming_items = step_bytes / sizeof(float);
    for (size_t k = 0; k < depth; k += step) {
        part.a = (const float *)panel->a + k;
        part.depth = min_size(step, depth - k);
        part.clamps = panel->clamps && k + step >= depth;
        part.upcoming = skip_bytes(part.upcoming, step_bytes * part.depth / step);
        p->shape.format->widen(&p->shape, panel->b, panel->cols, (span){k, k + part.depth}, run->scratch);
        gemm(&part);
        part.bias = NULL, part.c_is_cold = false;
        part.addend = panel->c, part.addend_stride = panel->c_stride;
    }
}

INLINE void apply_panel_chain(const gemm_params *p, const context *run, const gemm_job *panel) {
    if (!p->after.chain.count) return;
    apply_chain(&p->after.chain, run, panel->c, panel->c_stride, panel->row, panel->col, panel->rows,
                panel->cols);
}
