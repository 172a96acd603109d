/* Transposes a matrix of 32-bit items: by square tiles, or by shuffles where one side is a few channels. */
#include "vec/transpose.h"

/* Seen as one array, the vectors are shuffled like cards: each round doubles every item's index, modulo the
 * last index. So n rounds turn a matrix of 2^n rows into its transpose. */
INLINE void zip_rounds(vf32 *vectors, size_t count, size_t rounds) {
    UNROLLED_FOR(round, rounds) {
        vf32 zipped[8];
        UNROLLED_FOR(i, count / 2) {
            zipped[2 * i] = vf32_zip_low(vectors[i], vectors[i + count / 2]);
            zipped[2 * i + 1] = vf32_zip_high(vectors[i], vectors[i + count / 2]);
        }
        UNROLLED_FOR(i, count) vectors[i] = zipped[i];
    }
}

/* From 2, 4 or 8 planes to at least LANES dense pixels. The last vector may overlap the one before. */
INLINE void interleave(const float *x, ptrdiff_t stride, float *y, size_t count, size_t channels) {
    for (size_t next = 0; next < count; next += LANES) {
        const size_t at = min_size(next, count - LANES);
        vf32 vectors[8];
        UNROLLED_FOR(c, channels) vectors[c] = vf32_load(x + (ptrdiff_t)c * stride + at);
        zip_rounds(vectors, channels, (size_t)__builtin_ctz((unsigned)channels));
        UNROLLED_FOR(i, channels) vf32_store(y + at * channels + i * LANES, vectors[i]);
    }
}

/* The other way, for any even number of channels up to 8. */
INLINE void separate(const float *x, float *y, ptrdiff_t stride, size_t count, size_t channels) {
    for (size_t next = 0; next < count; next += LANES) {
        const size_t at = min_size(next, count - LANES);
        vf32 vectors[8];
        UNROLLED_FOR(i, channels) vectors[i] = vf32_load(x + at * channels + i * LANES);
        zip_rounds(vectors, channels, __builtin_ctz(LANES));
        UNROLLED_FOR(c, channels) vf32_store(y + (ptrdiff_t)c * stride + at, vectors[c]);
    }
}

/* For three channels, the compiler uses shuffles, or NEON's ld3 and st3. */
static void interleave_three(const float *restrict x, ptrdiff_t stride, float *restrict y, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++)
        y[3 * i] = x[i], y[3 * i + 1] = x[stride + i], y[3 * i + 2] = x[2 * stride + i];
}

static void separate_three(const float *restrict x, float *restrict first, float *restrict second,
                           float *restrict third, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++)
        first[i] = x[3 * i], second[i] = x[3 * i + 1], third[i] = x[3 * i + 2];
}

/* These two give false if they have no way for so many channels. Each count is compiled by itself. */
INLINE bool to_pixels(const float *x, ptrdiff_t stride, float *y, size_t count, size_t channels) {
    if (channels == 1)
        memcpy(y, x, count * sizeof *y);
    else if (channels == 3)
        interleave_three(x, stride, y, count);
    else if (channels >= LANES)
        return false;
    else if (channels == 2)
        interleave(x, stride, y, count, 2);
    else if (channels == 4)
        interleave(x, stride, y, count, 4);
    else if (channels == 8)
        interleave(x, stride, y, count, 8);
    else
        return false;
    return true;
}

INLINE bool to_planes(const float *x, float *y, ptrdiff_t stride, size_t count, size_t channels) {
    if (channels == 1)
        memcpy(y, x, count * sizeof *y);
    else if (channels == 3)
        separate_three(x, y, y + stride, y + 2 * stride, count);
    else if (channels >= LANES)
        return false;
    else if (channels == 2)
        separate(x, y, stride, count, 2);
    else if (channels == 4)
        separate(x, y, stride, count, 4);
    else if (channels == 6)
        separate(x, y, stride, count, 6);
    else if (channels == 8)
        separate(x, y, stride, count, 8);
    else
        return false;
    return true;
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
    if (y_stride == (ptrdiff_t)rows && cols >= LANES && to_pixels(x, x_stride, y, cols, rows)) return;
    if (x_stride == (ptrdiff_t)cols && rows >= LANES && to_planes(x, y, y_stride, rows, cols)) return;
    if (4 * min_size(rows, cols) < LANES) { /* A tile would be mostly empty. */
        for (ptrdiff_t col = 0; col < (ptrdiff_t)cols; col++)
            for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++)
                y[col * y_stride + row] = x[row * x_stride + col];
        return;
    }
    /* The last tile of each side overlaps the one before, as a whole tile is quicker than a part of one. */
    const size_t height = min_size(rows, LANES), width = min_size(cols, LANES);
    for (size_t left = 0; left < cols; left += LANES)
        for (size_t top = 0; top < rows; top += LANES) {
            const size_t row = min_size(top, rows - height), col = min_size(left, cols - width);
            const float *from = x + (ptrdiff_t)row * x_stride + col;
            float *to = y + (ptrdiff_t)col * y_stride + row;
            if (height == LANES && width == LANES)
                transpose_tile(from, x_stride, to, y_stride, LANES, LANES);
            else
                transpose_tile(from, x_stride, to, y_stride, height, width);
        }
}
