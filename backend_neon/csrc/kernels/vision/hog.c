/* Histograms of oriented gradients: from pixels to each cell's sums, from those to blocks, and on to scores.
 */
#include <math.h>

#include "kernels/vision/hog_params.h"
#include "kernels/vision/stage.h"
#include "vec/vec.h"

enum { CHUNK_PIXELS = 128 }; /* Of a row of cells, done together. Their sums stay in the level 1 cache. */

/* A row of a chunk. Each pixel votes in two bins, whose offsets among its cell's sums are in `places`. */
typedef struct {
    float amounts[2][CHUNK_PIXELS];
    int32_t places[2][CHUNK_PIXELS];
} votes;

INLINE size_t reflected(ptrdiff_t at, size_t size) {
    return at < 0 ? 1 : (size_t)at < size ? (size_t)at : size - 2;
}

/* The square roots of `count` pixels from `x`, and of one more on each side. */
INLINE void take_roots(const uint8_t *row, size_t width, size_t x, size_t count, float *restrict roots) {
    roots[0] = sqrtf(row[reflected((ptrdiff_t)x - 1, width)]);
    for (size_t i = 0; i < count; i++) roots[1 + i] = sqrtf(row[x + i]);
    roots[1 + count] = sqrtf(row[reflected(x + count, width)]);
}

/* The angle of the line through (x, y), as a part of 180 degrees. The fit is within 2e-7 of that. */
INLINE vf32 orientation(vf32 x, vf32 y) {
    static const float fit[] = {0.0021682556f, -0.010696539f, 0.025344983f, -0.042123023f,
                                0.06305023f,   -0.10605247f,  0.31830865f};
    const vf32 run = vf32_max(x, -x), rise = vf32_max(y, -y);
    const vf32 tangent = vf32_min(run, rise) / vf32_max(vf32_max(run, rise), vf32_splat(1e-9f));
    vf32 sum = vf32_splat(fit[0]);
    UNROLLED_FOR(i, sizeof fit / sizeof *fit - 1)
        sum = vf32_fma(sum, tangent * tangent, vf32_splat(fit[i + 1]));
    const vf32 acute = vf32_select(vf32_less(run, rise), 0.5f - sum * tangent, sum * tangent);
    return vf32_select(vf32_less(x * y, vf32_zero()), 1.0f - acute, acute);
}

INLINE void find_votes(const float *up, const float *at, const float *down, size_t count, int32_t bins,
                       votes *restrict found) {
    float later_bins[CHUNK_PIXELS];
    for (size_t x = 0; x < count; x += LANES) {
        const vf32 gx = vf32_load(at + x + 2) - vf32_load(at + x);
        const vf32 gy = vf32_load(down + x + 1) - vf32_load(up + x + 1);
        const vf32 magnitude = vf32_sqrt(vf32_fma(gx, gx, gy * gy));
        const vf32 position = vf32_fma(orientation(gx, gy), vf32_splat(bins), vf32_splat(0.5f));
        const vf32 later = vf32_floor(position), amount = magnitude * (position - later);
        vf32_store(found->amounts[0] + x, magnitude - amount);
        vf32_store(found->amounts[1] + x, amount);
        vf32_store(later_bins + x, later);
    }
    for (size_t x = 0; x < count; x++) { /* The bins form a circle. */
        const int32_t later = later_bins[x];
        found->places[0][x] = (later ? later - 1 : bins - 1) * HOG_SUMS;
        found->places[1][x] = (later < bins ? later : 0) * HOG_SUMS;
    }
}

/* The cells take turns, so that a vote need not wait for the last one in the same bin. */
INLINE void cast_votes(hog_params p, const votes *row, size_t count, const float *shares, float *sums) {
    for (size_t column = 0; column < p.cell; column++, shares += HOG_SUMS) {
        vf32 share[HOG_SUMS / LANES];
        UNROLLED_FOR(i, HOG_SUMS / LANES) share[i] = vf32_load(shares + i * LANES);
        float *cell = sums;
        for (size_t x = column; x < count; x += p.cell, cell += p.bins * HOG_SUMS) {
            UNROLLED_FOR(vote, 2) {
                const vf32 amount = vf32_splat(row->amounts[vote][x]);
                float *bin = cell + row->places[vote][x];
                UNROLLED_FOR(i, HOG_SUMS / LANES)
                    vf32_store(bin + i * LANES, vf32_fma(amount, share[i], vf32_load(bin + i * LANES)));
            }
        }
    }
}

INLINE void sum_chunk(hog_params p, image_tile t, size_t top, size_t left, size_t count, float *sums) {
    float roots[3][CHUNK_PIXELS + 2] = {{0}};
    memset(sums, 0, count / p.cell * p.bins * HOG_SUMS * sizeof *sums);
    for (size_t y = 0; y < p.cell + 2; y++) {
        take_roots(in_row(t, 0, reflected((ptrdiff_t)(top + y) - 1, p.height)), p.width, left, count,
                   roots[y % 3]);
        if (y < 2) continue;
        votes row;
        find_votes(roots[(y - 2) % 3], roots[(y - 1) % 3], roots[y % 3], count, p.bins, &row);
        cast_votes(p, &row, count, p.shares + (y - 2) * p.cell * HOG_SUMS, sums);
    }
}

/* A column is a cell, which is no wider than a chunk. */
STAGE(hog_cells, hog_params) {
    const size_t chunk_cells = CHUNK_PIXELS / p->cell;
    for (size_t y = 0; y < t.rows; y++) {
        for (size_t x = 0; x < t.columns; x += chunk_cells) {
            const size_t count = min_size(chunk_cells, t.columns - x) * p->cell;
            float *sums = (float *)out_row(t, y) + x * p->bins * HOG_SUMS;
            sum_chunk(*p, t, (t.y + y) * p->cell, x * p->cell, count, sums);
        }
    }
}

/* One bin of each of a block's cells. */
typedef float four_cells __attribute__((vector_size(16), aligned(4)));

/* `upper` and `lower` start at the block's left cells. Returns the square of its length. */
INLINE float gather_block(const four_cells *upper, const four_cells *lower, size_t bins, float *block) {
    four_cells squares = {0};
    for (size_t bin = 0; bin < bins; bin++) {
        const size_t left = 4 * bin, right = 4 * (bins + bin);
        const four_cells sums = (upper[left] + upper[right + 1]) + (lower[left + 2] + lower[right + 3]);
        squares += sums * sums;
        UNROLLED_FOR(cell, 4) block[cell * bins + bin] = sums[cell];
    }
    return (squares[0] + squares[1]) + (squares[2] + squares[3]);
}

/* Multiplies a block by `scale`, and clips it. Returns the square of its new length. */
INLINE float scale_block(float *block, size_t count, float scale, float clip) {
    vf32 squares = vf32_zero();
    for (size_t i = 0; i < count; i += LANES) {
        const vf32 x = vf32_min(vf32_load_up_to(block + i, count - i) * scale, vf32_splat(clip));
        vf32_store_up_to(block + i, x, count - i);
        squares = vf32_fma(x, x, squares);
    }
    return vf32_sum(squares);
}

/* Scratch holds the square of each block's length. */
INLINE size_t squares_bytes(UNUSED const void *p, size_t columns) { return columns * sizeof(float); }
STAGE_SCRATCH(hog_blocks, squares_bytes)

/* A column is a block. Each pass covers a whole row, so that no block waits for its own square root. */
STAGE(hog_blocks, hog_params) {
    const size_t bins = p->bins, count = 4 * bins;
    float *squares = t.scratch;
    for (size_t y = 0; y < t.rows; y++) {
        const four_cells *upper = in_row(t, 0, t.y + y), *lower = in_row(t, 0, t.y + y + 1);
        float *blocks = out_row(t, y);
        for (size_t x = 0; x < t.columns; x++)
            squares[x] = gather_block(upper + x * count, lower + x * count, bins, blocks + x * count);
        for (size_t x = 0; x < t.columns; x++)
            squares[x] =
                scale_block(blocks + x * count, count, 1 / (sqrtf(squares[x]) + 0.4f * bins), p->clip);
        for (size_t x = 0; x < t.columns; x++)
            scale_block(blocks + x * count, count, 1 / (sqrtf(squares[x]) + 0.001f), 1);
    }
}

/* So many windows side by side share each load of the weights. */
INLINE void score_windows(window_scores_params p, image_tile t, size_t y, size_t x, size_t count) {
    const size_t length = p.window_columns * p.block_floats, whole = length - length % LANES;
    vf32 sums[8];
    UNROLLED_FOR(k, count) sums[k] = vf32_zero();
    for (size_t row = 0; row < p.window_rows; row++) {
        const float *blocks = (const float *)in_row(t, 0, t.y + y + row) + x * p.block_floats;
        const float *weights = (const float *)t.in[1] + row * length;
        for (size_t i = 0; i < whole; i += LANES)
            UNROLLED_FOR(k, count)
                sums[k] =
                    vf32_fma(vf32_load(blocks + k * p.block_floats + i), vf32_load(weights + i), sums[k]);
        if (whole == length) continue;
        const vf32 last = vf32_load_first(weights + whole, length - whole);
        UNROLLED_FOR(k, count)
            sums[k] =
                vf32_fma(vf32_load_first(blocks + k * p.block_floats + whole, length - whole), last, sums[k]);
    }
    UNROLLED_FOR(k, count) ((float *)out_row(t, y))[x + k] = vf32_sum(sums[k]) + p.bias;
}

/* A column is a window. */
STAGE(window_scores, window_scores_params) {
    size_t x = 0;
    for (; x + 8 <= t.columns; x += 8)
        for (size_t y = 0; y < t.rows; y++) score_windows(*p, t, y, x, 8);
    for (; x < t.columns; x++)
        for (size_t y = 0; y < t.rows; y++) score_windows(*p, t, y, x, 1);
}
