/* Attention for so few queries that lanes would idle, as when a decoder makes one token.
 *
 * That is bound by reading the cache. So the query heads that share a head of keys are the rows of one tile,
 * and the keys are cut into chunks, which threads can share however few heads there are. Each chunk leaves a
 * partial result under its own maximum, and `attention_merge` joins those (as in Flash-Decoding). */
#include "kernels/attention/partials.h"

enum {
    MAX_ROWS = 4,
    SCORE_ROWS = REGISTERS / 2 > LANES ? REGISTERS / 2 / LANES : 1, /* Each takes LANES registers of sums. */
};

EXPORT_CONSTANT(attention_key_chunk, KEY_CHUNK);

EXPORT_SIZE(attention_partials_bytes, attention_params) {
    return p->batches * chunks_of(p) * p->lengths.queries * p->heads * partial_bytes(p);
}

/* One query of some heads, from `head` on, and the keys that it sees in one chunk. */
typedef struct {
    size_t batch, chunk, query, head;
    size_t key, keys;
    const float *q, *k, *v;
    float scores[MAX_ROWS][KEY_CHUNK];
} row_tile;

/* Lane i gets the sum of x[i]. This is `vf32_transpose`, except that each round adds its two halves. */
INLINE vf32 sum_each(vf32 x[LANES]) {
#if LANES > 1
    UNROLLED_FOR(round, __builtin_ctz(LANES)) {
        const size_t half = LANES / 2 >> round;
        UNROLLED_FOR(i, half) x[i] = vf32_zip_low(x[i], x[i + half]) + vf32_zip_high(x[i], x[i + half]);
    }
#endif
    return x[0];
}

/* Adds `count` features, from `at` on, to the products of `rows` queries with LANES keys. The last of `keys`
 * stands in for any that are missing. */
INLINE void multiply_keys(const attention_params *p, vf32 sums[][LANES], const float *q, const float *k,
                          size_t at, size_t count, size_t rows, size_t keys) {
    vf32 queries[MAX_ROWS];
    UNROLLED_FOR(row, rows) queries[row] = vf32_load_up_to(q + row * p->q.head_stride + at, count);
    k += at;
    UNROLLED_FOR(i, LANES) {
        const size_t step = i + 1 < keys ? p->k.stride : 0;
        const vf32 key = count == LANES ? vf32_load_and_step(&k, step) : vf32_load_first(k, count);
        if (count != LANES) k += step;
        UNROLLED_FOR(row, rows) sums[row][i] = vf32_fma(queries[row], key, sums[row][i]);
    }
}

/* The scores of `rows` rows from `first` on, for up to LANES keys from the tile's `key` on. */
INLINE void score_keys(const attention_params *p, row_tile *t, size_t first, size_t rows, size_t key,
                       size_t keys) {
    const float *q = t->q + first * p->q.head_stride, *k = t->k + key * p->k.stride;
    const size_t rest = p->depth % LANES, whole = p->depth - rest;
    vf32 sums[MAX_ROWS][LANES];
    UNROLLED_FOR(row, rows)
        UNROLLED_FOR(i, LANES) sums[row][i] = vf32_zero();
    for (size_t at = 0; at < whole; at += LANES) multiply_keys(p, sums, q, k, at, LANES, rows, keys);
    if (rest) multiply_keys(p, sums, q, k, whole, rest, rows, keys);
    UNROLLED_FOR(row, rows) vf32_store(t->scores[first + row] + key, sum_each(sums[row]) * p->scale);
}

INLINE void score(const attention_params *p, row_tile *t, size_t rows) {
    const size_t pass_rows = rows <= SCORE_ROWS ? rows : 1;
    for (size_t key = 0; key < t->keys; key += LANES) {
        const size_t keys = min_size(LANES, t->keys - key);
        for (size_t i = key; i < key + keys; i++) prefetch_floats(t->v + i * p->v.stride, p->width);
        for (size_t row = 0; row < rows; row += pass_rows) {
            if (keys == LANES)
                score_keys(p, t, row, pass_rows, key, LANES);
            else
                score_keys(p, t, row, pass_rows, key, keys);
        }
    }
}

/* Caps and masks one row's scores, and turns them into exponentials. */
NOINLINE void exponentiate(const context *run, const attention_params *p, row_tile *t, size_t row,
                           partial *result) {
    float *scores = t->scores[row];
    const size_t keys = t->keys, padded = round_up(keys, LANES);
    cap_scores(p, scores, keys);
    for (const attention_mask *mask = p->masks; mask < p->masks + p->mask_count; mask++) {
        const float *numbers = position_of(run, &mask->numbers, t->batch, t->head + row, t->query);
        for (size_t i = 0; i < keys; i += LANES) {
            const vf32 given =
                mask->key_stride ? vf32_load_up_to(numbers + t->key + i, keys - i) : vf32_splat(*numbers);
            vf32_store(scores + i, masked(vf32_load(scores + i), given, mask->replaces));
        }
    }
    float *last = scores + padded - LANES;
    vf32_store(last, keep_first(vf32_load(last), keys + LANES - padded, -INFINITY));
    /* Finite, so that a score of minus infinity gives 0 even when there is no other. */
    const float largest = vf32_largest(fold_row(REDUCE_MAX, scores, padded));
    result->largest = largest > -FLT_MAX ? largest : -FLT_MAX;
    const vf32 sums =
        exponentiate_vectors(scores, scores, LANES, padded / LANES, vf32_splat(result->largest));
    result->sum = vf32_sum(sums);
}

/* The weighted sums of `vectors` vectors of the values' columns, of which the last has `last` columns. */
INLINE void weigh_values(const attention_params *p, const row_tile *t, partial *const *results, size_t rows,
                         size_t col, size_t vectors, size_t last) {
    vf32 sums[MAX_ROWS][ACCUMULATORS] = {0};
    const float *v = t->v + col, *next_k = t->k + KEY_CHUNK * p->k.stride + col;
    for (size_t key = 0; key < t->keys; key++, v += p->v.stride, next_k += p->k.stride) {
        prefetch_floats(next_k, vectors * LANES);
        UNROLLED_FOR(j, vectors) {
            const vf32 value = vf32_load_up_to(v + j * LANES, j + 1 < vectors ? LANES : last);
            UNROLLED_FOR(row, rows) vf32_accumulate(&sums[row][j], value, vf32_splat(t->scores[row][key]));
        }
    }
    UNROLLED_FOR(row, rows)
        UNROLLED_FOR(j, vectors) {
            vf32_store_up_to(results[row]->y + col + j * LANES, sums[row][j], j + 1 < vectors ? LANES : last);
        }
}

INLINE void attend_rows(const context *run, const attention_params *p, row_tile *t, size_t rows) {
    score(p, t, rows);
    partial *results[MAX_ROWS];
    UNROLLED_FOR(row, rows) {
        results[row] = partial_of(run, p, t->batch, t->chunk, t->query, t->head + row);
        exponentiate(run, p, t, row, results[row]);
    }
    /* Each row needs registers for its sums and for its weight. */
    const size_t vectors = rows * (ACCUMULATORS + 1) < REGISTERS ? ACCUMULATORS : ACCUMULATORS / 2;
    size_t col = 0;
    for (; col + vectors * LANES <= p->width; col += vectors * LANES)
        weigh_values(p, t, results, rows, col, vectors, LANES);
    for (; col < p->width; col += LANES) weigh_values(p, t, results, rows, col, 1, p->width - col);
}

/* All heads of one group, in tiles of as even a height as can be. */
static void attend_group(const context *run, const attention_params *p, row_tile *t, size_t group) {
    t->k = position_of(run, &p->k, t->batch, group, t->key);
    t->v = position_of(run, &p->v, t->batch, group, t->key);
    for (size_t left = p->group_heads, rows; left; left -= rows) {
        rows = ceil_div(left, ceil_div(left, MAX_ROWS));
        t->head = (group + 1) * p->group_heads - left;
        t->q = position_of(run, &p->q, t->batch, t->head, t->query);
        UNROLLED_FOR(i, MAX_ROWS) {
            if (rows == i + 1) attend_rows(run, p, t, i + 1);
        }
    }
}

/* An item of work is a chunk of one head of keys. A chunk that a query does not see gets no partial. */
KERNEL(attention_by_rows, attention_params) {
    const size_t chunks = chunks_of(p), groups = p->heads / p->group_heads;
    row_tile t;
    for (size_t item = begin; item < end; item++) {
        t.batch = item / chunks / groups, t.chunk = item % chunks;
        const sample s = sample_at(run, &p->lengths, t.batch);
        for (t.query = 0; t.query < p->lengths.queries; t.query++) {
            const key_range seen = visible_keys(p, s, t.query, 1);
            const size_t stop = min_size(seen.end, (t.chunk + 1) * KEY_CHUNK);
            t.key = max_size(seen.first, t.chunk * KEY_CHUNK);
            t.keys = stop - min_size(t.key, stop);
            if (t.keys) attend_group(run, p, &t, item / chunks % groups);
        }
    }
}
