#pragma once
#include "runtime/api_params.h"

/* A tensor of [batch][head][position][item]. Strides count floats, and a broadcast axis has stride 0. */
typedef struct {
    operand data;
    size_t batch_stride, head_stride, stride;
} by_head;

/* A tensor of int32 or int64. */
typedef struct {
    operand data;
    bool is_wide;
} integer_list;

/* How many keys each sample of a batch has, and where its queries stand among them.
 *
 * Without `given` lengths, each has all `keys`, and its first query is at position `past`. With them, its
 * queries are at its last positions. If `gives_last_position`, each number is 1 less than the length, and a
 * sample that is shorter than the queries was padded at its end, so they start at 0. */
typedef struct {
    size_t queries, keys, past;
    integer_list given;
    bool gives_last_position;
} sample_lengths;
