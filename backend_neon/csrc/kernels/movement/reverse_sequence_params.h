#pragma once
#include "runtime/api_params.h"

/* Reverses the start of each sequence. An item of work is a sequence, and a slice is one step of it. */
typedef struct {
    operand x, lengths, y;
    bool has_wide_lengths;
    size_t steps, slice_bytes;
    size_t step_stride, sequence_stride; /* In slices. */
} reverse_sequence_params;
