/* Strided copies, which serve Slice, Concat, Split, Expand and Tile. */
#include "kernels/movement/copy_params.h"
#include "kernels/movement/items.h"
#include "kernels/movement/shuffle.h"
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

enum { MIN_SHUFFLED = 32 }; /* Fewer pixels would not pay for making the pattern. */

/* Whether `channels` items, `step` apart in x, are a pixel that a shuffle suits. */
INLINE bool is_pixel(size_t channels, ptrdiff_t step, size_t item_bytes) {
    const size_t span = ((channels - 1) * (size_t)(step < 0 ? -step : step) + 1) * item_bytes;
    return channels * item_bytes < PATTERN_BYTES && span <= PATTERN_BYTES;
}

/* `count` pixels to dense ones. In x, they are `stride` items apart, and their channels `step` items. */
static void copy_pixels(const char *x, ptrdiff_t stride, ptrdiff_t step, char *y, ptrdiff_t channels,
                        size_t count, ptrdiff_t item_bytes) {
    const ptrdiff_t lowest = step < 0 ? (channels - 1) * step : 0;
    pixel_source source = {.stride = stride * item_bytes};
    for (ptrdiff_t c = 0; c < channels; c++)
        for (ptrdiff_t i = 0; i < item_bytes; i++)
            source.bytes[c * item_bytes + i] = (int8_t)((c * step - lowest) * item_bytes + i);
    const pixel_shuffle shuffle = shuffle_of(&source, channels * item_bytes);
    const uint8_t *first = (const uint8_t *)x + lowest * item_bytes;
    shuffle_pixels(&shuffle, &first, 1, (uint8_t *)y, channels * item_bytes, count);
}

INLINE void copy_block(const context *run, copy_params p, grid_block part, ptrdiff_t item_bytes) {
    const ptrdiff_t x_stride = row_stride(&p.x) * item_bytes, y_stride = row_stride(&p.y) * item_bytes;
    const ptrdiff_t step = p.x.col_stride;
    const bool rows_are_pixels = p.y.col_stride == 1 && row_stride(&p.y) == (ptrdiff_t)part.cols &&
                                 x_stride && is_pixel(part.cols, step, item_bytes);
    const bool items_are_pixels = p.y.col_stride == 1 && step != 0 && step != 1 &&
                                  part.cols >= 4 * MIN_SHUFFLED && is_pixel(2, step, item_bytes);
    for (size_t row = part.top, rows; row < part.bottom; row += rows) {
        rows = even_rows(&p.x, row, even_rows(&p.y, row, part.bottom - row));
        const char *x = view_at(run, &p.x, row, part.col, item_bytes);
        char *y = view_at(run, &p.y, row, part.col, item_bytes);
        if (rows_are_pixels && rows >= MIN_SHUFFLED) {
            copy_pixels(x, row_stride(&p.x), step, y, part.cols, rows, item_bytes);
            continue;
        }
        for (ptrdiff_t i = 0; i < (ptrdiff_t)rows; i++)
            if (items_are_pixels)
                copy_pixels(x + i * x_stride, step, 0, y + i * y_stride, 1, part.cols, item_bytes);
            else
                copy_row(x + i * x_stride, p.x.col_stride, y + i * y_stride, p.y.col_stride, part.cols,
                         item_bytes);
    }
}

KERNEL(copy, copy_params) {
    for (size_t item = begin; item < end; item++)
        WITH_ITEM_BYTES(p->item_bytes, copy_block, run, *p, grid_block_at(&p->grid, item));
}
