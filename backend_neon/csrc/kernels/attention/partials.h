/* The results that by_rows.c leaves in scratch for each chunk of keys, and that merge.c joins. */
#pragma once
#include "kernels/attention/attention.h"

enum { KEY_CHUNK = 128 };

/* One query's result over one chunk, before it is divided by the sum. */
typedef struct {
    float largest, sum;
    float y[];
} partial;

INLINE size_t partial_bytes(const attention_params *p) { return sizeof(partial) + p->width * sizeof(float); }
INLINE size_t chunks_of(const attention_params *p) { return ceil_div(p->lengths.keys, KEY_CHUNK); }

INLINE partial *partial_of(const context *run, const attention_params *p, size_t batch, size_t chunk,
                           size_t query, size_t head) {
    const size_t index = ((batch * chunks_of(p) + chunk) * p->lengths.queries + query) * p->heads + head;
    return (partial *)((char *)address_of(run, p->partials) + index * partial_bytes(p));
}
