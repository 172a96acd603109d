#pragma once
#include "kernels/attention/heads_params.h"

/* Rotary position embedding: the first `pairs` pairs of a head's features are each turned by an angle. */
typedef struct {
    size_t pairs;       /* With none, nothing is turned and the rest is unused. */
    bool interleaved;   /* A pair is two neighbours, rather than a feature from each half. */
    by_head cos, sin;   /* A row for each position. */
    size_t second_half; /* Where the angles of the pairs' second features start in a row: 0 if they share. */
    /* Optional: the row of each token, which must be below `table_rows`. By default it is its position. */
    integer_list rows;
    size_t rows_batch_stride, table_rows;
} rotation;

/* Each sample's tokens, `x`, turned by `rotation` and written to `y`. They are the queries of `lengths`.
 *
 * `rotate` writes them at the start of y. `append` writes them at their positions in a cache of `room`
 * positions, after as much of `past` as comes before them, and zeroes the rest. If y starts where `past`
 * does, the past stays as it lies. For both, an item of work is a head. */
typedef struct {
    by_head x, y, past;
    size_t heads, size, room;
    sample_lengths lengths;
    rotation rotation;
} tokens_params;

/* Faults unless each sample has from 0 to `limit` keys. An item of work is a sample. */
typedef struct {
    sample_lengths lengths;
    size_t limit;
} check_lengths_params;
