/* Stages that only move pixels and channels: crops, flips, picks, repeats and stacks. */
#include "kernels/movement/shuffle.h"
#include "kernels/vision/channels_params.h"
#include "kernels/vision/stage.h"

INLINE const uint8_t *source_row(const rearrange_params *p, image_tile t, size_t input, size_t y) {
    const size_t row = p->top + (size_t)((ptrdiff_t)(t.y + y) * p->y_step);
    return (const uint8_t *)((uintptr_t)t.in[input] + row * t.in_stride_bytes[input] + p->left_bytes);
}

STAGE(rearrange, rearrange_params) {
    pixel_shuffle shuffles[MAX_SHUFFLED_INPUTS];
    for (size_t i = 0; i < p->input_count; i++) shuffles[i] = shuffle_of(&p->sources[i], p->pixel_bytes);
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in[MAX_SHUFFLED_INPUTS];
        for (size_t i = 0; i < p->input_count; i++) in[i] = source_row(p, t, i, y);
        shuffle_pixels(shuffles, in, p->input_count, out_row(t, y), p->pixel_bytes, t.columns);
    }
}

/* For rows of a vector or more, when the CPU cannot guess where the `next` one is. */
INLINE void copy_and_prefetch(uint8_t *out, const uint8_t *in, size_t bytes, uintptr_t next) {
    vu8_store(out, vu8_load(in));
    for (size_t x = -(uintptr_t)out % PIXELS; x + PIXELS < bytes; x += PIXELS) {
        __builtin_prefetch((const void *)(next + x));
        vu8_store(out + x, vu8_load(in + x));
    }
    vu8_store(out + bytes - PIXELS, vu8_load(in + bytes - PIXELS));
}

/* Where pixels stay as they are, and side by side. */
STAGE(crop, rearrange_params) {
    const size_t bytes = t.columns * p->pixel_bytes;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = source_row(p, t, 0, y);
        if (p->y_step == 1 || bytes < PIXELS)
            memcpy(out_row(t, y), in, bytes);
        else
            copy_and_prefetch(out_row(t, y), in, bytes, (uintptr_t)source_row(p, t, 0, y + 1));
    }
}

INLINE void interleave(image_tile t, size_t channels) {
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            vu8 levels[4];
            UNROLLED_FOR(c, channels) levels[c] = vu8_load((const uint8_t *)in_row(t, c, y) + x);
            vu8_store_channels((uint8_t *)out_row(t, y) + channels * x, channels, levels);
        }
}

/* Three or four planes of bytes as channels. A step is PIXELS pixels. */
STAGE(interleave, channel_count_params) {
    if (p->channels == 3) interleave(t, 3);
    if (p->channels == 4) interleave(t, 4);
}

INLINE void separate(image_tile t, size_t channels) {
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            vu8 levels[4];
            vu8_load_channels((const uint8_t *)in_row(t, 0, y) + channels * x, channels, levels);
            UNROLLED_FOR(c, channels) vu8_store((uint8_t *)nth_out_row(t, c, y) + x, levels[c]);
        }
}

/* The reverse. */
STAGE(separate, channel_count_params) {
    if (p->channels == 3) separate(t, 3);
    if (p->channels == 4) separate(t, 4);
}
