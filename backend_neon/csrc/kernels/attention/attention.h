/* What the two ways of computing attention share: by blocks of queries, and by rows. */
#pragma once
#include "kernels/attention/attention_params.h"
#include "kernels/attention/heads.h"
#include "kernels/reduce/softmax.h"

typedef struct {
    size_t first, end;
} key_range;

INLINE size_t clamp_position(ptrdiff_t position, size_t limit) {
    return position < 0 ? 0 : min_size((size_t)position, limit);
}

/* The keys that any of `count` queries from `query` on may see. */
INLINE key_range visible_keys(const attention_params *p, sample s, size_t query, size_t count) {
    const ptrdiff_t position = s.start + (ptrdiff_t)query;
    return (key_range){clamp_position(position - p->behind, s.keys),
                       clamp_position(position + (ptrdiff_t)count + p->ahead, s.keys)};
}

/* Applies the soft cap to whole vectors of scores. */
INLINE void cap_scores(const attention_params *p, float *scores, size_t count) {
    if (!p->softcap) return;
    const float cap = p->softcap, inverse = 1.0f / cap;
    for (size_t i = 0; i < count; i += LANES)
        vf32_store(scores + i, vf32_tanh(vf32_load(scores + i) * inverse) * cap);
}

INLINE vf32 masked(vf32 scores, vf32 numbers, bool replaces) {
    if (replaces) return vf32_select(vf32_equal(numbers, vf32_zero()), scores, numbers);
    return scores + numbers;
}

/* What multiplies the results of a query whose exponentials are all 0. */
INLINE float unattended_factor(const attention_params *p) {
    return p->zeroes_unattended || !p->lengths.keys ? 0 : NAN;
}

/* The results of weights that are all 0, `y_stride` apart: a value that is not finite still makes NaN. */
INLINE void weigh_by_zeros(const attention_params *p, const float *v, size_t keys, float *y,
                           size_t y_stride) {
    for (size_t col = 0; col < p->width; col++) {
        float total = 0;
        for (size_t key = 0; key < keys; key++) total += 0 * v[key * p->v.stride + col];
        y[col * y_stride] = total;
    }
}
