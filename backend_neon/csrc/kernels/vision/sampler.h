/* Samples an image at BLOCK positions at a time. The warps differ only in how they find those. */
#pragma once
#include "kernels/vision/stage.h"
#include "kernels/vision/warp_params.h"

enum { BLOCK = 64, MAX_PIXEL_BYTES = 16 };
enum { BYTE_FRACTION_BITS = 12, FLOAT_FRACTION_BITS = 24 }; /* For blending uint8, and the wider types. */
enum { FARTHEST = 1 << 30, NOWHERE = INT32_MIN, MATRIX_BITS = 32 };

/* What a warp knows of a whole block, which spares the sampler a look at each position. */
typedef enum { NOT_KNOWN, ALL_INSIDE, ALL_CONSTANT } whereabouts;

/* Along x and y: the pixel at or before each position, and the way from there to the next, from 0 to 1. */
typedef struct {
    _Alignas(64) int32_t pixel[2][BLOCK];
    int32_t fraction[2][BLOCK];
    uint32_t offset[BLOCK]; /* Of each pixel in the image, in bytes. */
    /* With NOT_KNOWN, the sampler finds `offset`. ALL_INSIDE comes with that in place of `pixel`. */
    whereabouts known;
} positions;

typedef struct sampler sampler;
struct sampler {
    /* Writes BLOCK pixels. `phase` varies what it prefetches. */
    void (*sample)(const sampler *image, positions *at, uint8_t *out, size_t phase);
    const uint8_t *start;
    size_t stride_bytes, pixel_bytes;
    size_t written_pixels; /* Three channels overshoot the block by 4 bytes. */
    int32_t sides[2];      /* Along x and y. */
    outside_mode outside;
    uint8_t constant[2 * MAX_PIXEL_BYTES]; /* Pixels of the border's value. */
    /* A position is inside if its pixel is below `ends`, and that pixel's offset is at most `last_offset`.
     * Its taps can then be loaded as they lie, in whole words. */
    uint32_t ends[2], last_offset;
};

#define sampler_of ISA(sampler_of)
sampler sampler_of(const warp_params *p, const uint8_t *start, size_t stride_bytes);

INLINE uint32_t offset_of(const sampler *image, uint32_t x, uint32_t y) {
    return y * (uint32_t)image->stride_bytes + x * (uint32_t)image->pixel_bytes;
}

/* A negative pixel counts as a large one. Bitwise, so that it vectorises. */
INLINE uint32_t is_inside(const sampler *image, uint32_t x, uint32_t y) {
    return (x < image->ends[0]) & (y < image->ends[1]) & (offset_of(image, x, y) <= image->last_offset);
}

/* Samples a block of a row that has `remaining` pixels from `out` on. The last block stays inside it. */
INLINE void sample_block(const sampler *image, positions *at, uint8_t *out, size_t remaining, size_t phase) {
    _Alignas(64) uint8_t last[(BLOCK + 1) * MAX_PIXEL_BYTES];
    const bool has_room = remaining >= image->written_pixels;
    image->sample(image, at, has_room ? out : last, phase);
    if (!has_room) memcpy(out, last, min_size(remaining, BLOCK) * image->pixel_bytes);
}
