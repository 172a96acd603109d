/* A block of queries, and the ways in which keys are hidden from it. For by_blocks.c. */
#pragma once
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "vec/transpose.h"

enum {
    QUERY_BLOCK = GEMM_NR,
    KEY_BLOCK = 60 * (GEMM_NR < 16 ? 4 : 64 / GEMM_NR), /* 15 KB of scores, in whole tiles. */
};

/* Some queries of one head. The matrices are in scratch, with rows of `lanes` floats: one for each query. */
typedef struct {
    size_t batch, head, first, count, lanes;
    sample sample;
    float *q, *y, *scores, *spare;
    vf32 largest[GEMM_NV], sum[GEMM_NV];
} query_block;

/* The mask's number for the block's first query and for `key`. */
INLINE const float *numbers_at(const context *run, const attention_mask *mask, const query_block *b,
                               size_t key) {
    return position_of(run, &mask->numbers, b->batch, b->head, b->first) + key * mask->key_stride;
}

/* Masks the scores of `keys` keys from `key` on. */
static void apply_mask(const context *run, const attention_mask *mask, const query_block *b, size_t key,
                       size_t keys) {
    const float *numbers = numbers_at(run, mask, b, key);
    const bool replaces = mask->replaces;
    if (!mask->numbers.stride) {
        for (size_t i = 0; i < keys; i++) {
            const float number = numbers[i * mask->key_stride];
            for (float *at = b->scores + i * b->lanes, *end = at + b->lanes; number != 0 && at < end;
                 at += LANES)
                vf32_store(at, masked(vf32_load(at), vf32_splat(number), replaces));
        }
        return;
    }
    transpose_f32(numbers, mask->numbers.stride, b->spare, b->lanes, b->count, mask->key_stride ? keys : 1);
    for (size_t i = 0; i < keys; i++)
        for (size_t lane = 0; lane < b->count; lane += LANES) {
            const float *from = b->spare + i * mask->key_stride * b->lanes + lane;
            float *at = b->scores + i * b->lanes + lane;
            vf32_store(at, masked(vf32_load(at), vf32_load_up_to(from, b->count - lane), replaces));
        }
}

/* Hides each key from the queries that it is too far ahead of, or too far behind. */
static void hide_distant_keys(const attention_params *p, const query_block *b, size_t key, size_t keys) {
    const vf32 hidden = vf32_splat(-INFINITY);
    const size_t lanes = b->lanes;
    for (size_t i = 0; i < keys; i++) {
        float *scores = b->scores + i * lanes;
        const ptrdiff_t own_lane = (ptrdiff_t)(key + i) - (b->sample.start + (ptrdiff_t)b->first);
        const size_t first = clamp_position(own_lane - p->ahead, lanes);
        const size_t end = clamp_position(own_lane + p->behind + 1, lanes);
        for (size_t at = 0; at < first; at += LANES)
            vf32_store(scores + at, vf32_select(is_among_first(first - at), hidden, vf32_load(scores + at)));
        for (size_t at = end / LANES * LANES; at < lanes; at += LANES)
            vf32_store(scores + at, keep_first(vf32_load(scores + at), end > at ? end - at : 0, -INFINITY));
    }
}

/* Whether each of `rows` rows of `cols` lies from `low` to `high`, which NaN does not. */
static bool all_within(const float *x, size_t stride, size_t rows, size_t cols, float low, float high) {
    vf32 outside = vf32_zero();
    for (size_t row = 0; row < rows; row++, x += stride) {
        for (size_t col = 0; col < cols; col += LANES) {
            const vf32 numbers = keep_first(vf32_load_up_to(x + col, cols - col), cols - col, high);
            const vmask is_within =
                vf32_equal(vf32_clamp(numbers, vf32_splat(low), vf32_splat(high)), numbers);
            outside = vf32_select(is_within, outside, vf32_splat(1));
        }
        if (row == 0 && vf32_sum(outside)) return false;
    }
    return !vf32_sum(outside);
}

/* Whether these keys would leave the results just as they are, as half of them do under a causal mask that a
 * model spells out. The mask must put their scores far below one that each query has met. No operand may
 * be large enough to make up for that, nor be NaN, which a mask does not hide. */
static bool add_nothing(const context *run, const attention_params *p, const query_block *b, size_t key,
                        size_t keys) {
    const float hiding = -1e38f, tame = 1e12f;
    if (p->mask_count != 1 || !p->masks[0].key_stride) return false;
    const attention_mask *mask = &p->masks[0];
    const size_t stride = mask->numbers.stride, kv_head = b->head / p->group_heads;
    const float *k = position_of(run, &p->k, b->batch, kv_head, key);
    const float *v = position_of(run, &p->v, b->batch, kv_head, key);
    return all_within(numbers_at(run, mask, b, key), stride, stride ? b->count : 1, keys, -INFINITY,
                      hiding) &&
           all_within((const float *)b->largest, 0, 1, b->count, -tame, tame) &&
           all_within(b->q, b->lanes, p->depth, b->count, -tame, tame) &&
           all_within(k, p->k.stride, keys, p->depth, -tame, tame) &&
           all_within(v, p->v.stride, keys, p->width, -tame, tame);
}
