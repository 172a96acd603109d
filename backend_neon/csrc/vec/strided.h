/* Addresses vectors that lie a stride apart, in the way that suits the instruction set.
 *
 * x86 has few integer registers, so it steps one pointer. On Arm, an in-order core would wait for each of
 * those additions, so the multiples of the stride stay in registers, and the loads are independent. Such a
 * core also waits for a load that is used at once, so LOADS_AHEAD asks kernels to load several vectors first.
 *
 * `walk_next` gives the addresses of items 0, 1, 2 and so on, which must be asked for in that order
 * unless LOADS_AHEAD. */
#pragma once
#include "vec/vec.h"

/* Hides a number from the compiler, which then keeps it in a register rather than derive it again. */
INLINE uintptr_t opaque(uintptr_t number) {
    __asm__("" : "+r"(number));
    return number;
}

/* The same, and the number is computed no later than here. */
INLINE uintptr_t opaque_here(uintptr_t number) {
    __asm__ volatile("" : "+r"(number));
    return number;
}

#if defined(ISA_NEON)
enum { LOADS_AHEAD = true, STRIDE_MULTIPLES = 5, MAX_WALK_BASES = 4 };

typedef struct {
    size_t bytes[STRIDE_MULTIPLES + 1];
} strides;

typedef struct {
    uintptr_t base[MAX_WALK_BASES];
} walk;

INLINE strides strides_of(size_t stride_bytes) {
    strides apart = {0};
    UNROLLED_FOR(n, STRIDE_MULTIPLES) apart.bytes[n + 1] = opaque((n + 1) * stride_bytes);
    return apart;
}

INLINE walk walk_from(const void *first, const strides *apart) {
    walk items = {{(uintptr_t)first}};
    UNROLLED_FOR(n, MAX_WALK_BASES - 1)
        items.base[n + 1] = opaque(items.base[n] + apart->bytes[STRIDE_MULTIPLES]);
    return items;
}

INLINE const void *walk_next(walk *items, const strides *apart, size_t item) {
    return (const void *)(items->base[item / STRIDE_MULTIPLES] + apart->bytes[item % STRIDE_MULTIPLES]);
}

INLINE void move_walk(walk *items, size_t bytes) {
    UNROLLED_FOR(n, MAX_WALK_BASES) items->base[n] = opaque_here(items->base[n] + bytes);
}

/* A load that stays where it is written. */
INLINE vf32 vf32_load_ahead(const void *from) { return vf32_load_here(from); }
#else
enum { LOADS_AHEAD = false };

typedef struct {
    size_t bytes;
} strides;

typedef struct {
    uintptr_t next;
} walk;

INLINE strides strides_of(size_t stride_bytes) { return (strides){stride_bytes}; }
INLINE walk walk_from(const void *first, UNUSED const strides *apart) { return (walk){(uintptr_t)first}; }

INLINE const void *walk_next(walk *items, const strides *apart, UNUSED size_t item) {
    const uintptr_t at = items->next;
    items->next = opaque(at + apart->bytes);
    return (const void *)at;
}

INLINE void move_walk(walk *items, size_t bytes) { items->next += bytes; }
INLINE vf32 vf32_load_ahead(const void *from) { return vf32_load(from); }
#endif
