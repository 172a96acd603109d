/* Evaluates each 6x6 patch of the input at the points 0, 1, -1, 2, -2 and infinity, along both axes. */
#include "conv/winograd.h"

/* In place, on six values that are `step` apart. */
INLINE void evaluate(float *v, int step) {
    const float a = v[0], b = v[step], c = v[2 * step], d = v[3 * step], e = v[4 * step], f = v[5 * step];
    v[0] = 4 * a - 5 * c + e;
    v[step] = (e - 4 * c) + (d - 4 * b);
    v[2 * step] = (e - 4 * c) - (d - 4 * b);
    v[3 * step] = (e - c) + 2 * (d - b);
    v[4 * step] = (e - c) - 2 * (d - b);
    v[5 * step] = 4 * b - 5 * d + f;
}

kernel void winograd_input(INPUT(X, x), TENSOR(float, points), const Sliding s, const Pair tiles, uint tile_count,
                           uint channels, uint x_stride) {
    const uint item = get_global_id(0), tile = item / channels;
    if (tile >= tile_count) return;
    const Corner corner = corner_of(tile, tiles);
    x += x_first + corner.image * s.input.y * s.input.x * x_stride + (item - tile * channels);

    float patch[36];
    UNROLLED_FOR(i, 6) UNROLLED_FOR(j, 6) {
        const int y = corner.y + i - s.pad.y, x_at = corner.x + j - s.pad.x;
        patch[6 * i + j] = is_inside(s.input, y, x_at) ? load(X, x + (y * s.input.x + x_at) * x_stride) : 0;
    }
    UNROLLED_FOR(j, 6) evaluate(patch + j, 6);
    UNROLLED_FOR(i, 6) evaluate(patch + 6 * i, 1);
    UNROLLED_FOR(point, 36) points[points_first + (point * tile_count * channels + item)] = patch[point];
}
