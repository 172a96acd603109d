/* The samplers, one for each format of pixels. Each gathers a block's taps one by one, and then blends them
 * in vectors. */
#include "kernels/vision/blend_taps.h"

static const uint32_t NOT_INSIDE = UINT32_MAX; /* In place of an offset. */

/* A constant in each sampler, so that the compiler drops what the others need. */
typedef struct {
    size_t item_bytes, channels;
    bool is_nearest;
} format;

INLINE size_t pixel_bytes(format f) { return f.channels * f.item_bytes; }
INLINE size_t padded_bytes(format f) { return (f.channels == 1 ? 1 : 4) * f.item_bytes; }

typedef struct {
    _Alignas(64) uint8_t part[4][BLOCK * MAX_PIXEL_BYTES];
} gathered;

/* Takes the taps of position `i`, from rows that start with its left ones. blend_taps.h gives the layouts. */
INLINE void gather(gathered *taps, size_t i, const uint8_t *upper, const uint8_t *lower, uint8_t *out,
                   format f) {
    const size_t size = padded_bytes(f);
    if (f.is_nearest) {
        memcpy(out + i * pixel_bytes(f), upper, size);
    } else if (size == 1) {
        uint16_t top, bottom;
        memcpy(&top, upper, 2), memcpy(&bottom, lower, 2);
        ((uint32_t *)taps->part[0])[i] = top | (uint32_t)bottom << 16;
    } else if (f.item_bytes == 1) {
        memcpy(taps->part[i % 2] + i / 2 * 8, upper, 8);
        memcpy(taps->part[2 + i % 2] + i / 2 * 8, lower, 8);
    } else if (f.channels == 1) {
        memcpy(taps->part[0] + 2 * size * i, upper, 2 * size);
        memcpy(taps->part[1] + 2 * size * i, lower, 2 * size);
    } else {
        UNROLLED_FOR(k, 4)
            memcpy(taps->part[k] + size * i, (k / 2 ? lower : upper) + k % 2 * pixel_bytes(f), size);
    }
}

INLINE void blend(gathered *taps, const positions *at, uint8_t *out, format f) {
    const uint8_t *const parts[4] = {taps->part[0], taps->part[1], taps->part[2], taps->part[3]};
    if (f.item_bytes == 1 && f.channels == 1) {
        blend_gray_bytes(parts[0], at, out);
    } else if (f.item_bytes == 1) {
        blend_color_bytes(parts, at, out, f.channels);
    } else if (f.channels == 1) {
        blend_gray_floats(parts[0], parts[1], at, out, f.item_bytes);
    } else {
        _Alignas(64) uint8_t padded[BLOCK * MAX_PIXEL_BYTES];
        blend_color_floats(parts, at, f.channels == 4 ? out : padded, f.item_bytes);
        for (size_t i = 0; i < BLOCK && f.channels == 3; i++)
            memcpy(out + i * pixel_bytes(f), padded + i * padded_bytes(f), padded_bytes(f));
    }
}

/* The pixel that stands for position `at`, or -1 for the constant. */
INLINE int32_t repeated(int64_t at, int32_t size, outside_mode mode) {
    if (0 <= at && at < size) return (int32_t)at;
    if (mode == OUTSIDE_CONSTANT) return -1;
    if (mode == OUTSIDE_REPLICATE || size == 1) return at < 0 ? 0 : size - 1;
    const uint32_t period = 2 * size - 2;
    uint32_t distance = (uint32_t)(at < 0 ? -at : at);
    if (distance >= period) distance %= period;
    return (int32_t)(distance < (uint32_t)size ? distance : period - distance);
}

/* Whether a pixel and the next surely have the border's value. Bitwise, so that it vectorises. */
INLINE int is_constant(const sampler *image, int32_t x, int32_t y) {
    const int is_far = (x < -1) | (y < -1) | (x >= image->sides[0]) | (y >= image->sides[1]);
    return (x == NOWHERE) | (y == NOWHERE) | (is_far & (image->outside == OUTSIDE_CONSTANT));
}

INLINE void gather_at_edge(gathered *taps, size_t i, const sampler *image, int32_t x, int32_t y, uint8_t *out,
                           format f) {
    const size_t side = f.is_nearest ? 1 : 2;
    uint8_t patch[2][2 * MAX_PIXEL_BYTES] = {0};
    UNROLLED_FOR(k, side * side) {
        const int32_t row = repeated((int64_t)y + (int64_t)(k / 2), image->sides[1], image->outside);
        const int32_t column = repeated((int64_t)x + (int64_t)(k % 2), image->sides[0], image->outside);
        const uint8_t *tap = row < 0 || column < 0
                                 ? image->constant
                                 : image->start + row * image->stride_bytes + column * pixel_bytes(f);
        memcpy(patch[k / 2] + k % 2 * pixel_bytes(f), tap, pixel_bytes(f));
    }
    gather(taps, i, patch[0], patch[1], out, f);
}

/* Gives each position's offset in the image, or NOT_INSIDE. Returns whether all are inside. */
INLINE bool find_offsets(const sampler *image, positions *restrict at) {
    uint32_t any_outside = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        const uint32_t x = at->pixel[0][i], y = at->pixel[1][i];
        const uint32_t outside = is_inside(image, x, y) - 1;
        at->offset[i] = offset_of(image, x, y) | outside;
        any_outside |= outside;
    }
    return !any_outside;
}

/* For a replicated border: moves each position to the nearest one inside, which gives the same result. */
INLINE void move_inside(const sampler *image, positions *at, format f) {
    const int32_t one = 1 << (f.item_bytes == 1 ? BYTE_FRACTION_BITS : FLOAT_FRACTION_BITS);
    UNROLLED_FOR(axis, 2) {
        const int32_t last = image->sides[axis] - (f.is_nearest ? 1 : 2);
        for (size_t i = 0; i < BLOCK; i++) {
            const int32_t pixel = at->pixel[axis][i], fraction = at->fraction[axis][i];
            at->fraction[axis][i] = pixel < 0 ? 0 : pixel > last ? one : fraction;
            at->pixel[axis][i] = pixel == NOWHERE ? pixel : pixel < 0 ? 0 : pixel > last ? last : pixel;
        }
    }
}

INLINE bool is_all_constant(const sampler *image, const positions *at) {
    int all = 1;
    for (size_t i = 0; i < BLOCK; i++) all &= is_constant(image, at->pixel[0][i], at->pixel[1][i]);
    return all;
}

INLINE void fill_with_constant(const sampler *image, uint8_t *out, format f) {
    for (size_t i = 0; i < BLOCK * pixel_bytes(f); i += 16) memcpy(out + i, image->constant, 16);
}

INLINE void gather_inside(gathered *taps, const sampler *image, const uint32_t *offsets, size_t phase,
                          uint8_t *out, format f) {
    /* The hardware cannot predict this path, so each block fetches some of what lies after it. */
    const uintptr_t ahead = (uintptr_t)image->start + offsets[BLOCK - 1] - offsets[0];
    const size_t spacing = pixel_bytes(f) == 1 ? 16 : 8;
    UNROLLED_FOR(i, BLOCK / spacing)
        __builtin_prefetch((void *)(ahead + offsets[i * spacing + phase % spacing]), 0, 2);

    const uint8_t *upper = image->start, *lower = f.is_nearest ? upper : upper + image->stride_bytes;
    __asm__("" : "+r"(lower)); /* Or GCC adds the stride for each pixel. */
    UNROLLED_FOR(pair, BLOCK / 2) {
        /* Loads are the limit, so one takes two offsets. `volatile` keeps it from being a vector's lane. */
        const uint64_t two = *(const volatile uint64_t *)(offsets + 2 * pair);
        gather(taps, 2 * pair, upper + (uint32_t)two, lower + (uint32_t)two, out, f);
        gather(taps, 2 * pair + 1, upper + (two >> 32), lower + (two >> 32), out, f);
    }
}

INLINE void sample(const sampler *image, positions *at, uint8_t *out, size_t phase, format f) {
    const uint32_t *offsets = at->offset;
    gathered taps;
    const size_t stride = image->stride_bytes;
    bool all_inside = at->known == ALL_INSIDE || (at->known == NOT_KNOWN && find_offsets(image, at));
    /* A blend of floats with a weight of 1 is not exact. */
    if (!all_inside && image->outside == OUTSIDE_REPLICATE && (f.is_nearest || f.item_bytes < 4)) {
        move_inside(image, at, f);
        all_inside = find_offsets(image, at);
    }
    if (all_inside) {
        gather_inside(&taps, image, offsets, phase, out, f);
    } else if (at->known == ALL_CONSTANT || is_all_constant(image, at)) {
        fill_with_constant(image, out, f);
        return;
    } else {
        for (size_t i = 0; i < BLOCK; i++) {
            const int32_t x = at->pixel[0][i], y = at->pixel[1][i];
            if (offsets[i] != NOT_INSIDE)
                gather(&taps, i, image->start + offsets[i],
                       image->start + offsets[i] + !f.is_nearest * stride, out, f);
            else if (is_constant(image, x, y))
                gather(&taps, i, image->constant, image->constant, out, f);
            else
                gather_at_edge(&taps, i, image, x, y, out, f);
        }
    }
    if (!f.is_nearest) blend(&taps, at, out, f);
}

#define EACH_FORMAT(X) X(1, 1) X(1, 3) X(1, 4) X(2, 1) X(2, 3) X(2, 4) X(4, 1) X(4, 3) X(4, 4)

#define DEFINE_SAMPLERS(bytes, channels)                                                                     \
    static void bilinear_##bytes##_##channels(const sampler *image, positions *at, uint8_t *out,             \
                                              size_t phase) {                                                \
        sample(image, at, out, phase, (format){bytes, channels, false});                                     \
    }                                                                                                        \
    static void nearest_##bytes##_##channels(const sampler *image, positions *at, uint8_t *out,              \
                                             size_t phase) {                                                 \
        sample(image, at, out, phase, (format){bytes, channels, true});                                      \
    }
EACH_FORMAT(DEFINE_SAMPLERS)

sampler sampler_of(const warp_params *p, const uint8_t *start, size_t stride_bytes) {
    const format f = {p->item_bytes, p->channels, p->is_nearest};
    sampler image = {.start = start,
                     .stride_bytes = stride_bytes,
                     .pixel_bytes = pixel_bytes(f),
                     .written_pixels = BLOCK + (f.channels == 3 ? 2 : 0),
                     .sides = {p->width, p->height},
                     .outside = p->outside};
#define CHOOSE(bytes, count)                                                                                 \
    if (f.item_bytes == bytes && f.channels == count)                                                        \
        image.sample = f.is_nearest ? nearest_##bytes##_##count : bilinear_##bytes##_##count;
    EACH_FORMAT(CHOOSE)
    for (size_t i = 0; i < sizeof image.constant; i++) image.constant[i] = p->constant[i % CONSTANT_BYTES];

    /* Words are wider than three channels, so at the image's very end they would reach past it. */
    const int32_t side = f.is_nearest ? 1 : 2;
    const int64_t last_offset = (int64_t)(p->height - side) * (int64_t)stride_bytes +
                                (int64_t)(p->width * pixel_bytes(f)) - (int64_t)(side * padded_bytes(f));
    if (last_offset < 0) return image;
    image.last_offset = last_offset < NOT_INSIDE ? (uint32_t)last_offset : NOT_INSIDE - 1;
    image.ends[0] = p->width - side + 1;
    /* The offsets of later rows would not fit 32 bits. */
    image.ends[1] = min_size(p->height - side + 1, UINT32_MAX / max_size(stride_bytes, 1));
    return image;
}
