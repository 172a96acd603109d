/* Resizes uint16 and float32 images, in floats. `ResizeImage.float_taps`, in core, defines the results.
 *
 * Each row of the result first sums its source rows, which needs no shuffle, and then sums along that line.
 */
#include "kernels/vision/resize_image_params.h"
#include "kernels/vision/stage.h"
#include "vec/shuffles.h"

/* One axis of a resize. */
typedef struct {
    int64_t source, target;
    resize_method method;
} scale;

INLINE scale scale_of(const resize_floats_params *p, size_t axis) {
    return (scale){(int64_t)p->source[axis], (int64_t)p->target[axis], p->method};
}

/* The most source pixels that one result reads. */
INLINE size_t tap_count(scale s) {
    if (s.method != RESIZE_AREA) return s.method == RESIZE_NEAREST ? 1 : 2;
    /* Results start at multiples of the two sizes' greatest common divisor. */
    int64_t divisor = s.source;
    for (int64_t rest = s.target, next; rest; divisor = rest, rest = next) next = divisor % rest;
    return (size_t)((2 * s.target - divisor + s.source - 1) / s.target);
}

/* Where result `index` lies, for bilinear interpolation, in 1 / (2 * target) of a pixel. */
INLINE int64_t centre(scale s, int64_t index) {
    const int64_t position = (2 * index + 1) * s.source - s.target, last = (s.source - 1) * 2 * s.target;
    return position < 0 ? 0 : position > last ? last : position;
}

INLINE int64_t first_tap(scale s, int64_t index) {
    return s.method == RESIZE_BILINEAR ? centre(s, index) / (2 * s.target) : index * s.source / s.target;
}

/* The weight of source pixel `at`, which is no earlier than the first tap of result `index`. */
INLINE float tap_weight(scale s, int64_t index, int64_t at) {
    if (s.method == RESIZE_NEAREST) return 1;
    if (s.method == RESIZE_BILINEAR) {
        const int64_t one = 2 * s.target, offset = centre(s, index) - at * one;
        return (float)((double)(one - (offset < 0 ? -offset : offset)) / (double)one);
    }
    const int64_t start = at * s.target, from = index * s.source;
    const int64_t shared = (start + s.target < from + s.source ? start + s.target : from + s.source) -
                           (start > from ? start : from);
    return shared > 0 ? (float)((double)shared / (double)s.source) : 0;
}

/* The table has a group for each LANES elements of a result's row. Tap k of lane i is the line's element
 * `start + places[i] + k * channels`. */
typedef struct {
    int32_t places[LANES];
    uint32_t start;
    uint32_t last_place; /* The greatest. */
    _Alignas(sizeof(vf32)) float weights[][LANES];
} tap_group;

INLINE size_t group_bytes(size_t taps) { return sizeof(tap_group) + taps * sizeof(float[LANES]); }
INLINE size_t result_elements(const resize_floats_params *p) { return p->target[1] * p->channels; }

EXPORT_SIZE(image_resize_floats_table_bytes, resize_floats_params) {
    return ceil_div(result_elements(p), LANES) * group_bytes(tap_count(scale_of(p, 1)));
}

STAGE(resize_floats_table, resize_floats_params) {
    const scale across = scale_of(p, 1);
    const size_t taps = tap_count(across), count = result_elements(p), channels = p->channels;
    for (size_t done = 0; done < count; done += LANES) {
        tap_group *group = (tap_group *)(t.out[0] + done / LANES * group_bytes(taps));
        size_t least = SIZE_MAX, greatest = 0;
        for (size_t i = 0; i < LANES; i++) {
            const uint32_t element = min_size(done + i, count - 1), x = element / (uint32_t)channels;
            const size_t first = first_tap(across, x), place = first * channels + (element - x * channels);
            for (size_t k = 0; k < taps; k++) group->weights[k][i] = tap_weight(across, x, first + k);
            group->places[i] = (int32_t)place;
            least = min_size(least, place), greatest = max_size(greatest, place);
        }
        for (size_t i = 0; i < LANES; i++) group->places[i] -= (int32_t)least;
        group->start = least, group->last_place = greatest - least;
    }
}

/* The compiler vectorises these. A second row of weight 0 is left out, as it may hold NaN. */
#define DEFINE_ADD_ROWS(T)                                                                                   \
    static void add_rows_##T(float *restrict line, bool is_first, const T *a, const T *b,                    \
                             const float weights[2], size_t count) {                                         \
        const float first = weights[0], second = weights[1];                                                 \
        if (is_first && second == 0)                                                                         \
            for (size_t i = 0; i < count; i++) line[i] = a[i] * first;                                       \
        else if (is_first)                                                                                   \
            for (size_t i = 0; i < count; i++) line[i] = a[i] * first + b[i] * second;                       \
        else if (second == 0)                                                                                \
            for (size_t i = 0; i < count; i++) line[i] += a[i] * first;                                      \
        else                                                                                                 \
            for (size_t i = 0; i < count; i++) line[i] = line[i] + a[i] * first + b[i] * second;             \
    }
DEFINE_ADD_ROWS(uint16_t)
DEFINE_ADD_ROWS(float)

/* Only the last taps of a result can have a weight of 0. */
INLINE void sum_down(const resize_floats_params *p, image_tile t, size_t y, size_t taps, float *line) {
    const scale down = scale_of(p, 0);
    const size_t first = first_tap(down, y), count = p->source[1] * p->channels;
    for (size_t k = 0; k < taps; k += 2) {
        const size_t row = first + k;
        const float weights[2] = {tap_weight(down, y, row), k + 1 < taps ? tap_weight(down, y, row + 1) : 0};
        if (weights[0] == 0) return;
        const void *a = in_row(t, 0, row), *b = in_row(t, 0, row + (weights[1] != 0));
        if (p->item_bytes == 2)
            add_rows_uint16_t(line, k == 0, a, b, weights, count);
        else
            add_rows_float(line, k == 0, a, b, weights, count);
    }
}

INLINE vf32 load_taps(const float *from, const int32_t *places, size_t last_place) {
    if (last_place < LANES) return vf32_pick_near(from, places);
    if (last_place < 2 * LANES) return vf32_pick(from, places);
    float taps[LANES];
    UNROLLED_FOR(i, LANES) taps[i] = from[places[i]];
    return vf32_load(taps);
}

/* When rows grow, reading the table is most of the work, so several lines share each reading. */
enum { MAX_LINES = 4 };

typedef struct {
    const float *in[MAX_LINES];
    float *out[MAX_LINES];
} line_set;

INLINE void sum_group(line_set set, size_t lines, const tap_group *group, size_t last_place, size_t taps,
                      size_t channels, vf32 *sums) {
    UNROLLED_FOR(i, lines)
        sums[i] =
            load_taps(set.in[i] + group->start, group->places, last_place) * vf32_load(group->weights[0]);
    for (size_t k = 1; k < taps; k++) {
        const vf32 weight = vf32_load(group->weights[k]);
        UNROLLED_FOR(i, lines) {
            const vf32 tap = load_taps(set.in[i] + group->start + k * channels, group->places, last_place);
            sums[i] = vf32_select(vf32_equal(weight, vf32_zero()), sums[i], sums[i] + tap * weight);
        }
    }
}

INLINE void sum_across(line_set set, size_t lines, const uint8_t *table, size_t taps, size_t channels,
                       size_t count) {
    for (size_t x = 0; x < count; x += LANES, table += group_bytes(taps)) {
        const tap_group *group = (const tap_group *)table;
        vf32 sums[MAX_LINES];
        if (group->last_place < LANES) /* A constant takes the choice out of the loops. */
            sum_group(set, lines, group, 0, taps, channels, sums);
        else
            sum_group(set, lines, group, group->last_place, taps, channels, sums);
        if (x + LANES <= count)
            UNROLLED_FOR(i, lines) vf32_store(set.out[i] + x, sums[i]);
        else
            UNROLLED_FOR(i, lines) vf32_store_up_to(set.out[i] + x, sums[i], count - x);
    }
}

static void round_to_uint16(const float *sums, uint16_t *restrict out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const int32_t level = (int32_t)(sums[i] + 0.5f);
        out[i] = (uint16_t)(level < UINT16_MAX ? level : UINT16_MAX);
    }
}

/* Scratch holds lines, each with room after it for unused taps and whole vectors, and then rows of sums. */
INLINE size_t line_floats(const resize_floats_params *p) {
    return round_up((p->source[1] + tap_count(scale_of(p, 1))) * p->channels + 2 * LANES, LINE_FLOATS);
}

INLINE size_t scratch_bytes(const resize_floats_params *p, UNUSED size_t columns) {
    return MAX_LINES * (line_floats(p) + result_elements(p)) * sizeof(float);
}
STAGE_SCRATCH(resize_floats, scratch_bytes)

INLINE void resize_rows(const resize_floats_params *p, image_tile t, size_t y, size_t lines, size_t down,
                        size_t across) {
    const size_t count = result_elements(p);
    float *sums = (float *)t.scratch + MAX_LINES * line_floats(p);
    line_set set = {0};
    UNROLLED_FOR(i, lines) {
        float *line = (float *)t.scratch + i * line_floats(p);
        sum_down(p, t, t.y + y + i, down, line);
        set.in[i] = line, set.out[i] = p->item_bytes == 2 ? sums + i * count : out_row(t, y + i);
    }
    sum_across(set, lines, t.in[1], across, p->channels, count);
    if (p->item_bytes == 2)
        UNROLLED_FOR(i, lines) round_to_uint16(set.out[i], out_row(t, y + i), count);
}

/* The inputs are the image and the table. A tile is whole rows. */
STAGE(resize_floats, resize_floats_params) {
    const size_t down = tap_count(scale_of(p, 0)), across = tap_count(scale_of(p, 1));
    const size_t filled = p->source[1] * p->channels, length = line_floats(p);
    for (size_t i = 0; i < MAX_LINES; i++)
        memset((float *)t.scratch + i * length + filled, 0, (length - filled) * sizeof(float));
    size_t y = 0;
    if (across == 2 && p->target[1] > p->source[1])
        for (; y + MAX_LINES <= t.rows; y += MAX_LINES) resize_rows(p, t, y, MAX_LINES, down, 2);
    for (; y < t.rows; y++)
        if (across == 2)
            resize_rows(p, t, y, 1, down, 2);
        else
            resize_rows(p, t, y, 1, down, across);
}
