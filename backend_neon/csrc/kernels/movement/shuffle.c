/* Any pixels go by shuffles of 16 bytes. Bytes that change their number of channels, and mirrored
 * ones, go by whole vectors. */
#include "kernels/movement/shuffle.h"
#include "vec/shuffles.h"

pixel_shuffle shuffle_of(const pixel_source *source, size_t pixel_bytes) {
    size_t span = 1;
    for (size_t i = 0; i < pixel_bytes; i++) span = max_size(span, (size_t)(source->bytes[i] + 1));
    const size_t apart = (size_t)(source->stride < 0 ? -source->stride : source->stride),
                 spare = PATTERN_BYTES - span;
    pixel_shuffle shuffle = {
        .source = *source,
        .span = span,
        .pixels = min_size(PATTERN_BYTES / pixel_bytes, 1 + spare / apart),
        .min_pixels = max_size(ceil_div(PATTERN_BYTES, pixel_bytes), 1 + ceil_div(spare, apart)),
        .start = source->stride < 0 ? -(ptrdiff_t)spare : 0,
    };
    memset(shuffle.pattern, ZEROED, PATTERN_BYTES);
    for (ptrdiff_t x = 0; x < (ptrdiff_t)shuffle.pixels; x++)
        for (size_t i = 0; i < pixel_bytes; i++)
            if (source->bytes[i] != NO_BYTE)
                shuffle.pattern[x * pixel_bytes + i] =
                    (uint8_t)(x * source->stride + source->bytes[i] - shuffle.start);
    return shuffle;
}

/* Shuffles whose loads all come before their stores, which they could otherwise wait for. */
enum { TOGETHER = 4 };

/* A CPU fetches ahead badly when each row is read backwards. What follows the first pixel read, `in`, is
 * then usually the next row, so this asks for that in order. */
INLINE void prefetch_next_row(const uint8_t *in, size_t done_bytes) {
    __builtin_prefetch((const void *)((uintptr_t)in + done_bytes));
}

/* The `by_` functions do the pixels that they can, and return the first that they left. */
INLINE size_t by_shuffles(const pixel_shuffle *given, const uint8_t *const *rows, size_t inputs,
                          size_t together, uint8_t *out, size_t pixel_bytes, size_t x, size_t count) {
    typedef uint8_t block __attribute__((vector_size(PATTERN_BYTES)));
    /* Copies, which no store through `out` can change. */
    block patterns[MAX_SHUFFLED_INPUTS];
    uintptr_t in[MAX_SHUFFLED_INPUTS];
    ptrdiff_t strides[MAX_SHUFFLED_INPUTS];
    size_t pixels = SIZE_MAX, min_pixels = 0;
    UNROLLED_FOR(i, inputs) {
        memcpy(&patterns[i], given[i].pattern, PATTERN_BYTES);
        in[i] = (uintptr_t)rows[i] + given[i].start, strides[i] = given[i].source.stride;
        pixels = min_size(pixels, given[i].pixels), min_pixels = max_size(min_pixels, given[i].min_pixels);
    }
    for (; x + (together - 1) * pixels + min_pixels <= count; x += together * pixels) {
        if (together > 1 && strides[0] < 0) prefetch_next_row(rows[0], x * (size_t)-strides[0]);
        block merged[TOGETHER] = {{0}}, part;
        UNROLLED_FOR(j, together)
            UNROLLED_FOR(i, inputs) {
                const uint8_t *from = (const uint8_t *)(in[i] + (x + j * pixels) * strides[i]);
                shuffle_16((uint8_t *)&part, from, (const uint8_t *)&patterns[i]);
                merged[j] |= part;
            }
        UNROLLED_FOR(j, together) memcpy(out + (x + j * pixels) * pixel_bytes, &merged[j], PATTERN_BYTES);
    }
    return x;
}

INLINE size_t by_vectors(pixel_source source, const uint8_t *in, size_t from_bytes, uint8_t *out,
                         size_t to_bytes, size_t count) {
    size_t x = 0;
    for (; x + PIXELS <= count; x += PIXELS) {
        vu8 from[4], to[4];
        if (from_bytes == 1)
            from[0] = vu8_load(in + x);
        else
            vu8_load_channels(in + x * from_bytes, from_bytes, from);
        UNROLLED_FOR(i, to_bytes) to[i] = from[from_bytes == 1 ? 0 : source.bytes[i]];
        if (to_bytes == 1)
            vu8_store(out + x, to[0]);
        else
            vu8_store_channels(out + x * to_bytes, to_bytes, to);
    }
    return x;
}

/* Pixels that divide a block of 16 bytes. `in` is the first that is read, and so the last in memory. */
static size_t by_mirrored_vectors(const pixel_shuffle *shuffle, const uint8_t *in, uint8_t *out,
                                  size_t pixel_bytes, size_t count) {
    const size_t bytes = count * pixel_bytes / PIXELS * PIXELS;
    const uint8_t *last = in + pixel_bytes - PIXELS;
    uint8_t pattern[PATTERN_BYTES];
    memcpy(pattern, shuffle->pattern, PATTERN_BYTES);
    for (size_t at = 0; at < bytes; at += PIXELS) {
        prefetch_next_row(in, at);
        vu8_store(out + at, vu8_shuffle(vu8_reverse_blocks(vu8_load(last - at)), pattern));
    }
    return bytes >> __builtin_ctz((unsigned)pixel_bytes);
}

/* Three bytes in and out, as in a mirror or a channel swap of RGB. Constants spare the loop its address sums.
 */
INLINE size_t by_triples(pixel_shuffle shuffle, ptrdiff_t stride, const uint8_t *in, uint8_t *out,
                         size_t count) {
    shuffle.source.stride = stride, shuffle.pixels = PATTERN_BYTES / 3;
    return by_shuffles(&shuffle, &in, 1, TOGETHER, out, 3, 0, count);
}

static size_t by_any_vectors(const pixel_shuffle *shuffle, const uint8_t *in, uint8_t *out,
                             size_t pixel_bytes, size_t count) {
    const ptrdiff_t stride = shuffle->source.stride;
    if (stride == -(ptrdiff_t)pixel_bytes && shuffle->span == pixel_bytes &&
        (pixel_bytes & (pixel_bytes - 1)) == 0 && count * pixel_bytes >= PIXELS)
        return by_mirrored_vectors(shuffle, in, out, pixel_bytes, count);
    if (pixel_bytes == 3 && shuffle->span <= 3) {
        if (stride == 3) return by_triples(*shuffle, 3, in, out, count);
        if (stride == -3) return by_triples(*shuffle, -3, in, out, count);
    }
    if ((ptrdiff_t)shuffle->span > stride) return 0;
    if ((ptrdiff_t)shuffle->span < stride) count--; /* The rest of the last pixel may not exist. */
#define CASE(from, to)                                                                                       \
    if (stride == from && pixel_bytes == to) return by_vectors(shuffle->source, in, from, out, to, count)
    CASE(1, 3);
    CASE(1, 4);
    CASE(3, 1);
    CASE(4, 1);
    CASE(4, 3);
#undef CASE
    return 0;
}

void shuffle_pixels(const pixel_shuffle *shuffles, const uint8_t *const *in, size_t inputs, uint8_t *out,
                    size_t pixel_bytes, size_t count) {
    size_t x = inputs == 1 ? by_any_vectors(shuffles, in[0], out, pixel_bytes, count) : 0;
    if (x == count) return;
    if (inputs == 1) x = by_shuffles(shuffles, in, 1, TOGETHER, out, pixel_bytes, x, count);
    if (inputs == 1) x = by_shuffles(shuffles, in, 1, 1, out, pixel_bytes, x, count);
    if (inputs == 2) x = by_shuffles(shuffles, in, 2, 1, out, pixel_bytes, x, count);
    if (inputs == 3) x = by_shuffles(shuffles, in, 3, 1, out, pixel_bytes, x, count);
    if (inputs == 4) x = by_shuffles(shuffles, in, 4, 1, out, pixel_bytes, x, count);
    for (; x < count; x++)
        for (size_t i = 0; i < inputs; i++) {
            const pixel_source *source = &shuffles[i].source;
            for (size_t k = 0; k < pixel_bytes; k++)
                if (source->bytes[k] != NO_BYTE)
                    out[x * pixel_bytes + k] = in[i][(ptrdiff_t)x * source->stride + source->bytes[k]];
        }
}
