/* Lucas and Kanade's optical flow, from coarse to fine.
 *
 * A step needs the gradients times the current image's samples. Those sums are linear in the pixels, so they
 * are blended from the sums at the four nearest whole places. Steps within one pixel then read no image. */
#include "kernels/vision/flow_windows.h"

EXPORT_SIZE(track_points_scratch_bytes, track_points_params) { return window_bytes(p->window); }

INLINE grey_image image_of(const context *run, image_plane plane) {
    return (grey_image){address_of(run, plane.start), plane.height, plane.row_bytes, plane.stride_bytes};
}

INLINE pair between(pair a, pair b, double fraction) {
    return (pair){a.x + (b.x - a.x) * fraction, a.y + (b.y - a.y) * fraction};
}

/* Moves the window's top left `corner` in `image` to where it matches best. */
INLINE pair descend(const track_points_params *p, window w, window_sums s, grey_image image, pair corner) {
    const double inverse = 1 / (s.xx * s.yy - s.xy * s.xy), side = w.side;
    pair whole = {INFINITY, INFINITY}, last = whole, mismatches[4] = {0};
    for (size_t i = 0; i < p->iterations; i++) {
        if (!(corner.x >= -side && corner.x < image.width && corner.y >= -side && corner.y < image.height))
            break;
        if (floor(corner.x) != whole.x || floor(corner.y) != whole.y) {
            whole = (pair){floor(corner.x), floor(corner.y)};
            correlate(w, image, whole.x, whole.y, mismatches);
            UNROLLED_FOR(k, 4) mismatches[k].x -= s.weighted.x, mismatches[k].y -= s.weighted.y;
        }
        const pair upper = between(mismatches[0], mismatches[1], corner.x - whole.x);
        const pair lower = between(mismatches[2], mismatches[3], corner.x - whole.x);
        const pair along = between(upper, lower, corner.y - whole.y);
        const pair step = {(s.xy * along.y - s.yy * along.x) * inverse,
                           (s.xy * along.x - s.xx * along.y) * inverse};
        if (step.x * step.x + step.y * step.y < p->epsilon * p->epsilon)
            return (pair){corner.x + step.x, corner.y + step.y};
        /* Where a step undoes the last, the answer lies halfway. */
        if (fabs(step.x + last.x) < p->min_swing && fabs(step.y + last.y) < p->min_swing)
            return (pair){corner.x + step.x / 2, corner.y + step.y / 2};
        corner = (pair){corner.x + step.x, corner.y + step.y};
        last = step;
    }
    return corner;
}

/* Improves the `guess` of where `point` has gone, in one level. Returns false if its window is too flat. */
INLINE bool refine(const context *run, const track_points_params *p, size_t level, pair point, pair *guess) {
    const window w = window_in(run->scratch, p->window);
    const double scale = 1 << level, half = (w.side - 1) / 2.0;
    const grey_image previous = image_of(run, p->previous[level]);
    const pair corner = {point.x / scale - half, point.y / scale - half};
    take_pixels(w, previous, floor(corner.x), floor(corner.y));
    interpolate(w, (pair){corner.x - floor(corner.x), corner.y - floor(corner.y)});
    const window_sums s = sums_of(w);
    const double eigenvalue = (s.xx + s.yy - sqrt((s.xx - s.yy) * (s.xx - s.yy) + 4 * s.xy * s.xy)) / 2;
    if (eigenvalue < p->min_eigenvalue * (32 * 32 * w.side * w.side)) return false;
    const pair start = {guess->x / scale - half, guess->y / scale - half};
    const pair end = descend(p, w, s, image_of(run, p->current[level]), start);
    *guess = (pair){(end.x + half) * scale, (end.y + half) * scale};
    return true;
}

INLINE bool is_in_plane(pair point, image_plane plane) {
    return point.x >= -0.5 && point.x < plane.row_bytes - 0.5 && point.y >= -0.5 &&
           point.y < plane.height - 0.5;
}

INLINE bool track(const context *run, const track_points_params *p, pair point, pair *guess) {
    bool is_refined = false;
    for (size_t level = p->levels; level--;)
        if (!level || min_size(p->previous[level].height, p->previous[level].row_bytes) > p->window)
            is_refined = refine(run, p, level, point, guess);
    return is_refined && is_in_plane(*guess, p->current[0]);
}

KERNEL(track_points, track_points_params) {
    const float *points = address_of(run, p->points);
    float *moved = address_of(run, p->moved);
    bool *found = address_of(run, p->found);
    memset(run->scratch, 0, window_bytes(p->window));
    for (size_t i = begin; i < end; i++) {
        const pair point = {points[2 * i], points[2 * i + 1]};
        pair guess = point;
        found[i] = is_in_plane(point, p->previous[0]) && track(run, p, point, &guess);
        moved[2 * i] = found[i] ? guess.x : point.x;
        moved[2 * i + 1] = found[i] ? guess.y : point.y;
    }
}
