/* `lanewise.vision.nms`. Each class is suppressed alone, and the survivors are then ranked together. */
#include <stdlib.h>

#include "kernels/detection/suppress.h"
#include "kernels/detection/suppress_params.h"

typedef struct {
    int64_t label;
    rank item;
} labelled;

static int compare_labels(const void *a, const void *b) {
    const int64_t first = ((const labelled *)a)->label, second = ((const labelled *)b)->label;
    return (first > second) - (first < second);
}

/* Sorts the candidates by class, and leaves their labels in `sorted`. */
static void sort_by_class(const suppress_boxes_params *p, const void *classes, rank *candidates, size_t count,
                          labelled *sorted) {
    if (!count) return; /* With no boxes there is no scratch, and qsort must not be given NULL. */
    for (size_t i = 0; i < count; i++) {
        const size_t at = index_of(candidates[i]);
        const int64_t label =
            p->has_wide_classes ? ((const int64_t *)classes)[at] : ((const int32_t *)classes)[at];
        sorted[i] = (labelled){label, candidates[i]};
    }
    qsort(sorted, count, sizeof *sorted, compare_labels);
    for (size_t i = 0; i < count; i++) candidates[i] = sorted[i].item;
}

EXPORT_SIZE(suppress_boxes_scratch_bytes, suppress_boxes_params) {
    return kept_bytes(p->max_boxes) + p->count * (sizeof(rank) + sizeof(labelled)) +
           p->max_boxes * sizeof(uint32_t);
}

KERNEL(suppress_boxes, suppress_boxes_params) {
    (void)begin, (void)end;
    const float *scores = address_of(run, p->scores);
    const void *classes = address_of(run, p->classes);
    rank *candidates = (rank *)((char *)run->scratch + kept_bytes(p->max_boxes));
    labelled *sorted = (labelled *)(candidates + p->count);
    const suppression s = {
        address_of(run, p->boxes),      false, p->iou_threshold, p->max_boxes, run->scratch,
        (uint32_t *)(sorted + p->count)};
    const size_t count =
        list_candidates(scores, p->count, p->has_score_threshold, p->score_threshold, candidates);
    if (classes) sort_by_class(p, classes, candidates, count, sorted);

    size_t survivors = 0; /* They take the places of the candidates that are done with. */
    for (size_t first = 0, next; first < count; first = next) {
        next = classes ? first + 1 : count;
        while (next < count && sorted[next].label == sorted[first].label) next++;
        const size_t kept = suppress(&s, candidates + first, next - first);
        for (size_t i = 0; i < kept; i++)
            candidates[survivors++] = score_rank(scores[s.chosen[i]], s.chosen[i]);
    }

    int64_t *indices = address_of(run, p->indices);
    heap best = classes ? make_heap(candidates, survivors) : (heap){0};
    survivors = min_size(survivors, p->max_boxes);
    for (size_t i = 0; i < survivors; i++)
        indices[i] = index_of(classes ? pop_greatest(&best) : candidates[i]);
    for (size_t i = survivors; i < p->max_boxes; i++) indices[i] = 0;
    *(int64_t *)address_of(run, p->kept_count) = survivors;
}
