/* Conversions between tensors of any type and the two working types, float32 and int64.
 *
 * Integers wrap. Floats become integers by rounding towards zero; NaN, and anything beyond int64, gives its
 * lowest value. Anything but zero is true. */
#pragma once
#include "kernel.h"
#include "params/typed.h"

enum { STRIP = 256 };

void ISA(load_floats)(item_type type, const void *from, float *to, size_t count);
void ISA(store_floats)(item_type type, const float *from, void *to, size_t count); /* To floats or bool. */
void ISA(load_ints)(item_type type, const void *from, int64_t *to, size_t count);  /* Not from float16. */
void ISA(store_ints)(item_type type, const int64_t *from, void *to, size_t count); /* Not to float16. */
