#pragma once
#include "runtime/api_params.h"

/* Lists the positions of the items of `x` that are not zero. There is one item of work. */
typedef struct {
    operand x;
    operand positions; /* Room for `size` of them, each an int64. */
    operand count;     /* An int64. */
    size_t size, item_bytes;
    uint64_t value_bits; /* An item is zero if none of these is set. A float's sign is not among them. */
} non_zero_params;

/* Turns `count` rising positions in a tensor into indices[axis][count]. There is one item of work. */
typedef struct {
    operand positions, indices;
    operand sizes; /* An int64 for each of the tensor's axes. */
    size_t rank, count;
} unravel_params;
