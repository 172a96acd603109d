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

/* Between three planes and three-channel pixels. The compiler uses shuffles, or NEON's ld3 and st3. */
static void interleave_three(const float *restrict x, ptrdiff_t stride, float *restrict y, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++)
        y[3 * i] = x[i], y[3 * i + 1] = x[stride + i], y[3 * i + 2] = x[2 * stride + i];
}

static void separate_three(const float *restrict x, float *restrict first, float *restrict second,
                           float *restrict third, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++)
        first[i] = x[3 * i], second[i] = x[3 * i + 1], third[i] = x[3 * i + 2];
}

INLINE void transpose_tile(const float *x, ptrdiff_t x_stride, float *y, ptrdiff_t y_stride, size_t rows,
                           size_t cols) {
    vf32 tile[LANES];
    UNROLLED_FOR(i, LANES)
        tile[i] = i < rows ? vf32_load_up_to(x + (ptrdiff_t)i * x_stride, cols) : vf32_zero();
    vf32_transpose(tile);
    UNROLLED_FOR(i, LANES) {
        if (i < cols) vf32_store_up_to(y + (ptrdiff_t)i * y_stride, tile[i], rows);
    }
}

void transpose_f32(const float *x, ptrdiff_t x_stride, float *y, ptrdiff_t y_stride, size_t rows,
                   size_t cols) {
    if (rows == 3 && y_stride == 3) {
        interleave_three(x, x_stride, y, cols);
    } else if (cols == 3 && x_stride == 3) {
        separate_three(x, y, y + y_stride, y + 2 * y_stride, rows);
    } else if (4 * min_size(rows, cols) < LANES) { /* A tile would be mostly empty. */
        transpose_items((const char *)x, x_stride, (char *)y, y_stride, rows, cols, sizeof(float));
    } else {
        for (size_t col = 0; col < cols; col += LANES)
            for (size_t row = 0; row < rows; row += LANES) {
                const float *from = x + (ptrdiff_t)row * x_stride + col;
                float *to = y + (ptrdiff_t)col * y_stride + row;
                if (row + LANES <= rows && col + LANES <= cols)
                    transpose_tile(from, x_stride, to, y_stride, LANES, LANES);
                else
                    transpose_tile(from, x_stride, to, y_stride, rows - row, cols - col);
            }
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

static void transpose_bytes(const void *x, ptrdiff_t x_stride, void *y, ptrdiff_t y_stride, size_t rows,
                            size_t cols) {
    const bool to_pixels = y_stride == (ptrdiff_t)rows && cols >= PIXELS;
    const bool to_planes = x_stride == (ptrdiff_t)cols && rows >= PIXELS;
    if (to_pixels && rows == 3)
        interleave_bytes(x, x_stride, y, cols, 3);
    else if (to_pixels && rows == 4)
        interleave_bytes(x, x_stride, y, cols, 4);
    else if (to_planes && cols == 3)
        separate_bytes(x, y, y_stride, rows, 3);
    else if (to_planes && cols == 4)
        separate_bytes(x, y, y_stride, rows, 4);
    else
        transpose_items(x, x_stride, y, y_stride, rows, cols, 1);
}

KERNEL(transpose, copy_params) {
    const size_t blocks =
        ceil_div(p->grid.rows, p->grid.block_rows) * ceil_div(p->grid.cols, p->grid.block_cols);
    for (size_t item = begin; item < end; item++) {
        const grid_block part = grid_block_at(&p->grid, item % blocks);
        const size_t batch = item / blocks, x_rows = part.cols, x_cols = part.bottom - part.top;
        const void *x =
            (char *)view_at(run, &p->x, batch, part.col, p->item_bytes) + part.top * p->item_bytes;
        void *y = (char *)view_at(run, &p->y, batch, part.top, p->item_bytes) + part.col * p->item_bytes;
        if (p->item_bytes == sizeof(float))
            transpose_f32(x, p->x.col_stride, y, p->y.col_stride, x_rows, x_cols);
        else if (p->item_bytes == 1)
            transpose_bytes(x, p->x.col_stride, y, p->y.col_stride, x_rows, x_cols);
        else
            WITH_ITEM_BYTES(p->item_bytes, transpose_items, x, p->x.col_stride, y, p->y.col_stride, x_rows,
                            x_cols);
    }
}
