/* What the GEMM kernels share: y[row, col] = sum over k of x[row, k] * w[k, col], for a batch of matrices.
 *
 * For a convolution, a row is an output pixel and k runs over (tap row, tap column, channel). That matrix is
 * never stored: its elements are gathered from the image. The batch is then the convolution's groups.
 *
 * Rows and columns past the edge repeat the last one and are not stored. Depth past the end reads as zero.
 * Defines: X and W, the stored types; X_VECTORS and W_VECTORS, whether aligned 4-vectors can be loaded; ADDRESSING;
 * ITEM_ROWS and ITEM_COLS, the outputs of one work-item. */
#include "common.h"
#include "sliding.h"
#include "gemm/sums.h"
#include "epilogue.h"

/* x is a tensor, unless a prologue computes it. Its rows then have a stride of 1. */
#ifdef FETCH
#define X_PARAMETERS FETCH_PARAMETERS
#define X_ARGUMENTS FETCH_ARGUMENTS
#else
#define X_PARAMETERS INPUT(X, x)
#define X_ARGUMENTS x, x_first
#endif

enum { MATRIX, CONVOLUTION, TRANSPOSED_CONVOLUTION }; /* The values of ADDRESSING. */

typedef struct { /* Matches driver.py. */
    int rows, cols, depth, channels;
    int x_stride, w_stride; /* From one row or pixel to the next. */
    int x_zero, w_zero;
    struct {
        int x, w, row, col;
    } batch_step;
    /* The depth is cut into parts, each of which stores its sums `part_rows` below those of the one before. */
    int parts, part_depth, part_rows;
    Sliding window;
} GemmShape;

/* Where a row of x starts: the column and row of its window's corner in .x and .y, and the index of its image, or of
 * the matrix's row, in .z. It is a vector because Mesa's Rusticl miscompiles an array of structs that a function
 * returned: all but the last read as zero. */
typedef int3 Origin;

typedef struct { /* A position along the depth. */
    int k, y, x, channel;
} Cursor;

INLINE Origin origin_of(const GemmShape g, int batch, int row) {
    const uint at = min(row, g.rows - 1);
    if (ADDRESSING == MATRIX) return (Origin)(0, 0, batch * g.batch_step.x + at * g.x_stride);
    const Sliding s = g.window;
    const uint line = at / s.output.x, image = line / s.output.y;
    const int y = line - image * s.output.y, x = at - line * s.output.x;
    const int image_at = batch * g.batch_step.x + image * s.input.y * s.input.x * g.x_stride;
    if (ADDRESSING == TRANSPOSED_CONVOLUTION) return (Origin)(x + s.pad.x, y + s.pad.y, image_at);
    return (Origin)(x * s.stride.x - s.pad.x, y * s.stride.y - s.pad.y, image_at);
}

INLINE Cursor cursor_at(const GemmShape g, uint k) {
    if (ADDRESSING == MATRIX) return (Cursor){k, 0, 0, k};
    const uint tap = k / g.channels, y = tap / g.window.taps.x;
    return (Cursor){k, y, tap - y * g.window.taps.x, k - tap * g.channels};
}

INLINE Cursor next_tap(const GemmShape g, Cursor c) {
    const bool wraps = c.x + 1 == g.window.taps.x;
    return (Cursor){c.k, c.y + wraps, wraps ? 0 : c.x + 1, c.channel - g.channels};
}

INLINE Cursor advanced(const GemmShape g, Cursor c, int steps) {
    c.k += steps;
    c.channel += steps;
    if (ADDRESSING == MATRIX) return c;
    if (steps == 1) return c.channel == g.channels ? next_tap(g, c) : c;
    while (c.channel >= g.channels) c = next_tap(g, c);
    return c;
}

/* The index of an element of x, or -1 in the padding. */
INLINE int locate(const GemmShape g, Origin origin, Cursor c) {
    if (ADDRESSING == MATRIX) return origin.z + c.k;
    const Sliding s = g.window;
    int y = origin.y + c.y * s.dilation.y, x = origin.x + c.x * s.dilation.x;
    if (ADDRESSING == TRANSPOSED_CONVOLUTION) {
        y = origin.y - c.y * s.dilation.y, x = origin.x - c.x * s.dilation.x;
        if (y % s.stride.y || x % s.stride.x) return -1;
        y /= s.stride.y, x /= s.stride.x;
    }
    return is_inside(s.input, y, x) ? origin.z + (y * s.input.x + x) * g.x_stride + c.channel : -1;
}

/* x[row, k : k + 4], with zeros from `end` on. */
INLINE factor4_t read_x(X_PARAMETERS, const GemmShape g, Origin origin, Cursor c, int end) {
#ifdef FETCH
    /* Fetching even past the end lets the compiler take what depends only on the row out of the loop. */
    float four[4];
    FETCH(four, origin.z, min(c.k, g.depth - 4));
    return c.k < end ? as_factors(vload4(0, four)) : (factor4_t)0;
#elif X_VECTORS
    const int at = locate(g, origin, c);
    return c.k < end && (ADDRESSING == MATRIX || at >= 0) ? factor4(X, x + x_first + at, g.x_zero) : (factor4_t)0;
#else
    factor_t four[4];
    UNROLLED_FOR(i, 4) {
        const int at = locate(g, origin, c);
        four[i] = c.k < end && at >= 0 ? factor(X, x + x_first + at, g.x_zero) : 0;
        c = advanced(g, c, 1);
    }
    return vload4(0, four);
#endif
}

/* w[k, col : col + 4], or zeros from `end` on. */
INLINE factor4_t read_w(global const W *restrict w, const GemmShape g, int k, int col, int end) {
    if (k >= end) return 0;
#if W_VECTORS
    return factor4(W, w + (k * g.w_stride + min(col, g.cols - 4)), g.w_zero);
#else
    factor_t four[4];
    UNROLLED_FOR(i, 4) four[i] = factor(W, w + (k * g.w_stride + min(col + i, g.cols - 1)), g.w_zero);
    return vload4(0, four);
#endif
}

/* Products add up in `recent`, in the factors' own type, and this moves them on to `sums`. Half precision needs that
 * every FP16_TERMS, to stay accurate. Other types need it only at the end, so they keep no more in registers. */
enum { FP16_TERMS = 64, ITEM_VECTORS = ITEM_COLS / 4 };

INLINE void carry(factor4_t recent[ITEM_ROWS][ITEM_VECTORS], sum4_t sums[ITEM_ROWS][ITEM_VECTORS]) {
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_VECTORS) {
        sums[i][j] = IN_FP16 ? sums[i][j] + as_sums(recent[i][j]) : as_sums(recent[i][j]);
        recent[i][j] = 0;
    }
}

/* Finishes y[row, col : col + 4] of one part of one matrix. */
INLINE void finish_four(sum4_t sums, const GemmShape g, int batch, int part, int row, int col, FINISH_PARAMETERS) {
    sum_t four[4];
    vstore4(sums, 0, four);
    const int out_row = row + batch * g.batch_step.row + part * g.part_rows, out_col = col + batch * g.batch_step.col;
    UNROLLED_FOR(i, 4 / LANES) if (row < g.rows && col + i < g.cols) FINISH(four + i, out_row, out_col + i);
}
