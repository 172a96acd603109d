/* Turns an image into rows of bits, for the stages that must see all of it at once. */
#include "kernels/vision/bit_rows.h"
#include "kernels/vision/bit_rows_params.h"
#include "kernels/vision/stage.h"

EXPORT_SIZE(image_bit_row_bytes, bit_rows_params) { return words_in_row(p->width) * sizeof(uint64_t); }

STAGE(pack_bits, bit_rows_params) {
    const size_t width = p->width;
    const uint8_t level = p->level;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *pixels = in_row(t, 0, t.y + y);
        uint64_t *words = out_row(t, y);
        for (size_t x = 0; x <= width; x += WORD_PIXELS) *words++ = bits_above(pixels + x, width - x, level);
    }
}
