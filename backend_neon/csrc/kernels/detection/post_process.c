/* DetectionPostProcess: the end of an SSD detector. */
#include "kernels/detection/suppress.h"
#include "kernels/detection/suppress_params.h"
#include "kernels/reduce/fold.h"

typedef detection_post_process_params params;

/* One sample's scores and results, and the parts of scratch. */
typedef struct {
    const float *scores; /* At the first class after the background. */
    float *found_boxes, *found_classes, *found_scores;
    box_group *kept;
    rank *candidates, *finalists;
    float *corners;
    uint32_t *chosen;
} sample;

/* The most boxes that one suppression need keep. */
INLINE size_t max_boxes(const params *p) {
    const size_t wanted = min_size(p->max_detections, p->count);
    return p->use_regular_nms ? min_size(wanted, p->detections_per_class) : wanted;
}

/* The most that are ranked after suppression: all classes' boxes, or one box's classes. */
INLINE size_t max_finalists(const params *p) {
    return p->num_classes * (p->use_regular_nms ? max_boxes(p) : 1);
}

EXPORT_SIZE(detection_post_process_scratch_bytes, detection_post_process_params) {
    return kept_bytes(max_boxes(p)) + (p->count + max_finalists(p)) * sizeof(rank) +
           4 * p->count * sizeof(float) + max_size(max_boxes(p), max_finalists(p)) * sizeof(uint32_t);
}

/* A sample's `count` floats of an output, zeroed, or NULL if the node lacks that output. */
INLINE float *cleared(const context *run, operand output, size_t item, size_t count) {
    float *all = address_of(run, output);
    return all ? memset(all + item * count, 0, count * sizeof(float)) : NULL;
}

INLINE sample start_sample(const context *run, const params *p, size_t item) {
    const size_t rows = p->max_detections * p->max_classes_per_detection;
    const size_t background = p->score_stride - p->num_classes;
    sample s = {
        .scores = (const float *)address_of(run, p->scores) + item * p->count * p->score_stride + background,
        .found_boxes = cleared(run, p->found_boxes, item, 4 * rows),
        .found_classes = cleared(run, p->found_classes, item, rows),
        .found_scores = cleared(run, p->found_scores, item, rows),
        .kept = run->scratch,
        .candidates = (rank *)((char *)run->scratch + kept_bytes(max_boxes(p))),
    };
    s.finalists = s.candidates + p->count;
    s.corners = (float *)(s.finalists + max_finalists(p));
    s.chosen = (uint32_t *)(s.corners + 4 * p->count);
    return s;
}

INLINE void decode_box(const params *p, const float *encoding, const float *anchor, float *corners) {
    UNROLLED_FOR(axis, 2) {
        const double centre = encoding[axis] / p->scales[axis] * anchor[2 + axis] + anchor[axis];
        const double size = exp(encoding[2 + axis] / p->scales[2 + axis]) * anchor[2 + axis];
        corners[axis] = (float)(centre - size / 2);
        corners[2 + axis] = (float)(centre + size / 2);
    }
}

/* NaN if any score is. */
INLINE float best_score(const float *scores, size_t count) {
    const vf32 best = fold_row(REDUCE_MAX, scores, count);
    return vf32_largest(best) + vf32_sum(vf32_select(vf32_equal(best, best), vf32_zero(), best));
}

/* Decodes each box that may be chosen. Lists those whose best score is high enough, and returns how many. */
INLINE size_t decode_boxes(const params *p, const sample *s, const float *encodings, const float *anchors) {
    size_t listed = 0;
    for (size_t i = 0; i < p->count; i++) {
        const float best = best_score(s->scores + i * p->score_stride, p->num_classes);
        if (best < p->score_threshold) continue;
        decode_box(p, encodings + i * p->encoding_stride, anchors + 4 * i, s->corners + 4 * i);
        if (best >= p->score_threshold) s->candidates[listed++] = score_rank(best, i);
    }
    return listed;
}

/* Suppresses among the first `listed` candidates. Returns how many indices it has put in `chosen`. */
INLINE size_t choose_boxes(const params *p, const sample *s, size_t listed, uint32_t *chosen) {
    const suppression how = {s->corners, false, p->iou_threshold, max_boxes(p), s->kept, chosen};
    return suppress(&how, s->candidates, listed);
}

INLINE void write_row(const params *p, const sample *s, size_t row, size_t index, size_t label) {
    memcpy(s->found_boxes + 4 * row, s->corners + 4 * index, 4 * sizeof(float));
    if (s->found_classes) s->found_classes[row] = (float)label;
    if (s->found_scores) s->found_scores[row] = s->scores[index * p->score_stride + label];
}

/* This and the next return the number of detections. */
INLINE size_t best_of_each_class(const params *p, const sample *s) {
    const size_t per_class = max_boxes(p);
    size_t finalists = 0, row = 0;
    for (size_t label = 0; label < p->num_classes; label++) {
        const float *scores = s->scores + label;
        size_t listed = 0;
        for (size_t i = 0; i < p->count; i++) {
            const float score = scores[i * p->score_stride];
            if (score >= p->score_threshold) s->candidates[listed++] = score_rank(score, i);
        }
        const size_t first = label * per_class, kept = choose_boxes(p, s, listed, s->chosen + first);
        for (size_t at = first; at < first + kept; at++)
            s->finalists[finalists++] = score_rank(scores[s->chosen[at] * p->score_stride], at);
    }
    for (heap rest = make_heap(s->finalists, finalists); rest.count && row < p->max_detections; row++) {
        const size_t at = index_of(pop_greatest(&rest));
        write_row(p, s, row, s->chosen[at], at / per_class);
    }
    return row;
}

INLINE size_t best_of_all_classes(const params *p, const sample *s, size_t listed) {
    const size_t kept = choose_boxes(p, s, listed, s->chosen), per_box = p->max_classes_per_detection;
    for (size_t i = 0; i < kept; i++) {
        const float *scores = s->scores + s->chosen[i] * p->score_stride;
        for (size_t label = 0; label < p->num_classes; label++)
            s->finalists[label] = score_rank(scores[label], label);
        heap labels = make_heap(s->finalists, p->num_classes);
        for (size_t place = 0; labels.count && place < per_box; place++)
            write_row(p, s, i * per_box + place, s->chosen[i], index_of(pop_greatest(&labels)));
    }
    return kept;
}

KERNEL(detection_post_process, detection_post_process_params) {
    const float *encodings = address_of(run, p->encodings), *anchors = address_of(run, p->anchors);
    float *counts = address_of(run, p->found_count);
    for (size_t item = begin; item < end; item++) {
        const sample s = start_sample(run, p, item);
        const size_t listed = decode_boxes(p, &s, encodings + item * p->count * p->encoding_stride, anchors);
        const size_t found =
            p->use_regular_nms ? best_of_each_class(p, &s) : best_of_all_classes(p, &s, listed);
        if (counts) counts[item] = (float)found;
    }
}
