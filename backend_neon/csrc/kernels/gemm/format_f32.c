/* The float32 format, whose packed weights the fp16 microkernel reads too. gemm.h describes them. */
#include "kernels/gemm/driver.h"
#include "vec/transpose.h"

EXPORT_CONSTANT(lanes, LANES);

static size_t column_bytes(const panels *shape) { return shape->taps * shape->depth * sizeof(float); }

static void pack_rows(float *packed, const float *b, size_t stride, size_t depth, size_t cols) {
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

static void pack(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols, void *to) {
    const size_t depth = p->shape.taps * p->shape.depth;
    const float *b = (const float *)address_of(run, p->weights) + matrix * depth * p->shape.cols;
    if (p->is_transposed)
        gemm_pack_transposed(to, b + col * depth, depth, depth, cols, p->window_size);
    else
        pack_rows(to, b + col, p->shape.cols, depth, cols);
}

INLINE void interleave(float *restrict to, const float *restrict from, size_t plane, size_t pixels,
                       size_t channels) {
    for (size_t i = 0; i < pixels; i++)
        for (size_t c = 0; c < channels; c++) to[i * channels + c] = from[c * plane + i];
}

static void copy_pixels(const gemm_params *p, const context *run, float *to, size_t image, size_t y, size_t x,
                        size_t pixels) {
    const sliding *w = &p->window;
    if (p->reads == READ_PLANAR) {
        const size_t plane = w->down.input * w->across.input;
        const float *from = address_of(run, w->x);
        from += image * w->channels * plane + y * w->across.input + x;
        if (w->channels == 3) /* A constant, for which the compiler uses shuffles. */
            interleave(to, from, plane, pixels, 3);
        else
            interleave(to, from, plane, pixels, w->channels);
        return;
    }
    const float *from = input_pixel(w, run, image, y, x);
    if (w->x_stride == w->channels) {
        memcpy(to, from, pixels * w->channels * sizeof(float));
        return;
    }
    for (size_t i = 0; i < pixels; i++)
        memcpy(to + i * w->channels, from + i * w->x_stride, w->channels * sizeof(float));
}

static void gather(const gemm_params *p, const context *run, size_t image, span outputs, void *copy) {
    const sliding *w = &p->window;
    const size_t height = inputs_for(&w->down, outputs.end - outputs.first),
                 width = inputs_for(&w->across, w->across.output);
    const ptrdiff_t top = origin_of(&w->down, outputs.first), left = -w->across.before;
    const span rows = inside(top, height, 1, w->down.input), cols = inside(left, width, 1, w->across.input);
    /* Without padding at the sides, as in one dimension, the lines are one run of pixels. */
    const size_t lines = left == 0 && width == w->across.input ? rows.end - rows.first : 1;
    const size_t pixels = lines * (cols.end - cols.first);
    float *const start = copy, *done = start;
    for (size_t y = rows.first; pixels && y < rows.end; y += lines) {
        float *to = start + (y * width + cols.first) * w->channels;
        memset(done, 0, (to - done) * sizeof(float));
        copy_pixels(p, run, to, image, top + y, left + cols.first, pixels);
        done = to + pixels * w->channels;
    }
    memset(done, 0, (start + height * width * w->channels - done) * sizeof(float));
}

/* One panel, in blocks of depth: whole taps where they are short, or parts of one. */
static void multiply_deep_panel(tile_f32 *tile, const gemm_job *p) {
    const size_t block_taps = max_size(GEMM_DEPTH_BLOCK / p->depth, 1);
    const size_t block_depth = round_up(ceil_div(p->depth, ceil_div(p->depth, GEMM_DEPTH_BLOCK)), GEMM_STEP);
    gemm_job part = *p;
    for (size_t tap = 0; tap < p->taps; tap += block_taps) {
        for (size_t k = 0; k < p->depth; k += block_depth) {
            part.a = (const float *)p->a + k;
            part.tap_offsets = p->tap_offsets + tap;
            part.taps = min_size(block_taps, p->taps - tap);
            part.depth = min_size(block_depth, p->depth - k);
            part.clamps = p->clamps && tap + part.taps == p->taps && k + part.depth == p->depth;
            tile(&part);
            part.b = (const float *)part.b + gemm_packed_floats(part.taps * part.depth, p->cols);
            part.upcoming = part.bias = NULL;
            part.c_is_cold = false;
            part.addend = p->c;
            part.addend_stride = p->c_stride;
        }
    }
}

void gemm(const gemm_job *job) {
    static const size_t ONE_TAP[] = {0};
    if (!job->rows) return;
    tile_f32 *tile = job->tile ? (tile_f32 *)job->tile : BASE_ISA(lw_tile_f32);
    gemm_job panel = *job;
    if (!job->taps) panel.taps = 1, panel.tap_offsets = ONE_TAP;
    const size_t depth = panel.taps * job->depth;
    for (size_t col = 0; col < job->cols; col += GEMM_NR) {
        panel.cols = min_size(GEMM_NR, job->cols - col);
        panel.b = (const float *)job->b + col * depth;
        panel.c = (float *)job->c + col;
        if (job->upcoming) { /* Each panel fetches its share. */
            panel.upcoming = (const float *)job->upcoming + job->upcoming_items * col / job->cols;
            panel.upcoming_items = job->upcoming_items * panel.cols / job->cols;
        }
        if (job->bias) panel.bias = job->bias + col;
        if (job->addend) panel.addend = (const float *)job->addend + col;
        if (depth <= GEMM_DEPTH_BLOCK)
            tile(&panel);
        else
            multiply_deep_panel(tile, &panel);
    }
}

/* The tiles finish their sums in registers, which leaves the chain. */
static void multiply(const gemm_params *p, const context *run, const gemm_job *job) {
    gemm(job);
    if (p->after.chain.count)
        apply_chain(&p->after.chain, run, job->c, job->c_stride, job->row, job->col, job->rows, job->cols);
}

EXPORT const gemm_format ISA(lw_format_f32) = {
    .x_bytes = sizeof(float),
    .a_bytes = sizeof(float),
    .panel_cols = GEMM_NR,
    .column_bytes = column_bytes,
    .pack = pack,
    .gather = gather,
    .multiply = multiply,
};
