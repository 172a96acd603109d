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

INLINE void *out_row(image_tile t, size_t row) { return t.out + row * t.out_stride_bytes; }
