/* Attention that uses no local memory, for Mali and CPUs. A work-item takes one query, and four keys at a step.
 * Neighbouring items read the same keys and values, which the cache then holds. Grid: (queries, batches * heads). */
#include "attention/attention.h"

kernel void attention_direct(ATTENTION_PARAMETERS) {
    const int query = get_global_id(0);
    if (query >= a.queries) return;
    ENTER_HEAD(get_global_id(1));

    float4 own[DEPTH_VECTORS], sums[WIDTH_VECTORS];
    UNROLLED_FOR(d, DEPTH_VECTORS) own[d] = read4(Q, q + query * a.q.row, 4 * d, DEPTH);
    UNROLLED_FOR(w, WIDTH_VECTORS) sums[w] = 0;
    float largest = -INFINITY, total = 0;
    for (int first = 0; first < a.keys; first += 4) {
        float scores[4], weights[4];
        UNROLLED_FOR(j, 4) {
            global const K *key = k + min(first + j, a.keys - 1) * a.k.row;
            float4 products = 0;
            UNROLLED_FOR(d, DEPTH_VECTORS) products += own[d] * read4(K, key, 4 * d, DEPTH);
            scores[j] = score_of(total_of(products), a, query, first + j, MASK_ARGUMENTS);
        }
        const float before = largest;
        largest = fmax(largest, largest_of(vload4(0, scores)));
        const float reference = reference_for(largest), shrink = exp(before - reference);
        const float4 powers = exp(vload4(0, scores) - reference);
        total = total * shrink + total_of(powers);
        vstore4(defined_or_zero(powers), 0, weights);
        UNROLLED_FOR(w, WIDTH_VECTORS) sums[w] *= defined_or_zero(shrink);
        UNROLLED_FOR(j, 4) {
            if (first + j >= a.keys) continue;
            UNROLLED_FOR(w, WIDTH_VECTORS) sums[w] += weights[j] * read4(V, v + (first + j) * a.v.row, 4 * w, WIDTH);
        }
    }
    UNROLLED_FOR(w, WIDTH_VECTORS) finish_four(sums[w], total, a, batch, head, query, 4 * w, FINISH_ARGUMENTS);
}
