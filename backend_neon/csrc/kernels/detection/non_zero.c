/* NonZero: first the flat positions, and then, once their number is known, an index on each axis. */
#include "kernel.h"
#include "kernels/detection/non_zero_params.h"

enum { BLOCK = 64 };

/* Most masks are sparse, so a block is first tested whole, which the compiler does in vectors. Within a
 * block every position is written and only some are kept, as a branch would often be mispredicted. */
#define DEFINE_LIST(type)                                                                                    \
    static size_t list_##type(const type *x, size_t size, type value_bits, int64_t *positions) {             \
        size_t count = 0;                                                                                    \
        for (size_t first = 0; first < size; first += BLOCK) {                                               \
            const size_t end = min_size(first + BLOCK, size);                                                \
            if (end - first == BLOCK) {                                                                      \
                type seen = 0;                                                                               \
                for (size_t i = 0; i < BLOCK; i++) seen |= x[first + i];                                     \
                if (!(seen & value_bits)) continue;                                                          \
            }                                                                                                \
            for (size_t i = first; i < end; i++) {                                                           \
                positions[count] = (int64_t)i;                                                               \
                count += (x[i] & value_bits) != 0;                                                           \
            }                                                                                                \
        }                                                                                                    \
        return count;                                                                                        \
    }

DEFINE_LIST(uint8_t)
DEFINE_LIST(uint16_t)
DEFINE_LIST(uint32_t)
DEFINE_LIST(uint64_t)

KERNEL(non_zero, non_zero_params) {
    (void)begin, (void)end;
    const void *x = address_of(run, p->x);
    int64_t *positions = address_of(run, p->positions), *count = address_of(run, p->count);
    if (p->item_bytes == 1) *count = (int64_t)list_uint8_t(x, p->size, (uint8_t)p->value_bits, positions);
    if (p->item_bytes == 2) *count = (int64_t)list_uint16_t(x, p->size, (uint16_t)p->value_bits, positions);
    if (p->item_bytes == 4) *count = (int64_t)list_uint32_t(x, p->size, (uint32_t)p->value_bits, positions);
    if (p->item_bytes == 8) *count = (int64_t)list_uint64_t(x, p->size, p->value_bits, positions);
}

KERNEL(unravel, unravel_params) {
    (void)begin, (void)end;
    const int64_t *sizes = address_of(run, p->sizes), *positions = address_of(run, p->positions);
    int64_t *indices = address_of(run, p->indices);
    const size_t count = p->count;
    /* From the last axis on, each splits a position into its own index and a position among the rows. */
    for (size_t axis = p->rank - 1; axis > 0; axis--, positions = indices) {
        const size_t size = (size_t)sizes[axis];
        size_t row = 0, row_start = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t position = (size_t)positions[i];
            if (position - row_start >= size) row = position / size, row_start = row * size;
            indices[axis * count + i] = (int64_t)(position - row_start);
            indices[i] = (int64_t)row;
        }
    }
}
