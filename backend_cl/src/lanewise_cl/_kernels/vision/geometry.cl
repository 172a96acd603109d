/* Resizing, letterboxes and quarter turns. Grid: the result's width and height. */
#include "vision/pixels.h"

/* A letterbox's margins have a `first` of -1. */
typedef struct {
    int first, last, weight;
} Taps;

/* For uint8. Nearest is this with weights of zero. */
kernel void bilinear(INPUT(X, x), const Image in, TENSOR(Y, y), int width, float margin,
                     global const Taps *rows, global const Taps *columns) {
    BEGIN_PIXEL();
    const Taps v = rows[row], h = columns[column];
    const int one = 1 << RESIZE_BITS;
    if (v.first < 0 || h.first < 0) {
        EACH_CHANNEL(channel) y[channel] = margin;
        return;
    }
    EACH_CHANNEL(channel) {
        const int upper = AT(v.first, h.first) * (one - h.weight) + AT(v.first, h.last) * h.weight;
        const int lower = AT(v.last, h.first) * (one - h.weight) + AT(v.last, h.last) * h.weight;
        y[channel] = (upper * (one - v.weight) + lower * v.weight + one * one / 2) >> 2 * RESIZE_BITS;
    }
}

/* How much of the source's pixel `at` the result's pixel `index` covers, where a whole one is `target`. */
INLINE long overlap(long at, long index, long source, long target) {
    return min((at + 1) * target, (index + 1) * source) - max(at * target, index * source);
}

/* For uint8. */
kernel void area(INPUT(X, x), const Image in, TENSOR(Y, y), int width, float margin, global const Taps *rows,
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

/* For the wider types, with the tables of `ResizeImage.float_taps`. Only a row's last weights can be 0. */
kernel void weighted(INPUT(X, x), const Image in, TENSOR(Y, y), int width, float margin,
                     global const int *tops, global const float *down, int down_count,
                     global const int *lefts, global const float *across, int across_count) {
    BEGIN_PIXEL();
    const int top = tops[row], left = lefts[column];
    down += row * down_count, across += column * across_count;
    EACH_CHANNEL(channel) {
        float sum = 0;
        for (int i = 0; i < across_count && across[i] != 0; i++) {
            float line = 0;
            for (int j = 0; j < down_count && down[j] != 0; j++) line += AT(top + j, left + i) * down[j];
            sum += line * across[i];
        }
        y[channel] = rounded(top < 0 || left < 0 ? margin : sum);
    }
}

/* Anticlockwise. Work-groups are square, so that what a quarter turn reads lies in few lines of the cache. */
kernel void turn(INPUT(X, x), const Image in, TENSOR(Y, y), int width, int height, int turns) {
    if (get_global_id(1) >= height) return;
    BEGIN_PIXEL();
    const int j = turns % 2 ? column : row, i = turns % 2 ? row : column;
    const bool flips_down = turns >= 2, flips_across = turns == 1 || turns == 2;
    EACH_CHANNEL(channel)
    y[channel] = AT(flips_down ? in.height - 1 - j : j, flips_across ? in.width - 1 - i : i);
}
