/* Few columns from one deep tap, as in a network's heads. Each input is used so seldom that transposing it
 * would cost more than all the rest, so vectors run along the depth, and each result is a sum across lanes.
 */
#pragma once
#include "kernels/gemm/gemm.h"
#include "vec/transpose.h"

/* Lane i gets the sum of vector i's lanes. It is a transpose that adds each pair of zips. */
INLINE vf32 sum_each(vf32 vectors[LANES]) {
#if LANES > 1
    UNROLLED_FOR(round, __builtin_ctz(LANES)) {
        const size_t half = LANES / 2 >> round;
        UNROLLED_FOR(i, half)
            vectors[i] =
                vf32_zip_low(vectors[i], vectors[i + half]) + vf32_zip_high(vectors[i], vectors[i + half]);
    }
#endif
    return vectors[0];
}

/* A tile has LANES results: a few rows of `cols`, which is the job's columns rounded up to a power of two. */
INLINE void dot_tiles(const gemm_job *job, const float *weights, size_t cols) {
    const size_t rows = LANES / cols, depth = job->depth;
    float results[2 * LANES] = {0};
    for (size_t i = 0; job->bias && i < LANES; i++) results[i] = job->bias[min_size(i % cols, job->cols - 1)];
    const vf32 bias = vf32_load(results);
    for (size_t top = 0; top < job->rows; top += rows) {
        const size_t count = min_size(rows, job->rows - top);
        vf32 sums[LANES];
        UNROLLED_FOR(i, LANES) sums[i] = vf32_zero();
        for (size_t k = 0; k < depth; k += LANES)
            UNROLLED_FOR(i, rows) {
                const float *row = (const float *)job->a + (top + min_size(i, count - 1)) * job->a_stride;
                const vf32 x = vf32_load_up_to(row + k, depth - k);
                UNROLLED_FOR(j, cols) {
                    const vf32 w = vf32_load(weights + j * round_up(depth, LANES) + k);
                    sums[i * cols + j] = vf32_fma(x, w, sums[i * cols + j]);
                }
            }
        vf32 y = sum_each(sums) + bias;
        if (job->clamps) y = vf32_clamp(y, vf32_splat(job->low), vf32_splat(job->high));
        float *c = (float *)job->c + top * job->c_stride;
        if (job->c_stride == cols && job->cols == cols) {
            vf32_store_up_to(c, y, count * cols);
            continue;
        }
        vf32_store(results, y);
        for (size_t i = 0; i < count; i++)
            vf32_store_up_to(c + i * job->c_stride, vf32_load(results + i * cols), job->cols);
    }
}

/* For at most LANES / 2 columns. `weights` has room for so many rows of the depth, each in whole vectors. It
 * is filled for every block, since in strips another layer uses that scratch in between. */
NOINLINE void multiply_by_dots(const gemm_job *job, float *weights) {
    const size_t pitch = round_up(job->depth, LANES);
    memset(weights, 0, LANES / 2 * pitch * sizeof *weights);
    transpose_f32(job->b, LANES, weights, (ptrdiff_t)pitch, job->depth, job->cols);
    gemm_job line = *job;
    line.rows = job->line_gap ? job->line_rows : job->rows;
    for (size_t row = 0; row < job->rows; row += line.rows) {
        if (LANES > 8 && job->cols > 4)
            dot_tiles(&line, weights, 8);
        else if (LANES > 4 && job->cols > 2)
            dot_tiles(&line, weights, 4);
        else if (LANES > 2 && job->cols > 1)
            dot_tiles(&line, weights, 2);
        else
            dot_tiles(&line, weights, 1);
        line.a = (const float *)line.a + (ptrdiff_t)(line.rows * job->a_stride) + job->line_gap;
        line.c = (float *)line.c + line.rows * job->c_stride;
    }
}
