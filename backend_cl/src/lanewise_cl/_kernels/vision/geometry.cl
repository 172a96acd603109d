/* Resizing and warping 8-bit images. Grid: the result's width and height. */
#include "common.h"
#include "vision/borders.h"

typedef struct {
    int first, last, weight;
} Taps;

#define BEGIN_PIXEL()                                                   \
    const int column = get_global_id(0), row = get_global_id(1);        \
    if (column >= width) return;                                        \
    x += x_first, y += y_first + (row * width + column) * in.channels
#define AT(j, i) x[(j) * in.stride + (i) * in.channels + channel]

/* Nearest is this with weights of zero. */
kernel void bilinear(INPUT(uchar, x), const Image in, TENSOR(uchar, y), int width, global const Taps *rows,
                     global const Taps *columns) {
    BEGIN_PIXEL();
    const Taps v = rows[row], h = columns[column];
    const int one = 1 << RESIZE_BITS;
    for (int channel = 0; channel < in.channels; channel++) {
        const int upper = AT(v.first, h.first) * (one - h.weight) + AT(v.first, h.last) * h.weight;
        const int lower = AT(v.last, h.first) * (one - h.weight) + AT(v.last, h.last) * h.weight;
        y[channel] = (upper * (one - v.weight) + lower * v.weight + one * one / 2) >> 2 * RESIZE_BITS;
    }
}

/* How much of the source's pixel `at` the result's pixel `index` covers, where a whole one is `target`. */
INLINE long overlap(long at, long index, long source, long target) {
    return min((at + 1) * target, (index + 1) * source) - max(at * target, index * source);
}

kernel void area(INPUT(uchar, x), const Image in, TENSOR(uchar, y), int width, global const Taps *rows,
                 global const Taps *columns) {
    BEGIN_PIXEL();
    const Taps v = rows[row], h = columns[column];
    const long divisor = (long)in.height * in.width;
    for (int channel = 0; channel < in.channels; channel++) {
        long sum = divisor / 2;
        for (int j = v.first; j <= v.last; j++) {
            long along = 0;
            for (int i = h.first; i <= h.last; i++) along += AT(j, i) * overlap(i, column, in.width, width);
            sum += along * overlap(j, row, in.height, get_global_size(1));
        }
        y[channel] = sum / divisor;
    }
}

INLINE long mapped(global const long *coefficients, ulong column, ulong row) {
    const long along = coefficients[0] * column, down = coefficients[1] * row + coefficients[2];
    return (along >> MATRIX_BITS - WARP_BITS) + (down >> MATRIX_BITS - WARP_BITS);
}

kernel void warp(INPUT(uchar, x), const Image in, TENSOR(uchar, y), int width, INPUT(long, inverse)) {
    BEGIN_PIXEL();
    const long left = mapped(inverse + inverse_first, column, row);
    const long top = mapped(inverse + inverse_first + 3, column, row);
    const uint one = 1 << WARP_BITS, across = left & (one - 1), down = top & (one - 1);
    uint sums[4] = {0};
    for (int tap = 0; tap < 4; tap++) {
        const int j = repeated((top >> WARP_BITS) + tap / 2, in.height, in.border);
        const int i = repeated((left >> WARP_BITS) + tap % 2, in.width, in.border);
        const uint weight = (tap / 2 ? down : one - down) * (tap % 2 ? across : one - across);
        for (int channel = 0; channel < in.channels; channel++)
            sums[channel] += weight * (j < 0 || i < 0 ? in.border_value : AT(j, i));
    }
    for (int channel = 0; channel < in.channels; channel++)
        y[channel] = (sums[channel] + one * one / 2) >> 2 * WARP_BITS;
}
