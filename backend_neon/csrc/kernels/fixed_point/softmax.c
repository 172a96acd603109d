/* TFLite's softmax of int16. */
#include "kernels/fixed_point/fixed_point.h"

/* The table has an entry for every 128th int16, and one beyond the last. */
INLINE int16_t interpolated(const int16_t *table, int64_t x) {
    const int32_t place = saturated_16(x) - INT16_MIN;
    const int16_t *pair = table + (place >> 7);
    return (int16_t)(pair[0] + (((pair[1] - pair[0]) * (place & 127) + 64) >> 7));
}

static void softmax_row(const context *run, const integer_softmax_params *p, const int16_t *x, int16_t *y) {
    const int16_t *exp = address_of(run, p->exp);
    const size_t cols = p->cols;
    const fixed_point ratio = p->input_ratio;
    int16_t largest = INT16_MIN;
    for (size_t i = 0; i < cols; i++) largest = x[i] > largest ? x[i] : largest;
    int64_t sum = 0;
    for (size_t i = 0; i < cols; i++)
        sum += y[i] = interpolated(exp, times(x[i] - largest, ratio) + INT16_MAX);
    if (sum < 1) sum = 1;
    /* The sum is 2^exponent * (1 + fraction), and the fraction counts in 2^-16. */
    const int32_t exponent = 63 - __builtin_clzll((uint64_t)sum);
    const int64_t fraction = shifted_right(sum << 16, exponent) - (1 << 16);
    const int32_t reciprocal = interpolated(address_of(run, p->reciprocal), fraction + INT16_MIN);
    for (size_t i = 0; i < cols; i++)
        y[i] = (int16_t)clamped(shifted_right(y[i] * reciprocal, exponent), 0, INT16_MAX);
}

KERNEL(integer_softmax, integer_softmax_params) {
    const int16_t *x = address_of(run, p->x);
    int16_t *y = address_of(run, p->y);
    for (size_t row = begin; row < end; row++) softmax_row(run, p, x + row * p->cols, y + row * p->cols);
}
