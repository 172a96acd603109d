#pragma once
#include "runtime/api_params.h"

/* NonMaxSuppression, as one item of work. */
typedef struct {
    operand boxes, scores;
    operand rows, row_count; /* int64: room for `max_boxes` rows for each class, and how many were filled. */
    operand room;            /* Of `non_max_suppression_room_bytes`. */
    size_t batch, classes, count, max_boxes; /* max_boxes <= count < 2^32. */
    bool is_centred, has_score_threshold;
    float iou_threshold, score_threshold;
} non_max_suppression_params;

/* DetectionPostProcess, whose attributes these are. An item of work is one sample of the batch. */
typedef struct {
    operand encodings, scores, anchors;
    operand found_boxes, found_classes, found_scores, found_count; /* All but the first may be NULL. */
    size_t count, encoding_stride, score_stride; /* Of the anchors, and from one to the next. */
    size_t num_classes, max_detections, max_classes_per_detection, detections_per_class;
    double scales[4]; /* y, x, height, width. */
    float score_threshold, iou_threshold;
    bool use_regular_nms;
} detection_post_process_params;

/* SuppressBoxes, as one item of work. */
typedef struct {
    operand boxes, scores, classes; /* `classes` may be NULL. */
    operand indices, kept_count;
    size_t count, max_boxes;                    /* max_boxes <= count < 2^32. */
    bool has_score_threshold, has_wide_classes; /* int64 rather than int32. */
    float iou_threshold, score_threshold;
} suppress_boxes_params;
