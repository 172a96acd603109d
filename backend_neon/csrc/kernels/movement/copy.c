/* Strided copies, which serve Slice, Concat, Split, Expand and Tile. */
#include "kernels/movement/copy_params.h"
#include "kernels/movement/items.h"
#include "kernels/movement/shuffle.h"
#include "kernels/views.h"

INLINE void copy_row(const char *x, ptrdiff_t x_step, char *restrict y, ptrdiff_t y_step, size_t count,
                     ptrdiff_t item_bytes) {
    if (x_step == 1 && y_step == 1) {
        copy_run(y, x, count * item_bytes);
    } else if (x_step == -1 && y_step == 1) { /* A constant step, for which the compiler uses shuffles. */
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
            memcpy(y + i * item_bytes, x - i * item_bytes, item_bytes);
    } else if (x_step == 0 && y_step == 1) {
        uint64_t item;
        memcpy(&item, x, item_bytes);
        for (size_t i = 0; i < count; i++) memcpy(y + i * item_bytes, &item, item_bytes);
    } else {
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
            memcpy(y + i * y_step * item_bytes, x + i * x_step * item_bytes, item_bytes);
    }
}

enum { MIN_SHUFFLED = 32 }; /* Fewer pixels go as fast one by one. */

/* Whether `channels` items, `step` apart in x, are a pixel that a shuffle suits. */
INLINE bool is_pixel(size_t channels, ptrdiff_t step, size_t item_bytes) {
    const size_t span = ((channels - 1) * (size_t)(step < 0 ? -step : step) + 1) * item_bytes;
    return channels * item_bytes < PATTERN_BYTES && span <= PATTERN_BYTES;
}

/* How a copy to dense memory goes by shuffles: each of its rows is a pixel, or else each item. */
typedef struct {
    bool rows_are_pixels, items_are_pixels;
    size_t pixel_bytes;
    ptrdiff_t lowest_byte; /* Of a pixel in x, from its first item. */
    pixel_shuffle shuffle;
} pixel_copy;

static pixel_copy pixel_copy_of(const copy_params *p) {
    const ptrdiff_t step = p->x.col_stride, cols = p->grid.cols, item_bytes = p->item_bytes;
    if (p->y.col_stride != 1) return (pixel_copy){0};
    pixel_copy copy = {
        .rows_are_pixels = p->grid.rows >= MIN_SHUFFLED && row_stride(&p->x) && row_stride(&p->y) == cols &&
                           is_pixel(cols, step, item_bytes),
        .items_are_pixels = cols >= MIN_SHUFFLED && step != 0 && step != 1 && is_pixel(2, step, item_bytes),
    };
    if (!copy.rows_are_pixels && !copy.items_are_pixels) return copy;
    const ptrdiff_t channels = copy.rows_are_pixels ? cols : 1;
    copy.pixel_bytes = channels * item_bytes;
    copy.lowest_byte = step < 0 ? (channels - 1) * step * item_bytes : 0;
    pixel_source source = {.stride = (copy.rows_are_pixels ? row_stride(&p->x) : step) * item_bytes};
    for (ptrdiff_t c = 0; c < channels; c++)
        for (ptrdiff_t i = 0; i < item_bytes; i++)
            source.bytes[c * item_bytes + i] = (int8_t)(c * step * item_bytes + i - copy.lowest_byte);
    copy.shuffle = shuffle_of(&source, copy.pixel_bytes);
    return copy;
}

INLINE void copy_pixels(const pixel_copy *copy, const char *x, char *y, size_t count) {
    const uint8_t *first = (const uint8_t *)x + copy->lowest_byte;
    shuffle_pixels(&copy->shuffle, &first, 1, (uint8_t *)y, copy->pixel_bytes, count);
}

INLINE void copy_block(const context *run, copy_params p, const pixel_copy *pixels, grid_block part,
                       ptrdiff_t item_bytes) {
    const ptrdiff_t x_stride = row_stride(&p.x) * item_bytes, y_stride = row_stride(&p.y) * item_bytes;
    for (size_t row = part.top, rows; row < part.bottom; row += rows) {
        rows = even_rows(&p.x, row, even_rows(&p.y, row, part.bottom - row));
        const char *x = view_at(run, &p.x, row, part.col, item_bytes);
        char *y = view_at(run, &p.y, row, part.col, item_bytes);
        if (pixels->rows_are_pixels && rows >= MIN_SHUFFLED)
            copy_pixels(pixels, x, y, rows);
        else if (pixels->items_are_pixels)
            for (ptrdiff_t i = 0; i < (ptrdiff_t)rows; i++)
                copy_pixels(pixels, x + i * x_stride, y + i * y_stride, part.cols);
        else
            for (ptrdiff_t i = 0; i < (ptrdiff_t)rows; i++)
                copy_row(x + i * x_stride, p.x.col_stride, y + i * y_stride, p.y.col_stride, part.cols,
                         item_bytes);
    }
}

KERNEL(copy, copy_params) {
    const pixel_copy pixels = pixel_copy_of(p);
    for (size_t item = begin; item < end; item++)
        WITH_ITEM_BYTES(p->item_bytes, copy_block, run, *p, &pixels, grid_block_at(&p->grid, item));
}
