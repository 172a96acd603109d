/* Copies the part of an image that some windows cover, with its padding, so that kernels meet no edges. */
#pragma once
#include "kernels/window.h"
#include "vec/bytes.h"

/* These two count elements, which are bytes or else 16 bits `wide`. They may write a vector too far. */
INLINE void fill_elements(void *to, size_t at, size_t count, int32_t value, bool wide) {
    if (wide)
        for (size_t i = 0; i < count; i++) ((int16_t *)to)[at + i] = (int16_t)value;
    else
        for (size_t i = 0; i < count; i += BYTES) vbytes_store((byte *)to + at + i, vbytes_splat(value));
}

INLINE void copy_elements(void *to, size_t at, const byte *from, size_t count, int32_t flip, bool wide) {
    if (wide) {
        int16_t *restrict elements = (int16_t *)to + at;
        for (size_t i = 0; i < count; i++) elements[i] = (byte)(from[i] ^ flip);
        return;
    }
    const vbytes flips = vbytes_splat(flip);
    size_t i = 0;
    for (; i + BYTES <= count; i += BYTES) vbytes_store((byte *)to + at + i, vbytes_load(from + i) ^ flips);
    if (i < count) vbytes_store((byte *)to + at + i, vbytes_load_up_to(from + i, count - i) ^ flips);
}

/* Stages what `rows` output rows from `first_row` read, as native elements. `to` needs a vector to spare. */
INLINE void stage(const byte_images *x, const byte *image, size_t first_row, size_t rows, int32_t padding,
                  bool wide, void *to) {
    const size_t source_row = x->across.input * x->channels;
    const size_t row = inputs_for(&x->across, x->across.output) * x->channels;
    const size_t left = min_size(x->across.before * x->channels, row),
                 kept = min_size(source_row, row - left);
    const size_t count = inputs_for(&x->down, rows), height = x->down.input;
    const size_t top = first_row * x->down.stride - x->down.before; /* Wraps around above the image. */
    const int32_t flip = x->format.flip;
    if (left == 0 && row == source_row && top < height && top + count <= height) {
        copy_elements(to, 0, image + top * row, count * row, flip, wide);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (top + i >= height) {
            fill_elements(to, i * row, row, padding, wide);
            continue;
        }
        fill_elements(to, i * row, left, padding, wide);
        copy_elements(to, i * row + left, image + (top + i) * source_row, kept, flip, wide);
        fill_elements(to, i * row + left + kept, row - left - kept, padding, wide);
    }
}
