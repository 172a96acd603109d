/* The float32 microkernel, all but the `accumulate` that the including file defines.
 * A tile keeps GEMM_MR rows of GEMM_NV vectors in registers, beside a row of B and an element of A. */
#pragma once
#include "kernels/gemm/gemm.h"

/* How far the tiles of a panel have come. */
typedef struct {
    size_t row, in_line;
    const float *a;
    const float *fetch; /* The next of B to prefetch, and how far that moves in each step. */
    size_t fetch_step;
} progress;

/* The lines that a step prefetches: enough for the next panel, if this one has two tiles or more. */
INLINE size_t fetches(size_t nv) { return max_size(GEMM_STEP * nv * LANES / (2 * LINE_FLOATS), 2); }

/* Zen 4 does half a vector in half the time, and layers of 24, 40 or 56 channels are common. Clang cannot
 * name half of a register without copying it. */
#if defined(ISA_AVX512) && !defined(__clang__)
enum { USES_HALF_VECTORS = true };
#else
enum { USES_HALF_VECTORS = false };
#define vf32_accumulate_half vf32_accumulate
#endif

typedef vf32 tile[GEMM_MR][GEMM_NV];

/* Adds GEMM_STEP of depth, from `k` on. The last vector may be known to be no more than half full. */
INLINE void accumulate(tile sum, const float *const *a, size_t k, const float *b, size_t mr, size_t nv,
                       bool ends_in_half);

/* The same for any number of steps, by broadcasting each element of A. */
INLINE void accumulate_steps(tile sum, const float *const *a, size_t k, const float *b, size_t steps,
                             size_t mr, size_t nv, bool ends_in_half) {
    UNROLLED_FOR(s, steps) {
        vf32 weights[GEMM_NV];
        UNROLLED_FOR(j, nv) weights[j] = vf32_load(b + (s * nv + j) * LANES);
        UNROLLED_FOR(i, mr) {
            const vf32 x = vf32_splat(a[i][k + s]);
            UNROLLED_FOR(j, nv - ends_in_half) vf32_accumulate(&sum[i][j], weights[j], x);
            if (ends_in_half) vf32_accumulate_half(&sum[i][nv - 1], weights[nv - 1], x);
        }
    }
}

/* Adds the addend, clamps and stores. The last vector of each row has `last` columns. */
INLINE void finish(const gemm_job *p, tile sum, size_t row, size_t last, size_t mr, size_t nv) {
    if (p->addend) {
        const float *addend = (const float *)p->addend + row * p->addend_stride;
        UNROLLED_FOR(i, mr) {
            UNROLLED_FOR(j, nv) sum[i][j] += vf32_load_up_to(addend + j * LANES, j + 1 < nv ? LANES : last);
            addend += p->addend_stride;
        }
    }
    if (p->clamps) {
        const vf32 low = vf32_splat(p->low), high = vf32_splat(p->high);
        UNROLLED_FOR(i, mr)
            UNROLLED_FOR(j, nv) sum[i][j] = vf32_clamp(sum[i][j], low, high);
    }
    const size_t stride = p->c_stride;
    float *c = (float *)p->c + row * stride;
    UNROLLED_FOR(i, mr) {
        UNROLLED_FOR(j, nv) vf32_store_up_to(c + j * LANES, sum[i][j], j + 1 < nv ? LANES : last);
        c += stride;
    }
}

INLINE void fetch_tile(const float *row, size_t stride, size_t mr, size_t nv) {
    UNROLLED_FOR(i, mr) {
        UNROLLED_FOR(line, ceil_div(nv * LANES, LINE_FLOATS)) __builtin_prefetch(row + line * LINE_FLOATS);
        row += stride;
    }
}

/* The next `count` tiles of `mr` rows, in a panel that is `nv` vectors wide. */
INLINE void multiply_tiles(const gemm_job *p, progress *at, size_t count, size_t mr, size_t nv,
                           bool ends_in_half) {
    const size_t last = p->cols - (nv - 1) * LANES;
    for (; count; count--, at->row += mr) {
        const float *a[GEMM_MR];
        UNROLLED_FOR(i, mr) {
            a[i] = at->a;
            at->a += p->a_stride;
            if (++at->in_line == p->line_rows) at->in_line = 0, at->a += p->line_gap;
        }
        if (p->c_is_cold) {
            fetch_tile((float *)p->c + at->row * p->c_stride, p->c_stride, mr, nv);
            if (p->addend && p->addend != p->c)
                fetch_tile((const float *)p->addend + at->row * p->addend_stride, p->addend_stride, mr, nv);
        }
        tile sum;
        UNROLLED_FOR(j, nv) {
            const size_t width = j + 1 < nv ? LANES : last;
            const vf32 bias = p->bias ? vf32_load_up_to(p->bias + j * LANES, width) : vf32_zero();
            UNROLLED_FOR(i, mr) sum[i][j] = bias;
        }
        const float *b = p->b, *fetch = at->fetch;
        const size_t fetch_step = at->fetch_step;
        for (size_t tap = 0; tap < p->taps; tap++) {
            size_t k = p->tap_offsets[tap];
            const size_t end = k + p->depth;
            for (const size_t whole = end - p->depth % GEMM_STEP; k != whole;
                 k += GEMM_STEP, b += GEMM_STEP * nv * LANES) {
                if (GEMM_MR == 1)
                    prefetch_stream(b, GEMM_STEP * nv * sizeof(vf32));
                else
                    UNROLLED_FOR(line, fetches(nv)) __builtin_prefetch(fetch + line * LINE_FLOATS, 0, 2);
                fetch += fetch_step;
                accumulate(sum, a, k, b, mr, nv, ends_in_half);
            }
#pragma GCC unroll 1
            for (; k != end; k++, b += nv * LANES) accumulate_steps(sum, a, k, b, 1, mr, nv, ends_in_half);
        }
        at->fetch = fetch;
        finish(p, sum, at->row, last, mr, nv);
    }
}

/* A function for each size of tile, so that edges waste no arithmetic. Those that are too large are empty. */
_Static_assert(GEMM_MR <= 6 && GEMM_NV <= 4, "EACH_TILE must list every size");
#define EACH_WIDTH(X, mr) X(mr, 1) X(mr, 2) X(mr, 3) X(mr, 4)
#define EACH_TILE(X)                                                                                         \
    EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5) EACH_WIDTH(X, 6)
#define DEFINE(name, mr, nv, ends_in_half)                                                                   \
    static void name(const gemm_job *restrict p, progress *restrict at, size_t count) {                      \
        if (mr <= GEMM_MR && nv <= GEMM_NV) multiply_tiles(p, at, count, mr, nv, ends_in_half);              \
    }
#define DEFINE_WHOLE(mr, nv) DEFINE(gemm_tiles_##mr##x##nv, mr, nv, false)
#define DEFINE_HALF(mr, nv) DEFINE(gemm_half_tiles_##nv, mr, nv, true)
#define LIST_WHOLE(mr, nv) [mr - 1][nv - 1] = gemm_tiles_##mr##x##nv,
#define LIST_HALF(mr, nv) gemm_half_tiles_##nv,
EACH_TILE(DEFINE_WHOLE)
EACH_WIDTH(DEFINE_HALF, GEMM_MR)
typedef void (*tiles_function)(const gemm_job *p, progress *at, size_t count);
static const tiles_function TILES[][4] = {EACH_TILE(LIST_WHOLE)};
static const tiles_function HALF_TILES[] = {EACH_WIDTH(LIST_HALF, GEMM_MR)};

static tiles_function tall_tiles(size_t cols) {
    if (USES_HALF_VECTORS && 2 * ((cols - 1) % LANES) < LANES) return HALF_TILES[(cols - 1) / LANES];
    return TILES[GEMM_MR - 1][(cols - 1) / LANES];
}

EXPORT void ISA(lw_tile_f32)(const gemm_job *p) {
    const size_t nv = ceil_div(p->cols, LANES), depth = p->taps * p->depth;
    const size_t steps = ceil_div(p->rows, GEMM_MR) * p->taps * (p->depth / GEMM_STEP);
    progress at = {.in_line = p->first_in_line, .a = p->a, .fetch = p->b};
    if (steps && (p->b_is_cold || p->upcoming)) {
        at.fetch = p->b_is_cold ? at.fetch + depth * nv * LANES : p->upcoming;
        at.fetch_step = ceil_div(p->b_is_cold ? depth * nv * LANES : p->upcoming_items, steps);
    }
    size_t whole = p->rows / GEMM_MR, rest = p->rows % GEMM_MR;
    /* A tile of one or two rows would wait for B, so it shares the rows of the one before. */
    const bool shares = whole && rest && 2 * rest + 1 < GEMM_MR;
    if (whole - shares) tall_tiles(p->cols)(p, &at, whole - shares);
    if (shares) TILES[(GEMM_MR + rest) / 2 - 1][nv - 1](p, &at, 1);
    if (rest) TILES[p->rows - at.row - 1][nv - 1](p, &at, 1);
}
