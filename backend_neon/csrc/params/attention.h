#pragma once
#include "params/api.h"

/* A tensor of [batch][head][position][item]. Strides count floats, and a broadcast axis has stride 0. */
typedef struct {
    operand data;
    size_t batch_stride, head_stride, stride;
} by_head;

/* y = softmax(scale * q k' + mask) v. A query that attends no key gives zeros. */
typedef struct {
    by_head q, k, v, y;
    by_head mask; /* Optional. Its positions are the queries, and its items the keys. */
    size_t mask_key_stride;
    size_t heads, sharing; /* So many query heads in a row have one head of keys and values. */
    size_t queries, keys, depth, width;
    float scale;
    bool is_causal;
} attention_params;
