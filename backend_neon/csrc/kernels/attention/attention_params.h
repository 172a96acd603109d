#pragma once
#include "runtime/api_params.h"

/* A tensor of [batch][head][position][item]. Strides count floats, and a broadcast axis has stride 0. */
typedef struct {
    operand data;
    size_t batch_stride, head_stride, stride;
} by_head;

/* A number for each query and key. The positions of `numbers` are the queries. */
typedef struct {
    by_head numbers;
    size_t key_stride;
    bool replaces; /* A number other than 0 takes its score's place. Otherwise it is added. */
} attention_mask;

enum { MAX_ATTENTION_MASKS = 2 };

/* y = softmax(scale * q k', under each mask in turn) v. */
typedef struct {
    by_head q, k, v, y;
    attention_mask masks[MAX_ATTENTION_MASKS];
    size_t mask_count;
    size_t heads, group_heads; /* Each `group_heads` query heads share one head of keys and values. */
    size_t queries, keys;
    size_t depth, width; /* The head size of q and k, and that of v. */
    float scale;
    bool is_causal;
    /* Softmax makes NaN of a query's weights if every score is minus infinity, or if one is NaN or infinity.
     * The first flag makes them 0 in the first case, and the two together in both. */
    bool zeroes_unattended, zeroes_nans;
} attention_params;
