/* MaxPool's second output: the index of each window's first largest element, or of its first NaN. */
#include "kernels/conv/pool_indices_params.h"
#include "kernels/window.h"

/* Channel c of this pixel has the index `first + c * plane`. */
INLINE void note_winners(const float *restrict x, const float *restrict largest, int64_t *restrict indices,
                         size_t channels, int64_t first, int64_t plane) {
    for (size_t c = 0; c < channels; c++, first += plane)
        indices[c] = ((x[c] == largest[c]) | (x[c] != x[c])) ? first : indices[c];
}

KERNEL(pool_indices, pool_indices_params) {
    const sliding *w = &p->window;
    const size_t height = w->down.input, width = w->across.input, channels = w->channels;
    int64_t *indices = (int64_t *)address_of(run, p->indices) + begin * w->across.output * channels;
    for (size_t line = begin; line < end; line++) {
        const size_t image = line / w->down.output, row = line % w->down.output;
        const span down = taps_inside(&w->down, row);
        for (size_t col = 0; col < w->across.output; col++, indices += channels) {
            const span across = taps_inside(&w->across, col);
            const float *largest = output_line(w, run, line) + col * w->y_stride;
            for (size_t c = 0; c < channels; c++) indices[c] = -1; /* If the window has only padding. */
            /* Backwards, so that the first of equals wins. */
            for (size_t i = down.end; i-- > down.first;)
                for (size_t k = across.end; k-- > across.first;) {
                    const size_t y = origin_of(&w->down, row) + i * w->down.dilation;
                    const size_t x = origin_of(&w->across, col) + k * w->across.dilation;
                    const size_t at = p->is_column_major ? x * height + y : y * width + x;
                    note_winners(input_pixel(w, run, image, y, x), largest, indices, channels,
                                 image * channels * height * width + at, height * width);
                }
        }
    }
}
