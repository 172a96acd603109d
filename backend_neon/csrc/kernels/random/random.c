/* Random floats, as keyed hashes of their positions. Each range of work asks the system for a new key, so
 * there is no state for threads or forked processes to share. */
#define _DEFAULT_SOURCE
#include <sys/random.h> /* Where macOS declares getentropy. */
#include <time.h>
#include <unistd.h>

#include "kernels/random/random_params.h"
#include "vec/maths.h"

typedef struct {
    uint32_t words[3];
} key;

static key new_key(void) {
    key k = {{0}};
    if (getentropy(&k, sizeof k) == 0) return k;
    struct timespec now; /* A sandbox may forbid that call. */
    clock_gettime(CLOCK_REALTIME, &now);
    return (key){{(uint32_t)now.tv_nsec, (uint32_t)now.tv_sec, (uint32_t)getpid()}};
}

/* One to one, and each bit of `x` changes about half of the result's. The factors are MurmurHash3's. */
INLINE vu32 scrambled(vu32 x) {
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}

/* From 0 up to 1, in steps of 2^-23: the hash's top bits become the digits of a float from 1 up to 2. */
INLINE vf32 uniform_at(vu32 positions, uint32_t first_key, uint32_t second_key) {
    const vu32 bits = scrambled(scrambled(positions + first_key) ^ second_key);
    return vf32_from_bits(bits >> 9 | 0x3f800000u) - 1.0f;
}

/* The transform of Box and Muller, from two uniform numbers. */
INLINE vf32 normal_of(vf32 a, vf32 b) {
    return vf32_sqrt(-2.0f * vf32_log(1.0f - a)) * vf32_cos(b * 6.28318531f);
}

KERNEL(random_f32, random_params) {
    const key k = new_key();
    const float *chances = address_of(run, p->chances);
    float *y = address_of(run, p->y);
    uint32_t lanes[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    vu32 positions;
    memcpy(&positions, lanes, sizeof positions);
    for (size_t i = begin; i < end; i += LANES, positions += LANES) {
        vf32 x = uniform_at(positions, k.words[0], k.words[1]);
        if (p->kind == DRAW_NORMAL) x = normal_of(x, uniform_at(positions, ~k.words[1], k.words[2]));
        if (p->kind == DRAW_BERNOULLI)
            x = vf32_select(vf32_less(x, vf32_load_up_to(chances + i, end - i)), vf32_splat(1), vf32_zero());
        vf32_store_up_to(y + i, x * p->scale + p->offset, end - i);
    }
}
