/* NonZero: first each element's flat position, and from that its index on each axis. */
#include "kernel.h"
#include "kernels/detection/non_zero_params.h"

enum { BLOCK = 64 };

INLINE bool has_any(const uint8_t *block) {
    uint8_t seen = 0;
    for (size_t i = 0; i < BLOCK; i++) seen |= block[i];
    return seen;
}

/* Most masks are sparse, so whole blocks are skipped. Within a block every position is written and only some
 * are kept, as a branch would often be mispredicted. */
static void list_positions(const uint8_t *mask, size_t size, size_t count, int64_t *positions) {
    for (size_t first = 0, listed = 0; first < size && listed < count; first += BLOCK) {
        const size_t end = min_size(first + BLOCK, size);
        if (end - first == BLOCK && !has_any(mask + first)) continue;
        for (size_t i = first; i < end && listed < count; i++) {
            positions[listed] = (int64_t)i;
            listed += mask[i] != 0;
        }
    }
}

/* Turns rising positions into the numbers of their rows, each of `width`, and their columns. */
static void split_positions(int64_t *positions, size_t count, size_t width, int64_t *columns) {
    for (size_t i = 0, row = 0, row_start = 0; i < count; i++) {
        const size_t position = (size_t)positions[i];
        if (position - row_start >= width) row = position / width, row_start = row * width;
        positions[i] = (int64_t)row;
        columns[i] = (int64_t)(position - row_start);
    }
}

KERNEL(non_zero, non_zero_params) {
    (void)begin, (void)end;
    int64_t *indices = address_of(run, p->indices);
    list_positions(address_of(run, p->mask), p->size, p->count, indices);
    for (size_t axis = p->rank - 1; axis > 0; axis--)
        split_positions(indices, p->count, p->sizes[axis], indices + axis * p->count);
}
