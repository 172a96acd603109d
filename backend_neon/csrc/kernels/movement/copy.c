/* Strided copies, which serve Slice, Concat, Split, Pad, Expand and Tile, and copies through tables. */
#include "kernels/elementwise/chain.h"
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

INLINE void copy_slices(const char *x, const ptrdiff_t *offsets, size_t count, char *y, ptrdiff_t y_stride,
                        size_t slice_bytes) {
    for (size_t i = 0; i < count; i++, y += y_stride) copy_run(y, x + offsets[i], slice_bytes);
}

KERNEL(remap, remap_params) {
    const size_t count = p->axes[0].size, cols = p->slice_bytes / p->item_bytes;
    const size_t max_rows = p->chain.count ? ceil_div(CHAIN_BLOCK, cols) : count;
    const ptrdiff_t stride = row_stride(&p->y), stride_bytes = stride * (ptrdiff_t)p->item_bytes;
    for (size_t line = begin; line < end; line++) {
        const char *x = address_of(run, p->x);
        for (size_t axis = 1, rest = line; axis < p->rank; rest /= p->axes[axis++].size)
            x += p->axes[axis].offsets_bytes[rest % p->axes[axis].size];
        for (size_t at = 0, rows; at < count; at += rows) {
            const size_t row = line * count + at;
            const ptrdiff_t *offsets = p->axes[0].offsets_bytes + at;
            void *y = view_at(run, &p->y, row, 0, p->item_bytes);
            rows = even_rows(&p->y, row, min_size(max_rows, count - at));
            if (cols == 1)
                WITH_ITEM_BYTES(p->item_bytes, copy_slices, x, offsets, rows, y, stride_bytes);
            else
                copy_slices(x, offsets, rows, y, stride_bytes, p->slice_bytes);
            if (p->chain.count) apply_chain(&p->chain, run, y, (size_t)stride, row, 0, rows, cols);
        }
    }
}
