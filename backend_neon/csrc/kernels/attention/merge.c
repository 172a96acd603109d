/* Joins each query's partial results, under the largest of their maxima, and divides by the whole sum. */
#include "kernels/attention/partials.h"

/* y = factor * y + weight * x. */
INLINE void blend(float *y, float factor, const float *x, float weight, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        const vf32 kept = vf32_load_up_to(y + i, count - i) * factor;
        vf32_store_up_to(y + i, vf32_fma(vf32_load_up_to(x + i, count - i), vf32_splat(weight), kept),
                         count - i);
    }
}

INLINE float exp_of_negative(float x) { return vf32_largest(vf32_exp_of_negative(vf32_splat(x))); }

/* An item of work is one query of one head. */
KERNEL(attention_merge, attention_params) {
    const size_t queries = p->lengths.queries;
    for (size_t item = begin; item < end; item++) {
        const size_t head = item % p->heads, query = item / p->heads % queries,
                     batch = item / p->heads / queries;
        const sample s = sample_at(run, &p->lengths, batch);
        const key_range seen = visible_keys(p, s, query, 1);
        float *y = position_of(run, &p->y, batch, head, query);
        float largest = -FLT_MAX, sum = 0;
        memset(y, 0, p->width * sizeof(float));
        for (size_t key = seen.first; key < seen.end; key = round_up(key + 1, KEY_CHUNK)) {
            const partial *part = partial_of(run, p, batch, key / KEY_CHUNK, query, head);
            const float raised = part->largest > largest ? part->largest : largest;
            const float shrink = exp_of_negative(largest - raised),
                        weight = exp_of_negative(part->largest - raised);
            blend(y, shrink, part->y, weight, p->width);
            sum = sum * shrink + part->sum * weight, largest = raised;
        }
        if (p->zeroes_nans && isnan(sum)) {
            weigh_by_zeros(p, position_of(run, &p->v, batch, head / p->group_heads, 0), s.keys, y, 1);
            continue;
        }
        const float scale = sum == 0 ? unattended_factor(p) : 1.0f / sum;
        for (size_t col = 0; col < p->width; col++) y[col] *= scale;
    }
}
