/* Finds the rows of a `view`, and the blocks of a `block_grid`. */
#pragma once
#include "kernel.h"
#include "kernels/views_params.h"

/* Where a row starts, in items. */
INLINE ptrdiff_t row_offset(const view *v, size_t row) {
    ptrdiff_t offset = 0;
    for (size_t i = 0; i + 1 < v->rank; i++) {
        offset += (ptrdiff_t)(row % v->axes[i].size) * v->axes[i].stride;
        row /= v->axes[i].size;
    }
    return offset + (ptrdiff_t)row * v->axes[v->rank - 1].stride;
}

INLINE void *view_at(const context *run, const view *v, size_t row, size_t col, size_t item_bytes) {
    const ptrdiff_t offset = row_offset(v, row) + (ptrdiff_t)col * v->col_stride;
    return (char *)address_of(run, v->data) + offset * (ptrdiff_t)item_bytes;
}

INLINE float *floats_at(const context *run, const view *v, size_t row, size_t col) {
    return view_at(run, v, row, col, sizeof(float));
}

INLINE ptrdiff_t row_stride(const view *v) { return v->axes[0].stride; }

/* How many rows from `row` on, up to `limit`, are `row_stride` apart. */
INLINE size_t even_rows(const view *v, size_t row, size_t limit) {
    return v->rank == 1 ? limit : min_size(limit, v->axes[0].size - row % v->axes[0].size);
}

typedef struct {
    size_t top, bottom, col, cols;
} grid_block;

INLINE grid_block grid_block_at(const block_grid *grid, size_t item) {
    const size_t across = ceil_div(grid->cols, grid->block_cols);
    const size_t top = item / across * grid->block_rows, col = item % across * grid->block_cols;
    return (grid_block){top, min_size(top + grid->block_rows, grid->rows), col,
                        min_size(grid->block_cols, grid->cols - col)};
}
