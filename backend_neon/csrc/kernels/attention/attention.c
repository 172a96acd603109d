/* Attention over blocks of keys, with a running maximum and sum (the "online softmax" of FlashAttention), so
 * that the scores never leave the level 1 cache.
 *
 * Everything is computed transposed, with one query in each lane: scores' = K Q', and then y' = V' weights'.
 * So K needs no packing, the scores are already packed for the second GEMM, and the softmax needs no sums
 * across lanes. */
#include "kernels/attention/attention_params.h"
#include "kernels/gemm/gemm.h"
#include "kernels/reduce/softmax.h"
#include "vec/transpose.h"

enum {
    QUERY_BLOCK = GEMM_NR,
    KEY_BLOCK = 60 * (GEMM_NR < 16 ? 4 : 64 / GEMM_NR), /* 15 KB of scores, in whole tiles. */
};

EXPORT_CONSTANT(attention_query_block, QUERY_BLOCK);
EXPORT_CONSTANT(attention_key_block, KEY_BLOCK);

INLINE float *position_of(const context *run, const by_head *x, size_t batch, size_t head, size_t position) {
    return (float *)address_of(run, x->data) + batch * x->batch_stride + head * x->head_stride +
           position * x->stride;
}

/* Some queries of one head. The matrices are in scratch, with rows of `lanes` floats: one for each query. */
typedef struct {
    size_t first, count, lanes;
    float *q, *y, *scores, *spare;
    vf32 largest[GEMM_NV], sum[GEMM_NV];
} query_block;

INLINE vf32 masked(vf32 scores, vf32 numbers, bool replaces) {
    if (replaces) return vf32_select(vf32_equal(numbers, vf32_zero()), scores, numbers);
    return scores + numbers;
}

/* Masks the scores of `keys` keys from `key` on. `numbers` is at the block's first query. */
static void apply_mask(const attention_mask *mask, const query_block *b, const float *numbers, size_t key,
                       size_t keys) {
    const bool replaces = mask->replaces;
    numbers += key * mask->key_stride;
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

static void hide_later_keys(const query_block *b, size_t key, size_t keys) {
    for (size_t at = max_size(key, b->first + 1); at < key + keys; at++)
        for (size_t lane = 0; lane < at - b->first; lane += LANES) {
            float *scores = b->scores + (at - key) * b->lanes + lane;
            vf32_store(scores, vf32_select(is_among_first(at - b->first - lane), vf32_splat(-INFINITY),
                                           vf32_load(scores)));
        }
}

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

/* Gives each query whose sum is NaN the result of weights that are all 0: a value that is not finite still
 * makes that NaN. `values` is the head's V, transposed. */
static void zero_nan_weights(const attention_params *p, query_block *b, const float *values,
                             size_t values_stride) {
    float *sums = b->spare;
    for (size_t j = 0; j < b->lanes / LANES; j++) vf32_store(sums + j * LANES, b->sum[j]);
    for (size_t lane = 0; lane < b->count; lane++) {
        if (!isnan(sums[lane])) continue;
        sums[lane] = 0;
        for (size_t col = 0; col < p->width; col++) {
            float total = 0;
            for (size_t key = 0; key < p->keys; key++) total += 0 * values[col * values_stride + key];
            b->y[col * b->lanes + lane] = total;
        }
    }
    for (size_t j = 0; j < b->lanes / LANES; j++) b->sum[j] = vf32_load(sums + j * LANES);
}

/* Computes one block of queries. `values` is the head's V, transposed. */
static void attend(const context *run, const attention_params *p, query_block *b, size_t batch, size_t head,
                   const float *values, size_t values_stride) {
    const size_t lanes = b->lanes;
    const float *k = position_of(run, &p->k, batch, head / p->group_heads, 0);
    gemm_pack_transposed(b->q, position_of(run, &p->q, batch, head, b->first), p->q.stride, p->depth,
                         b->count, 1);
    for (size_t i = 0; i < p->depth * lanes; i += LANES) vf32_store(b->q + i, vf32_load(b->q + i) * p->scale);
    /* Finite, so that a score of minus infinity gives 0 even when there is no other. */
    UNROLLED_FOR(j, GEMM_NV) b->largest[j] = vf32_splat(-FLT_MAX), b->sum[j] = vf32_zero();

    const size_t visible = p->is_causal ? min_size(p->keys, b->first + b->count) : p->keys;
    const size_t block_keys = round_up(ceil_div(visible, ceil_div(visible, KEY_BLOCK)), GEMM_MR);
    for (size_t key = 0; key < visible; key += block_keys) {
        const size_t keys = min_size(block_keys, visible - key);
        gemm(&(gemm_job){.rows = keys,
                         .cols = lanes,
                         .depth = p->depth,
                         .a = k + key * p->k.stride,
                         .a_stride = p->k.stride,
                         .b = b->q,
                         .c = b->scores,
                         .c_stride = lanes});
        for (const attention_mask *mask = p->masks; mask < p->masks + p->mask_count; mask++)
            apply_mask(mask, b, position_of(run, &mask->numbers, batch, head, b->first), key, keys);
        if (p->is_causal) hide_later_keys(b, key, keys);
        exponentiate(b, keys, key ? p->width : 0);
        gemm(&(gemm_job){.rows = p->width,
                         .cols = lanes,
                         .depth = keys,
                         .a = values + key,
                         .a_stride = values_stride,
                         .b = b->scores,
                         .c = b->y,
                         .c_stride = lanes,
                         .addend = key ? b->y : NULL,
                         .addend_stride = lanes});
    }
    if (p->zeroes_nans) zero_nan_weights(p, b, values, values_stride);
    const vf32 unattended = vf32_splat(p->zeroes_unattended ? 0 : NAN);
    for (size_t j = 0; j < lanes / LANES; j++) {
        const vf32 scale = vf32_select(vf32_equal(b->sum[j], vf32_zero()), unattended, 1.0f / b->sum[j]);
        for (float *y = b->y + j * LANES; y < b->y + p->width * lanes; y += lanes)
            vf32_store(y, vf32_load(y) * scale);
    }
    transpose_f32(b->y, lanes, position_of(run, &p->y, batch, head, b->first), p->y.stride, p->width,
                  b->count);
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
    at.values_stride = round_up(p->keys, LINE_FLOATS) | LINE_FLOATS;
    at.end = at.values + p->width * at.values_stride;
    return at;
}

EXPORT_SIZE(attention_scratch_bytes, attention_params) { return layout_of(p).end * sizeof(float); }

/* An item of work is a block of one head's queries. There is at least one key. */
KERNEL(attention, attention_params) {
    const scratch_layout at = layout_of(p);
    float *scratch = run->scratch, *values = scratch + at.values;
    query_block b = {
        .q = scratch, .y = scratch + at.y, .scores = scratch + at.scores, .spare = scratch + at.spare};
    const size_t blocks = ceil_div(p->queries, QUERY_BLOCK);
    for (size_t item = begin; item < end; item++) {
        const size_t batch = item / blocks / p->heads, head = item / blocks % p->heads;
        if (item == begin || item % (blocks * p->group_heads) == 0)
            transpose_f32(position_of(run, &p->v, batch, head / p->group_heads, 0), p->v.stride, values,
                          at.values_stride, p->keys, p->width);
        b.first = item % blocks * QUERY_BLOCK;
        b.count = min_size(QUERY_BLOCK, p->queries - b.first);
        b.lanes = round_up(b.count, LANES);
        attend(run, p, &b, batch, head, values, at.values_stride);
    }
}

INLINE float dot(const float *a, const float *b, size_t count) {
    vf32 sum = vf32_zero();
    for (size_t i = 0; i < count; i += LANES)
        sum = vf32_fma(vf32_load_up_to(a + i, count - i), vf32_load_up_to(b + i, count - i), sum);
    return vf32_sum(sum);
}

/* Turns one query's scores into its weights. */
static void weigh(const attention_params *p, float *scores, size_t keys) {
    size_t hidden = 0;
    while (hidden < keys && scores[hidden] == -INFINITY) hidden++;
    softmax_row(scores, scores, keys);
    if (hidden == keys ? p->zeroes_unattended : p->zeroes_nans && isnan(scores[0]))
        memset(scores, 0, keys * sizeof(float));
}

EXPORT_SIZE(attention_by_rows_scratch_bytes, attention_params) { return p->keys * sizeof(float); }

/* For so few queries that lanes would idle, as when a decoder makes one token. An item of work is a query,
 * and a thread's scratch holds a score for each key. */
KERNEL(attention_by_rows, attention_params) {
    float *scores = run->scratch;
    for (size_t item = begin; item < end; item++) {
        const size_t query = item % p->queries, head = item / p->queries % p->heads;
        const size_t batch = item / p->queries / p->heads, kv_head = head / p->group_heads;
        const size_t keys = p->is_causal ? min_size(p->keys, query + 1) : p->keys;
        const float *q = position_of(run, &p->q, batch, head, query),
                    *k = position_of(run, &p->k, batch, kv_head, 0);
        for (size_t key = 0; key < keys; key++)
            scores[key] = dot(q, k + key * p->k.stride, p->depth) * p->scale;
        for (const attention_mask *mask = p->masks; mask < p->masks + p->mask_count; mask++) {
            const float *numbers = position_of(run, &mask->numbers, batch, head, query);
            for (size_t key = 0; key < keys; key++) {
                const float number = numbers[key * mask->key_stride];
                scores[key] = mask->replaces && number != 0 ? number : scores[key] + number;
            }
        }
        if (keys) weigh(p, scores, keys);
        const float *v = position_of(run, &p->v, batch, kv_head, 0);
        float *y = position_of(run, &p->y, batch, head, query);
        for (size_t col = 0; col < p->width; col += ACCUMULATORS * LANES) {
            const size_t left = p->width - col;
            vf32 sums[ACCUMULATORS] = {0};
            for (size_t key = 0; key < keys; key++)
                UNROLLED_FOR(j, ACCUMULATORS) {
                    if (j * LANES >= left) break;
                    const vf32 value =
                        vf32_load_up_to(v + key * p->v.stride + col + j * LANES, left - j * LANES);
                    sums[j] = vf32_fma(vf32_splat(scores[key]), value, sums[j]);
                }
            UNROLLED_FOR(j, ACCUMULATORS) {
                if (j * LANES < left) vf32_store_up_to(y + col + j * LANES, sums[j], left - j * LANES);
            }
        }
    }
}
