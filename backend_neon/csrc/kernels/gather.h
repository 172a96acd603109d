/* Copies the part of an image that some windows cover, with its padding, so that kernels meet no edges. */
#pragma once
#include "kernels/window.h"

/* Both write from pixel `at` of the copy on. `from` counts the image's pixels. `state` is the caller's. */
typedef void pad_function(const void *state, size_t at, size_t pixels);
typedef void copy_function(const void *state, size_t at, size_t from, size_t pixels);

/* Gathers what some lines of output read. It writes in order, so `pad` and `copy` may write too far. */
INLINE void gather_lines(const window_axis *down, const window_axis *across, span outputs, const void *state,
                         pad_function *pad, copy_function *copy) {
    const size_t height = inputs_for(down, outputs.end - outputs.first),
                 width = inputs_for(across, across->output);
    const ptrdiff_t top = origin_of(down, outputs.first), left = -across->before;
    const span rows = inside(top, height, 1, down->input), cols = inside(left, width, 1, across->input);
    /* Without padding at the sides, as in one dimension, the lines are one run of pixels. */
    const size_t lines = left == 0 && width == across->input ? rows.end - rows.first : 1;
    const size_t pixels = lines * (cols.end - cols.first);
    size_t done = 0;
    for (size_t y = rows.first; pixels && y < rows.end; y += lines) {
        const size_t at = y * width + cols.first;
        pad(state, done, at - done);
        copy(state, at, (top + y) * across->input + left + cols.first, pixels);
        done = at + pixels;
    }
    pad(state, done, height * width - done);
}
