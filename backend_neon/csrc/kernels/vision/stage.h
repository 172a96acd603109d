/* What every stage of an image pipeline includes. */
#pragma once
#include "kernels/vision/stage_params.h"
#include "vec/pixels.h"

/* Opens a `stage_function` of (p, t). The tile is a copy, which no store through `out` can change. */
#define STAGE(name, params_type)                                                                             \
    INLINE void name##_body(const params_type *p, const image_tile t);                                       \
    EXPORT void ISA(lw_image_##name)(const void *params, const image_tile *tile) {                           \
        name##_body(params, *tile);                                                                          \
    }                                                                                                        \
    INLINE void name##_body(UNUSED const params_type *p, const image_tile t)

/* For a stage that uses `t.scratch`: `bytes(p, columns)` gives what a tile of so many columns needs. */
#define STAGE_SCRATCH(name, bytes)                                                                           \
    EXPORT_SIZE(image_##name##_scratch_bytes, image_stage_params) {                                          \
        return bytes(p->params, p->steps * p->step);                                                         \
    }

INLINE const void *in_row(image_tile t, size_t input, size_t row) {
    return t.in[input] + row * t.in_stride_bytes[input];
}

INLINE void *nth_out_row(image_tile t, size_t output, size_t row) {
    return t.out[output] + row * t.out_stride_bytes[output];
}

INLINE void *out_row(image_tile t, size_t row) { return nth_out_row(t, 0, row); }

/* For a reduction, each of whose rows is a band of its inputs' rows: the tile of the `index`th band in `t`.
 * Its `y` and `rows` are the inputs', and its first output row is the band's partial result. */
INLINE image_tile band_of(image_tile t, size_t index) {
    t.out[0] = out_row(t, index);
    t.y = (t.y + index) * BAND_ROWS;
    t.rows = min_size(BAND_ROWS, t.in_height - t.y);
    UNROLLED_FOR(i, MAX_STAGE_INPUTS) /* A buffer's row 0 may lie outside its memory. */
        t.in[i] = (const uint8_t *)((uintptr_t)t.in[i] + t.y * t.in_stride_bytes[i]);
    return t;
}

/* Opens a function of (p, t) that reduces one band, as `band_of` gives it, to its partial result. */
#define REDUCTION(name, params_type)                                                                         \
    INLINE void name##_band(const params_type *p, const image_tile t);                                       \
    STAGE(name, params_type) {                                                                               \
        for (size_t band = 0; band < t.rows; band++) name##_band(p, band_of(t, band));                       \
    }                                                                                                        \
    INLINE void name##_band(UNUSED const params_type *p, const image_tile t)
