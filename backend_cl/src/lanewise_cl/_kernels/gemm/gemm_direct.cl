/* A GEMM that uses no local memory, for Mali and CPUs, whose local memory is no faster than global memory.
 * A work-item computes ITEM_ROWS by ITEM_COLS outputs, and leaves the sharing of operands to the cache.
 * Grid: (items across * items down, batch * parts). */
#include "gemm/gemm.h"

kernel void gemm_direct(X_PARAMETERS, INPUT(W, w), const GemmShape g, FINISH_PARAMETERS) {
    const uint item = get_global_id(0), across = (g.cols + ITEM_COLS - 1) / ITEM_COLS;
    const int row = item / across * ITEM_ROWS, col = item % across * ITEM_COLS;
    if (row >= g.rows) return;
    const int batch = (uint)get_global_id(1) / g.parts, part = get_global_id(1) - batch * g.parts;
    const int begin = part * g.part_depth, end = min(begin + g.part_depth, g.depth);
    w += w_first + batch * g.batch_step.w;

    Origin origins[ITEM_ROWS];
    factor4_t recent[ITEM_ROWS][ITEM_VECTORS];
    sum4_t sums[ITEM_ROWS][ITEM_VECTORS];
    UNROLLED_FOR(i, ITEM_ROWS) {
        origins[i] = origin_of(g, batch, row + i);
        UNROLLED_FOR(j, ITEM_VECTORS) recent[i][j] = 0, sums[i][j] = 0;
    }
    for (Cursor c = cursor_at(g, begin); c.k < end; c = advanced(g, c, 4)) {
        factor_t a[ITEM_ROWS][4];
        UNROLLED_FOR(i, ITEM_ROWS) vstore4(read_x(X_ARGUMENTS, g, origins[i], c, end), 0, a[i]);
        UNROLLED_FOR(k, 4) UNROLLED_FOR(j, ITEM_VECTORS) {
            const factor4_t b = read_w(w, g, c.k + k, col + 4 * j, end);
            UNROLLED_FOR(i, ITEM_ROWS) recent[i][j] += a[i][k] * b;
        }
        if (IN_FP16 && (c.k + 4) % FP16_TERMS == 0) carry(recent, sums);
    }
    carry(recent, sums);
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_VECTORS)
        finish_four(sums[i][j], g, batch, part, row + i, col + 4 * j, FINISH_ARGUMENTS);
}
