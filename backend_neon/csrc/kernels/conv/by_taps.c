/* A convolution whose dilated taps often lie in the padding. Each tap is a GEMM of its own, over just the
 * rectangle of outputs for which it lies in the image. There is one group, and blocks are of whole lines. */
#include "kernels/gemm/driver.h"

/* A thread's scratch holds one panel's sums for a block, and then one tap's products. */
EXPORT_SIZE(conv_by_taps_scratch_bytes, gemm_params) {
    return 2 * max_block_rows(&p->tiles) * GEMM_NR * sizeof(float);
}

/* `job` has the tap's weights. The block has `lines` lines, and its first output reads the pixel at (y, x).
 */
static void add_tap(const sliding *w, const context *run, gemm_job job, size_t image, size_t lines,
                    ptrdiff_t y, ptrdiff_t x, float *sums) {
    const window_axis *down = &w->down, *across = &w->across;
    const span rows = inside(y, lines, down->stride, down->input);
    const span cols = inside(x, across->output, across->stride, across->input);
    job.line_rows = cols.end - cols.first;
    job.rows = (rows.end - rows.first) * job.line_rows;
    job.a = input_pixel(w, run, image, y + rows.first * down->stride, x + cols.first * across->stride);
    job.a_stride = across->stride * w->x_stride;
    job.line_gap = down->stride * across->input * w->x_stride - job.line_rows * job.a_stride;
    gemm(&job);

    const float *products = job.c;
    for (size_t row = rows.first; row < rows.end; row++) {
        float *to = sums + (row * across->output + cols.first) * job.c_stride;
        for (size_t i = 0; i < job.line_rows * job.c_stride; i += LANES, products += LANES)
            vf32_store(to + i, vf32_load(to + i) + vf32_load(products));
    }
}

static void convolve_panel(const gemm_params *p, const context *run, const block *b, size_t col,
                           size_t cols) {
    const sliding *w = &p->window;
    const size_t width = round_up(cols, LANES), lines = b->rows / w->across.output;
    const ptrdiff_t top = origin_of(&w->down, b->row / w->across.output), left = -w->across.before;
    const float *weights = (const float *)address_of(run, p->weights) + col * p->shape.taps * p->shape.depth;
    float *sums = memset(run->scratch, 0, b->rows * width * sizeof(float));
    gemm_job job = {.cols = width, .depth = w->channels, .c = sums + b->rows * width, .c_stride = width};
    job.tile = p->tile, job.b_is_cold = true;
    for (size_t y = 0; y < extent_of(&w->down); y += w->down.dilation)
        for (size_t x = 0; x < extent_of(&w->across);
             x += w->across.dilation, weights += w->channels * width) {
            job.b = weights;
            add_tap(w, run, job, b->matrix, lines, top + y, left + x, sums);
        }

    gemm_job out = {.cols = cols};
    set_result(&out, w, &p->after, run, b->matrix * p->tiles.rows + b->row, col);
    for (size_t row = 0; row < b->rows; row++)
        for (size_t c = 0; c < cols; c += LANES)
            finish_vector(&out, row, c, vf32_load(sums + row * width + c));
    if (p->after.chain.count)
        apply_chain(&p->after.chain, run, out.c, out.c_stride, out.row, col, b->rows, cols);
}

KERNEL(conv_by_taps, gemm_params) {
    for (size_t item = begin; item < end;) {
        const block b = next_block(&p->tiles, run, &item, end);
        for (size_t col = b.col; col < b.col + b.cols; col += GEMM_NR)
            convolve_panel(p, run, &b, col, min_size(GEMM_NR, b.col + b.cols - col));
    }
}
