/* The affine warp. A step is BLOCK pixels, whose four taps each are first gathered and then blended.
 *
 * The inputs are the source and the inverse matrix. Tiles go down each column of steps, so that what a
 * rotation reads stays in the level 1 cache. */
#include "kernels/vision/stage.h"
#include "kernels/vision/warp_params.h"

enum { BLOCK = 64, FRACTION_BITS = 12, ONE = 1 << FRACTION_BITS, MATRIX_SHIFT = 32 - FRACTION_BITS };
EXPORT_CONSTANT(image_warp_step, BLOCK);

typedef struct {
    /* With one channel, `upper` has each pixel's four taps. With more, 8 bytes hold a left and right tap. */
    _Alignas(64) uint8_t upper[8 * BLOCK], lower[8 * BLOCK];
    /* The pair of weights across, and the lower row's weight. With more channels, alternately. */
    uint32_t weights[2 * BLOCK];
    uint32_t offsets[BLOCK];
} gathered;

/* What a column of steps adds to a row's source position, along x and y. `low` has the same lower halves. */
typedef struct {
    int64_t exact[2][BLOCK];
    uint32_t low[2][BLOCK];
} column_terms;

/* A matrix from a file may be anything, so products wrap. */
INLINE int64_t term(int64_t factor, size_t position, int64_t start) {
    return (int64_t)((uint64_t)factor * position + (uint64_t)start) >> MATRIX_SHIFT;
}

/* The pixel that stands for position `at`, or -1 for the constant. */
INLINE int64_t inside(int64_t at, int64_t size, outside_mode mode) {
    if (0 <= at && at < size) return at;
    if (mode == OUTSIDE_CONSTANT) return -1;
    if (mode == OUTSIDE_REPLICATE || size == 1) return at < 0 ? 0 : size - 1;
    at = at < 0 ? -at : at;
    if (at >= 2 * size - 2) at %= 2 * size - 2;
    return at < size ? at : 2 * size - 2 - at;
}

INLINE void gather_inside(gathered *taps, size_t i, const uint8_t *at, size_t stride, size_t channels) {
    if (channels == 1) {
        uint16_t top, bottom;
        memcpy(&top, at, 2), memcpy(&bottom, at + stride, 2);
        ((uint32_t *)taps->upper)[i] = top | (uint32_t)bottom << 16;
    } else {
        memcpy(taps->upper + 8 * i, at, 8), memcpy(taps->lower + 8 * i, at + stride, 8);
    }
}

INLINE void gather_anywhere(gathered *taps, size_t i, warp_params p, image_tile t, int64_t x, int64_t y,
                            size_t channels) {
    const int64_t columns[2] = {inside(x, p.width, p.outside), inside(x + 1, p.width, p.outside)};
    UNROLLED_FOR(down, 2) {
        const int64_t row = inside(y + (int64_t)down, p.height, p.outside);
        uint8_t *to =
            channels == 1 ? taps->upper + 4 * i + 2 * down : (down ? taps->lower : taps->upper) + 8 * i;
        UNROLLED_FOR(across, 2) {
            if (row < 0 || columns[across] < 0)
                memset(to + across * channels, p.constant, channels);
            else
                memcpy(to + across * channels,
                       (const uint8_t *)in_row(t, 0, row) + columns[across] * channels, channels);
        }
    }
}

INLINE vi32 blend(vu8 upper, vu8 lower, vu8 across, vu8 down) {
    const vu32 top = (vu32)vi32_pair_sums((vi16)upper, (vi16)across),
               bottom = (vu32)vi32_pair_sums((vi16)lower, (vi16)across);
    return (vi32)(((top << FRACTION_BITS) + (bottom - top) * (vu32)down + ONE * ONE / 2) >>
                  (2 * FRACTION_BITS));
}

#define Z ZEROED
INLINE void blend_gray(const gathered *taps, uint8_t *out) {
    static const uint8_t pairs[2][16] = {{0, Z, 1, Z, 4, Z, 5, Z, 8, Z, 9, Z, 12, Z, 13, Z},
                                         {2, Z, 3, Z, 6, Z, 7, Z, 10, Z, 11, Z, 14, Z, 15, Z}};
    for (size_t x = 0; x < BLOCK; x += PIXELS) {
        sum32 levels;
        UNROLLED_FOR(q, 4) {
            const size_t i = x + q * PIXELS / 4;
            const vu8 four = vu8_load(taps->upper + 4 * i);
            levels.quarter[q] = blend(vu8_shuffle(four, pairs[0]), vu8_shuffle(four, pairs[1]),
                                      vu8_load(taps->weights + i), vu8_load(taps->weights + BLOCK + i));
        }
        vu8_store(out + x, vu8_from_quarters(levels));
    }
}

/* Each 16 bytes hold two pixels, which are blended in turn, four channels wide. */
INLINE void blend_color(const gathered *taps, uint8_t *out, size_t channels) {
    static const uint8_t pairs[2][2][16] = {{{0, Z, 3, Z, 1, Z, 4, Z, 2, Z, 5, Z, Z, Z, Z, Z},
                                             {8, Z, 11, Z, 9, Z, 12, Z, 10, Z, 13, Z, Z, Z, Z, Z}},
                                            {{0, Z, 4, Z, 1, Z, 5, Z, 2, Z, 6, Z, 3, Z, 7, Z},
                                             {8, Z, 12, Z, 9, Z, 13, Z, 10, Z, 14, Z, 11, Z, 15, Z}}};
    static const uint32_t words[4][4] = {{0x03020100, 0x03020100, 0x03020100, 0x03020100},
                                         {0x07060504, 0x07060504, 0x07060504, 0x07060504},
                                         {0x0b0a0908, 0x0b0a0908, 0x0b0a0908, 0x0b0a0908},
                                         {0x0f0e0d0c, 0x0f0e0d0c, 0x0f0e0d0c, 0x0f0e0d0c}};
    static const uint8_t without_alpha[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, Z, Z, Z, Z};
    _Alignas(64) uint8_t wide[4 * BLOCK];
    for (size_t i = 0; i < BLOCK; i += PIXELS / 8) {
        const vu8 upper = vu8_load(taps->upper + 8 * i), lower = vu8_load(taps->lower + 8 * i),
                  weights = vu8_load(taps->weights + 2 * i);
        vi32 levels[2];
        UNROLLED_FOR(k, 2) {
            const uint8_t *pattern = pairs[channels - 3][k];
            levels[k] = blend(vu8_shuffle(upper, pattern), vu8_shuffle(lower, pattern),
                              vu8_shuffle(weights, (const uint8_t *)words[2 * k]),
                              vu8_shuffle(weights, (const uint8_t *)words[2 * k + 1]));
        }
        vi16_store_bytes((channels == 4 ? out : wide) + 4 * i, vi16_pack_blocks(levels[0], levels[1]));
    }
    if (channels == 4) return;
    for (size_t i = 0; i < BLOCK / 4 - 1; i++) shuffle_16(out + 12 * i, wide + 16 * i, without_alpha);
    shuffle_16(wide, wide + 4 * BLOCK - 16, without_alpha);
    memcpy(out + 3 * BLOCK - 12, wide, 12);
}

/* `start` is the row's source position. `is_regular`: positions run one way, and offsets fit 32 bits. */
INLINE void warp_step(warp_params p, image_tile t, const column_terms *terms, const int64_t start[2],
                      bool is_regular, size_t phase, uint8_t *out, size_t channels) {
    const size_t stride = t.in_stride_bytes[0];
    const int64_t sizes[2] = {p.width, p.height};
    /* Three channels load 8 bytes, which reach into a third pixel. */
    const int64_t ends[2] = {p.width - (channels == 3 ? 2 : 1), p.height - 1};
    bool all_inside = is_regular, all_outside = false;
    UNROLLED_FOR(axis, 2) {
        const int64_t a = (start[axis] + terms->exact[axis][0]) >> FRACTION_BITS,
                      b = (start[axis] + terms->exact[axis][BLOCK - 1]) >> FRACTION_BITS;
        all_inside &= 0 <= a && a < ends[axis] && 0 <= b && b < ends[axis];
        all_outside |= (a < -1 && b < -1) || (a >= sizes[axis] && b >= sizes[axis]);
    }
    if (all_outside && is_regular && p.outside == OUTSIDE_CONSTANT) {
        memset(out, p.constant, BLOCK * channels);
        return;
    }
    UNROLLED_FOR(c, channels)
        __builtin_prefetch((void *)((uintptr_t)out + (channels + c + 1) * BLOCK - 1), 1, 2);
    gathered taps;
    for (size_t i = 0; i < BLOCK; i++) {
        const uint32_t x = (uint32_t)start[0] + terms->low[0][i], y = (uint32_t)start[1] + terms->low[1][i];
        taps.offsets[i] = (y >> FRACTION_BITS) * (uint32_t)stride + (x >> FRACTION_BITS) * (uint32_t)channels;
        taps.weights[channels == 1 ? i : 2 * i] = x % ONE << 16 | (ONE - x % ONE);
        taps.weights[channels == 1 ? BLOCK + i : 2 * i + 1] = y % ONE;
    }
    if (all_inside) {
        /* The hardware cannot predict this path, so each row fetches some of what the next column reads. */
        const uintptr_t ahead = (uintptr_t)t.in[0] + taps.offsets[BLOCK - 1] - taps.offsets[0];
        const size_t spacing = channels == 1 ? 16 : 8;
        UNROLLED_FOR(i, BLOCK / spacing)
            __builtin_prefetch((void *)(ahead + taps.offsets[i * spacing + phase % spacing]), 0, 2);
        _Pragma("GCC unroll 8") for (size_t i = 0; i < BLOCK; i++)
            gather_inside(&taps, i, t.in[0] + ((volatile uint32_t *)taps.offsets)[i], stride, channels);
    } else {
        for (size_t i = 0; i < BLOCK; i++) {
            const int64_t x = (start[0] + terms->exact[0][i]) >> FRACTION_BITS,
                          y = (start[1] + terms->exact[1][i]) >> FRACTION_BITS;
            if (0 <= x && x < ends[0] && 0 <= y && y < ends[1])
                gather_inside(&taps, i, (const uint8_t *)in_row(t, 0, y) + x * channels, stride, channels);
            else
                gather_anywhere(&taps, i, p, t, x, y, channels);
        }
    }
    if (channels == 1)
        blend_gray(&taps, out);
    else
        blend_color(&taps, out, channels);
}

INLINE void warp(warp_params p, image_tile t, size_t channels) {
    const int64_t *matrix[2] = {in_row(t, 1, 0), in_row(t, 1, 1)};
    const int64_t steepest = INT64_MAX / (int64_t)(t.x + t.columns), longest = 1 << (32 - FRACTION_BITS);
    bool is_regular =
        p.height < longest && p.width < longest && p.height * t.in_stride_bytes[0] <= UINT32_MAX;
    UNROLLED_FOR(axis, 2) is_regular &= -steepest <= matrix[axis][0] && matrix[axis][0] <= steepest;
    for (size_t x = 0; x < t.columns; x += BLOCK) {
        column_terms terms;
        UNROLLED_FOR(axis, 2)
            for (size_t i = 0; i < BLOCK; i++)
                terms.low[axis][i] = (uint32_t)(terms.exact[axis][i] = term(matrix[axis][0], t.x + x + i, 0));
        for (size_t y = 0; y < t.rows; y++) {
            const int64_t start[2] = {term(matrix[0][1], t.y + y, matrix[0][2]),
                                      term(matrix[1][1], t.y + y, matrix[1][2])};
            warp_step(p, t, &terms, start, is_regular, y, (uint8_t *)out_row(t, y) + x * channels, channels);
        }
    }
}

STAGE(warp, warp_params) {
    if (p->channels == 1)
        warp(*p, t, 1);
    else if (p->channels == 3)
        warp(*p, t, 3);
    else
        warp(*p, t, 4);
}
