/* Attention for many queries, as in a prompt. It goes over blocks of keys, with a running maximum and sum
 * (the "online softmax" of FlashAttention), so that the scores never leave the level 1 cache.
 *
 * Everything is computed transposed, with one query in each lane: scores' = K Q', and then y' = V' weights'.
 * So K needs no packing, the scores are already packed for the second GEMM, and the softmax needs no sums
 * across lanes. */
#include "kernels/attention/block_masks.h"
#include "kernels/gemm/gemm.h"

EXPORT_CONSTANT(attention_query_block, QUERY_BLOCK);
EXPORT_CONSTANT(attention_key_block, KEY_BLOCK);

/* One head of keys and values. */
typedef struct {
    const float *k, *v;
    float *transposed_v; /* In scratch. */
    size_t transposed_stride;
} shared_head;

/* Turns scores into exponentials under the new maximum, and rescales the `width` rows of results so far. */
static void exponentiate(query_block *b, size_t keys, size_t width) {
    const size_t lanes = b->lanes;
    for (size_t j = 0; j < lanes / LANES; j++) {
        float *scores = b->scores + j * LANES, *y = b->y + j * LANES;
        const vf32 largest = vf32_max(b->largest[j], fold_column(REDUCE_MAX, scores, lanes, keys, LANES));
        const vf32 shrink = vf32_exp_of_negative(b->largest[j] - largest);
        b->sum[j] = vf32_fma(b->sum[j], shrink, exponentiate_vectors(scores, scores, lanes, keys, largest));
        b->largest[j] = largest;
        for (size_t i = 0; i < width; i++) vf32_store(y + i * lanes, vf32_load(y + i * lanes) * shrink);
    }
}

/* Adds `keys` keys from `key` on to the block's results. The first keys start those afresh. */
static void attend_keys(const context *run, const attention_params *p, query_block *b, const shared_head *kv,
                        size_t key, size_t keys, bool is_first) {
    gemm(&(gemm_job){.rows = keys,
                     .cols = b->lanes,
                     .depth = p->depth,
                     .a = kv->k + key * p->k.stride,
                     .a_stride = p->k.stride,
                     .b = b->q,
                     .c = b->scores,
                     .c_stride = b->lanes});
    cap_scores(p, b->scores, keys * b->lanes);
    for (size_t i = 0; i < p->mask_count; i++) apply_mask(run, &p->masks[i], b, key, keys);
    hide_distant_keys(p, b, key, keys);
    exponentiate(b, keys, is_first ? 0 : p->width);
    gemm(&(gemm_job){.rows = p->width,
                     .cols = b->lanes,
                     .depth = keys,
                     .a = kv->transposed_v + key,
                     .a_stride = kv->transposed_stride,
                     .b = b->scores,
                     .c = b->y,
                     .c_stride = b->lanes,
                     .addend = is_first ? NULL : b->y,
                     .addend_stride = b->lanes});
}

static void zero_nan_weights(const attention_params *p, query_block *b, const shared_head *kv) {
    float *sums = b->spare;
    for (size_t j = 0; j < b->lanes / LANES; j++) vf32_store(sums + j * LANES, b->sum[j]);
    for (size_t lane = 0; lane < b->count; lane++) {
        if (!isnan(sums[lane])) continue;
        sums[lane] = 0;
        weigh_by_zeros(p, kv->v, b->sample.keys, b->y + lane, b->lanes);
    }
    for (size_t j = 0; j < b->lanes / LANES; j++) b->sum[j] = vf32_load(sums + j * LANES);
}

static void attend(const context *run, const attention_params *p, query_block *b, const shared_head *kv) {
    const size_t lanes = b->lanes;
    const float *q = position_of(run, &p->q, b->batch, b->head, b->first);
    gemm_pack_transposed(b->q, q, p->q.stride, p->depth, b->count, 1);
    for (size_t i = 0; i < p->depth * lanes; i += LANES) vf32_store(b->q + i, vf32_load(b->q + i) * p->scale);
    /* Finite, so that a score of minus infinity gives 0 even when there is no other. */
    UNROLLED_FOR(j, GEMM_NV) b->largest[j] = vf32_splat(-FLT_MAX), b->sum[j] = vf32_zero();

    const key_range seen = visible_keys(p, b->sample, b->first, b->count);
    if (seen.first == seen.end) memset(b->y, 0, p->width * lanes * sizeof(float));
    for (size_t key = seen.first, keys; key < seen.end; key += keys) {
        const size_t left = seen.end - key; /* Shared evenly among the blocks that it needs. */
        keys = min_size(left, round_up(ceil_div(left, ceil_div(left, KEY_BLOCK)), GEMM_MR));
        if (key == seen.first || !add_nothing(run, p, b, key, keys))
            attend_keys(run, p, b, kv, key, keys, key == seen.first);
    }

    if (p->zeroes_nans) zero_nan_weights(p, b, kv);
    const vf32 unattended = vf32_splat(unattended_factor(p));
    for (size_t j = 0; j < lanes / LANES; j++) {
        const vf32 scale = vf32_select(vf32_equal(b->sum[j], vf32_zero()), unattended, 1.0f / b->sum[j]);
        for (float *y = b->y + j * LANES; y < b->y + p->width * lanes; y += lanes)
            vf32_store(y, vf32_load(y) * scale);
    }
    float *y = position_of(run, &p->y, b->batch, b->head, b->first);
    transpose_f32(b->y, lanes, y, p->y.stride, p->width, b->count);
}

/* Where each part of a thread's scratch starts, in floats. The block's queries come first. */
typedef struct {
    size_t y, scores, spare, values, values_stride, end;
} scratch_layout;

INLINE scratch_layout layout_of(const attention_params *p) {
    scratch_layout at = {.y = QUERY_BLOCK * p->depth};
    at.scores = at.y + QUERY_BLOCK * p->width;
    at.spare = at.scores + QUERY_BLOCK * KEY_BLOCK;
    at.values = at.spare + QUERY_BLOCK * KEY_BLOCK;
    /* An odd number of cache lines, so that the rows spread over all of the cache's sets. */
    at.values_stride = round_up(p->lengths.keys, LINE_FLOATS) | LINE_FLOATS;
    at.end = at.values + p->width * at.values_stride;
    return at;
}

EXPORT_SIZE(attention_by_blocks_scratch_bytes, attention_params) { return layout_of(p).end * sizeof(float); }

/* An item of work is a block of one head's queries. */
KERNEL(attention_by_blocks, attention_params) {
    const scratch_layout at = layout_of(p);
    float *scratch = run->scratch;
    query_block b = {
        .q = scratch, .y = scratch + at.y, .scores = scratch + at.scores, .spare = scratch + at.spare};
    shared_head kv = {.transposed_v = scratch + at.values, .transposed_stride = at.values_stride};
    const size_t queries = p->lengths.queries, blocks = ceil_div(queries, QUERY_BLOCK);
    for (size_t item = begin; item < end; item++) {
        b.batch = item / blocks / p->heads, b.head = item / blocks % p->heads;
        b.sample = sample_at(run, &p->lengths, b.batch);
        b.first = item % blocks * QUERY_BLOCK;
        b.count = min_size(QUERY_BLOCK, queries - b.first);
        b.lanes = round_up(b.count, LANES);
        kv.k = position_of(run, &p->k, b.batch, b.head / p->group_heads, 0);
        kv.v = position_of(run, &p->v, b.batch, b.head / p->group_heads, 0);
        const size_t group = 1 + item / (blocks * p->group_heads); /* From 1: 0 is an empty memo. */
        if (*run->memo != group) {
            const key_range seen = visible_keys(p, b.sample, 0, queries);
            transpose_f32(kv.v + seen.first * p->v.stride, p->v.stride, kv.transposed_v + seen.first,
                          kv.transposed_stride, seen.end - seen.first, p->width);
            *run->memo = group;
        }
        attend(run, p, &b, &kv);
    }
}
