/* Strided copies, which serve Slice, Concat, Split, Expand and Tile. */
#include "kernels/movement/copy_params.h"
#include "kernels/movement/items.h"
#include "kernels/views.h"

INLINE void copy_row(const char *x, ptrdiff_t x_step, char *restrict y, ptrdiff_t y_step, size_t count,
                     ptrdiff_t item_bytes) {
    if (x_step == 1 && y_step == 1) {
        copy_run(y, x, count * item_bytes);
    } else if (x_step == 0 && y_step == 1) {
        uint64_t item;
        memcpy(&item, x, item_bytes);
        for (size_t i = 0; i < count; i++) memcpy(y + i * item_bytes, &item, item_bytes);
    } else {
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
            memcpy(y + i * y_step * item_bytes, x + i * x_step * item_bytes, item_bytes);
    }
}

INLINE void copy_block(const context *run, copy_params p, grid_block part, ptrdiff_t item_bytes) {
    const ptrdiff_t x_stride = row_stride(&p.x) * item_bytes, y_stride = row_stride(&p.y) * item_bytes;
    for (size_t row = part.top, rows; row < part.bottom; row += rows) {
        rows = even_rows(&p.x, row, even_rows(&p.y, row, part.bottom - row));
        const char *x = view_at(run, &p.x, row, part.col, item_bytes);
        char *y = view_at(run, &p.y, row, part.col, item_bytes);
        for (ptrdiff_t i = 0; i < (ptrdiff_t)rows; i++)
            copy_row(x + i * x_stride, p.x.col_stride, y + i * y_stride, p.y.col_stride, part.cols,
                     item_bytes);
    }
}

KERNEL(copy, copy_params) {
    for (size_t item = begin; item < end; item++)
        WITH_ITEM_BYTES(p->item_bytes, copy_block, run, *p, grid_block_at(&p->grid, item));
}
