/* ONNX's NonMaxSuppression. */
#include "kernels/detection/suppress.h"
#include "kernels/detection/suppress_params.h"

enum { BLOCK = 64 };

INLINE bool has_any_above(const float *scores, float threshold) {
    int found = 0;
    for (size_t i = 0; i < BLOCK; i++) found |= scores[i] > threshold;
    return found;
}

/* Returns how many there are. Most of a detector's scores are low, so whole blocks are skipped. */
INLINE size_t list_candidates(const non_max_suppression_params *p, const float *scores, rank *candidates) {
    const bool takes_all = !p->has_score_threshold;
    size_t listed = 0;
    for (size_t first = 0; first < p->count; first += BLOCK) {
        const size_t end = min_size(first + BLOCK, p->count);
        if (!takes_all && end - first == BLOCK && !has_any_above(scores + first, p->score_threshold))
            continue;
        for (size_t i = first; i < end; i++)
            if (takes_all || scores[i] > p->score_threshold) candidates[listed++] = score_rank(scores[i], i);
    }
    return listed;
}

EXPORT_SIZE(non_max_suppression_room_bytes, non_max_suppression_params) {
    return kept_bytes(p->max_boxes) + p->count * sizeof(rank) + p->max_boxes * sizeof(uint32_t);
}

KERNEL(non_max_suppression, non_max_suppression_params) {
    (void)begin, (void)end;
    const float *boxes = address_of(run, p->boxes), *scores = address_of(run, p->scores);
    char *room = address_of(run, p->room);
    rank *candidates = (rank *)(room + kept_bytes(p->max_boxes));
    uint32_t *chosen = (uint32_t *)(candidates + p->count);
    int64_t(*rows)[3] = address_of(run, p->rows), filled = 0;
    for (size_t sample = 0; sample < p->batch; sample++, boxes += 4 * p->count) {
        const suppression s = {boxes,        p->is_centred,     p->iou_threshold,
                               p->max_boxes, (box_group *)room, chosen};
        for (size_t label = 0; label < p->classes; label++, scores += p->count) {
            const size_t kept = suppress(&s, candidates, list_candidates(p, scores, candidates));
            for (size_t i = 0; i < kept; i++, filled++) {
                rows[filled][0] = (int64_t)sample;
                rows[filled][1] = (int64_t)label;
                rows[filled][2] = chosen[i];
            }
        }
    }
    *(int64_t *)address_of(run, p->row_count) = filled;
}
