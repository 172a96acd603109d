/* Attention through local memory. A work-group takes QUERIES queries of one head, and KEYS keys at a step.
 * Its work-items stand DOWN by ACROSS. Each has ITEM_ROWS queries, and for those it computes the scores of four keys
 * and a share of the result's columns. Both are interleaved with its neighbours', to avoid bank conflicts.
 * Group: ITEMS. Grid, in groups: (tiles of queries, batches * heads). */
#include "attention/attention.h"

#define ITEMS 128

enum {
    ACROSS = 8,
    DOWN = ITEMS / ACROSS,
    KEYS = 4 * ACROSS,
    QUERIES = ITEM_ROWS * DOWN,
    ITEM_VECTORS = (WIDTH_VECTORS + ACROSS - 1) / ACROSS,
    DEPTH_STRIDE = DEPTH_VECTORS | 1, /* An odd stride avoids bank conflicts too. */
};

/* The group fills `rows` rows of a tile, each with `vectors` vectors of `size` elements. Rows past `end` are zeros. */
#define FILL(tile, rows, vectors, T, source, stride, first, end, size)                                       \
    UNROLLED_FOR(turn, ((rows) * (vectors) + ITEMS - 1) / ITEMS) {                                           \
        const int at = item + turn * ITEMS, row = at / (vectors), vector = at % (vectors);                   \
        if (row < (rows))                                                                                    \
            tile[row][vector] =                                                                              \
                (first) + row < (end) ? read4(T, source + ((first) + row) * (stride), 4 * vector, size) : (float4)0; \
    }

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_tiled(ATTENTION_PARAMETERS) {
    local float4 queries[QUERIES][DEPTH_STRIDE], keys[KEYS][DEPTH_STRIDE], values[KEYS][ITEM_VECTORS * ACROSS];
    local float4 weights[QUERIES][ACROSS + 1]; /* A vector has the four keys of one work-item. */
    local float4 shared[QUERIES][ACROSS / 4];  /* A number from each of the work-items that share a query. */
    const int item = get_local_id(0), down = item / ACROSS, across = item % ACROSS, top = get_group_id(0) * QUERIES;
    ENTER_HEAD(get_group_id(1));
    FILL(queries, QUERIES, DEPTH_VECTORS, Q, q, a.q.row, top, a.queries, DEPTH)

    float4 sums[ITEM_ROWS][ITEM_VECTORS];
    float largest[ITEM_ROWS], totals[ITEM_ROWS];
    UNROLLED_FOR(i, ITEM_ROWS) {
        largest[i] = -INFINITY, totals[i] = 0;
        UNROLLED_FOR(w, ITEM_VECTORS) sums[i][w] = 0;
    }
    for (int first = 0; first < a.keys; first += KEYS) {
        FILL(keys, KEYS, DEPTH_VECTORS, K, k, a.k.row, first, a.keys, DEPTH)
        FILL(values, KEYS, ITEM_VECTORS * ACROSS, V, v, a.v.row, first, a.keys, WIDTH)
        barrier(CLK_LOCAL_MEM_FENCE);

        float scores[ITEM_ROWS][4];
        UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, 4) scores[i][j] = 0;
#pragma unroll 4
        for (int d = 0; d < DEPTH_VECTORS; d++) {
            UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, 4) {
                const float4 x = queries[down + i * DOWN][d], y = keys[across + j * ACROSS][d];
                scores[i][j] = mad(x.w, y.w, mad(x.z, y.z, mad(x.y, y.y, mad(x.x, y.x, scores[i][j]))));
            }
        }
        UNROLLED_FOR(i, ITEM_ROWS) {
            const int row = down + i * DOWN;
            UNROLLED_FOR(j, 4)
                scores[i][j] = score_of(scores[i][j], a, top + row, first + across + j * ACROSS, MASK_ARGUMENTS);
            ((local float *)shared[row])[across] = largest_of(vload4(0, scores[i]));
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLLED_FOR(i, ITEM_ROWS) {
            const int row = down + i * DOWN;
            const float before = largest[i];
            largest[i] = fmax(before, largest_of(fmax(shared[row][0], shared[row][1])));
            const float reference = reference_for(largest[i]), shrink = exp(before - reference);
            const float4 powers = exp(vload4(0, scores[i]) - reference);
            totals[i] = totals[i] * shrink + total_of(powers);
            weights[row][across] = defined_or_zero(powers);
            UNROLLED_FOR(w, ITEM_VECTORS) sums[i][w] *= defined_or_zero(shrink);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 4
        for (int key = 0; key < ACROSS; key++) {
            float four[ITEM_ROWS][4];
            UNROLLED_FOR(i, ITEM_ROWS) vstore4(weights[down + i * DOWN][key], 0, four[i]);
            UNROLLED_FOR(j, 4) UNROLLED_FOR(w, ITEM_VECTORS) {
                const float4 value = values[key + j * ACROSS][across + w * ACROSS];
                UNROLLED_FOR(i, ITEM_ROWS) sums[i][w] += four[i][j] * value;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLLED_FOR(i, ITEM_ROWS) ((local float *)shared[down + i * DOWN])[across] = totals[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(w, ITEM_VECTORS) {
        const int row = down + i * DOWN;
        const float total = total_of(shared[row][0] + shared[row][1]);
        finish_four(sums[i][w], total, a, batch, head, top + row, 4 * (across + w * ACROSS), FINISH_ARGUMENTS);
    }
}
