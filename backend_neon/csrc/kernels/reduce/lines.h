/* Walks the float lines of a `reduce_params`. A line is a row if `inner` is 1, and else a column.
 *
 * An item of work is a row, or up to `block_cols` neighbouring columns. Short rows would leave vectors half
 * empty, and each would need a sum across lanes, so a block of them is transposed and treated as columns. */
#pragma once
#include "kernels/reduce/fold.h"
#include "vec/transpose.h"

enum { SHORT_ROW = 2 * LANES, BLOCK_ROWS = 4 * LANES };

INLINE bool has_short_rows(const reduce_params *p) { return p->inner == 1 && p->length < SHORT_ROW; }

/* Up to BLOCK_ROWS short rows, as columns. GCC 14 warns unless it has room for a whole turn of a fold. */
typedef float column_block[(SHORT_ROW + ACCUMULATORS) * BLOCK_ROWS];

INLINE void to_columns(const float *rows, size_t length, size_t count, column_block columns) {
    transpose_f32(rows, (ptrdiff_t)length, columns, BLOCK_ROWS, count, length);
}

/* Where the columns of an item of work start, counted in lines and in items of x, and how many there are. */
typedef struct {
    size_t line, start, cols;
} column_item;

INLINE column_item columns_of(const reduce_params *p, size_t item, size_t block_cols) {
    const size_t across = ceil_div(p->inner, block_cols), outer = item / across,
                 col = item % across * block_cols;
    return (column_item){outer * p->inner + col, outer * p->length * p->inner + col,
                         min_size(block_cols, p->inner - col)};
}

/* Both turn lines of x into as many of y, which may be x. */
typedef void row_map(const reduce_params *p, const float *x, float *y);
typedef void column_map(const reduce_params *p, const float *x, float *y, size_t stride, size_t cols);

INLINE void map_lines(const context *run, const reduce_params *p, size_t begin, size_t end, row_map *map_row,
                      column_map *map_columns, size_t block_cols) {
    const float *x = address_of(run, p->x);
    float *y = address_of(run, p->y);
    const size_t length = p->length;
    if (has_short_rows(p)) {
        column_block columns = {0};
        for (size_t row = begin; row < end; row += BLOCK_ROWS) {
            const size_t count = min_size(BLOCK_ROWS, end - row);
            to_columns(x + row * length, length, count, columns);
            for (size_t col = 0; col < count; col += LANES)
                map_columns(p, columns + col, columns + col, BLOCK_ROWS, LANES);
            transpose_f32(columns, BLOCK_ROWS, y + row * length, (ptrdiff_t)length, length, count);
        }
    } else if (p->inner == 1) {
        for (size_t row = begin; row < end; row++) map_row(p, x + row * length, y + row * length);
    } else {
        for (size_t item = begin; item < end; item++) {
            const column_item at = columns_of(p, item, block_cols);
            map_columns(p, x + at.start, y + at.start, p->inner, at.cols);
        }
    }
}
