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

/* Where pixels stay as they are, and side by side. */
STAGE(crop, rearrange_params) {
    for (size_t y = 0; y < t.rows; y++)
        memcpy(out_row(t, y), source_row(p, t, 0, y), t.columns * p->pixel_bytes);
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
