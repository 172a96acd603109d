/* ONNX's NonMaxSuppression. */
#include "kernels/detection/suppress.h"
#include "kernels/detection/suppress_params.h"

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
            const size_t listed =
                list_candidates(scores, p->count, p->has_score_threshold, p->score_threshold, candidates);
            const size_t kept = suppress(&s, candidates, listed);
            for (size_t i = 0; i < kept; i++, filled++) {
                rows[filled][0] = (int64_t)sample;
                rows[filled][1] = (int64_t)label;
                rows[filled][2] = chosen[i];
            }
        }
    }
    *(int64_t *)address_of(run, p->row_count) = filled;
}
