/* GridSample. A block of points gets its taps once, and then each channel is read through them.
 * A tap is a pixel and its weight. One of weight 0 adds nothing, even if its pixel is NaN. */
#include "kernels/detection/sampling_params.h"
#include "vec/maths.h"

enum { BLOCK = 512, MAX_AXIS_TAPS = 4 };
#define FAR 0x1p40f /* Outside every image. */

/* One tap of each point of a block. */
typedef struct {
    int32_t offsets[BLOCK];
    float weights[BLOCK];
} tap;

INLINE size_t axis_taps(const grid_sample_params *p) {
    return p->mode == GRID_NEAREST ? 1 : p->mode == GRID_LINEAR ? 2 : MAX_AXIS_TAPS;
}

/* From the grid's -1 to 1, to pixels. NaN becomes -FAR. */
INLINE vf32 coordinate_of(const grid_sample_params *p, vf32 position, float size) {
    const float low = p->align_corners ? 0 : -0.5f, span = p->align_corners ? size - 1 : size;
    vf32 at = (position + 1.0f) * span / 2.0f + low;
    if (p->padding != GRID_ZEROS && p->mode != GRID_CUBIC) {
        if (p->padding == GRID_REFLECTION && span > 0) {
            const vmask floored = vf32_equal(vf32_zero(), vf32_zero());
            at = (low + span) - vf32_abs(vf32_remainder(at - low, vf32_splat(2 * span), floored) - span);
        }
        at = vf32_clamp(at, vf32_zero(), vf32_splat(size - 1));
    }
    return vf32_select(vf32_equal(at, at), vf32_clamp(at, vf32_splat(-FAR), vf32_splat(FAR)),
                       vf32_splat(-FAR));
}

/* The cubic is Keys's, with a = -0.75. */
INLINE vf32 weight_at(grid_mode mode, vf32 distance) {
    if (mode == GRID_NEAREST) return vf32_splat(1.0f);
    if (mode == GRID_LINEAR) return 1.0f - distance;
    const vf32 near = (1.25f * distance - 2.25f) * distance * distance + 1.0f;
    const vf32 far = (((distance - 5.0f) * distance + 8.0f) * distance - 4.0f) * -0.75f;
    return vf32_select(vf32_less(distance, vf32_splat(1.0f)), near, far);
}

INLINE int32_t reflected(int64_t index, int64_t size, bool align_corners) {
    if (index >= 0 && index < size) return (int32_t)index;
    if (size == 1) return 0;
    const int64_t period = 2 * (size - align_corners), phase = (index % period + period) % period;
    return (int32_t)(phase < size ? phase : period - phase - !align_corners);
}

/* The taps along one axis. Their offsets are indices, and are inside the image whatever the positions. */
INLINE void find_axis_taps(const grid_sample_params *p, const float *positions, size_t points, size_t size,
                           tap *taps) {
    float anchors[BLOCK], fractions[BLOCK], indices[BLOCK];
    for (size_t i = 0; i < points; i += LANES) {
        const vf32 at = coordinate_of(p, vf32_load(positions + i), (float)size);
        const vf32 anchor = p->mode == GRID_NEAREST ? vf32_round(at) : vf32_floor(at);
        vf32_store(anchors + i, anchor);
        vf32_store(fractions + i, at - anchor);
    }
    for (size_t t = 0; t < axis_taps(p); t++) {
        const int step = (int)t - (p->mode == GRID_CUBIC);
        for (size_t i = 0; i < points; i += LANES) {
            const vf32 index = vf32_load(anchors + i) + (float)step;
            const vf32 inside = vf32_clamp(index, vf32_zero(), vf32_splat((float)(size - 1)));
            vf32 weight = weight_at(p->mode, vf32_abs(vf32_load(fractions + i) - (float)step));
            if (p->padding == GRID_ZEROS)
                weight = vf32_select(vf32_equal(index, inside), weight, vf32_zero());
            vf32_store(indices + i, inside);
            vf32_store(taps[t].weights + i, weight);
        }
        for (size_t i = 0; i < points; i++) taps[t].offsets[i] = (int32_t)indices[i];
        if (p->padding == GRID_REFLECTION)
            for (size_t i = 0; i < points; i++)
                taps[t].offsets[i] = reflected((int64_t)anchors[i] + step, (int64_t)size, p->align_corners);
    }
}

/* Every combination of the axes' taps, for `points` points of the grid. Returns how many there are. */
INLINE size_t find_taps(const grid_sample_params *p, const float *grid, size_t points, tap *taps) {
    const size_t padded = round_up(points, LANES);
    size_t count = 0, stride = 1;
    for (size_t axis = 0; axis < p->axes; stride *= p->sizes[axis++]) {
        float positions[BLOCK];
        tap along[MAX_AXIS_TAPS];
        vf32_store(positions + padded - LANES, vf32_zero());
        for (size_t i = 0; i < points; i++) positions[i] = grid[i * p->axes + axis];
        find_axis_taps(p, positions, padded, p->sizes[axis], axis ? along : taps);
        /* Backwards, as the last round overwrites the taps that all rounds read. */
        for (size_t t = axis_taps(p); t--;)
            for (size_t old = 0; old < count; old++) {
                tap *made = &taps[t * count + old];
                for (size_t i = 0; i < padded; i++) {
                    made->offsets[i] = taps[old].offsets[i] + along[t].offsets[i] * (int32_t)stride;
                    made->weights[i] = taps[old].weights[i] * along[t].weights[i];
                }
            }
        count = max_size(count, 1) * axis_taps(p);
    }
    return count;
}

INLINE void sample_plane(const float *plane, const tap *taps, size_t count, float *y, size_t points) {
    const size_t padded = round_up(points, LANES);
    float pixels[BLOCK], sums[BLOCK];
    for (size_t t = 0; t < count; t++) {
        for (size_t i = 0; i < padded; i++) pixels[i] = plane[taps[t].offsets[i]];
        for (size_t i = 0; i < padded; i += LANES) {
            const vf32 weights = vf32_load(taps[t].weights + i);
            vf32 sum =
                vf32_select(vf32_equal(weights, vf32_zero()), weights, vf32_load(pixels + i) * weights);
            if (t) sum += vf32_load(sums + i);
            vf32_store(sums + i, sum);
        }
    }
    memcpy(y, sums, points * sizeof *y);
}

EXPORT_CONSTANT(grid_sample_block_points, BLOCK);

EXPORT_SIZE(grid_sample_scratch_bytes, grid_sample_params) {
    size_t count = 1;
    for (size_t axis = 0; axis < p->axes; axis++) count *= axis_taps(p);
    return count * sizeof(tap);
}

KERNEL(grid_sample, grid_sample_params) {
    const float *x = address_of(run, p->x), *grid = address_of(run, p->grid);
    float *y = address_of(run, p->y);
    const size_t blocks = ceil_div(p->points, BLOCK);
    for (size_t item = begin; item < end; item++) {
        const size_t sample = item / blocks, first = item % blocks * BLOCK;
        const size_t points = min_size(BLOCK, p->points - first);
        const size_t count =
            find_taps(p, grid + (sample * p->points + first) * p->axes, points, run->scratch);
        for (size_t plane = sample * p->channels; plane < (sample + 1) * p->channels; plane++)
            sample_plane(x + plane * p->pixels, run->scratch, count, y + plane * p->points + first, points);
    }
}
