/* The `gather` and `multiply` of the int8 and acc16 formats. */
#pragma once
#include "kernels/gather_i8.h"
#include "kernels/gemm/epilogue_i8.h"

enum { MIN_PREFETCHED_BYTES = 32 << 10 }; /* Smaller weights stay in cache. */

/* For each row's offset and sum. */
static size_t scratch_bytes(const gemm_params *p) {
    return max_block_rows(&p->tiles) * (sizeof(size_t) + sizeof(int32_t));
}

static void gather(const gemm_params *p, const context *run, size_t image, span lines, void *to) {
    const sliding *w = &p->window;
    const dynamic_range *ranges = address_of(run, p->ranges);
    const byte *x = address_of(run, w->x);
    x += image * w->down.input * w->across.input * w->channels;
    byte_copy copy = {x, to, w->channels, p->x_format.flip, p->x_format.zero_point, sizeof(factor) > 1};
    if (ranges) copy.padding = ranges[image * p->tiles.rows / p->range_rows].zero_point;
    gather_lines(&w->down, &w->across, lines, &copy, pad_bytes, copy_bytes);
}

/* Writes `count` numbers, `step` apart. Compilers do not vectorise this for NEON by themselves. */
INLINE void count_up(size_t *to, size_t count, size_t first, size_t step) {
    typedef size_t pair __attribute__((vector_size(2 * sizeof(size_t))));
    pair low = {first, first + step}, high = low + 2 * step;
    size_t i = 0;
    for (; i + 4 <= count; i += 4, low += 4 * step, high += 4 * step) {
        memcpy(to + i, &low, sizeof low);
        memcpy(to + i + 2, &high, sizeof high);
    }
    for (; i < count; i++) to[i] = first + i * step;
}

/* Where each row of A starts. The tiles look this up, as they have no registers to count lines with. */
static void list_rows(const gemm_job *job, size_t *offsets) {
    const size_t rows = job->rows, stride = job->a_stride;
    for (size_t done = 0, at = 0, in_line = job->first_in_line; done < rows; in_line = 0) {
        const size_t count = min_size(rows - done, job->line_rows - in_line);
        count_up(offsets + done, count, at, stride);
        done += count, at += count * stride + job->line_gap;
    }
}

/* Multiplies by the panel of ones, which follows the group's last. */
static void sum_rows(const gemm_params *p, const gemm_job *job, panel_job by_ones, const size_t *offsets,
                     int32_t *row_sums) {
    const size_t cols_left = round_up(p->shape.cols, LANES) - job->col % p->shape.cols;
    const panel ones = panel_at(skip_bytes(job->b, cols_left * column_bytes(&p->shape)), 1);
    int32_t sums[CHUNK_ROWS][LANES];
    by_ones.weights = ones.weights, by_ones.starts = ones.starts;
    by_ones.cols = 1, by_ones.out_stride_bytes = sizeof sums[0];
    for (size_t done = 0; done < job->rows; done += CHUNK_ROWS) {
        const size_t rows = min_size(CHUNK_ROWS, job->rows - done);
        ((tile_i8 *)job->tile)(&by_ones, offsets + done, rows, sums);
        for (size_t i = 0; i < rows; i++) row_sums[done + i] = sums[i][0];
    }
}

/* A chunk's rows lie too far apart for the hardware to see them coming. */
INLINE void prefetch_rows(const void *matrix, size_t stride, size_t item_bytes, const chunk *c) {
    const char *row = chunk_in(matrix, stride, item_bytes, c);
    for (size_t i = 0; i < c->rows; i++, row += stride * item_bytes)
        for (size_t at = 0; at < GEMM_NR * item_bytes; at += 64) __builtin_prefetch(row + at);
}

static void multiply(const gemm_params *p, const context *run, const gemm_job *job) {
    tile_i8 *tile = (tile_i8 *)job->tile;
    const size_t col_bytes = column_bytes(&p->shape);
    size_t *offsets = run->scratch;
    int32_t *row_sums = (int32_t *)(offsets + job->rows);
    if (job->col < p->shape.cols) list_rows(job, offsets); /* Later groups have the same. */
    panel_job part = {.factors = job->a,
                      .tap_offsets = job->tap_offsets,
                      .taps = job->taps,
                      .depth = padded_depth(&p->shape),
                      .ahead = (uintptr_t)offsets};
    if (p->shape.keeps_zero_point) sum_rows(p, job, part, offsets, row_sums);
    /* The fetching of the next panel is spread over the steps of this one's tiles. */
    if (p->shape.groups * round_up(p->shape.cols, LANES) * col_bytes >= MIN_PREFETCHED_BYTES) {
        const size_t steps = ceil_div(job->rows, GEMM_MR) * part.taps * part.depth / GEMM_KR;
        part.ahead_step_bytes =
            min_size(64, ceil_div(GEMM_NR * (col_bytes - OPENING_BYTES), max_size(steps, 1)));
    }

    chunk c;
    for (c.col = 0; c.col < job->cols; c.col += GEMM_NR) {
        c.cols = part.cols = min_size(GEMM_NR, job->cols - c.col);
        c.weights = panel_at(skip_bytes(job->b, c.col * col_bytes), c.cols);
        part.weights = c.weights.weights, part.starts = c.weights.starts;
        if (part.ahead_step_bytes) part.ahead = (uintptr_t)part.starts + round_up(c.cols, LANES) * col_bytes;
        if (p->after.gives == GIVES_PLAIN_BYTES) {
            part.scales = c.weights.scales, part.zero_point = p->after.format.zero_point;
            part.out_stride_bytes = job->c_stride;
            tile(&part, offsets, job->rows, (byte *)job->c + c.col);
            continue;
        }
        part.out_stride_bytes = sizeof c.sums[0];
        for (c.row = 0; c.row < job->rows; c.row += CHUNK_ROWS) {
            c.rows = min_size(CHUNK_ROWS, job->rows - c.row);
            if (p->after.gives == GIVES_FLOATS) prefetch_rows(job->c, job->c_stride, sizeof(float), &c);
            if (job->addend) prefetch_rows(job->addend, job->addend_stride, 1, &c);
            tile(&part, offsets + c.row, c.rows, c.sums);
            if (p->shape.keeps_zero_point) remove_zero_points(&c, row_sums + c.row);
            finish(p, run, job, &c);
        }
    }
}
