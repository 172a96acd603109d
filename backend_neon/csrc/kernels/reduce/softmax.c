/* Softmax of floats along any axis, and of quantised bytes along the last. */
#include "kernels/reduce/softmax.h"
#include "kernels/reduce/lines.h"
#include "kernels/reduce/softmax_params.h"
#include "vec/bytes.h"

INLINE void softmax_of_row(const reduce_params *p, const float *x, float *y) { softmax_row(x, y, p->length); }

INLINE void softmax_columns(const reduce_params *p, const float *x, float *y, size_t stride, size_t cols) {
    const size_t end = p->length * stride;
    const vf32 largest = fold_column(REDUCE_MAX, x, stride, p->length, cols);
    vf32 sum = vf32_zero();
    for (size_t at = 0; at < end; at += stride) {
        const vf32 power = vf32_exp_of_negative(vf32_load_up_to(x + at, cols) - largest);
        vf32_store_up_to(y + at, power, cols);
        sum += power;
    }
    const vf32 scale = 1.0f / sum;
    for (size_t at = 0; at < end; at += stride)
        vf32_store_up_to(y + at, vf32_load_up_to(y + at, cols) * scale, cols);
}

KERNEL(softmax, reduce_params) { map_lines(run, p, begin, end, softmax_of_row, softmax_columns, LANES); }

EXPORT_CONSTANT(softmax_block_cols, LANES);

/* Short rows are rounded to bytes together. */
INLINE size_t rows_in_block(const softmax_i8_params *p) {
    return ceil_div(16 * BYTES, max_size(p->length, 1));
}

/* A block of results in steps of their scale, and zeros to fill its last vector. */
EXPORT_SIZE(softmax_i8_scratch_bytes, softmax_i8_params) {
    return (rows_in_block(p) * p->length + BYTES) * sizeof(float);
}

/* Exponentials come from a table and are summed in order, so every instruction set gives the same bytes. */
INLINE void softmax_steps(const byte *x, size_t length, byte flip, const float *powers, float scale,
                          float *restrict steps) {
    byte largest = x[0] ^ flip;
    for (size_t i = 0; i < length; i++) largest = (byte)(x[i] ^ flip) > largest ? x[i] ^ flip : largest;
    double total = 0.0;
    for (size_t i = 0; i < length; i++) total += steps[i] = powers[largest - (byte)(x[i] ^ flip)];
    const float ratio = (float)(1.0 / (total * scale));
    for (size_t i = 0; i < length; i++) steps[i] *= ratio;
}

KERNEL(softmax_i8, softmax_i8_params) {
    const float *powers = address_of(run, p->powers);
    const vformat format = vformat_of(&p->format);
    const size_t length = p->length, block_rows = rows_in_block(p);
    const byte flip = (byte)p->x_format.flip;
    float *steps = run->scratch;
    for (size_t row = begin; row < end; row += block_rows) {
        const byte *x = (const byte *)address_of(run, p->x) + row * length;
        byte *y = (byte *)address_of(run, p->y) + row * length;
        const size_t count = min_size(block_rows, end - row) * length;
        for (size_t at = 0; at < count; at += length) {
            if (length == 2) /* A mask's two classes, for which the compiler unrolls every loop. */
                softmax_steps(x + at, 2, flip, powers, p->scale, steps + at);
            else
                softmax_steps(x + at, length, flip, powers, p->scale, steps + at);
        }
        memset(steps + count, 0, BYTES * sizeof *steps);
        for (size_t i = 0; i < count; i += BYTES) {
            vf32 vectors[4];
            UNROLLED_FOR(j, 4) vectors[j] = vf32_load(steps + i + j * LANES);
            vbytes_store_up_to(y + i, vbytes_gather(round_to_bytes(vectors, &format)) ^ format.flip,
                               count - i);
        }
    }
}
