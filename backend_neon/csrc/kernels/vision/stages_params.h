/* The parameters of each stage of an image pipeline. */
#pragma once
#include "runtime/api_params.h"

typedef enum { PIXEL_UINT8, PIXEL_INT8, PIXEL_UINT16, PIXEL_INT16, PIXEL_INT32, PIXEL_FLOAT32 } pixel_type;

/* Two taps of a filter, with their weights packed as `sum16_add_pair` or `sum32_add_pair` takes them. */
typedef struct {
    uint32_t row[2], column[2];
    int32_t weights;
} tap_pair;

typedef struct {
    const tap_pair *pairs;
    size_t count;
    int32_t start; /* Of the sum. */
} filter_pass;

/* sum / divisor is the upper half of sum * multiplier, or the sum itself if that is 0, shifted right. */
typedef struct {
    uint32_t multiplier, shift;
    bool is_signed;
    pixel_type type;
} filter_finish;

typedef struct {
    filter_pass first;  /* On pixels. For a separable filter, along a row. */
    filter_pass second; /* Down the columns of those sums. With 16-bit sums, a pair is one plain weight. */
    size_t height;
    filter_finish finish;
} filter_params;

typedef struct {
    size_t height, width, channels;
} rank_params;

typedef struct {
    size_t block_size;
    pixel_type type;
    float sensitivity, gain, threshold;
} harris_params;

/* `keys` are sorted: each has the complement of its strength's rank above, and y * width + x below. */
typedef struct {
    operand keys, corners, cells, links, found;
    size_t count, width, cell_size, cells_per_row, margin;
    double min_distance;
} space_corners_params;

/* Step i of row y shuffles the 16 bytes at `offsets[i]` of source row `rows[y]`. */
typedef struct {
    const size_t *rows, *offsets;
    const uint8_t *patterns;
    size_t step, source_bytes;
} pick_params;

typedef struct {
    const size_t *first_rows, *last_rows;
    const int16_t *row_weights;    /* Of the last row. */
    const int16_t *column_weights; /* Of both bytes in each pair. */
} blend_params;

/* A result's pixel is `source` long and a source's pixel is `target` long, along y and x. */
typedef struct {
    size_t source[2], target[2], source_width, channels;
} area_params;

typedef enum { OUTSIDE_CONSTANT, OUTSIDE_REPLICATE, OUTSIDE_REFLECT } outside_mode;

typedef struct {
    int64_t height, width;
    size_t channels;
    outside_mode outside;
    uint8_t constant;
} warp_params;

typedef enum {
    LAYOUT_GRAY,
    LAYOUT_RGB,
    LAYOUT_RGBA,
    LAYOUT_NV12,   /* The inputs are luma and chroma. */
    LAYOUT_I420,   /* The inputs are Y, U and V. */
    LAYOUT_YUV444, /* Likewise. */
    LAYOUT_YUYV
} color_layout;

typedef struct {
    color_layout source, target;
    bool swaps_chroma, swaps_red_and_blue;
    int16_t black, gain, red_v, green_u, green_v, blue_u;
    int16_t gray_weights[3]; /* In the order of the source's channels. */
} color_params;

/* Pixel (y, x) has it at (y >> y_shift) * stride + (x >> x_shift) * step. */
typedef struct {
    operand start;
    size_t stride, step, y_shift, x_shift;
} color_component;

/* Writes one of Y, U and V: (bias + the weighted sources) >> 15. An item of work is one of its rows. */
typedef struct {
    color_component sources[3], target;
    int32_t weights[3], bias;
    size_t width;  /* The target's. */
    bool averages; /* Over the two pixels that share the target. */
} encode_params;

typedef enum {
    INTEGER_ADD,
    INTEGER_SUB,
    INTEGER_MUL,
    INTEGER_MIN,
    INTEGER_MAX,
    INTEGER_ABS_DIFF
} integer_operation;

/* Also for conversions, which go from `source` to `type`, and for stages that need only a type. */
typedef struct {
    integer_operation operation;
    pixel_type source, type;
    bool saturates;
} integer_params;

typedef struct {
    pixel_type type;
    double level;
    uint8_t above, below;
} threshold_params;

/* The second input has 256 entries for each channel. */
typedef struct {
    size_t channels, item_bytes;
    size_t channel_stride_bytes; /* Of planar output. 0 keeps the channels interleaved. */
} lookup_params;
