/* gather.h for bytes, which become native, and 16 bits `wide` if asked. The copy needs a vector to spare. */
#pragma once
#include "kernels/gather.h"
#include "vec/bytes.h"

typedef struct {
    const byte *image;
    void *to;
    size_t channels;
    int32_t flip, padding;
    bool wide;
} byte_copy;

static inline void pad_bytes(const void *state, size_t at, size_t pixels) {
    const byte_copy c = *(const byte_copy *)state;
    const size_t first = at * c.channels, end = first + pixels * c.channels;
    if (c.wide)
        for (size_t i = first; i < end; i++) ((int16_t *)c.to)[i] = (int16_t)c.padding;
    else
        for (size_t i = first; i < end; i += BYTES) vbytes_store((byte *)c.to + i, vbytes_splat(c.padding));
}

static inline void copy_bytes(const void *state, size_t at, size_t pixel, size_t pixels) {
    const byte_copy c = *(const byte_copy *)state;
    const byte *from = c.image + pixel * c.channels;
    const size_t count = pixels * c.channels;
    if (c.wide) {
        int16_t *restrict to = (int16_t *)c.to + at * c.channels;
        for (size_t i = 0; i < count; i++) to[i] = (byte)(from[i] ^ c.flip);
        return;
    }
    byte *to = (byte *)c.to + at * c.channels;
    const vbytes flips = vbytes_splat(c.flip);
    size_t i = 0;
    for (; i + BYTES <= count; i += BYTES) vbytes_store(to + i, vbytes_load(from + i) ^ flips);
    if (i < count) vbytes_store(to + i, vbytes_load_up_to(from + i, count - i) ^ flips);
}
