#include "kernels/gemm/gemm.h"

EXPORT_CONSTANT(lanes, LANES);
EXPORT_CONSTANT(gemm_mr, GEMM_MR);
EXPORT_CONSTANT(gemm_nr, GEMM_NR);

enum { STEP = 4 }; /* Of depth, in one turn of the inner loop. */

/* How far the tiles of a panel have come. */
typedef struct {
    size_t row, in_line;
    const float *a;
    const float *fetch; /* The next of B to prefetch, and how far that moves in each step. */
    size_t fetch_step;
} progress;

/* The lines that a step prefetches: enough for the next panel, if this one has two tiles or more. */
INLINE size_t fetches(size_t nv) { return max_size(STEP * nv * LANES / (2 * LINE_FLOATS), 2); }

#if !defined(ISA_AVX512)
#define vf32_accumulate_half vf32_accumulate
#endif

typedef vf32 tile[GEMM_MR][GEMM_NV];

/* Adds `steps` of depth, from `k` on. */
INLINE void accumulate(tile sum, const float *const *a, size_t k, const float *b, size_t steps, size_t mr,
                       size_t nv, bool ends_in_half) {
#if defined(ISA_NEON)
    if (steps == LANES) {
        vf32 x[GEMM_MR], weights[LANES * GEMM_NV];
        UNROLLED_FOR(w, 2) weights[w] = vf32_load_here(b + w * LANES);
        UNROLLED_FOR(i, mr) x[i] = vf32_load(a[i] + k);
        UNROLLED_FOR(w, LANES * nv) {
            /* Loads run a pair ahead of their use, because in-order cores would wait for them. */
            if (w % 2 == 0 && w + 2 < LANES * nv) vf32_load_pair_here(b + (w + 2) * LANES, weights + w + 2);
            UNROLLED_FOR(i, mr) vf32_accumulate_lane(&sum[i][w % nv], weights[w], x[i], w / nv);
        }
        return;
    }
#endif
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
INLINE void finish(const product *p, tile sum, size_t row, size_t last, size_t mr, size_t nv) {
    if (p->addend) {
        const float *addend = p->addend + row * p->addend_stride;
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
    float *c = p->c + row * stride;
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
INLINE void multiply_tiles(const product *p, progress *at, size_t count, size_t mr, size_t nv,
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
            fetch_tile(p->c + at->row * p->c_stride, p->c_stride, mr, nv);
            if (p->addend && p->addend != p->c)
                fetch_tile(p->addend + at->row * p->addend_stride, p->addend_stride, mr, nv);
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
            for (const size_t whole = end - p->depth % STEP; k != whole; k += STEP, b += STEP * nv * LANES) {
                UNROLLED_FOR(line, fetches(nv)) __builtin_prefetch(fetch + line * LINE_FLOATS, 0, 2);
                fetch += fetch_step;
                accumulate(sum, a, k, b, STEP, mr, nv, ends_in_half);
            }
#pragma GCC unroll 1
            for (; k != end; k++, b += nv * LANES) accumulate(sum, a, k, b, 1, mr, nv, ends_in_half);
        }
        at->fetch = fetch;
        finish(p, sum, at->row, last, mr, nv);
    }
}

/* A function for each size of tile, so that edges waste no arithmetic. */
#if GEMM_NV == 4
#define EACH_WIDTH(X, mr) X(mr, 1) X(mr, 2) X(mr, 3) X(mr, 4)
#else
#define EACH_WIDTH(X, mr) X(mr, 1) X(mr, 2)
#endif
#if GEMM_MR == 6
#define EACH_TILE(X)                                                                                         \
    EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5) EACH_WIDTH(X, 6)
#else
#define EACH_TILE(X) EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5)
#endif
#define DEFINE(mr, nv)                                                                                       \
    static void gemm_tiles_##mr##x##nv(const product *restrict p, progress *restrict at, size_t count) {     \
        multiply_tiles(p, at, count, mr, nv, false);                                                         \
    }
#define LIST(mr, nv) [mr - 1][nv - 1] = gemm_tiles_##mr##x##nv,
EACH_TILE(DEFINE)
typedef void (*tiles_function)(const product *p, progress *at, size_t count);
static const tiles_function TILES[GEMM_MR][GEMM_NV] = {EACH_TILE(LIST)};

#if defined(ISA_AVX512)
/* Zen 4 does half a vector in half the time, and layers of 24, 40 or 56 channels are common. */
#define DEFINE_HALF(mr, nv)                                                                                  \
    static void gemm_half_tiles_##nv(const product *restrict p, progress *restrict at, size_t count) {       \
        multiply_tiles(p, at, count, mr, nv, true);                                                          \
    }
#define LIST_HALF(mr, nv) gemm_half_tiles_##nv,
EACH_WIDTH(DEFINE_HALF, GEMM_MR)
static const tiles_function HALF_TILES[GEMM_NV] = {EACH_WIDTH(LIST_HALF, GEMM_MR)};
#endif

static tiles_function tall_tiles(size_t cols) {
#if defined(ISA_AVX512)
    if ((cols - 1) % LANES < LANES / 2) return HALF_TILES[(cols - 1) / LANES];
#endif
    return TILES[GEMM_MR - 1][(cols - 1) / LANES];
}

/* All rows of one panel. */
static void multiply_panel(const product *p) {
#if defined(ISA_NEON)
    if (p->in_halves) {
        multiply_panel_in_halves(p);
        return;
    }
#endif
    const size_t nv = ceil_div(p->cols, LANES), depth = p->taps * p->depth;
    const size_t steps = ceil_div(p->rows, GEMM_MR) * p->taps * (p->depth / STEP);
    progress at = {.in_line = p->first_in_line, .a = p->a, .fetch = p->b};
    if (steps && (p->b_is_cold || p->upcoming)) {
        at.fetch = p->b_is_cold ? p->b + depth * nv * LANES : p->upcoming;
        at.fetch_step = ceil_div(p->b_is_cold ? depth * nv * LANES : p->upcoming_floats, steps);
    }
    size_t whole = p->rows / GEMM_MR, rest = p->rows % GEMM_MR;
    /* A tile of one or two rows would wait for B, so it shares the rows of the one before. */
    const bool shares = whole && rest && rest < GEMM_MR / 2;
    if (whole - shares) tall_tiles(p->cols)(p, &at, whole - shares);
    if (shares) TILES[(GEMM_MR + rest) / 2 - 1][nv - 1](p, &at, 1);
    if (rest) TILES[p->rows - at.row - 1][nv - 1](p, &at, 1);
}

/* One panel, in blocks of depth: whole taps where they are short, or parts of one. */
static void multiply_deep_panel(const product *p) {
    const size_t block_taps = max_size(GEMM_DEPTH_BLOCK / p->depth, 1);
    const size_t block_depth = round_up(ceil_div(p->depth, ceil_div(p->depth, GEMM_DEPTH_BLOCK)), STEP);
    product block = *p;
    for (size_t tap = 0; tap < p->taps; tap += block_taps) {
        for (size_t k = 0; k < p->depth; k += block_depth) {
            block.a = p->a + k;
            block.tap_offsets = p->tap_offsets + tap;
            block.taps = min_size(block_taps, p->taps - tap);
            block.depth = min_size(block_depth, p->depth - k);
            block.clamps = p->clamps && tap + block.taps == p->taps && k + block.depth == p->depth;
            multiply_panel(&block);
            block.b += gemm_packed_floats(block.taps * block.depth, p->cols);
            block.upcoming = block.bias = NULL;
            block.c_is_cold = false;
            block.addend = p->c;
            block.addend_stride = p->c_stride;
        }
    }
}

void gemm(const product *p) {
    static const size_t ONE_TAP[] = {0};
    if (!p->rows) return;
    product panel = *p;
    if (!p->taps) panel.taps = 1, panel.tap_offsets = ONE_TAP;
    const size_t depth = panel.taps * p->depth;
    for (size_t col = 0; col < p->cols; col += GEMM_NR) {
        panel.cols = min_size(GEMM_NR, p->cols - col);
        panel.b = p->b + col * depth;
        panel.c = p->c + col;
        if (p->upcoming) { /* Each panel fetches its share. */
            panel.upcoming = p->upcoming + p->upcoming_floats * col / p->cols;
            panel.upcoming_floats = p->upcoming_floats * panel.cols / p->cols;
        }
        if (p->bias) panel.bias = p->bias + col;
        if (p->addend) panel.addend = p->addend + col;
        if (depth <= GEMM_DEPTH_BLOCK)
            multiply_panel(&panel);
        else
            multiply_deep_panel(&panel);
    }
}
