/* Conversions between tensors of any type and the two working types, float32 and int64.
 *
 * Integers wrap. Floats become integers by rounding towards zero; NaN, and anything beyond int64, gives its
 * lowest value. Anything but zero is true. */
#pragma once
#include "kernel.h"
#include "kernels/elementwise/typed_params.h"

#define load_floats ISA(load_floats)
void load_floats(item_type type, const void *from, float *to, size_t count);
#define store_floats ISA(store_floats)
void store_floats(item_type type, const float *from, void *to, size_t count); /* To floats or bool. */
#define load_ints ISA(load_ints)
void load_ints(item_type type, const void *from, int64_t *to, size_t count); /* Not from float16. */
#define store_ints ISA(store_ints)
void store_ints(item_type type, const int64_t *from, void *to, size_t count); /* Not to float16. */
