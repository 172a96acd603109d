/* Halves and doubles images, with the filter 1 4 6 4 1. Sums are of the type SUM: int, or float for floats. */
#include "common.h"
#include "vision/borders.h"

typedef struct {
    int height, width, stride;          /* Of the result. */
    int first_y, end_y, first_x, end_x; /* The pixels of the smaller image whose windows need no border. */
} Level;

#if IS_FLOAT
#define DIVIDED(sum, shift) ((sum) * (1.0f / (1 << (shift))))
#define SATURATED(level) (level)
#else
#define DIVIDED(sum, shift) (((sum) + (1 << ((shift) - 1))) >> (shift))
#define SATURATED(level) JOIN(JOIN(convert_, Y), _sat)(level)
#endif

INLINE bool is_inside(const Level level, int row, int column) {
    return row >= level.first_y && row < level.end_y && column >= level.first_x && column < level.end_x;
}

INLINE SUM binomial(const SUM *taps) { return taps[0] + taps[4] + 4 * (taps[1] + taps[3]) + 6 * taps[2]; }

/* Grid: the elements of a row of the result, and groups of DOWN_ROWS rows, which share their rows' sums. */
kernel void pyramid_down(INPUT(X, x), TENSOR(Y, y), const Image in, const Level out) {
    const int element = get_global_id(0), top = get_global_id(1) * DOWN_ROWS, column = element / in.channels;
    if (column >= out.width) return;
    const bool inside = is_inside(out, top, column);
    x += x_first + element % in.channels;
    int offsets[5];
    UNROLLED_FOR(i, 5) {
        const int at = 2 * column + i - 2;
        offsets[i] = (inside ? at : repeated(at, in.width, REFLECT)) * in.channels;
    }
    SUM across[2 * DOWN_ROWS + 3], taps[5];
    UNROLLED_FOR(j, 2 * DOWN_ROWS + 3) {
        const int at = 2 * top + j - 2, row = inside ? at : repeated(at, in.height, REFLECT);
        UNROLLED_FOR(i, 5) taps[i] = load(X, x + row * in.stride + offsets[i]);
        across[j] = binomial(taps);
    }
    UNROLLED_FOR(j, DOWN_ROWS) {
        if (top + j < out.height) y[y_first + (top + j) * out.stride + element] = DIVIDED(binomial(across + 2 * j), 8);
    }
}

INLINE int reflected_then_repeated(int at, int size) { return repeated(at, size, at < 0 ? REFLECT : REPLICATE); }

/* What three neighbours give at the middle one's place, or halfway to the next. */
INLINE SUM interpolated(const SUM *taps, int is_halfway) {
    return is_halfway ? 4 * (taps[1] + taps[2]) : taps[0] + taps[2] + 6 * taps[1];
}

/* Each element of `x` gives four results. Unless `sign` is 0, they are added to `fine` with that sign.
 * Grid: the elements of a row of `x`, and its rows. */
kernel void pyramid_up(INPUT(X, x), TENSOR(Y, y), const Image in, const Level out, INPUT(X, fine), int fine_stride,
                       int sign) {
    const int column = get_global_id(0) / in.channels, channel = get_global_id(0) % in.channels;
    const int row = get_global_id(1);
    if (column >= in.width) return;
    const bool inside = is_inside(out, row, column);
    SUM across[2][3], taps[3];
    UNROLLED_FOR(j, 3) {
        const int at_y = inside ? row + j - 1 : reflected_then_repeated(row + j - 1, in.height);
        UNROLLED_FOR(i, 3) {
            const int at_x = inside ? column + i - 1 : reflected_then_repeated(column + i - 1, in.width);
            taps[i] = load(X, x + x_first + at_y * in.stride + at_x * in.channels + channel);
        }
        UNROLLED_FOR(i, 2) across[i][j] = interpolated(taps, i);
    }
    UNROLLED_FOR(j, 2) UNROLLED_FOR(i, 2) {
        if (2 * row + j >= out.height || 2 * column + i >= out.width) continue;
        const int element = (2 * column + i) * in.channels + channel;
        SUM level = DIVIDED(interpolated(across[i], j), 6);
        if (sign) level = load(X, fine + fine_first + (2 * row + j) * fine_stride + element) + sign * level;
        y[y_first + (2 * row + j) * out.stride + element] = SATURATED(level);
    }
}
