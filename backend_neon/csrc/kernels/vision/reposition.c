/* Stages that move pixels without changing them: quarter turns, and a letterbox's margins. */
#include "kernels/vision/reposition_params.h"
#include "kernels/vision/stage_border.h"
#include "vec/shuffles.h"

enum { BLOCK_BYTES = 16, BAND_PIXELS = 64 };

/* A tile is whole rows, and its columns are bytes. */
STAGE(surround, surround_params) {
    const size_t right = p->left_bytes + p->row_bytes;
    for (size_t y = 0; y < t.rows; y++) {
        uint8_t *out = out_row(t, y);
        const size_t row = t.y + y - p->top; /* Above the input, this wraps to a huge number. */
        if (row >= t.in_height) {
            fill_with(out, p->constant, t.columns);
            continue;
        }
        fill_with(out, p->constant, p->left_bytes);
        memcpy(out + p->left_bytes, in_row(t, 0, row), p->row_bytes);
        fill_with(out + right, p->constant, t.columns - right);
    }
}

/* One row, backwards. Each shuffle turns the pixels that fit a block, and the next overwrites the rest.
 * With `size` a constant, an RGB half turn takes 3/4 of the time of the general flip on a Zen 5. */
INLINE void reverse_row(const uint8_t *in, uint8_t *out, size_t row_bytes, size_t size) {
    const size_t step = BLOCK_BYTES / size * size;
    uint8_t pattern[BLOCK_BYTES];
    UNROLLED_FOR(i, BLOCK_BYTES) pattern[i] = i < step ? BLOCK_BYTES - (i / size + 1) * size + i % size : 0;
    size_t x = 0;
    for (; x + BLOCK_BYTES <= row_bytes; x += step)
        shuffle_16(out + x, in + row_bytes - x - BLOCK_BYTES, pattern);
    for (; x < row_bytes; x += size) memcpy(out + x, in + row_bytes - x - size, size);
}

/* A transpose, in which either side's rows may run backwards: out[y][x] = in[x][y]. */
typedef struct {
    const uint8_t *in;
    uint8_t *out;
    ptrdiff_t in_stride, out_stride; /* In bytes. */
} transpose;

INLINE const uint8_t *source_of(transpose m, size_t y, size_t x, size_t size) {
    return m.in + (ptrdiff_t)x * m.in_stride + y * size;
}

INLINE uint8_t *target_of(transpose m, size_t y, size_t x, size_t size) {
    return m.out + (ptrdiff_t)y * m.out_stride + x * size;
}

/* Moves `moved` bytes for each pixel, which may be more than its `size`. */
INLINE void transpose_pixels(transpose m, span rows, span columns, size_t size, size_t moved) {
    for (size_t y = rows.first; y < rows.end; y++)
        _Pragma("GCC unroll 8") for (size_t x = columns.first; x < columns.end; x++)
            memcpy(target_of(m, y, x, size), source_of(m, y, x, size), moved);
}

/* Three channels move as four. */
INLINE size_t padded(size_t size) { return size % 3 ? size : size / 3 * 4; }

/* A vector's worth of columns, in as many rows as a block has pixels. Each round of zips moves one bit of the
 * row into the lane. */
INLINE void transpose_vectors(transpose m, size_t y, size_t x, size_t size) {
    static const uint8_t to_four[BLOCK_BYTES] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
    static const uint8_t to_three[BLOCK_BYTES] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    const size_t side = BLOCK_BYTES / padded(size);
    vu8 rows[BLOCK_BYTES], zipped[BLOCK_BYTES];
    UNROLLED_FOR(i, side) {
        rows[i] = vu8_load_blocks(source_of(m, y, x + i, size), (ptrdiff_t)side * m.in_stride);
        if (size == 3) rows[i] = vu8_shuffle(rows[i], to_four);
    }
    UNROLLED_FOR(round, __builtin_ctz(side)) {
        UNROLLED_FOR(i, side) zipped[i] = vu8_zip(rows[i / 2], rows[i / 2 + side / 2], padded(size), i % 2);
        UNROLLED_FOR(i, side) rows[i] = zipped[i];
    }
    UNROLLED_FOR(i, side) {
        if (size == 3)
            vu8_store_blocks(target_of(m, y + i, x, size), side * size, vu8_shuffle(rows[i], to_three));
        else
            vu8_store(target_of(m, y + i, x, size), rows[i]);
    }
}

/* The hardware does not follow so many short runs. The addresses need not be valid. */
INLINE void prefetch_band(transpose m, size_t rows, size_t x, size_t size) {
    for (size_t i = x; i < x + BAND_PIXELS; i++)
        for (size_t at = 0; at < rows * size + 64; at += 64)
            __builtin_prefetch((void *)((uintptr_t)m.in + i * m.in_stride + at), 0, 2);
}

/* It goes by bands of the source's rows, whose cache lines then serve several rows of the result. */
INLINE void transpose_band(transpose m, size_t rows, span band, size_t size) {
    const size_t side = BLOCK_BYTES / padded(size), lanes = PIXELS / padded(size);
    if (size > 4 || rows < side || band.end < lanes) {
        transpose_pixels(m, (span){0, rows}, band, size, padded(size));
        return;
    }
    /* The last vectors overlap those before them. */
    for (size_t y = 0; y < rows; y += side)
        for (size_t x = band.first; x < band.end; x += lanes)
            transpose_vectors(m, min_size(y, rows - side), min_size(x, band.end - lanes), size);
}

INLINE void transpose_tile(transpose m, size_t rows, size_t columns, size_t size) {
    /* Padded moves overshoot by up to 4 bytes, on both sides, so the last pixels go exactly. */
    const size_t margin = ceil_div(padded(size) > size ? 4 : 0, size);
    const size_t inner_rows = rows - min_size(margin, rows),
                 inner_columns = columns - min_size(margin, columns);
    for (size_t x = 0; x < inner_columns; x += BAND_PIXELS) {
        if (size > 2) prefetch_band(m, rows, x + BAND_PIXELS, size);
        transpose_band(m, inner_rows, (span){x, min_size(x + BAND_PIXELS, inner_columns)}, size);
    }
    transpose_pixels(m, (span){0, inner_rows}, (span){inner_columns, columns}, size, size);
    transpose_pixels(m, (span){inner_rows, rows}, (span){0, columns}, size, size);
}

INLINE void rotate(const rotate_params p, image_tile t, size_t size) {
    const ptrdiff_t in_stride = t.in_stride_bytes[0], out_stride = t.out_stride_bytes[0];
    if (p.turns == 2) {
        for (size_t y = 0; y < t.rows; y++)
            reverse_row(in_row(t, 0, p.height - 1 - t.y - y), out_row(t, y), p.width * size, size);
        return;
    }
    const transpose once = {t.in[0] + (p.width - t.y - t.rows) * size, out_row(t, t.rows - 1), in_stride,
                            -out_stride};
    const transpose thrice = {(const uint8_t *)in_row(t, 0, p.height - 1) + t.y * size, t.out[0], -in_stride,
                              out_stride};
    transpose_tile(p.turns == 1 ? once : thrice, t.rows, p.height, size);
}

/* A tile is whole rows. */
STAGE(rotate, rotate_params) {
    switch (p->pixel_bytes) {
    case 1:
        rotate(*p, t, 1);
        break;
    case 2:
        rotate(*p, t, 2);
        break;
    case 3:
        rotate(*p, t, 3);
        break;
    case 4:
        rotate(*p, t, 4);
        break;
    case 6:
        rotate(*p, t, 6);
        break;
    case 8:
        rotate(*p, t, 8);
        break;
    case 12:
        rotate(*p, t, 12);
        break;
    default:
        rotate(*p, t, 16);
    }
}
