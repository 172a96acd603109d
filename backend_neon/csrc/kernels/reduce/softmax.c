/* Softmax of floats along any axis, and of quantised bytes along the last. */
#include "kernels/reduce/softmax.h"
#include "kernels/reduce/softmax_params.h"
#include "vec/bytes.h"

INLINE void softmax_columns(const float *x, float *y, size_t stride, size_t rows, size_t cols) {
    const vf32 largest = fold_column(REDUCE_MAX, x, stride, rows, cols);
    vf32 sum = vf32_zero();
    for (size_t at = 0; at < rows * stride; at += stride) {
        const vf32 e = vf32_exp_of_negative(vf32_load_up_to(x + at, cols) - largest);
        vf32_store_up_to(y + at, e, cols);
        sum += e;
    }
    const vf32 scale = 1.0f / sum;
    for (size_t at = 0; at < rows * stride; at += stride)
        vf32_store_up_to(y + at, vf32_load_up_to(y + at, cols) * scale, cols);
}

/* An item of work is up to one vector of neighbouring lines. */
KERNEL(softmax, reduce_params) {
    const float *x = address_of(run, p->x);
    float *y = address_of(run, p->y);
    const size_t across = ceil_div(p->inner, LANES), length = p->length, inner = p->inner;
    for (size_t item = begin; item < end; item++) {
        if (inner == 1) {
            softmax_row(x + item * length, y + item * length, length);
            continue;
        }
        const size_t col = item % across * LANES, start = item / across * length * inner + col;
        softmax_columns(x + start, y + start, inner, length, inner - col);
    }
}

EXPORT_CONSTANT(softmax_block_cols, LANES);

/* A row of exponentials, and zeros to fill its last vector. */
EXPORT_SIZE(softmax_i8_scratch_bytes, softmax_i8_params) { return (p->length + BYTES) * sizeof(float); }

/* Exponentials come from a table and are summed in order, so every instruction set gives the same bytes. */
KERNEL(softmax_i8, softmax_i8_params) {
    const float *powers = address_of(run, p->powers);
    const vformat format = vformat_of(&p->format);
    const size_t length = p->length;
    const byte flip = (byte)p->x_format.flip;
    float *exps = run->scratch;
    for (size_t row = begin; row < end; row++) {
        const byte *x = (const byte *)address_of(run, p->x) + row * length;
        byte *y = (byte *)address_of(run, p->y) + row * length;
        byte largest = x[0] ^ flip;
        for (size_t i = 0; i < length; i++) largest = (byte)(x[i] ^ flip) > largest ? x[i] ^ flip : largest;
        double total = 0.0;
        for (size_t i = 0; i < length; i++) total += exps[i] = powers[largest - (byte)(x[i] ^ flip)];
        memset(exps + length, 0, BYTES * sizeof *exps);
        const float ratio = (float)(1.0 / (total * p->scale));
        for (size_t i = 0; i < length; i += BYTES) {
            vf32 steps[4];
            UNROLLED_FOR(j, 4) steps[j] = vf32_load(exps + i + j * LANES) * ratio;
            vbytes_store_up_to(y + i, vbytes_gather(round_to_bytes(steps, &format)) ^ format.flip,
                               length - i);
        }
    }
}
