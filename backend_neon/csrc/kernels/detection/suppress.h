/* Greedy non-maximum suppression. Each candidate is compared with a vector of kept boxes at a time. */
#pragma once
#include <math.h>

#include "kernels/detection/ranks.h"
#include "vec/vec.h"

enum { GROUP = 4 * LANES };

typedef struct {
    float low[2], high[2], area;
} box;

/* Kept boxes, a field at a time. Unused places hold NaN, which overlaps nothing. */
typedef struct {
    float low[2][GROUP], high[2][GROUP], area[GROUP];
} box_group;

INLINE size_t kept_bytes(size_t boxes) { return round_up(ceil_div(boxes, GROUP) * sizeof(box_group), 64); }

/* From two opposite corners, or from a centre and a size. */
INLINE box box_of(const float numbers[4], bool is_centred) {
    box made;
    UNROLLED_FOR(axis, 2) {
        const float first = numbers[axis], second = numbers[2 + axis];
        const float a = is_centred ? first - second / 2 : first, b = is_centred ? first + second / 2 : second;
        const bool is_nan = isnan(a) || isnan(b);
        made.low[axis] = is_nan ? NAN : a < b ? a : b;
        made.high[axis] = a < b ? b : a;
    }
    made.area = (made.high[0] - made.low[0]) * (made.high[1] - made.low[1]);
    return made;
}

/* Whether the intersection over union with any box of the group is above the threshold. */
INLINE bool overlaps_group(const box *candidate, const box_group *group, float threshold) {
    vf32 found = vf32_zero();
    UNROLLED_FOR(i, GROUP / LANES) {
        vf32 sides[2];
        UNROLLED_FOR(axis, 2) {
            const vf32 low = vf32_load(group->low[axis] + i * LANES);
            const vf32 high = vf32_load(group->high[axis] + i * LANES);
            sides[axis] = vf32_max(vf32_zero(), vf32_min(vf32_splat(candidate->high[axis]), high) -
                                                    vf32_max(vf32_splat(candidate->low[axis]), low));
        }
        const vf32 shared = sides[0] * sides[1];
        const vf32 covered = vf32_load(group->area + i * LANES) + candidate->area - shared;
        const vf32 overlap = vf32_select(vf32_equal(shared, vf32_zero()), shared, shared / covered);
        found = vf32_select(vf32_less(vf32_splat(threshold), overlap), vf32_splat(1.0f), found);
    }
    return vf32_largest(found) > 0;
}

INLINE bool overlaps_kept(const box *candidate, const box_group *kept, size_t count, float threshold) {
    if (isnan(candidate->low[0]) || isnan(candidate->low[1])) return false;
    for (size_t group = 0; group < ceil_div(count, GROUP); group++)
        if (overlaps_group(candidate, &kept[group], threshold)) return true;
    return false;
}

INLINE void keep_box(const box *chosen, box_group *kept, size_t at) {
    box_group *group = &kept[at / GROUP];
    if (at % GROUP == 0) memset(group, 0xff, sizeof *group); /* NaN. */
    UNROLLED_FOR(axis, 2) {
        group->low[axis][at % GROUP] = chosen->low[axis];
        group->high[axis][at % GROUP] = chosen->high[axis];
    }
    group->area[at % GROUP] = chosen->area;
}

enum { SCORE_BLOCK = 64 };

INLINE bool has_any_above(const float *scores, float threshold) {
    int found = 0;
    for (size_t i = 0; i < SCORE_BLOCK; i++) found |= scores[i] > threshold;
    return found;
}

/* Returns how many there are. Most of a detector's scores are low, so whole blocks are skipped. */
INLINE size_t list_candidates(const float *scores, size_t count, bool has_threshold, float threshold,
                              rank *candidates) {
    const bool takes_all = !has_threshold;
    size_t listed = 0;
    for (size_t first = 0; first < count; first += SCORE_BLOCK) {
        const size_t end = min_size(first + SCORE_BLOCK, count);
        if (!takes_all && end - first == SCORE_BLOCK && !has_any_above(scores + first, threshold)) continue;
        for (size_t i = first; i < end; i++)
            if (takes_all || scores[i] > threshold) candidates[listed++] = score_rank(scores[i], i);
    }
    return listed;
}

typedef struct {
    const float *boxes; /* Four numbers for each. */
    bool is_centred;
    float iou_threshold;
    size_t max_boxes;
    box_group *kept;  /* Room: `kept_bytes(max_boxes)`. */
    uint32_t *chosen; /* Gets the indices of the boxes that are kept, best first. */
} suppression;

/* Returns how many of the `count` candidates are kept, and leaves their ranks in disorder. */
INLINE size_t suppress(const suppression *s, rank *candidates, size_t count) {
    heap rest = make_heap(candidates, count);
    size_t kept = 0;
    while (rest.count && kept < s->max_boxes) {
        const size_t index = index_of(pop_greatest(&rest));
        const box candidate = box_of(s->boxes + 4 * index, s->is_centred);
        if (overlaps_kept(&candidate, s->kept, kept, s->iou_threshold)) continue;
        keep_box(&candidate, s->kept, kept);
        s->chosen[kept++] = (uint32_t)index;
    }
    return kept;
}
