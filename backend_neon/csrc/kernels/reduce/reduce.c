/* Float reductions. A long line is reduced in parts, so that the rounding error of a sum grows slowly. */
#include "kernels/reduce/lines.h"

enum { PART_ITEMS = 4096, PART_ROWS = 64, BLOCK_COLS = 256 };

INLINE float reduce_row(reduction kind, const float *x, size_t count) {
    vf32 total = vf32_splat(identity_of(kind));
    for (size_t at = 0; at < count; at += PART_ITEMS)
        total = combine(kind, total, fold_row(kind, x + at, min_size(PART_ITEMS, count - at)));
    return fold_lanes(kind, total);
}

INLINE void reduce_short_rows(reduction kind, const reduce_params *p, const float *x, float *y,
                              size_t count) {
    column_block columns;
    to_columns(x, p->length, count, columns);
    for (size_t col = 0; col < count; col += LANES) {
        const vf32 totals = fold_column(kind, columns + col, BLOCK_ROWS, p->length, count - col);
        vf32_store_up_to(y + col, totals / p->divisor, count - col);
    }
}

INLINE void reduce_columns(reduction kind, const reduce_params *p, const float *x, float *y, size_t cols) {
    vf32 totals[BLOCK_COLS / LANES];
    for (size_t col = 0; col < cols; col += LANES) totals[col / LANES] = vf32_splat(identity_of(kind));
    for (size_t row = 0; row < p->length; row += PART_ROWS)
        for (size_t col = 0; col < cols; col += LANES) {
            const size_t rows = min_size(PART_ROWS, p->length - row);
            const vf32 part = fold_column(kind, x + row * p->inner + col, p->inner, rows, cols - col);
            totals[col / LANES] = combine(kind, totals[col / LANES], part);
        }
    for (size_t col = 0; col < cols; col += LANES)
        vf32_store_up_to(y + col, totals[col / LANES] / p->divisor, cols - col);
}

INLINE void reduce_items(reduction kind, const context *run, const reduce_params *p, size_t begin,
                         size_t end) {
    const float *x = address_of(run, p->x);
    float *y = address_of(run, p->y);
    if (has_short_rows(p)) {
        for (size_t row = begin; row < end; row += BLOCK_ROWS)
            reduce_short_rows(kind, p, x + row * p->length, y + row, min_size(BLOCK_ROWS, end - row));
        return;
    }
    const size_t across = ceil_div(p->inner, BLOCK_COLS);
    for (size_t item = begin; item < end; item++) {
        if (p->inner == 1) {
            y[item] = reduce_row(kind, x + item * p->length, p->length) / p->divisor;
            continue;
        }
        const size_t start = item / across * p->inner, col = item % across * BLOCK_COLS;
        reduce_columns(kind, p, x + start * p->length + col, y + start + col,
                       min_size(BLOCK_COLS, p->inner - col));
    }
}

/* An item of work is up to BLOCK_COLS neighbouring lines. */
KERNEL(reduce, reduce_params) {
    UNROLLED_FOR(kind, REDUCE_MAX + 1) /* Each kind is compiled by itself. */
        if (p->reduction == kind) reduce_items(kind, run, p, begin, end);
}

EXPORT_CONSTANT(reduce_block_cols, BLOCK_COLS);
