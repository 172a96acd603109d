/* Finishes int32 sums that need more than a scale. They pass through a chunk, in the level 1 cache. */
#pragma once
#include "kernels/gemm/driver.h"
#include "kernels/gemm/panel_i8.h"

/* The sums of some rows of a job with one panel. */
typedef struct {
    int32_t sums[CHUNK_ROWS][GEMM_NR] __attribute__((aligned(64)));
    size_t row, rows, col, cols; /* Within the job. */
    panel weights;
} chunk;

INLINE void *chunk_in(const void *matrix, size_t stride, size_t item_bytes, const chunk *c) {
    return skip_bytes(matrix, (c->row * stride + c->col) * item_bytes);
}

/* Takes each row's sum times each column's zero point from the sums. */
static void remove_zero_points(chunk *c, const int32_t *row_sums) {
    for (size_t j = 0; j < c->cols; j += LANES) {
        const vsum zero_point = vsum_load(c->weights.zero_points + j);
        for (size_t i = 0; i < c->rows; i++)
            vsum_store(&c->sums[i][j], vsum_load(&c->sums[i][j]) - zero_point * row_sums[i]);
    }
}

INLINE void finish_bytes(const epilogue *after, const gemm_job *job, const chunk *c, size_t cols, bool adds) {
    const size_t rows = c->rows, stride = job->c_stride, other_stride = job->addend_stride;
    const float *scales = c->weights.scales;
    byte *y = chunk_in(job->c, stride, 1, c);
    const byte *other = chunk_in(job->addend, other_stride, 1, c);
    const vformat format = vformat_of(&after->format), other_format = vformat_of(&after->addend_format);
    const vf32 ratio = vf32_splat(after->sum_ratio), other_ratio = vf32_splat(after->addend_ratio);
    const vf32 low = vf32_splat((float)(after->sum_format.low - after->sum_format.zero_point));
    const vf32 high = vf32_splat((float)(after->sum_format.high - after->sum_format.zero_point));
    size_t at[4]; /* Vectors beyond the panel repeat its first. */
    vf32 scale[4];
    UNROLLED_FOR(j, 4) {
        at[j] = j % GEMM_NV * LANES < cols ? j % GEMM_NV * LANES : 0;
        scale[j] = vf32_load(scales + at[j]);
    }
    for (size_t i = 0; i < rows; i += ROWS_IN_VECTOR) {
        const size_t next = i + 1 < rows; /* A last row stands for its missing neighbour too. */
        vf32 steps[4];
        UNROLLED_FOR(j, 4)
            steps[j] = vsum_to_f32(vsum_load(&c->sums[i + j / GEMM_NV * next][at[j]])) * scale[j];
        if (adds) {
            const vf32 whole = vf32_splat(0x1.8p23f); /* Adding this leaves no room for a fraction. */
            const vbytes bytes = load_rows(other + i * other_stride, next * other_stride, cols);
            vf32 others[4];
            steps_of(vbytes_spread(bytes ^ other_format.flip), &other_format, others);
            UNROLLED_FOR(j, 4)
                steps[j] =
                    (vf32_clamp(steps[j], low, high) + whole - whole) * ratio + others[j] * other_ratio;
        }
        const vbytes result = vbytes_gather(round_to_bytes(steps, &format)) ^ format.flip;
        store_rows(y + i * stride, next * stride, result, cols);
    }
}

/* Some rows of a chunk whose input was quantised over the same range. */
INLINE void finish_float_rows(const gemm_job *job, const chunk *c, span rows, dynamic_range range, float *y,
                              size_t cols) {
    const size_t stride = job->c_stride;
    const vf32 low = vf32_splat(job->low), high = vf32_splat(job->high);
    vsum rest[GEMM_NV] = {0};
    vf32 scale[GEMM_NV] = {0}, shift[GEMM_NV] = {0};
    UNROLLED_FOR(j, GEMM_NV) {
        if (j * LANES >= cols) break;
        /* The sums started from the correction for a zero point of 1. */
        rest[j] = vsum_load(c->weights.starts + j * LANES) * (range.zero_point - 1);
        scale[j] = vf32_load(c->weights.scales + j * LANES) * range.scale;
        if (job->bias) shift[j] = vf32_load_up_to(job->bias + c->col + j * LANES, cols - j * LANES);
    }
    const bool clamps = job->clamps;
    for (size_t i = rows.first; i < rows.end; i++)
        UNROLLED_FOR(j, GEMM_NV) {
            if (j * LANES >= cols) break;
            const vf32 sum = vsum_to_f32(vsum_load(&c->sums[i][j * LANES]) + rest[j]) * scale[j] + shift[j];
            vf32_store_up_to(y + i * stride + j * LANES, clamps ? vf32_clamp(sum, low, high) : sum,
                             cols - j * LANES);
        }
}

static void finish_floats(const gemm_params *p, const context *run, const gemm_job *job, const chunk *c) {
    const dynamic_range *ranges = address_of(run, p->ranges);
    float *y = chunk_in(job->c, job->c_stride, sizeof(float), c);
    const size_t top = job->row + c->row;
    for (span rows = {0}; rows.first < c->rows; rows.first = rows.end) {
        const size_t index = ranges ? (top + rows.first) / p->range_rows : 0;
        const dynamic_range range = ranges ? ranges[index] : (dynamic_range){1.0f, 1};
        rows.end = ranges ? min_size(c->rows, (index + 1) * p->range_rows - top) : c->rows;
        if (c->cols == GEMM_NR)
            finish_float_rows(job, c, rows, range, y, GEMM_NR);
        else
            finish_float_rows(job, c, rows, range, y, c->cols);
    }
    if (p->after.chain.count)
        apply_chain(&p->after.chain, run, y, job->c_stride, top, job->col + c->col, c->rows, c->cols);
}

static void finish(const gemm_params *p, const context *run, const gemm_job *job, const chunk *c) {
    if (p->after.gives == GIVES_FLOATS) {
        finish_floats(p, run, job, c);
    } else if (p->after.gives == GIVES_SUMS) {
        int32_t *y = chunk_in(job->c, job->c_stride, sizeof *y, c);
        for (size_t i = 0; i < c->rows; i++) memcpy(y + i * job->c_stride, c->sums[i], c->cols * sizeof *y);
    } else if (job->addend && c->cols == GEMM_NR) {
        finish_bytes(&p->after, job, c, GEMM_NR, true);
    } else if (job->addend) {
        finish_bytes(&p->after, job, c, c->cols, true);
    } else {
        finish_bytes(&p->after, job, c, c->cols, false);
    }
}
