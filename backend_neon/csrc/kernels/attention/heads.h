/* Finds the positions of a `by_head` tensor, and of each sample's queries. */
#pragma once
#include "kernel.h"
#include "kernels/attention/heads_params.h"

INLINE float *position_of(const context *run, const by_head *x, size_t batch, size_t head, size_t position) {
    return (float *)address_of(run, x->data) + batch * x->batch_stride + head * x->head_stride +
           position * x->stride;
}

INLINE bool is_present(const context *run, const integer_list *list) { return address_of(run, list->data); }

INLINE int64_t integer_at(const context *run, const integer_list *list, size_t index) {
    const void *data = address_of(run, list->data);
    return list->is_wide ? ((const int64_t *)data)[index] : ((const int32_t *)data)[index];
}

typedef struct {
    size_t keys;
    ptrdiff_t start; /* The position of the first query. It is negative if there are fewer keys. */
} sample;

/* An earlier step, `check_lengths`, has refused any length that is out of range. */
INLINE sample sample_at(const context *run, const sample_lengths *lengths, size_t batch) {
    if (!is_present(run, &lengths->given)) return (sample){lengths->keys, (ptrdiff_t)lengths->past};
    const int64_t length = integer_at(run, &lengths->given, batch) + lengths->gives_last_position;
    const ptrdiff_t start = length - (ptrdiff_t)lengths->queries;
    return (sample){min_size((size_t)length, lengths->keys),
                    start < 0 && lengths->gives_last_position ? 0 : start};
}
