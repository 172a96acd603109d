/* What comes before attention in a decoder: rotating the new tokens, and appending them to the cache. */
#include "kernels/attention/cache_params.h"
#include "kernels/attention/heads.h"
#include "vec/vec.h"

KERNEL(check_lengths, check_lengths_params) {
    const int64_t extra = p->lengths.gives_last_position;
    for (size_t batch = begin; batch < end; batch++) {
        const int64_t given = integer_at(run, &p->lengths.given, batch), highest = (int64_t)p->limit - extra;
        if (given < -extra || given > highest) report_bad_index(run, given, highest);
    }
}

INLINE void turn_halves(const rotation *r, const float *cos, const float *sin, const float *x, float *y) {
    const size_t pairs = r->pairs;
    for (size_t i = 0; i < pairs; i += LANES) {
        const size_t left = pairs - i, j = r->second_half + i;
        const vf32 first = vf32_load_up_to(x + i, left), second = vf32_load_up_to(x + pairs + i, left);
        const vf32 new_first =
            first * vf32_load_up_to(cos + i, left) - second * vf32_load_up_to(sin + i, left);
        const vf32 new_second =
            second * vf32_load_up_to(cos + j, left) + first * vf32_load_up_to(sin + j, left);
        vf32_store_up_to(y + i, new_first, left);
        vf32_store_up_to(y + pairs + i, new_second, left);
    }
}

INLINE void turn_neighbours(size_t pairs, const float *cos, const float *sin, const float *x,
                            float *restrict y) {
    for (size_t i = 0; i < pairs; i++) {
        y[2 * i] = x[2 * i] * cos[i] - x[2 * i + 1] * sin[i];
        y[2 * i + 1] = x[2 * i + 1] * cos[i] + x[2 * i] * sin[i];
    }
}

/* Writes one head's tokens from `y` on. The first of them is at position `start`. */
static void write_tokens(const context *run, const tokens_params *p, size_t batch, size_t head, size_t start,
                         float *y) {
    const rotation *r = &p->rotation;
    const size_t turned = 2 * r->pairs;
    const float *x = position_of(run, &p->x, batch, head, 0);
    for (size_t token = 0; token < p->lengths.queries; token++, x += p->x.stride, y += p->y.stride) {
        if (turned < p->size) memcpy(y + turned, x + turned, (p->size - turned) * sizeof(float));
        if (!turned) continue;
        size_t row = start + token;
        if (is_present(run, &r->rows)) {
            const int64_t given = integer_at(run, &r->rows, batch * r->rows_batch_stride + token);
            if ((uint64_t)given >= r->table_rows) {
                report_bad_index(run, given, (int64_t)r->table_rows - 1);
                return;
            }
            row = (size_t)given;
        }
        const float *cos = position_of(run, &r->cos, batch, head, row);
        const float *sin = position_of(run, &r->sin, batch, head, row);
        if (r->interleaved)
            turn_neighbours(r->pairs, cos, sin, x, y);
        else
            turn_halves(r, cos, sin, x, y);
    }
}

KERNEL(rotate, tokens_params) {
    for (size_t item = begin; item < end; item++) {
        const size_t batch = item / p->heads, head = item % p->heads;
        const size_t start = (size_t)sample_at(run, &p->lengths, batch).start;
        write_tokens(run, p, batch, head, start, position_of(run, &p->y, batch, head, 0));
    }
}

/* The positions of a head of `past` and of y lie densely. */
KERNEL(append, tokens_params) {
    const size_t position_bytes = p->size * sizeof(float);
    for (size_t item = begin; item < end; item++) {
        const size_t batch = item / p->heads, head = item % p->heads;
        const size_t start = (size_t)sample_at(run, &p->lengths, batch).start;
        const float *past = position_of(run, &p->past, batch, head, 0);
        float *y = position_of(run, &p->y, batch, head, 0);
        size_t filled = start + p->lengths.queries;
        if (past == y)
            filled = max_size(filled, p->lengths.past);
        else if (start)
            memcpy(y, past, start * position_bytes);
        write_tokens(run, p, batch, head, start, y + start * p->size);
        memset(y + filled * p->size, 0, (p->room - filled) * position_bytes);
    }
}
