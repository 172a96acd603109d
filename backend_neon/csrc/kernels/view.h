/* Finds the rows of a `view`. */
#pragma once
#include "kernel.h"
#include "kernels/view_params.h"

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

/* How many rows from `row` on, up to `most`, are `row_stride` apart. */
INLINE size_t even_rows(const view *v, size_t row, size_t most) {
    return v->rank == 1 ? most : min_size(most, v->axes[0].size - row % v->axes[0].size);
}
