/* A product that uses no local memory, for Mali and CPUs, where that is only more of the ordinary kind.
 * A work-item computes ITEM_ROWS by ITEM_COLS outputs, and leaves the sharing of operands to the cache.
 * Grid: (items across * items down, batch * parts). */
#include "product.h"

enum { ITEM_FOURS = ITEM_COLS / 4 };

kernel void product_direct(INPUT(X, x), INPUT(W, w), const Product p, FINISH_PARAMETERS) {
    const uint item = get_global_id(0), across = (p.cols + ITEM_COLS - 1) / ITEM_COLS;
    const int row = item / across * ITEM_ROWS, col = item % across * ITEM_COLS;
    if (row >= p.rows) return;
    const int batch = (uint)get_global_id(1) / p.parts, part = get_global_id(1) - batch * p.parts;
    const int begin = part * p.part_depth, end = min(begin + p.part_depth, p.depth);
    x += x_first + batch * p.batch_step.x;
    w += w_first + batch * p.batch_step.w;

    Origin origins[ITEM_ROWS];
    sum4_t sums[ITEM_ROWS][ITEM_FOURS];
    UNROLLED_FOR(i, ITEM_ROWS) {
        origins[i] = origin_of(p, row + i);
        UNROLLED_FOR(j, ITEM_FOURS) sums[i][j] = 0;
    }
    for (Cursor c = cursor_at(p, begin); c.k < end; c = advanced(p, c, 4)) {
        sum_t a[ITEM_ROWS][4];
        UNROLLED_FOR(i, ITEM_ROWS) vstore4(read_x(x, p, origins[i], c, end), 0, a[i]);
        UNROLLED_FOR(k, 4) UNROLLED_FOR(j, ITEM_FOURS) {
            const sum4_t b = read_w(w, p, c.k + k, col + 4 * j, end);
            UNROLLED_FOR(i, ITEM_ROWS) sums[i][j] += a[i][k] * b;
        }
    }
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_FOURS)
        finish_four(sums[i][j], p, batch, part, row + i, col + 4 * j, FINISH_ARGUMENTS);
}
