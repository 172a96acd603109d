/* Transposes, in blocks that stay in the level 1 cache. */
#include "vec/transpose.h"
#include "kernels/movement/copy_params.h"
#include "kernels/movement/items.h"
#include "kernels/views.h"
#include "vec/pixels.h"

INLINE void transpose_items(const char *restrict x, ptrdiff_t x_stride, char *restrict y, ptrdiff_t y_stride,
                            ptrdiff_t rows, ptrdiff_t cols, ptrdiff_t item_bytes) {
    for (ptrdiff_t col = 0; col < cols; col++)
        for (ptrdiff_t row = 0; row < rows; row++)
            memcpy(y + (col * y_stride + row) * item_bytes, x + (row * x_stride + col) * item_bytes,
                   item_bytes);
}

/* Items of 1 or 2 bytes. Those of neighbouring rows are packed into words, which are transposed as floats. */
INLINE void transpose_packed(const char *x, ptrdiff_t x_stride, char *y, ptrdiff_t y_stride, size_t rows,
                             size_t cols, size_t item_bytes) {
    enum { WORDS = 16, COLS = 64 };
    const size_t in_word = sizeof(float) / item_bytes;
    float words[WORDS][COLS], turned[COLS][WORDS];
    for (size_t left = 0; left < cols; left += COLS)
        for (size_t top = 0; top < rows; top += WORDS * in_word) {
            const size_t width = min_size(COLS, cols - left), height = min_size(WORDS * in_word, rows - top);
            for (size_t row = 0; row < height; row += in_word) {
                const char *from[sizeof(float)];
                UNROLLED_FOR(i, in_word)
                    from[i] =
                        x + ((ptrdiff_t)min_size(top + row + i, rows - 1) * x_stride + left) * item_bytes;
                for (size_t col = 0; col < width; col++)
                    UNROLLED_FOR(i, in_word)
                        memcpy((char *)&words[row / in_word][col] + i * item_bytes,
                               from[i] + col * item_bytes, item_bytes);
            }
            transpose_f32(*words, COLS, *turned, WORDS, ceil_div(height, in_word), width);
            for (size_t col = 0; col < width; col++)
                copy_run(y + ((ptrdiff_t)(left + col) * y_stride + top) * item_bytes, (char *)turned[col],
                         height * item_bytes);
        }
}

/* Between planes of bytes and at least PIXELS pixels. The last vector may overlap the one before. */
INLINE void interleave_bytes(const uint8_t *x, ptrdiff_t stride, uint8_t *y, size_t count, size_t channels) {
    for (size_t i = 0; i < count; i += PIXELS) {
        const size_t at = min_size(i, count - PIXELS);
        vu8 levels[4];
        UNROLLED_FOR(c, channels) levels[c] = vu8_load(x + (ptrdiff_t)c * stride + at);
        vu8_store_channels(y + at * channels, channels, levels);
    }
}

INLINE void separate_bytes(const uint8_t *x, uint8_t *y, ptrdiff_t stride, size_t count, size_t channels) {
    for (size_t i = 0; i < count; i += PIXELS) {
        const size_t at = min_size(i, count - PIXELS);
        vu8 levels[4];
        vu8_load_channels(x + at * channels, channels, levels);
        UNROLLED_FOR(c, channels) vu8_store(y + (ptrdiff_t)c * stride + at, levels[c]);
    }
}

INLINE void transpose_any(const void *x, ptrdiff_t x_stride, void *y, ptrdiff_t y_stride, size_t rows,
                          size_t cols, size_t item_bytes) {
    enum { MIN_PACKED_SIDE = 8 };
    const bool to_pixels = item_bytes == 1 && y_stride == (ptrdiff_t)rows && cols >= PIXELS;
    const bool to_planes = item_bytes == 1 && x_stride == (ptrdiff_t)cols && rows >= PIXELS;
    if (item_bytes == sizeof(float))
        transpose_f32(x, x_stride, y, y_stride, rows, cols);
    else if (to_pixels && rows == 3)
        interleave_bytes(x, x_stride, y, cols, 3);
    else if (to_pixels && rows == 4)
        interleave_bytes(x, x_stride, y, cols, 4);
    else if (to_planes && cols == 3)
        separate_bytes(x, y, y_stride, rows, 3);
    else if (to_planes && cols == 4)
        separate_bytes(x, y, y_stride, rows, 4);
    else if (item_bytes < sizeof(float) && min_size(rows, cols) >= MIN_PACKED_SIDE)
        transpose_packed(x, x_stride, y, y_stride, rows, cols, item_bytes);
    else
        transpose_items(x, x_stride, y, y_stride, rows, cols, item_bytes);
}

KERNEL(transpose, copy_params) {
    const size_t blocks =
        ceil_div(p->grid.rows, p->grid.block_rows) * ceil_div(p->grid.cols, p->grid.block_cols);
    const ptrdiff_t item_bytes = p->item_bytes;
    for (size_t item = begin; item < end;) {
        const grid_block part = grid_block_at(&p->grid, item % blocks);
        const size_t batch = item / blocks, x_rows = part.cols, x_cols = part.bottom - part.top;
        const char *x = (char *)view_at(run, &p->x, batch, part.col, item_bytes) + part.top * item_bytes;
        char *y = (char *)view_at(run, &p->y, batch, part.top, item_bytes) + part.col * item_bytes;
        /* Small matrices, such as a channel shuffle's, are found by steps rather than by divisions. */
        const size_t count = blocks > 1 ? 1 : even_rows(&p->x, batch, even_rows(&p->y, batch, end - item));
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++, item++)
            WITH_ITEM_BYTES(item_bytes, transpose_any, x + i * row_stride(&p->x) * item_bytes,
                            p->x.col_stride, y + i * row_stride(&p->y) * item_bytes, p->y.col_stride, x_rows,
                            x_cols);
    }
}
