/* Turns the sums at a tile's 36 points into its 4x4 outputs. LANES is one. */
#include "conv/winograd.h"
#include "epilogue.h"

/* From six values that are `step` apart, into the first four. */
INLINE void interpolate(float *v, int step) {
    const float even1 = v[step] + v[2 * step], odd1 = v[step] - v[2 * step];
    const float even2 = v[3 * step] + v[4 * step], odd2 = v[3 * step] - v[4 * step];
    v[0] += even1 + even2;
    v[step] = odd1 + 2 * odd2;
    v[2 * step] = even1 + 4 * even2;
    v[3 * step] = odd1 + 8 * odd2 + v[5 * step];
}

kernel void winograd_output(INPUT(float, points), const Sliding s, const Pair tiles, uint tile_count,
                            uint channels, FINISH_PARAMETERS) {
    const uint item = get_global_id(0), tile = item / channels;
    if (tile >= tile_count) return;
    const Corner corner = corner_of(tile, tiles);

    float patch[36];
    UNROLLED_FOR(point, 36) patch[point] = points[points_first + (point * tile_count * channels + item)];
    UNROLLED_FOR(j, 6) interpolate(patch + j, 6);
    UNROLLED_FOR(i, 4) interpolate(patch + 6 * i, 1);
    UNROLLED_FOR(i, 4) UNROLLED_FOR(j, 4) {
        const int y = corner.y + i, x = corner.x + j, pixel = (corner.image * s.output.y + y) * s.output.x + x;
        if (is_inside(s.output, y, x)) FINISH(&patch[6 * i + j], pixel, item - tile * channels);
    }
}
