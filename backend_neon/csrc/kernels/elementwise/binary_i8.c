/* Sums, differences and products of quantised tensors. */
#include "kernels/elementwise/binary_i8_params.h"
#include "kernels/views.h"
#include "vec/bytes.h"

INLINE vbytes load_or_splat(const byte *x, size_t stride, size_t at, size_t count) {
    return stride ? vbytes_load_up_to(x + at, count - at) : vbytes_splat(*x);
}

INLINE void combine_row(const binary_i8_params *p, const byte *a, const byte *b, byte *y, size_t count,
                        bool multiplies) {
    const vformat a_format = vformat_of(&p->a_format), b_format = vformat_of(&p->b_format);
    const vformat format = vformat_of(&p->format);
    const vf32 a_ratio = vf32_splat(p->a_ratio), b_ratio = vf32_splat(p->b_ratio);
    const size_t a_stride = p->a.col_stride, b_stride = p->b.col_stride;
    for (size_t i = 0; i < count; i += BYTES) {
        vf32 first[4], second[4];
        steps_of(load_or_splat(a, a_stride, i, count) ^ a_format.flip, &a_format, first);
        steps_of(load_or_splat(b, b_stride, i, count) ^ b_format.flip, &b_format, second);
        UNROLLED_FOR(j, 4)
            first[j] = multiplies ? first[j] * second[j] * a_ratio : first[j] * a_ratio + second[j] * b_ratio;
        vbytes_store_up_to(y + i, round_to_bytes(first, &format) ^ format.flip, count - i);
    }
}

KERNEL(binary_i8, binary_i8_params) {
    for (size_t count; begin < end; begin += count) {
        const size_t row = begin / p->cols, col = begin % p->cols;
        const byte *a = view_at(run, &p->a, row, col, 1), *b = view_at(run, &p->b, row, col, 1);
        count = min_size(end - begin, p->cols - col);
        byte *y = (byte *)address_of(run, p->y) + begin;
        if (p->multiplies)
            combine_row(p, a, b, y, count, true);
        else
            combine_row(p, a, b, y, count, false);
    }
}
