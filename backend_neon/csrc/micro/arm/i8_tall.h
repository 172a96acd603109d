/* The int8 tile of five rows by a whole panel, for the dot product.
 *
 * It is in assembly because a shallow layer spends as long on starting and storing a tile as on its products,
 * and there compilers copy sums from register to register. */
#pragma once
#include "micro/arm/i8_tall_steps.h"
#include "micro/i8.h"
#include "vec/requantize.h"

enum { TALL_ROWS = 5 };

/* clang-format off */
#define RUN_TILE(ADD, END) \
    __asm__ volatile(EACH_ROW(LOAD_FOUR, starts) ADD END \
        : [at] "+&r"(at), [end] "+&r"(end), [tap] "+&r"(tap), [weights] "+&r"(weights), [out] "+&r"(out) \
        : [row0] "r"(offsets[0]), [row1] "r"(offsets[1]), [row2] "r"(offsets[2]), [row3] "r"(offsets[3]), \
          [row4] "r"(offsets[4]), [factors] "r"(job.factors), [end_of_taps] "r"(job.tap_offsets + job.taps), \
          [depth] "r"(job.depth), [whole_depth] "r"(job.depth / BYTES * BYTES), \
          [starts] "r"(job.starts), [scales] "r"(job.scales), [shifts] "r"(shifts), \
          [constant] "w"(constant), [stride] "r"(stride), [stride2] "r"(2 * stride), \
          [stride3] "r"(3 * stride), [stride4] "r"(4 * stride), [stride5] "r"(5 * stride) \
        : "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", \
          "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", \
          "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31")
#define RUN_TILE_OF(is_one_run, END) \
    ({ if (is_one_run) RUN_TILE(ADD_VECTORS, END); else RUN_TILE(ADD_TAPS, END); })
/* clang-format on */

typedef enum { AS_SUMS, AS_BYTES, AS_RECTIFIED_BYTES } tile_ending;

/* `is_one_run` says that there is one tap, of whole vectors. */
INLINE void run_tall_tiles(panel_job job, const size_t *offsets, size_t tiles, byte *out, tile_ending ending,
                           bool is_one_run) {
    const size_t stride = job.out_stride_bytes;
    vsum constant = (vsum)vdupq_n_s16((int16_t)job.zero_point), starts[GEMM_NV];
    vf32 shifts[GEMM_NV];
    if (ending == AS_RECTIFIED_BYTES) {
        UNROLLED_FOR(j, GEMM_NV) {
            starts[j] = vsum_load(job.starts + j * LANES) + (vsum)vf32_splat(0x1p23f);
            shifts[j] = vf32_load(job.scales + j * LANES) * -0x1p23f;
        }
        job.starts = (const int32_t *)starts;
        constant = (vsum)whole_float(job.zero_point);
    }
    const factor *first = job.factors + job.tap_offsets[0], *end = first + job.depth;
    const size_t *tap = job.tap_offsets;
    for (const size_t *last = offsets + tiles * TALL_ROWS; offsets != last; offsets += TALL_ROWS) {
        const factor *at = first;
        const weight *weights = job.weights;
        if (!is_one_run) tap = job.tap_offsets;
        if (ending == AS_SUMS) RUN_TILE_OF(is_one_run, END_AS_SUMS);
        if (ending == AS_BYTES) RUN_TILE_OF(is_one_run, END_AS_BYTES);
        if (ending == AS_RECTIFIED_BYTES) RUN_TILE_OF(is_one_run, END_AS_RECTIFIED_BYTES);
    }
}

INLINE void run_tall(const panel_job *job, const size_t *offsets, size_t tiles, byte *out,
                     tile_ending ending) {
    if (job->taps == 1 && job->depth % BYTES == 0)
        run_tall_tiles(*job, offsets, tiles, out, ending, true);
    else
        run_tall_tiles(*job, offsets, tiles, out, ending, false);
}

/* Whether END_AS_RECTIFIED_BYTES is right for sums that move no further than `reach` from their starts. It
 * takes sums below 2^23, and results of 16 bits. A negative sum comes out at half its size, or less. */
INLINE bool are_in_range(const panel_job *job, const vf32 reach[GEMM_NV]) {
    vf32 room = vf32_splat(1);
    UNROLLED_FOR(j, GEMM_NV) {
        const vf32 start = vsum_to_f32(vsum_load(job->starts + j * LANES));
        const vf32 above = start + reach[j], below = reach[j] - start;
        const vf32 scaled = vf32_max(above, below / 2) * vf32_load(job->scales + j * LANES);
        room = vf32_min(room, MAX_SMALL_RESULT - scaled);
        room = vf32_min(room, vf32_min(0x1p23f - 256 - above, 0x1p30f - below));
    }
    return vminvq_f32(room) > 0;
}

/* It first supposes that every weight is as large as can be, and only then looks at them. */
INLINE bool can_rectify(const panel_job *job, size_t rows) {
    if (job->zero_point != INT8_MIN) return false;
    const size_t terms = job->taps * job->depth;
    vf32 reach[GEMM_NV];
    UNROLLED_FOR(j, GEMM_NV) reach[j] = vf32_splat((float)terms * (128 * 128));
    if (are_in_range(job, reach)) return true;
    if (rows < terms) return false; /* Looking would cost more than it can save. */
    uint32x4_t sizes[GEMM_NV] = {0};
    for (const weight *at = job->weights; at < job->weights + terms * GEMM_NR; at += GEMM_NV * BYTES)
        UNROLLED_FOR(j, GEMM_NV)
            sizes[j] = vdotq_u32(sizes[j], (uint8x16_t)vabsq_s8(vdot_load(at + j * BYTES)), vdupq_n_u8(128));
    UNROLLED_FOR(j, GEMM_NV) reach[j] = vcvtq_f32_u32(sizes[j]);
    return are_in_range(job, reach);
}

/* Does the first rows of a job, and returns how many. */
NOINLINE size_t multiply_tall(const panel_job *job, const size_t *offsets, size_t rows, byte *out) {
    size_t tiles = rows / TALL_ROWS;
    if (!tiles || job->cols != GEMM_NR) return 0;
    if (rows % TALL_ROWS == 3) tiles--; /* Two tiles of four rows beat this one and three single rows. */
    if (!job->scales)
        run_tall(job, offsets, tiles, out, AS_SUMS);
    else if (can_rectify(job, rows))
        run_tall(job, offsets, tiles, out, AS_RECTIFIED_BYTES);
    else
        run_tall(job, offsets, tiles, out, AS_BYTES);
    return tiles * TALL_ROWS;
}
