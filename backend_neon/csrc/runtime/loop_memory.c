/* The loop driver's memory: lists of allocations, which count against the run's budget. */
#include <stdlib.h>

#include "runtime/loop.h"

enum { ALIGNMENT_BYTES = 64 };

struct allocation {
    allocation *next;
    size_t counted_bytes;
};

void *loop_allocate(loop_driver *driver, allocation **owner, size_t size_bytes, size_t counted_bytes) {
    if (counted_bytes > driver->spare_bytes) return NULL;
    /* Aligned by hand, as `aligned_alloc` takes longer than a small turn. */
    allocation *made = malloc(sizeof *made + ALIGNMENT_BYTES + size_bytes);
    if (!made) return NULL;
    *made = (allocation){*owner, counted_bytes};
    *owner = made;
    driver->spare_bytes -= counted_bytes;
    char *start = (char *)(made + 1);
    return start + -(uintptr_t)start % ALIGNMENT_BYTES;
}

void loop_release(loop_driver *driver, allocation *memory) {
    for (const allocation *each = memory; each; each = each->next) driver->spare_bytes += each->counted_bytes;
    lw_release(memory);
}

void loop_hand_over(allocation *memory, allocation **owner) {
    allocation **end = &memory;
    while (*end) end = &(*end)->next;
    *end = *owner;
    *owner = memory;
}

void lw_release(allocation *memory) {
    while (memory) {
        allocation *next = memory->next;
        free(memory);
        memory = next;
    }
}
