/* The float32 format. gemm.h describes its packed weights. */
#include "kernels/gather.h"
#include "kernels/gemm/driver.h"
#include "vec/transpose.h"

EXPORT_CONSTANT(lanes, LANES);

static size_t column_bytes(const panels *shape) { return shape->taps * shape->depth * sizeof(float); }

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

static void pack(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols, void *to) {
    const size_t depth = p->shape.taps * p->shape.depth;
    const float *b = (const float *)address_of(run, p->weights) + matrix * depth * p->shape.cols;
    if (p->is_transposed)
        gemm_pack_transposed(to, b + col * depth, depth, depth, cols, p->window_size);
    else
        gemm_pack(to, b + col, p->shape.cols, depth, cols);
}

static void widen(UNUSED const panels *shape, const void *panel, size_t cols, span depth, float *to) {
    memcpy(to, (const float *)panel + gemm_packed_floats(depth.first, cols),
           gemm_packed_floats(depth.end - depth.first, cols) * sizeof(float));
}

INLINE void interleave(float *restrict to, const float *restrict from, size_t plane, size_t pixels,
                       size_t channels) {
    for (size_t i = 0; i < pixels; i++)
        for (size_t c = 0; c < channels; c++) to[i * channels + c] = from[c * plane + i];
}

typedef struct {
    const float *image;
    float *to;
    size_t channels, x_stride;
    size_t plane; /* From one channel to the next, if x is channels-first. */
} float_copy;

static void pad_floats(const void *state, size_t at, size_t pixels) {
    const float_copy *c = state;
    memset(c->to + at * c->channels, 0, pixels * c->channels * sizeof(float));
}

static void copy_floats(const void *state, size_t at, size_t from, size_t pixels) {
    const float_copy *c = state;
    const size_t channels = c->channels;
    float *to = c->to + at * channels;
    if (c->plane && channels == 3) /* A constant, for which the compiler uses shuffles. */
        interleave(to, c->image + from, c->plane, pixels, 3);
    else if (c->plane)
        interleave(to, c->image + from, c->plane, pixels, channels);
    else if (c->x_stride == channels)
        memcpy(to, c->image + from * channels, pixels * channels * sizeof(float));
    else
        for (size_t i = 0; i < pixels; i++)
            memcpy(to + i * channels, c->image + (from + i) * c->x_stride, channels * sizeof(float));
}

static void gather(const gemm_params *p, const context *run, size_t image, span lines, void *to) {
    const sliding *w = &p->window;
    const size_t pixels = w->down.input * w->across.input, plane = p->reads == READ_PLANAR ? pixels : 0;
    const float *x =
        (const float *)address_of(run, w->x) + image * pixels * (plane ? w->channels : w->x_stride);
    const float_copy copy = {x, to, w->channels, w->x_stride, plane};
    gather_lines(&w->down, &w->across, lines, &copy, pad_floats, copy_floats);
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
    .a_bytes = sizeof(float),
    .panel_cols = GEMM_NR,
    .column_bytes = column_bytes,
    .pack = pack,
    .gather = gather,
    .widen = widen,
    .multiply = multiply,
};
