#pragma once
#include "kernels/attention/heads_params.h"

/* A number for each query and key. The positions of `numbers` are the queries. */
typedef struct {
    by_head numbers;
    size_t key_stride;
    bool replaces; /* A number other than 0 takes its score's place. Otherwise it is added. */
} attention_mask;

enum { MAX_ATTENTION_MASKS = 2 };

/* y = softmax(scale * q k', capped, and then under each mask in turn) v. */
typedef struct {
    by_head q, k, v, y;
    attention_mask masks[MAX_ATTENTION_MASKS];
    size_t mask_count;
    size_t batches, heads;
    size_t group_heads;  /* So many query heads share one head of keys and values. */
    size_t depth, width; /* The head size of q and k, and that of v. */
    sample_lengths lengths;
    ptrdiff_t behind, ahead; /* How far from its own position a query sees. */
    float scale;
    float softcap; /* Unless it is 0, a score becomes softcap * tanh(score / softcap). */
    /* Softmax makes NaN of a query's weights if every score is minus infinity, or if one is NaN or infinity.
     * The first flag makes them 0 in the first case, and the two together in both. */
    bool zeroes_unattended, zeroes_nans;
    operand partials; /* What `attention_by_rows` leaves for `attention_merge`. */
} attention_params;
