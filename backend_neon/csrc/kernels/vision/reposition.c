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
        const size_t row = t.y + y - p->top; /* It wraps above the input. */
        if (row >= t.in_height) {
            fill_with(out, p->constant, t.columns);
            continue;
        }
        fill_with(out, p->constant, p->left_bytes);
        memcpy(out + p->left_bytes, in_row(t, 0, row), p->row_bytes);
        fill_with(out + right, p->constant, t.columns - right);
    }
}

/* One row, backwards. Each shuffle turns the pixels that fit a block, and the next overwrites what is left.
 */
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

/* One vector in each of BLOCK_BYTES / size rows. Each round of zips moves one bit of the row into the lane.
 */
INLINE void transpose_vectors(transpose m, size_t y, size_t x, size_t size) {
    const size_t side = BLOCK_BYTES / size;
    vu8 rows[BLOCK_BYTES], zipped[BLOCK_BYTES];
    UNROLLED_FOR(i, side)
        rows[i] = vu8_load_blocks(source_of(m, y, x + i, size), (ptrdiff_t)side * m.in_stride);
    UNROLLED_FOR(round, __builtin_ctz(side)) {
        UNROLLED_FOR(i, side) zipped[i] = vu8_zip(rows[i / 2], rows[i / 2 + side / 2], size, i % 2);
        UNROLLED_FOR(i, side) rows[i] = zipped[i];
    }
    UNROLLED_FOR(i, side) vu8_store(target_of(m, y + i, x, size), rows[i]);
}

/* It goes by bands of the source's rows, whose cache lines then serve several rows of the result. */
INLINE void transpose_tile(transpose m, size_t rows, size_t columns, size_t size) {
    const size_t side = BLOCK_BYTES / size, lanes = PIXELS / size;
    if (size == 1 || size == 2 || size == 4) {
        if (rows < side || columns < lanes) {
            transpose_pixels(m, (span){0, rows}, (span){0, columns}, size, size);
            return;
        }
        /* The last vectors overlap those before them. */
        for (size_t x = 0; x < columns; x += lanes)
            for (size_t y = 0; y < rows; y += side)
                transpose_vectors(m, min_size(y, rows - side), min_size(x, columns - lanes), size);
        return;
    }
    /* Three channels move as four, except where the fourth would lie outside either side. */
    const size_t moved = size % 3 ? size : size / 3 * 4;
    for (size_t x = 0; x < columns; x += BAND_PIXELS)
        transpose_pixels(m, (span){0, rows - 1}, (span){x, min_size(x + BAND_PIXELS, columns - 1)}, size,
                         moved);
    transpose_pixels(m, (span){0, rows - 1}, (span){columns - 1, columns}, size, size);
    transpose_pixels(m, (span){rows - 1, rows}, (span){0, columns}, size, size);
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
