/* The stages of the Harris detector after its gradients. The compiler vectorises these loops. */
#include "kernels/vision/corners_params.h"
#include "kernels/vision/stage.h"

INLINE float gradient(const void *row, size_t x, item_type type) {
    return type == ITEM_INT16 ? (float)((const int16_t *)row)[x] : (float)((const int32_t *)row)[x];
}

INLINE void sum_columns(image_tile t, size_t y, size_t count, size_t block, item_type type,
                        float *restrict xx, float *restrict yy, float *restrict xy) {
    for (size_t x = 0; x < count; x++) {
        float a = 0, b = 0, c = 0;
        UNROLLED_FOR(row, block) {
            const float gx = gradient(in_row(t, 0, y + row), x, type),
                        gy = gradient(in_row(t, 1, y + row), x, type);
            a = row ? a + gx * gx : gx * gx, b = row ? b + gy * gy : gy * gy, c = row ? c + gx * gy : gx * gy;
        }
        xx[x] = a, yy[x] = b, xy[x] = c;
    }
}

INLINE void respond(harris_params p, size_t count, size_t block, const float *xx, const float *yy,
                    const float *xy, float *restrict out) {
    for (size_t x = 0; x < count; x++) {
        float a = xx[x], b = yy[x], c = xy[x];
        UNROLLED_FOR(i, block - 1) a += xx[x + i + 1], b += yy[x + i + 1], c += xy[x + i + 1];
        const float strength = (a * b - c * c - p.sensitivity * ((a + b) * (a + b))) * p.gain;
        out[x] = strength > p.threshold ? strength : 0;
    }
}

/* Scratch holds three rows of column sums. */
INLINE size_t sums_bytes(const harris_params *p, size_t columns) {
    return 3 * round_up(columns + p->block_size - 1, 16) * sizeof(float);
}
STAGE_SCRATCH(harris_response, sums_bytes)

INLINE void harris_rows(harris_params p, image_tile t, size_t block) {
    const size_t reach = t.columns + block - 1, pitch = sums_bytes(&p, t.columns) / sizeof(float) / 3;
    float *xx = t.scratch, *yy = xx + pitch, *xy = yy + pitch;
    for (size_t y = 0; y < t.rows; y++) {
        if (p.type == ITEM_INT16)
            sum_columns(t, y, reach, block, ITEM_INT16, xx, yy, xy);
        else
            sum_columns(t, y, reach, block, ITEM_INT32, xx, yy, xy);
        respond(p, t.columns, block, xx, yy, xy, out_row(t, y));
    }
}

STAGE(harris_response, harris_params) {
    if (p->block_size == 3)
        harris_rows(*p, t, 3);
    else if (p->block_size == 5)
        harris_rows(*p, t, 5);
    else
        harris_rows(*p, t, 7);
}

/* Most of a thresholded response is 0, so whole steps are skipped. */
INLINE bool is_blank(const float *step) {
    uint32_t bits = 0;
    for (size_t x = 0; x < PIXELS; x++) bits |= ((const uint32_t *)step)[x];
    return !bits;
}

INLINE void suppress_step(const float *up, const float *at, const float *down, float *restrict out) {
    for (size_t x = 0; x < PIXELS; x++) {
        const float centre = at[x + 1];
        const bool holds =
            (centre >= up[x]) & (centre >= up[x + 1]) & (centre >= up[x + 2]) & (centre >= at[x]);
        const bool leads =
            (centre > at[x + 2]) & (centre > down[x]) & (centre > down[x + 1]) & (centre > down[x + 2]);
        out[x] = (holds & leads) ? centre : 0;
    }
}

STAGE(suppress_non_maxima, stencil_params) {
    for (size_t y = 0; y < t.rows; y++) {
        const float *up = in_row(t, 0, y), *at = in_row(t, 0, y + 1), *down = in_row(t, 0, y + 2);
        float *out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            if (is_blank(at + x + 1))
                UNROLLED_FOR(i, 4) vu8_store(out + x + i * PIXELS / 4, vu8_splat(0));
            else
                suppress_step(up + x, at + x, down + x, out + x);
        }
    }
}
